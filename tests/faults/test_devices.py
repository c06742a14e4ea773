"""Known faults in the use of a device, live on PoCL with 2 ranks: the first finding offers the fix, with its gain."""
import json
import re
from pathlib import Path

import pytest
from pytest import approx

from support import BUILD, DEFAULT, run

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
pytestmark = [pytest.mark.live, pytest.mark.skipif(
    not POCL.exists() or not (BUILD / "lib/tarry/libtarry-opencl.so").exists(), reason="PoCL is not installed")]
STEPS = 20


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    directory = tmp_path_factory.mktemp("devices")
    program = DEFAULT.compile(Path(__file__).parent / "devices.c", directory / "devices", "-lOpenCL")
    settings = {"POCL_CACHE_DIR": str(directory / "cache"), "POCL_MAX_PTHREAD_COUNT": "2", "OCL_ICD_VENDORS": str(POCL)}
    run(*DEFAULT.mpirun(1), program, "healthy", env={**settings, "STEPS": "0"}, cwd=directory)  # compiles the kernels

    def measure(*words, ranks=2, scan="-t", **env):
        """Returns the experiment, and how long its main part took."""
        experiment = DEFAULT.measure(tmp_path_factory.mktemp(words[0]) / "e", ranks, program, *words, scan=[scan],
                                     env={**settings, **env})
        return experiment, float(re.search(r"elapsed (\S+)", experiment.result.stdout)[1])
    return measure


def digest(experiment):
    return json.loads(run(DEFAULT.square, "--json", experiment.directory).stdout)


def total(experiment, metric, within, rank=None):
    return sum(value for (path, place), value in experiment.report.values(metric).items()
               if within in path and rank in (None, place[0]))


# The case, the finding, the code that its remedy names, and a planted wait: its metric, place, rank and seconds a step.
@pytest.mark.parametrize("case, kind, code, planted", [
    ("uneven", "kernel_imbalance", "collide", ("mpi_wait_nxn", "agree", 1, 0.08)),
    ("starved", "starved_device", "prepare", ("gpu_idle", "prepare", 0, 0.08)),
    ("early", "early_synchronisation", "clFinish", ("gpu_wait", "early", 1, 0.08)),
    ("copies", "copy_cost", "copy to device", ("gpu_wait_kernel", "copies", 0, 0.2)),
    ("tiny", "launch_cost", "advect", None)])
def test_the_finding_has_the_gain_of_its_fix(play, case, kind, code, planted):
    experiment, before = play(case)
    finding = digest(experiment)["findings"][0]
    assert finding["kind"] == kind and not finding["noise"]
    assert finding["gain_seconds"] == approx(before - play(case, "fixed")[1], rel=0.25)
    remedy = finding["remedies"][0]
    assert remedy["callpath"][-1] == code and remedy["file"].endswith("devices.c") and remedy["line"] > 0
    if planted:
        assert total(experiment, *planted[:3]) == approx(STEPS * planted[3], rel=0.2)
    if case == "uneven":
        [wait] = [each for each in digest(experiment)["waits"] if each["callpath"][-3:-1] == ["uneven", "agree"]]
        assert (wait["causes"][0]["callpath"][-1], wait["causes"][0]["ranks"]) == ("collide", [[0, 0]])
        assert wait["causes"][0]["seconds"] == approx(wait["seconds"], rel=0.2)


def test_a_busy_device_gets_no_advice(play):
    found = digest(play("healthy", STEPS="100")[0])  # in a shorter run, loading PoCL is a finding
    assert not [each for each in found["findings"] if each["gain_seconds"] > 0.05 * found["seconds"]]
    assert found["hottest"][0]["name"] == "advect" and found["hottest"][0]["on_device"]


def test_a_thinned_run_has_exact_kernels_and_the_same_finding(play):
    experiment, _ = play("uneven", STEPS="120", CALLS="7000", EPK_TRACE_LIMIT="2M", EPK_THROTTLE="0")
    found = digest(experiment)
    assert experiment.report.files["analysis.json"].count(b'"scaled"') == 1
    assert total(experiment, "visits", "collide") == approx(2 * 121, abs=1)
    assert total(experiment, "gpu_kernel", "collide", 0) == approx(120 * 0.05, rel=0.2)
    assert found["findings"][0]["kind"] == "kernel_imbalance"
    assert found["findings"][0]["gain_seconds"] == approx(120 * 0.02, rel=0.25)
    advect = next(each for each in found["hottest"] if each["name"] == "advect")
    assert advect["gain_seconds"] == approx(advect["seconds"] / 2 / 2, rel=0.1)  # of two ranks


@pytest.mark.parametrize("scan", ["-t", "-s"])
def test_a_kernel_that_is_not_divided_limits_the_scaling(play, scan):
    runs = [play("uneven", "fixed", ranks=ranks, scan=scan, STEPS="10")[0].directory for ranks in (1, 2)]
    found = json.loads(run(DEFAULT.square, "--scaling", "--json", *runs).stdout)
    first = found["limits"][0]
    assert (first["callpath"][-1], first["kind"], first["seconds"]) == ("advect", "replicated", approx(0.6, rel=0.2))
    assert found["runs"][1]["efficiency"]["computation"] == approx(0.5, abs=0.1)
