"""CUDA on a real GPU: examples/cuda, and programs/scenes.cu. `make check-gpu` runs the cases `live`, and fails where
`make check` skips them.

The cases `stored` convert the journals that an H100 gave for the same runs (CUDA 13.0, driver 580). The programs are
not kept, so those have no functions and lines.
"""
import functools
import json
import linecache
import os
import shutil
from pathlib import Path

import pytest
from pytest import approx

import streams
from support import BUILD, ROOT, Experiment, run

HERE = Path(__file__).parent
NVCC = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin/nvcc"
live_only = pytest.mark.parametrize("play", ["live"], indirect=True)


@pytest.fixture(scope="module", params=["live", "stored"])
def play(request, tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("gpu")
    if request.param == "stored":
        run("tar", "-xzf", HERE / "h100.tar.gz", "-C", directory)
    else:
        has_gpu = shutil.which("nvidia-smi") and "GPU" in run("nvidia-smi", "-L", status=None).stdout
        if not has_gpu or not (BUILD / "lib/tarry/libtarry-cuda.so").exists():
            reason = "Tarry was built without CUPTI" if has_gpu else "this host has no NVIDIA GPU"
            pytest.fail(reason, pytrace=False) if os.environ.get("TARRY_NEEDS_GPU") else pytest.skip(reason)
        run("make", "-f", ROOT / "examples/cuda/Makefile", f"VPATH={ROOT}/examples/cuda", cwd=directory)
        run(NVCC, "-O2", "-g", HERE / "programs/scenes.cu", "-o", directory / "scenes")

    @functools.cache
    def played(scene, **options):
        if request.param == "stored":
            return Experiment(directory / scene, run(tools.square, directory / scene))
        command = (2, directory / "uneven") if scene == "example" else (None, directory / "scenes", scene)
        return tools.measure(directory / scene, *command, **options)
    return played


def digest(tools, experiment, *options):
    return json.loads(run(tools.square, "--json", *options, experiment.directory).stdout)


def awaits(process):
    return [(visit.name, process.names(visit, "awaits")) for visit in process.visits if visit.values["tarry:awaits"]]


def milliseconds(process):
    return {operation.name: round(operation.seconds * 1e3, -1) for operation in process.in_order()}


def test_the_example_has_its_kernels_and_copies(play):
    for process, seconds in zip(streams.read(play("example")), (0.02, 0.06), strict=True):
        operations = process.in_order()
        assert [operation.name for operation in operations] == 20 * ["relax", "copy to host"]
        assert sum(kernel.seconds for kernel in operations[::2]) == approx(20 * seconds, rel=0.2)
        assert awaits(process) == [*20 * [("cudaDeviceSynchronize", ["relax"]), ("cudaMemcpy", ["copy to host"])],
                                   ("cudaFree", ["copy to host"])]
        assert all("step" in call.path for call in process.calls("cudaMemcpy")) and len(process.threads) == 1


def test_the_uneven_kernel_is_found(tools, play):
    assert play("example").total("gpu_wait", rank=1) == approx(1.2, rel=0.2)
    finding = digest(tools, play("example"))["findings"][0]
    assert (finding["kind"], finding["causes"][0]["callpath"][-1]) == ("kernel_imbalance", "relax")
    assert (finding["gain_seconds"], finding["when"]["pattern"]) == (approx(0.4, rel=0.2), "throughout")


@live_only
def test_the_one_finding_names_the_line_of_the_launch(tools, play):
    [finding] = digest(tools, play("example"))["findings"]
    [cause] = finding["causes"]
    assert cause["callpath"] == ["uneven", "main", "step", "cudaLaunchKernel", "relax"]
    assert "relax<<<" in linecache.getline(cause["file"], cause["line"]) and not play("example").facts["warnings"]


@live_only
def test_the_example_has_its_result_and_the_lines_of_its_copies(play):
    assert "residual 2" in play("example").result.stdout
    for process in streams.read(play("example")):
        assert all(call.site.file.endswith("uneven.cu") for call in process.calls("cudaMemcpy"))


def test_streams_events_and_the_legacy_stream(play):
    [process] = streams.read(play("streams"))
    assert milliseconds(process) == {"first": 50, "joined": 200, "beside": 70, "legacy": 30, "last": 20}
    assert {operation.name: process.names(operation, "after") for operation in process.in_order()} == {
        "first": [], "beside": [], "joined": ["first"], "legacy": ["beside", "first"], "last": ["legacy"]}
    assert awaits(process) == [("cudaEventSynchronize", ["first"]), ("cudaStreamSynchronize", ["last"]),
                               ("cudaDeviceSynchronize", ["beside", "joined", "last", "legacy"])]


def test_which_copies_block(play):
    [process] = streams.read(play("copies"))
    assert [operation.name for operation in process.in_order()] == [
        "first", "copy to host", "beside", "copy to device", "joined", "copy to host", "copy on device", "fill"]
    assert play("copies").total("gpu_bytes") == 5 * 2**26
    assert [call for call, _ in awaits(process)] == ["cudaMemcpy", "cudaMemcpy", "cudaFree"]
    assert play("copies").total("gpu_wait_kernel") == approx(0.15, rel=0.1)


def test_a_graph_and_a_polling_loop(play):
    [process] = streams.read(play("graph"))
    assert [process.names(call, "launch") for call in process.calls("cudaGraphLaunch")] == 3 * [
        ["beside", "first", "joined", "small"]]
    assert awaits(process) == 3 * [("cudaStreamQuery", ["last"])]
    assert sum(poll.seconds for poll in process.calls("cudaStreamQuery")) == approx(0.33, rel=0.1)


def test_threads_have_default_streams_of_their_own(play):
    [process] = streams.read(play("threads"))
    assert (len(process.threads), len(process.streams), milliseconds(process)) == (3, 2, {"first": 100, "beside": 200})
    assert sorted(awaits(process)) == [("cudaStreamSynchronize", ["beside"]), ("cudaStreamSynchronize", ["first"])]


def test_other_launches_and_memory(play):
    [process] = streams.read(play("other_launches"))
    assert [(visit.name, *process.names(visit, "launch")) for visit in process.visits if visit.values["tarry:launch"]
            ] == [("cudaLaunchCooperativeKernel", "first"), ("cudaLaunchKernelExC", "beside"), ("cudaMemset", "fill")]


def test_a_launch_into_a_full_queue_waits_for_the_device(tools, play):
    experiment = play("full_queue")
    streams.read(experiment)
    assert experiment.total("gpu_wait") == approx(1.5, rel=0.05) and experiment.total("gpu_wait", "cudaLaunch.*") > 0.3
    [answer] = digest(tools, experiment, "--what-if", "faster=small:10")["what_if"]
    assert answer["gain_seconds"] == approx(1.35, rel=0.05)


@pytest.mark.parametrize("scene, status, kept", [("reset", 0, ["first", "last"]), ("fork", 0, ["first", "last"]),
                                                 ("unawaited", 0, ["first"]), ("crash", 134, ["first"])])
def test_what_has_finished_is_kept_however_the_program_ends(play, scene, status, kept):
    experiment = play(scene, status=status)
    [process] = streams.read(experiment)
    assert [operation.name for operation in process.in_order()] == kept
    assert ("lacks kernels" in str(experiment.facts["warnings"])) == (len(kept) == 1)
