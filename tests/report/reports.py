"""Writes small CUBE reports independently of the product, also in the ways that only other tools do."""
import gzip
import io
import itertools
import json
import struct
import tarfile
import zlib
from xml.sax.saxutils import escape, quoteattr

from support import DEFAULT, run

ROLES = {"MPI_Recv": "point2point", "MPI_Send": "point2point", "MPI_Barrier": "barrier", "MPI_Allreduce": "all2all"}
SYSTEM_NAMES = ["exp", "random", "drand48_r", "pthread_mutex_lock", "brk", "strtod", "vfprintf", "tgammaf", "write"]
OWN_NAMES = ["compress", "gamma", "stress", "read_input", "timestep", "Select"]
SAMPLED = ["react", "__exp_fma", *SYSTEM_NAMES, *OWN_NAMES]
CODES = {"MINDOUBLE": "d", "DOUBLE": "d", "MAXDOUBLE": "d", "UINT64": "Q", "INT32": "i"}


def region_element(number, name):
    file, paradigm, role, line = "/src/app.c", "compiler", "function", 10 * number + 10
    if name.startswith("MPI_"):
        file, paradigm, role, line = "MPI", "mpi", ROLES.get(name, "function"), -1
    elif name.startswith("!$omp "):
        paradigm, role = "openmp", name.removeprefix("!$omp ")
    elif name in SAMPLED:
        paradigm = "sampling"
    elif name == "fwrite":
        file, paradigm, role, line = "POSIX", "none", "file io", -1
    return (
        f'<region id="{number}" mod="{file}" begin="{line}" end="-1"><name>{escape(name)}</name>'
        f"<paradigm>{paradigm}</paradigm><role>{role}</role></region>"
    )


class Sketch:
    """Call paths are names joined by '|'. Values are exclusive, one per location. `threads` may list each rank's."""

    def __init__(self, ranks, threads=1):
        self.ranks, self.teams = ranks, threads if isinstance(threads, list) else [threads] * ranks
        self.children = {(): []}
        self.values, self.types, self.members, self.attributes = (
            {"time": {}, "visits": {}},
            {"visits": "UINT64"},
            {},
            {},
        )
        self.extra_metrics = self.topologies = ""
        self.rank_name = "MPI Rank {}"

    def add(self, path, time=None, **metrics):
        names = tuple(path.split("|"))
        for depth in range(1, len(names) + 1):
            if names[:depth] not in self.children:
                self.children[names[:depth]] = []
                self.children[names[: depth - 1]].append(names[:depth])
        if time:
            metrics = {"time": time, "visits": [int(value > 0) for value in time], **metrics}
        for metric, row in metrics.items():
            self.values.setdefault(metric, {})[names] = row
        return self

    def depth_first(self, path=()):
        return [each for child in self.children[path] for each in (child, *self.depth_first(child))]

    def cnode(self, path):
        return self.depth_first().index(tuple(path.split("|")))

    def anchor(self, inclusive):
        names = list(dict.fromkeys(path[-1] for path in self.depth_first()))
        numbers = {path: number for number, path in enumerate(self.depth_first())}

        def cnodes(path):
            return "".join(
                f'<cnode id="{numbers[child]}" calleeId="{names.index(child[-1])}">{cnodes(child)}</cnode>'
                for child in self.children[path]
            )

        metrics = "".join(
            f'<metric id="{number}" type="{"INCLUSIVE" if inclusive else "EXCLUSIVE"}"><disp_name>{name}</disp_name>'
            f'<uniq_name>{name}</uniq_name><dtype>{self.types.get(name, "DOUBLE")}</dtype>'
            f'<uom>{"occ" if name in self.types else "sec"}</uom></metric>'
            for number, name in enumerate(self.values)
        )
        firsts = [0, *itertools.accumulate(self.teams)]
        groups = "".join(
            f'<locationgroup Id="{rank}"><name>{self.rank_name.format(rank)}</name><rank>{rank}</rank>'
            "<type>process</type>"
            + "".join(
                f'<location Id="{firsts[rank] + thread}"><name>Thread {thread}</name><rank>{thread}</rank>'
                "<type>thread</type></location>"
                for thread in range(self.teams[rank])
            )
            + "</locationgroup>"
            for rank in range(self.ranks)
        )
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n<cube version="4.4">'
            + "".join(f"<attr key={quoteattr(k)} value={quoteattr(v)}/>" for k, v in self.attributes.items())
            + f"<metrics>{metrics}{self.extra_metrics}</metrics><program>"
            + "".join(region_element(*region) for region in enumerate(names))
            + f"{cnodes(())}</program>"
            + f'<system><systemtreenode Id="0"><name>host</name><class>machine</class>{groups}</systemtreenode>'
            + f"<topologies>{self.topologies}</topologies></system></cube>"
        ).encode(errors="surrogateescape")

    def rows(self, metric, inclusive):
        given, order = self.values[metric], self.depth_first()
        if not inclusive:
            return {number: given[path] for number, path in enumerate(order) if path in given}
        order = [child for path in [(), *order] for child in self.children[path]]
        below = [[row for other, row in given.items() if other[: len(path)] == path] for path in order]
        return {number: [sum(column) for column in zip(*rows)] for number, rows in enumerate(below) if rows}

    def write(self, file, endian="<", compressed=False, inclusive=False):
        anchor = self.anchor(inclusive)
        members = {"anchor.xml": gzip.compress(anchor) if compressed else anchor}
        for number, metric in enumerate(self.values):
            rows = self.rows(metric, inclusive)
            packed = [
                struct.pack(f"{endian}{len(row)}{CODES[self.types.get(metric, 'DOUBLE')]}", *row)
                for row in rows.values()
            ]
            data = b"CUBEX.DATA" + b"".join(packed)
            if compressed:
                streams = [zlib.compress(row) for row in packed]
                table = [
                    value
                    for i, stream in enumerate(streams)
                    for value in (i * len(packed[0]), sum(map(len, streams[:i])), len(stream))
                ]
                data = b"ZCUBEX.DATA" + struct.pack(f"{endian}{1 + len(table)}Q", len(rows), *table) + b"".join(streams)
            members[f"{number}.data"] = data
            members[f"{number}.index"] = b"CUBEX.INDEX" + struct.pack(
                f"{endian}IHBI{len(rows)}I", 1, 0, 1, len(rows), *rows
            )
        members.update({name: json.dumps(facts).encode() for name, facts in self.members.items()})
        with tarfile.open(file, "w", format=tarfile.USTAR_FORMAT) as tar:
            for name, content in members.items():
                header = tarfile.TarInfo(name)
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
        return file


