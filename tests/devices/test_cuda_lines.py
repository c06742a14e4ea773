"""Programs that nvcc has built: their call paths and lines leave out what it has added. No GPU is needed."""
import pytest

import streams
from support import run
from test_cuda import CUDA, CUPTI, PROGRAMS, build_mock, pytestmark as needs_cupti

NVCC = CUDA / "bin/nvcc"
SOURCE = PROGRAMS / "launches.cu"
pytestmark = [needs_cupti, pytest.mark.skipif(not NVCC.exists(), reason="nvcc is not installed")]


def lines_of(mark):
    return [number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("// " + mark)]


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
def test_calls_have_the_lines_of_the_program(tools, tmp_path, level):
    mock = build_mock(tools, tmp_path)
    runtime = tools.compile(PROGRAMS / "mock_runtime.c", tmp_path / CUPTI.name.replace("cupti", "cudart"), "-isystem",
                            CUDA / "include", "-shared", "-fPIC", mock, f"-Wl,-rpath,{tmp_path}", skin=None, mpi=False)
    (tmp_path / "other.cu").write_text("namespace elsewhere { __global__ void run(float *) {} }")
    run(NVCC, level, "-g", "-cudart", "none", SOURCE, tmp_path / "other.cu", "-Xlinker",
        f"{runtime},{mock},-rpath,{tmp_path}", "-o", tmp_path / "launches")
    [process] = streams.read(tools.measure(tmp_path / "trace", None, tmp_path / "launches"))
    for name, mark, path in [("cudaLaunchKernel", "launch", ("main", "step", "run", "cudaLaunchKernel")),
                             ("cudaMalloc", "allocation", ("main", "cudaMalloc")), ("step", "range", ("main", "step"))]:
        assert [(call.path, call.site.file, call.site.line_number) for call in process.calls(name)] == [
            (path, str(SOURCE), line) for line in lines_of(mark)]
    summary = tools.measure(tmp_path / "summary", None, tmp_path / "launches", scan=["-s"])
    assert summary.total("visits", "main/step/run/cudaLaunchKernel") == len(lines_of("launch"))
    assert "device_functions.h" not in run("tar", "-xOf", summary.directory / "summary.cubex", "anchor.xml").stdout


def test_time_in_the_static_runtime_is_not_the_programs(tools, tmp_path):
    (tmp_path / "own.c").write_text("""
        #include <time.h>
        int cudaGetDeviceCount(int *count);
        __attribute__((noinline)) static void cudaSolve(void) {
            for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
                for (volatile int i = 0; i < 100000; i++) {}
        }
        int main(void) {
            int count;
            for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
                for (int i = 0; i < 10000; i++) cudaGetDeviceCount(&count);
            cudaSolve();
            return 0;
        }""")
    run(NVCC, "-O2", tmp_path / "own.c", "-o", tmp_path / "own")
    experiment = tools.measure(tmp_path / "e", None, tmp_path / "own")
    assert experiment.total("cuda_time", "main/CUDA runtime") > 0.3 < experiment.total("comp", "main/cudaSolve")
    assert not [path for path in experiment.paths() if "cudaGetDeviceCount" in path or "CUDA runtime/" in path]
