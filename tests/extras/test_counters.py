import subprocess
from pathlib import Path

import pytest

from support import BUILD, run

PROGRAMS = Path(__file__).parent / "programs"
CHECK = BUILD / "libexec/tarry/check-counters"
each_mode = pytest.mark.parametrize("mode", ["-t", "-s"])
needs_papi = pytest.mark.skipif(subprocess.run(["pkg-config", "--exists", "papi"]).returncode,
                                reason="PAPI is not installed")


def build(tools, directory, *flags):
    return tools.compile(PROGRAMS / "counted.c", directory / "counted", "-fopenmp", *flags, mpi=False)


def assert_faults(experiment, metric):
    """The recorder's own first touch of a page may come on top."""
    faults = sorted(experiment.total(metric, "fault/touch", 0, thread) for thread in (0, 1))
    assert 1000 <= faults[0] <= 1008 and 2000 <= faults[1] <= 2008


@needs_papi
@each_mode
def test_papi_event_beside_getrusage(tools, tmp_path, mode):
    program = build(tools, tmp_path, "-DWITH_SDE", "-lsde")
    experiment = tools.measure(tmp_path / "e", None, program, scan=[mode, "-m", "ru_minflt:sde:::shop::items,ru_utime"])
    assert experiment.total("sde:::shop::items", "main/produce") == 70
    assert experiment.total("sde:::shop::items", "main/produce_more") == 1000
    assert experiment.total("sde:::shop::items") == 1071
    assert_faults(experiment, "ru_minflt")
    assert "sde:::shop::items" in run(tools.square, "-s", experiment.directory).stdout
    if mode == "-t":
        experiment.events()


@needs_papi
@pytest.mark.parametrize("multiplex", ["0", "1"])
def test_kernel_event_through_papi_on_each_thread(tools, tmp_path, multiplex):
    settings = {"EPK_MULTIPLEX": multiplex}
    check = run(CHECK, "perf::PAGE-FAULTS", status=None, env=settings)
    if check.returncode:
        pytest.skip(check.stderr)
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path), scan=["-m", "perf::PAGE-FAULTS"],
                               env=settings)
    assert_faults(experiment, "perf::PAGE-FAULTS")


@needs_papi
def test_counter_that_fails_in_the_run_is_named_and_the_others_go_on(tools, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path), scan=["-m", "sde:::no::such,ru_minflt"])
    assert [text for text in experiment.facts["warnings"] if "sde:::no::such" in text]
    assert_faults(experiment, "ru_minflt")


@pytest.mark.parametrize("names, culprit", [("ru_utime:ru_nonsense", "ru_nonsense"), ("PAPI_NO_SUCH", "PAPI_NO_SUCH"),
                                            ("all,no:::such:mask", "no:::such:mask")])
def test_unknown_counter_is_refused_before_the_launch(tools, tmp_path, names, culprit):
    result = run(tools.scan, "-m", names, "touch", "ran", cwd=tmp_path, status=None)
    assert result.returncode and result.stderr.count("\n") == 1 and f"counter {culprit} " in result.stderr
    assert not list(tmp_path.iterdir())


def test_papi_is_not_linked(tools):
    assert "papi" not in run("ldd", tools.build / "lib/libtarry.so").stdout