def lopsided(ranks=2, kernel="force"):
    """Rank 0 computes for 3.3 s and the others for 1.1 s; these wait the remaining 2.2 s in MPI_Recv."""

    def row(first, others):
        return [first] + [others] * (ranks - 1)

    others = ranks - 1
    sketch = Sketch(ranks).add("main|MPI_Init", row(0.5, 0.5), critical_path=row(0.5, 0))
    sketch.add(f"main|step|{kernel}", row(3, 1), critical_path=row(3, 0), delay_mpi=row(2 * others, 0))
    sketch.add("main|step|sort", row(0.3, 0.1), critical_path=row(0.3, 0), delay_mpi=row(0.2 * others, 0))
    sketch.add("main|step|MPI_Recv", row(0, 2.2), mpi_latesender=row(0, 2.2), visits=row(0, 20))
    force, sort, receive = (sketch.cnode(f"main|step|{name}") for name in (kernel, "sort", "MPI_Recv"))
    lanes = [
        {"rank": 1, "thread": 0, "segments": [[0.5, 0.6, force], [0.6, 0.8, receive]]},
        {"rank": 0, "thread": 0, "segments": [[0.5, 0.78, force], [0.78, 0.8, sort]]},
    ]
    sketch.members["analysis.json"] = {
        "format": 1,
        "seconds": 3.8,
        "efficiency": {"parallel": 0.667, "load_balance": 0.667, "communication": 1, "serialisation": 1, "transfer": 1},
        "patterns": [{"metric": "mpi_latesender", "title": "Late sender", "role": "wait", "advice": "Send earlier."}],
        "waits": [
            {
                "metric": "mpi_latesender",
                "cnode": receive,
                "seconds": 2.2 * others,
                "instances": 11,
                "causes": [
                    {"cnode": force, "seconds": 2 * others, "direct_seconds": 1.5 * others, "ranks": [[0, 0]]},
                    {"cnode": sort, "seconds": 0.2 * others, "direct_seconds": 0.2 * others, "ranks": [[0, 0]]},
                ],
                "worst": {
                    "rank": 1,
                    "thread": 0,
                    "enter": 0.6,
                    "leave": 0.8,
                    "seconds": 0.2,
                    "cause_time": 0.8,
                    "timeline": {"begin": 0.5, "end": 0.8, "lanes": lanes},
                },
            }
        ],
        "matrix": {"bin": 1, "pairs": [[0, rank, 20, 4000, 2.2] for rank in range(1, ranks)]},
        "waiting_over_time": {
            "begin": 0,
            "end": 3.8,
            "bin": -(-ranks // 256),
            "rows": [[0.6 * (rank > 0)] * 100 for rank in range(min(ranks, 256))],
        },
    }
    sketch.members["run.json"] = {"format": 1, "command": ["./app", "-n", "20"], "ending": {"kind": "normal"}}
    return sketch


def square(*words, **options):
    """Runs square where its page does no harm, and with no display."""
    options.setdefault("cwd", next((word.parent for word in words if hasattr(word, "parent")), None))
    return run(DEFAULT.square, *words, env={"DISPLAY": "", "WAYLAND_DISPLAY": "", **options.pop("env", {})}, **options)


def digest(*words, **options):
    return json.loads(square("--json", *words, **options).stdout)
