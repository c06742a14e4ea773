"""The OpenCL layer, live on PoCL: what the archive holds, and what the program sees."""
import linecache
import signal
import sys
from pathlib import Path

import pytest

import streams
from support import BUILD, ROOT, USUAL_HWLOC, Experiment, run

PROGRAMS = Path(__file__).parent / "programs"
POCL = Path("/etc/OpenCL/vendors/pocl.icd")
LAYER = BUILD / "lib/tarry/libtarry-opencl.so"
pytestmark = pytest.mark.skipif(not POCL.exists() or not LAYER.exists(), reason="PoCL or OpenCL's headers are missing")


class Bench:
    """The program, built as needed, with one cache of compiled kernels."""

    def __init__(self, tools, directory):
        self.tools, self.directory, self.runs = tools, directory, 0
        self.env = {"POCL_CACHE_DIR": str(directory / "cache"), "POCL_MAX_PTHREAD_COUNT": "2",
                    "OCL_ICD_VENDORS": str(POCL)}
        self.program = self.build("plain")

    def build(self, name, *flags, skin=None, mpi=False):
        return self.tools.compile(PROGRAMS / "opencl.c", self.directory / name, "-lOpenCL", "-pthread", *flags,
                                  skin=skin, mpi=mpi)

    def measure(self, *arguments, program=None, ranks=None, env=None, **options):
        self.runs += 1
        return self.tools.measure(self.directory / f"run{self.runs}", ranks, program or self.program, *arguments,
                                  env={**self.env, **(env or {})}, **options)


@pytest.fixture(scope="module")
def bench(tools, tmp_path_factory):
    return Bench(tools, tmp_path_factory.mktemp("opencl"))


@pytest.fixture(scope="module")
def plain(bench):
    return bench.measure("plain")


def test_the_driver_that_mpi_loads_in_its_search_for_devices_leaves_no_mark(each_mpi, tmp_path):
    program = each_mpi.compile(ROOT / "tests/mpi/programs/planted_barrier.c", tmp_path / "app", skin=None)
    experiment = each_mpi.measure(tmp_path / "e", 2, program, env=USUAL_HWLOC)
    assert experiment.facts["warnings"] == [] and experiment.report.locations == [(0, 0), (1, 0)]


def test_each_command_is_an_operation_with_its_bytes(plain):
    [process] = streams.read(plain)
    assert [(operation.name, operation.values["tarry:bytes"]) for operation in process.in_order()] == [
        ("copy to device", [1024]), ("spin", []), ("fill", [64]), ("copy on device", [128]), ("map", [256]),
        ("unmap", [0]), ("copy to host", [512])]
    assert [stream.name.split()[0] for stream in process.streams] == ["OpenCL[0:0]"]
    assert len(process.threads) == 1 and plain.facts["warnings"] == []


def test_a_kernel_lasts_as_long_as_the_device_says(plain):
    [process] = streams.read(plain)
    assert process.in_order()[1].seconds == pytest.approx(int(plain.result.stdout.split()[0]) * 1e-9, rel=0.01)


def test_blocking_calls_await_also_what_has_ended(plain):
    [process] = streams.read(plain)
    assert [(visit.name, process.names(visit, "awaits")) for visit in process.visits if visit.values["tarry:awaits"]] \
        == [("clFinish", ["spin"]), ("clFinish", ["spin"]), ("clEnqueueMapBuffer", ["map"]),
            ("clEnqueueReadBuffer", ["copy to host"])]


def test_calls_have_the_programs_sites_and_paths(plain):
    [process] = streams.read(plain)
    [call] = process.calls("clEnqueueNDRangeKernel")
    assert call.path == ("main", "plain", "launch", call.name)
    assert call.name in linecache.getline(str(PROGRAMS / "opencl.c"), call.site.line_number)
    assert not process.calls("clSetKernelArg")


