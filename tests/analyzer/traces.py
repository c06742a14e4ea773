"""Writes small OTF2 traces from a description in seconds, and runs scout on them."""
import json
import re

import _otf2 as otf2

from support import DEFAULT, Experiment, run

NONE = 0xFFFFFFFF
WORLD = 0
AS_SCALASCA = "--skip", "mpi_latereceiver_combined,mpi_wait_progress,mpi_wait_rooted"
MPI, OPENMP, PTHREAD = otf2.PARADIGM_MPI, otf2.PARADIGM_OPENMP, otf2.PARADIGM_PTHREAD
CUDA, SHMEM = otf2.PARADIGM_CUDA, otf2.PARADIGM_SHMEM
ROLES = {
    "MPI_I?barrier": "BARRIER", "MPI_I?(bcast|scatterv?)": "COLL_ONE2ALL", "MPI_I?(reduce|gatherv?)": "COLL_ALL2ONE",
    "MPI_I?(all|neighbor).*": "COLL_ALL2ALL", "MPI_(ex)?scan": "COLL_OTHER", "MPI_.*(send|recv|probe).*": "POINT2POINT",
    "MPI_(put|get)": "RMA", "MPI_File_(read|write).*": "FILE_IO", r"!\$omp parallel.*": "PARALLEL",
    r"!\$omp implicit barrier": "IMPLICIT_BARRIER", r"!\$omp barrier.*": "BARRIER", r"!\$omp critical": "CRITICAL",
    r"!\$omp task": "TASK", r"!\$omp taskwait": "TASK_WAIT", "pthread_create": "THREAD_CREATE",
    "pthread_join": "THREAD_WAIT", "(omp|pthread)_.*": "WRAPPER", "cu(?-i:[A-Z]).*|DEVICE SYNCHRONIZE": "WRAPPER",
    "copy .*": "DATA_TRANSFER"}
# By the start of a region's name, its paradigm and its file.
MODELS = {"MPI_": (MPI, "MPI"), r"!\$om": (OPENMP, "app.c"), "omp_": (OPENMP, "OMP"), "pthr": (PTHREAD, "PTHREAD"),
          "shmem_": (SHMEM, "SHMEM"), "cu[A-Z]|DEVICE": (CUDA, "CUDA"), r"\w+_gpu$": (CUDA, "CUDA_KERNEL"),
          "copy ": (CUDA, "CUDA_COPY"), "nccl": (CUDA, "CUDA_COMMUNICATION"), "COMPUTE IDLE": (CUDA, "CUDA_IDLE")}
ATTRIBUTES = {"visits": ("UINT64", "Uint64"), "polling": ("UINT8", "Uint8"), "probe_comm": ("COMM", "CommRef"),
              "probe_source": ("UINT32", "Uint32"), "probe_tag": ("UINT32", "Uint32"), "sources": ("GROUP", "GroupRef"),
              "comm": ("COMM", "CommRef"), "site": ("SOURCE_CODE_LOCATION", "SourceCodeLocationRef"),
              "CUDA_STREAM_REF": ("LOCATION", "LocationRef"), "address": ("UINT64", "Uint64"),
              "extent": ("UINT64", "Uint64")}


def record(kind, *fields, **attributes):
    return kind, fields, attributes


def number(table, item):
    """The item's place in a list, to which it is added if it is new."""
    if item not in table:
        table.append(item)
    return table.index(item)


