"""examples/cuda on a real GPU. `make check-gpu` runs this alone, and fails where `make check` skips it."""
import json
import os
import shutil

import pytest

import streams
from support import BUILD, ROOT, run


@pytest.fixture(scope="module")
def uneven(tools, tmp_path_factory):
    has_gpu = shutil.which("nvidia-smi") and "GPU" in run("nvidia-smi", "-L", status=None).stdout
    if not has_gpu or not (BUILD / "lib/tarry/libtarry-cuda.so").exists():
        reason = "Tarry was built without CUPTI" if has_gpu else "this host has no NVIDIA GPU"
        pytest.fail(reason, pytrace=False) if os.environ.get("TARRY_NEEDS_GPU") else pytest.skip(reason)
    directory = tmp_path_factory.mktemp("gpu")
    run("make", "-f", ROOT / "examples/cuda/Makefile", f"VPATH={ROOT}/examples/cuda", cwd=directory)
    return tools.measure(directory / "run", 2, directory / "uneven")


def test_the_archive_has_the_kernels_and_copies(uneven):
    assert "residual 2" in uneven.result.stdout and uneven.facts["warnings"] == []
    for process, seconds in zip(streams.read(uneven), (0.02, 0.06), strict=True):
        operations = process.in_order()
        assert [operation.name for operation in operations] == 20 * ["relax", "copy to host"]
        assert sum(kernel.seconds for kernel in operations[::2]) == pytest.approx(20 * seconds, rel=0.2)
        assert [process.names(call, "awaits") for call in process.calls("cudaDeviceSynchronize")] == 20 * [["relax"]]
        assert [process.names(call, "awaits") for call in process.calls("cudaMemcpy")] == 20 * [["copy to host"]]
        assert all(call.site.file.endswith("uneven.cu") and "step" in call.path for call in process.calls("cudaMemcpy"))
        assert len(process.threads) == 1


def test_the_uneven_kernel_is_found(tools, uneven):
    assert uneven.total("gpu_wait", rank=1) == pytest.approx(1.2, rel=0.2)
    findings = json.loads(run(tools.square, "--json", uneven.directory).stdout)["findings"]
    assert [finding for finding in findings if finding["kind"] == "kernel_imbalance" and "relax" in str(finding)]