def test_events_markers_and_barriers_become_operations(bench):
    [process] = streams.read(bench.measure("dependences"))
    assert [(operation.name, process.names(operation, "after")) for operation in process.in_order()] == [
        ("spin", []), ("other", ["spin"]), ("fill", ["other"])]
    assert process.names(*process.calls("clWaitForEvents"), "awaits") == ["other"]
    assert process.names(*process.calls("clFinish"), "awaits") == ["fill"]


def test_an_out_of_order_queue_gets_locations_as_needed(bench):
    [process] = streams.read(bench.measure("out_of_order"))
    operations = process.in_order()
    assert len(operations) == 4 and len(process.streams) == 2
    for operation in operations[2:]:
        assert process.named(operation, "after") == [o for o in operations[:2] if o.location is not operation.location]
    assert all(operation.values["tarry:after"] == [] for operation in operations[:2])
    awaited = process.named(*process.calls("clFinish"), "awaits")
    assert {o.location.name: o for o in awaited} == {o.location.name: o for o in operations}


def test_threads_share_queues_and_reuse_locations(bench):
    [process] = streams.read(bench.measure("threads"))
    assert len(process.operations) == 600 and len(process.threads) == 4 and len(process.streams) <= 4
    assert not [visit for visit in process.visits if "mutex" in visit.name or "cond" in visit.name]
    for thread in process.threads[1:]:
        launches, finishes = ([call for call in process.calls(name) if call.location is thread]
                              for name in ("clEnqueueNDRangeKernel", "clFinish"))
        for launch, finish in zip(launches, finishes, strict=True):
            [own], [awaited] = process.named(launch, "launch"), process.named(finish, "awaits")
            assert awaited.location is own.location and awaited.end >= own.end


def test_a_polling_loop_is_one_wait_unless_it_works(bench):
    [process] = streams.read(bench.measure("polls"))
    polls = process.calls("clGetEventInfo")
    assert len(polls) < 100
    assert [o for poll in polls for o in process.named(poll, "awaits")] == process.in_order()
    spinning, sleeping, working = (
        sum(max(0, min(poll.end, kernel.end) - max(poll.start, kernel.start)) for poll in polls) * 1e-9 / kernel.seconds
        for kernel in process.in_order())
    assert spinning > 0.8 and sleeping > 0.8 and working < 0.2


@pytest.fixture(scope="module")
def layer(bench):
    return bench.tools.compile(PROGRAMS / "layer.c", bench.directory / "layer.so", "-shared", "-fPIC", skin=None,
                               mpi=False)


@pytest.fixture(scope="module")
def skinned(bench):
    return bench.build("skinned", skin=[])


def test_a_drifting_clock_is_followed(bench, layer, skinned):
    """Without scan, so that the other layer is the lower."""
    experiment = Experiment(bench.directory / "drift")
    result = run(skinned, "plain", env={**bench.env, "EPK_DIRECTORY": str(experiment.directory),
                                        "OPENCL_LAYERS": f"{layer}:{LAYER}"})
    run(bench.tools.scout, experiment.directory)
    [process] = streams.read(experiment)
    assert result.stdout.startswith("layer 2") and len(process.operations) == 7
    assert process.in_order()[1].seconds == pytest.approx(int(result.stdout.split()[-1]) * 1e-9, rel=0.02)


def test_the_program_and_other_layers_see_no_difference(bench, layer):
    env = {"OPENCL_LAYERS": str(layer)}
    bare = run(bench.program, "appearance", env={**bench.env, **env}).stdout
    measured = bench.measure("appearance", env=env)
    assert "profiling -7" in bare and "layer 0" in bare and measured.result.stdout.startswith(bare)
    [process] = streams.read(measured)
    assert [operation.name for operation in process.in_order()] == 5 * ["spin"] + ["copy to host"]
    assert {Path(call.site.file).name for call in process.calls("clCreateCommandQueue")} == {"opencl.c"}


def test_a_wait_for_a_user_event_gets_one_warning(bench):
    [warning] = bench.measure("appearance").facts["warnings"]
    assert "user events" in warning