class Lane:
    """The events of one thread. Describe them in the order of time; every method returns the lane."""

    def __init__(self, trace):
        self.trace, self.events, self.requests, self.site = trace, [], {}, {}
        self.stream = None  # its name, if it is one

    def at(self, time, *records):
        self.events += [(time, *each) for each in records]
        return self

    def line(self, line):
        """Says where in app.c the next call is."""
        self.site = {"site": number(self.trace.lines, line)}
        return self

    def enter(self, name, time, **attributes):
        attributes, self.site = {**attributes, **self.site}, {}
        return self.at(time, record("Enter", number(self.trace.regions, name), **attributes))

    def leave(self, name, time, **attributes):
        return self.at(time, record("Leave", number(self.trace.regions, name), **attributes))

    def call(self, name, enter, leave, first=(), last=(), **attributes):
        return self.enter(name, enter, **attributes).at(enter, *first).at(leave, *last).leave(name, leave)

    def send(self, to, enter, leave, tag=0, size=8, comm=WORLD, name="MPI_Send"):
        return self.call(name, enter, leave, first=[record("MpiSend", to, comm, tag, size)])

    def recv(self, source, enter, leave, tag=0, size=8, comm=WORLD):
        return self.call("MPI_Recv", enter, leave, last=[record("MpiRecv", source, comm, tag, size)])

    def isend(self, request, to, time, tag=0, size=8):
        self.requests[request] = record("MpiIsendComplete", request)
        return self.call("MPI_Isend", time, time, first=[record("MpiIsend", to, WORLD, tag, size, request)])

    def irecv(self, request, source, time, tag=0, size=8):
        self.requests[request] = record("MpiIrecv", source, WORLD, tag, size, request)
        return self.call("MPI_Irecv", time, time, last=[record("MpiIrecvRequest", request)])

    def wait(self, requests, enter, leave, name="MPI_Waitall"):
        return self.call(name, enter, leave, last=[self.requests.pop(request) for request in requests])

    def collective(self, name, enter, leave, sent=8, received=8, root=NONE, comm=WORLD, **attributes):
        end = record("MpiCollectiveEnd", operation(name), comm, root, sent, received, **attributes)
        return self.call(name, enter, leave, [record("MpiCollectiveBegin")], [end])

    def barrier(self, enter, leave, comm=WORLD):
        return self.collective("MPI_Barrier", enter, leave, 0, 0, comm=comm)

    def start(self, request, name, time, sent=8, received=8, root=NONE):
        self.requests[request] = record("NonBlockingCollectiveComplete", operation(name), WORLD, root, sent, received,
                                        request)
        return self.call(name, time, time, last=[record("NonBlockingCollectiveRequest", request)])


def fence():
    """The first and the last records of MPI_Win_fence. Like the following, it is on the trace's only window."""
    end = record("RmaCollectiveEnd", otf2.COLLECTIVE_OP_BARRIER, otf2.RMA_SYNC_LEVEL_PROCESS, 0, NONE, 0, 0)
    return [record("RmaCollectiveBegin")], [end]


def sync_with(trace, *ranks):
    return [record("RmaGroupSync", otf2.RMA_SYNC_LEVEL_PROCESS, 0, trace.group(*ranks))]


def lock_window(target):
    return [record("RmaRequestLock", 0, target, 0, otf2.LOCK_EXCLUSIVE)]


def unlock_window(target):
    return [record("RmaReleaseLock", 0, target, 0)]


def operation(name):
    return getattr(otf2, "COLLECTIVE_OP_" + re.sub("^MPI_I?(NEIGHBOR_)?", "", name.upper()))


