"""Time in the kernel and in OpenMP's runtime is a finding, with its remedy."""
import re

from sampled import MODES, digest, finding


def total(experiment, metric):
    """A report has only those parts of the computation that were found."""
    return experiment.total(metric) if metric in experiment.report.stored() else 0


def measure(tools, build, tmp_path, scene, mode, **options):
    return tools.measure(tmp_path / scene, None, build("system", "-fopenmp", mpi=False), scene, scan=[mode], **options)


@MODES
def test_freeing_and_allocating_in_each_step(tools, build, tmp_path, mode):
    experiment = measure(tools, build, tmp_path, "faults", mode)
    assert experiment.total("comp_kernel", "scratch/.*") > 0.6 * experiment.total("comp")
    kernel = finding(tools, experiment, "kernel_cost")
    assert "scratch" in kernel["causes"][0]["callpath"] and "keeping large arrays" in kernel["advice"]
    assert "serial_code" not in [entry["kind"] for entry in digest(tools, experiment)["findings"]]

    advised = dict(re.findall(r"(MALLOC_\w+)=(\d+)", kernel["advice"]))
    better = tools.measure(tmp_path / "better", None, build("system"), "faults", env=advised)
    faults = [each.facts["processes"][0]["minor_faults"] for each in (experiment, better)]
    assert faults[1] < faults[0] / 3


@MODES
def test_many_system_calls(tools, build, tmp_path, mode):
    experiment = measure(tools, build, tmp_path, "calls", mode)
    assert finding(tools, experiment, "kernel_cost")["advice"].startswith("fewer calls of read in dribble")
    assert total(experiment, "comp_blocked") < 0.1 * experiment.total("comp_kernel")


@MODES
def test_chunks_of_one_iteration(tools, build, tmp_path, mode):
    experiment = measure(tools, build, tmp_path, "chunks", mode)
    # The runtime takes over half of the time on a shared core, and more when the threads contend for its counter.
    assert experiment.total("comp_openmp", "tiny_chunks/.*") > 0.35 * experiment.total("comp")
    advice = finding(tools, experiment, "openmp_cost")["advice"]
    assert advice.startswith("larger pieces of work in !$omp") and "a larger chunk" in advice


@MODES
def test_plain_computation_has_neither(tools, build, tmp_path, mode):
    experiment = measure(tools, build, tmp_path, "region", mode)
    assert [entry for entry in digest(tools, experiment)["findings"] if entry["kind"] == "kernel_cost"] == []
    assert total(experiment, "comp_openmp") < 0.05