@pytest.mark.parametrize("how, status", [("crash", 128 + signal.SIGABRT), ("hang", 128 + signal.SIGALRM), ("exit", 0)])
def test_what_ended_before_the_process_is_kept(bench, how, status):
    experiment = bench.measure("end", how, status=None)
    assert experiment.result.returncode in (status, 128 - status)
    [process] = streams.read(experiment)
    assert [operation.name for operation in process.in_order()] == ["map", "spin"]
    assert [warning for warning in experiment.facts["warnings"] if "the first is other" in warning]


def test_ranks_have_their_own_streams(bench):
    experiment = bench.measure("dependences", program=bench.build("mpi", "-DWITH_MPI", mpi=True), ranks=2)
    assert [(len(p.threads), len(p.streams), len(p.operations)) for p in streams.read(experiment)] == 2 * [(1, 3, 3)]


def test_a_pause_leaves_out_what_it_launches(bench):
    experiment = bench.measure("pauses", program=bench.build("paused", "-DWITH_PAUSES", skin=["-user"]))
    [process] = streams.read(experiment)
    assert [operation.name for operation in process.in_order()] == ["spin", "spin"]
    assert process.named(*process.calls("clFinish"), "awaits") == process.in_order()[1:]
    assert experiment.facts["warnings"] == []


def test_a_summary_has_calls_and_operations(bench):
    experiment = bench.measure("many", 20000, scan=["-s"])
    assert experiment.total("visits", "clEnqueueNDRangeKernel", thread=0) == 40000
    assert experiment.total("visits", "spin", thread=1) == experiment.total("visits", "other", thread=1) == 20000
    assert experiment.total("visits", "copy to host", thread=2) == 20000 and experiment.total("time", "spin") > 0


def test_a_long_run_keeps_totals_and_whole_stretches(bench, skinned):
    """Whole, its journal would take 5 MB."""
    recorded = Experiment(bench.directory / "long")
    run(skinned, "many", 30000, env={**bench.env, "EPK_DIRECTORY": str(recorded.directory), "EPK_TRACE_LIMIT": "512K",
                                     "OPENCL_LAYERS": str(LAYER)})
    assert 1 << 20 < sum(path.stat().st_blocks * 512 for path in recorded.directory.glob("journal/*/*")) < 3 << 20
    run(bench.tools.scout, recorded.directory)
    [process] = streams.read(recorded)
    stretches = recorded.facts["stretches"]
    assert len(stretches) > 2 and 1000 < len(process.operations) < 60000
    assert all(any(begin <= o.start and o.end <= end for begin, end in stretches) for o in process.in_order())
    assert recorded.facts["warnings"] == []
    assert len(process.operations) > 0.95 * 1.5 * len(process.calls("clEnqueueNDRangeKernel"))
    (recorded.directory / "trace.cubex").unlink()
    assert Experiment(recorded.directory).total("visits", "spin") == 30000


def test_without_the_layer_one_message_says_so(bench, skinned):
    """A loader without layers is one that does not see the variable."""
    for name, arguments, count in ("used", ["dependences"], 1), ("unused", [], 0):
        run(skinned, *arguments, env={**bench.env, "EPK_DIRECTORY": str(bench.directory / name)})
        assert run(bench.tools.scout, bench.directory / name).stderr.count("OpenCL's calls, kernels") == count


def test_a_loader_that_is_loaded_again_finds_the_layer(bench):
    library = bench.build("library.so", "-shared", "-fPIC", "-Dmain=run")
    script = ("import ctypes, _ctypes; loader = ctypes.CDLL('libOpenCL.so.1'); "
              "loader.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())); _ctypes.dlclose(loader._handle); "
              f"ctypes.CDLL('{library}').run(2, (ctypes.c_char_p * 2)(b'', b'dependences'))")
    [process] = streams.read(bench.measure("-c", script, program=sys.executable))
    assert len(process.operations) == 3


def test_it_can_be_switched_off(bench):
    experiment = bench.measure("dependences", env={"EPK_DEVICES": "0"})
    [process] = streams.read(experiment)
    assert not process.streams and not process.calls("clFinish") and experiment.facts["warnings"] == []