class Trace:
    """Every rank is in main; with `mpi`, it leaves MPI_Init at 0 and enters MPI_Finalize at `end`."""

    def __init__(self, ranks, end=100, mpi=True):
        self.ranks, self.end, self.mpi = ranks, end, mpi
        self.regions, self.lanes, self.counters, self.lines = [], {}, [], []
        self.groups, self.comms = [(MPI, tuple(range(ranks)))], [(0,)]
        self.parameters, self.is_foreign = [], False  # a foreign trace has none of Tarry's attributes
        self.paradigm = MPI  # of the groups of ranks
        self.sampled = set()  # the functions that are known only from stacks
        self.thread_lists = {OPENMP: [], PTHREAD: []}
        self.clock = lambda rank, seconds: round((seconds + 10) * 1e9)
        for rank in range(ranks):
            self[rank].enter("main", -2)
            if mpi:
                self[rank].call("MPI_Init", -1, 0)

    def __getitem__(self, place):
        return self.lanes.setdefault(place if isinstance(place, tuple) else (place, 0), Lane(self))

    def group(self, *ranks):
        return number(self.groups, (MPI, ranks))

    def comm(self, *sides):
        """With two lists of ranks, an inter-communicator."""
        self.comms.append(tuple(self.group(*ranks) for ranks in sides))
        return len(self.comms) - 1

    def team(self, *threads, paradigm=OPENMP, rank=0):
        members = tuple(number(self.thread_lists[paradigm], thread << 32 | rank) for thread in threads)
        return number(self.comms, (number(self.groups, (paradigm, members)),))

    def finish(self):
        for rank in range(self.ranks if self.end is not None else 0):
            if self.mpi:
                self[rank].call("MPI_Finalize", self.end, self.end + 1)
            self[rank].leave("main", self.end + self.mpi)
        self.end = None

    def write(self, directory, name="traces", opaque=False):
        """With `opaque`, ids are sparse, definitions come in reverse order, and the event counts are wrong."""
        self.finish()
        archive = otf2.Archive_Open(str(directory), name, otf2.FILEMODE_WRITE, 1 << 18, 1 << 18, otf2.SUBSTRATE_POSIX,
                                    otf2.COMPRESSION_NONE)
        flush = otf2.FlushCallbacks(pre_flush=lambda *_: otf2.FLUSH, post_flush=None)
        otf2.Archive_SetFlushCallbacks(archive, flush, None)
        otf2.Archive_SetSerialCollectiveCallbacks(archive)
        otf2.Archive_OpenEvtFiles(archive)
        otf2.Archive_OpenDefFiles(archive)
        self.spread = (lambda index: index * 1009 + 77) if opaque else (lambda index: index)
        times = [time for place in self.lanes for time in self.write_lane(archive, place)]
        otf2.Archive_CloseEvtFiles(archive)
        otf2.Archive_CloseDefFiles(archive)
        writer = otf2.Archive_GetGlobalDefWriter(archive)
        otf2.GlobalDefWriter_WriteClockProperties(writer, 10**9, min(times), max(times) - min(times), 0)
        strings = []
        definitions = list(self.definitions(lambda text: self.spread(number(strings, text)), opaque))
        definitions = [("String", self.spread(index), text) for index, text in enumerate(strings)] + definitions
        for kind, *fields in reversed(definitions) if opaque else definitions:
            getattr(otf2, "GlobalDefWriter_Write" + kind)(writer, *fields)
        otf2.Archive_Close(archive)
        return directory / f"{name}.otf2"

    def write_lane(self, archive, place):
        location = self.spread(place[1] << 32 | place[0])
        writer, listed = otf2.Archive_GetEvtWriter(archive, location), otf2.AttributeList_New()
        for seconds, kind, fields, attributes in self.lanes[place].events:
            for key, value in attributes.items():
                add = getattr(otf2, "AttributeList_Add" + ATTRIBUTES[key][1])
                add(listed, list(ATTRIBUTES).index(key), value + len(self.lists()) * (key == "sources"))
            if kind in ("Enter", "Leave"):
                fields = [self.spread(fields[0])]
            elif kind == "RmaGroupSync":
                fields = [*fields[:2], fields[2] + len(self.lists())]
            time = self.clock(place[0], seconds)
            getattr(otf2, "EvtWriter_" + kind)(writer, listed, time, *fields)
            yield time
        otf2.AttributeList_Delete(listed)
        otf2.Archive_CloseEvtWriter(archive, writer)
        otf2.Archive_CloseDefWriter(archive, otf2.Archive_GetDefWriter(archive, location))

    def lists(self):
        return [(MPI, range(self.ranks)), *(item for item in self.thread_lists.items() if item[1])]

    def definitions(self, string, opaque):
        spread, none = self.spread, string("")
        yield "SystemTreeNode", spread(0), string("host"), string("node"), NONE
        for rank in range(self.ranks):
            yield ("LocationGroup", spread(rank), string(f"Rank {rank}"), otf2.LOCATION_GROUP_TYPE_PROCESS, spread(0),
                   NONE)
        for (rank, thread), lane in sorted(self.lanes.items()):
            kind = otf2.LOCATION_TYPE_ACCELERATOR_STREAM if lane.stream else otf2.LOCATION_TYPE_CPU_THREAD
            yield ("Location", spread(thread << 32 | rank), string(lane.stream or f"Thread {thread}"), kind,
                   3 if opaque else len(lane.events), spread(rank))
        for index, (name, (kind, _)) in enumerate(ATTRIBUTES.items()):
            prefix = "" if name.isupper() or self.is_foreign else "tarry:"
            yield "Attribute", index, string(prefix + name), none, getattr(otf2, "TYPE_" + kind)
        for index, name in enumerate(self.parameters):
            yield "Parameter", index, string("tarry:" + name), otf2.PARAMETER_TYPE_UINT64
        for index, line in enumerate(self.lines):
            yield "SourceCodeLocation", index, string("app.c"), line
        for index, name in enumerate(self.regions):
            role = next((role for pattern, role in ROLES.items() if re.fullmatch(pattern, name, re.I)), "FUNCTION")
            paradigm, file = next((model for start, model in MODELS.items() if re.match(start, name)),
                                  (otf2.PARADIGM_COMPILER, "app.c"))
            paradigm = otf2.PARADIGM_SAMPLING if name in self.sampled else paradigm
            yield ("Region", spread(index), string(name), string(name), none, getattr(otf2, "REGION_ROLE_" + role),
                   paradigm, otf2.REGION_FLAG_NONE, string(file), 0, 0)
            yield "CallingContext", index, spread(index), NONE, index - 1 if index else NONE
        yield "InterruptGenerator", 0, none, otf2.INTERRUPT_GENERATOR_MODE_TIME, otf2.BASE_DECIMAL, 0, 1
        groups = [(otf2.GROUP_TYPE_COMM_LOCATIONS, paradigm, map(spread, ids)) for paradigm, ids in self.lists()]
        groups += [(otf2.GROUP_TYPE_COMM_GROUP, *group) for group in self.groups]
        for index, (kind, paradigm, members) in enumerate(groups):
            paradigm = self.paradigm if paradigm == MPI else paradigm
            yield "Group", index, none, kind, paradigm, otf2.GROUP_FLAG_NONE, list(members)
        for index, sides in enumerate(self.comms):
            yield ("Comm" if len(sides) == 1 else "InterComm", index, none if index else string("MPI_COMM_WORLD"),
                   *(side + len(self.lists()) for side in sides), NONE, otf2.COMM_FLAG_NONE)
        yield "RmaWin", 0, none, WORLD, otf2.RMA_WIN_FLAG_NONE
        if any(name.startswith("MPI_File_") for name in self.regions):
            yield "IoHandle", 0, none, NONE, 0, otf2.IO_HANDLE_FLAG_NONE, WORLD, NONE
        for index, name in enumerate(self.counters):
            yield ("MetricMember", index, string(name), none, otf2.METRIC_TYPE_PAPI, otf2.METRIC_ACCUMULATED_START,
                   otf2.TYPE_UINT64, otf2.BASE_DECIMAL, 0, string("#"))
            yield "MetricClass", index, [index], otf2.METRIC_SYNCHRONOUS_STRICT, otf2.RECORDER_KIND_CPU

    def analyse(self, directory, *options, ranks=1):
        return analyse(self.write(directory / "trace"), directory / "report", *options, ranks=ranks)


