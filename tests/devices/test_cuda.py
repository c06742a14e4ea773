"""The CUDA adapter without a GPU: a mock driver loads it, and hands it made-up buffers for CUPTI's real iterator."""
import json
import linecache
import os
import sys
from pathlib import Path

import pytest

import streams
from support import BUILD, ROOT, Experiment, run

PROGRAMS = Path(__file__).parent / "programs"
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
CUPTI = next(CUDA.glob("lib64/libcupti.so.??"), None)
ADAPTER = BUILD / "lib/tarry/libtarry-cuda.so"
pytestmark = pytest.mark.skipif(not CUPTI or not ADAPTER.exists(), reason="CUPTI is not installed")


def build_mock(tools, directory):
    return tools.compile(PROGRAMS / "mock_cupti.c", directory / CUPTI.name, "-isystem", CUDA / "include", "-shared",
                         "-fPIC", "-pthread", "-D_GNU_SOURCE", f'-DREAL_CUPTI="{CUPTI}"', f"-Wl,-soname,{CUPTI.name}",
                         skin=None, mpi=False)


@pytest.fixture(scope="module")
def build(tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cuda")
    include = ("-isystem", CUDA / "include")
    mock = build_mock(tools, directory)
    return lambda name, *flags, skin=None: tools.compile(PROGRAMS / "cuda.c", directory / name, *include, *flags, mock,
                                                         f"-Wl,-rpath,{directory}", skin=skin, mpi=False)


@pytest.fixture(scope="module")
def program(build):
    return build("cuda")


@pytest.fixture
def measure(tools, program, tmp_path):
    return lambda *arguments, **options: tools.measure(tmp_path / "run", None, program, *arguments, **options)


def awaits(process):
    return [(visit.name, process.names(visit, "awaits")) for visit in process.visits if visit.values["tarry:awaits"]]


def test_streams_events_and_the_legacy_stream(measure):
    experiment = measure("streams")
    [process] = streams.read(experiment)
    reduction = "ncclDevKernel_AllReduce_Sum_f32_RING_LL_"
    assert {o.name: (o.location.name, o.region.source_file, process.names(o, "after")) for o in process.in_order()} == {
        "first": ("CUDA[1:13]", "CUDA_KERNEL", []),
        "beside": ("CUDA[1:14]", "CUDA_KERNEL", []),
        reduction: ("CUDA[1:15]", "CUDA_COMMUNICATION", ["first"]),
        "legacy": ("CUDA[1:7]", "CUDA_KERNEL", ["beside", "first"]),
        "last": ("CUDA[1:13]", "CUDA_KERNEL", ["legacy"])}
    assert awaits(process) == [("cudaEventSynchronize", ["first"]), ("cudaStreamSynchronize", ["last"]),
                               ("cudaDeviceSynchronize", ["beside", "last", "legacy", reduction])]
    assert [o.seconds for o in process.in_order() if o.name == reduction] == [pytest.approx(0.109, abs=1e-6)]
    assert len(process.threads) == 1 and experiment.facts["warnings"] == []
    assert not process.calls("cuLaunchKernel") and not process.calls("cuStreamSynchronize")
    for call in process.calls("cudaLaunchKernel"):
        assert call.path[-2:] == ("launch", call.name)
        assert call.name in linecache.getline(str(PROGRAMS / "cuda.c"), call.site.line_number)


def test_copies_block_as_their_memory_and_times_say(measure):
    [process] = streams.read(measure("copies"))
    assert [(o.name, *o.values["tarry:bytes"]) for o in process.in_order()] == [
        ("before",), ("copy to host", 4096), ("between",), ("copy to device", 4096), ("copy to host", 4096),
        ("copy between devices", 8), ("fill", 16)]
    assert awaits(process) == [("cudaMemcpy", ["copy to host"]), ("cudaMemcpy", ["between"]), ("cudaFree", ["fill"])]


def test_a_graph_and_a_polling_loop(measure):
    experiment = measure("graph")
    [process] = streams.read(experiment)
    assert process.names(*process.calls("cudaGraphLaunch"), "launch") == ["left", "right"]
    assert [(o.name, o.location.name, process.names(o, "after")) for o in process.in_order()] == [
        ("before", "CUDA[1:13]", []), ("left", "CUDA[1:13]", []), ("right", "CUDA[1:14]", ["before"]),
        ("after", "CUDA[1:13]", ["right"])]
    assert awaits(process) == [("cudaStreamQuery", ["after"])] and experiment.facts["warnings"] == []
    polls = process.calls("cudaStreamQuery")
    assert len(polls) < 50 and sum(poll.seconds for poll in polls) > 0.1


def test_a_full_inbox_loses_nothing(measure):
    experiment = measure("large_graph")
    assert experiment.events().count('"tarry:operation"') == 70000 and experiment.facts["warnings"] == []


@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_each_node_of_a_graph_is_a_cost_of_recording(measure, mode):
    assert measure("graph_nodes", scan=[mode]).facts["overhead_seconds"] > 70000 * 750e-9


def test_the_gaps_in_a_graph_are_no_cost_of_recording(tools, measure):
    said = run(tools.square, "--json", "--what-if", "faster=node:10", "--what-if", "faster=host_work:10",
               measure("sparse_graph").directory).stdout
    assert [answer["gain_seconds"] for answer in json.loads(said)["what_if"]] == pytest.approx([0.18, 0], abs=0.03)


def test_a_long_queue_is_not_yet_full(measure):
    [process] = streams.read(measure("long_queue"))
    launches = process.calls("cudaLaunchKernel")
    usual = sorted(launch.seconds for launch in launches)[len(launches) // 10]
    assert not [launch for launch in launches if launch.values["tarry:awaits"] and launch.seconds < 1.4 * usual]


def test_kernels_with_the_same_times_are_all_kept(measure):
    assert measure("twins").events().count('"tarry:operation"') == 3


def test_what_was_delivered_before_a_crash_is_kept(measure):
    experiment = measure("crash", status=None)
    [process] = streams.read(experiment)
    assert awaits(process) == [("cudaDeviceSynchronize", ["delivered"])]
    assert experiment.facts["ending"]["kind"] == "failed" and "CUPTI has dropped" in str(experiment.facts["warnings"])


@pytest.mark.parametrize("case, env, reason", [
    ("second", {}, "another tool is using CUPTI"),
    ("many", {"CUDA_INJECTION64_PATH": "/another/tool.so"}, "no other tool in CUDA_INJECTION64_PATH")])
def test_beside_another_tool_it_stands_back(measure, case, env, reason):
    experiment = measure(case, 3, env=env)
    [warning], [process] = experiment.facts["warnings"], streams.read(experiment)
    assert reason in warning and not process.streams and not process.calls("cudaLaunchKernel")


def test_the_real_library_has_all_that_is_called(tools, tmp_path):
    """Without a driver CUPTI refuses to start, and with one it starts."""
    script = f"import ctypes; print(ctypes.CDLL('{ADAPTER}').InitializeInjection())"
    experiment = tools.measure(tmp_path / "run", None, sys.executable, "-c", script)
    assert experiment.result.stdout.startswith("1\n")
    assert all("CUPTI does not start (CUPTI_ERROR_" in text for text in experiment.facts["warnings"] if "CUDA" in text)


def test_nvtx_ranges_are_regions_and_load_no_cuda(measure, program):
    experiment = measure("ranges")
    [process] = streams.read(experiment)
    ranges = [visit for visit in process.visits if visit.region.source_file == "NVTX"]
    assert [[name for name in visit.path if name not in ("main", "ranges")] for visit in ranges] == [
        ["outer", "registered", "wide"], ["outer", "registered"], ["outer", "registered", "NVTX range"],
        ["outer", "registered"], ["outer", "started"], ["outer"]]
    assert {visit.region.paradigm for visit in ranges} == {streams.otf2.Paradigm.USER}
    assert experiment.result.stdout.startswith(run(program, "ranges").stdout) and experiment.facts["warnings"] == []
    assert "libcu" not in run("ldd", ADAPTER).stdout


def test_a_summary_counts_all_but_a_pause(tools, build, tmp_path):
    program = build("paused", "-DWITH_PAUSES", skin=["-user"])
    experiment = tools.measure(tmp_path / "run", None, program, "many", 50000, scan=["-s"])
    assert experiment.total("visits", "small", thread=1) == experiment.total("visits", "cudaLaunchKernel") == 50000


def test_a_long_run_has_the_operations_of_its_stretches(measure):
    experiment = measure("many", 100000, env={"EPK_TRACE_LIMIT": "512K"})
    [process] = streams.read(experiment)
    stretches, in_a_buffer = len(experiment.facts["stretches"]), 320
    launches, operations = len(process.calls("cudaLaunchKernel")), len(process.operations)
    assert stretches > 2 and 1000 < operations < 100000
    assert launches - operations < stretches * in_a_buffer  # the one that is delivered after the stretch
    (experiment.directory / "trace.cubex").unlink()
    assert Experiment(experiment.directory).total("visits", "small") == 100000


@pytest.mark.skipif(not (CUDA / "bin/nvcc").exists(), reason="nvcc is not installed")
def test_the_example_builds(tmp_path):
    run("make", "-f", ROOT / "examples/cuda/Makefile", f"VPATH={ROOT}/examples/cuda", f"CUDA_HOME={CUDA}", cwd=tmp_path)
    assert "relax" in run("nm", tmp_path / "uneven").stdout