class Analysis(Experiment):
    @property
    def findings(self):
        return json.loads(self.report.files["analysis.json"])

    @property
    def problems(self):
        return {problem["kind"]: problem["count"] for problem in self.findings["problems"]}

    @property
    def answers(self):
        """The run time of each --what-if."""
        return [answer["seconds"] for answer in self.findings["replay"]["what_if"]]

    def cells(self, metric, threads=False):
        """What is not zero, by the last name of the call path and the rank, or the thread."""
        cells = {}
        for (path, place), value in self.report.values(metric).items():
            cells[path[-1], place[threads]] = cells.get((path[-1], place[threads]), 0) + value
        return {cell: round(value, 6) for cell, value in cells.items() if round(value, 6)}

    def name_of(self, cnode):
        return next(path[-1] for node, path in self.report.paths.items() if int(node.get("id")) == cnode)

    def causes(self, metric):
        """Seconds by the name of the causing call path and its ranks, over all that wait in the metric."""
        causes = {}
        for cause in (cause for wait in self.findings["waits"] if wait["metric"] == metric for cause in wait["causes"]):
            key = self.name_of(cause["cnode"]), *(rank for a, b in cause["ranks"] for rank in range(a, b + 1))
            causes[key] = round(causes.get(key, 0) + cause["seconds"], 6)
        return causes


def what_if(*scenarios):
    return [word for scenario in scenarios for word in ("--what-if", scenario)]


def analyse(anchor, output, *options, ranks=1, **keywords):
    launcher = DEFAULT.mpirun(ranks) if ranks > 1 else []
    if ranks > 1:  # MPI keeps memory to the end
        keywords["env"] = {"ASAN_OPTIONS": "detect_leaks=0", **keywords.get("env", {})}
    return Analysis(output, run(*launcher, DEFAULT.scout, *options, "-o", output, anchor, **keywords))
