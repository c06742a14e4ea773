"""A failed run names the rank that failed first, how, and where."""
import signal

import pytest

from sampled import MODES, PROGRAMS, about, digest, line_of, place
from support import run

CRASHED = "crashed with signal 11 (Segmentation fault)"


@pytest.mark.parametrize("how, words", [
    ("segv", CRASHED), ("library", CRASHED), ("survived", CRASHED), ("abort", "crashed with signal 6 (Aborted)"),
    ("mpi", "called MPI_Abort"), ("exit", "exited with status 5 without MPI_Finalize")])
def test_the_place_of_a_failure(tools, build, tmp_path, how, words):
    experiment = tools.measure(tmp_path / "e", 2, build("failing"), how, status=None)
    line = line_of("failing.c", how)
    assert experiment.facts["ending"]["text"].startswith(f"The run failed: rank 1 {words} in broken (failing.c:{line})")
    if "crashed" in words:
        assert experiment.facts["standing"]["verdicts"] == [
            f"Rank 0 waits for rank 1, which crashed in broken (failing.c:{line})."]


@pytest.mark.parametrize("how, function", [("overflow", "descend"), ("slow_overflow", "creep")])
def test_an_overflow_of_the_stack_below_a_handler_that_needs_it(tools, build, tmp_path, how, function):
    """Open MPI has such a handler."""
    limited = "sh", "-c", 'ulimit -s 1024; exec "$@"', "sh"
    experiment = tools.measure(tmp_path / "e", 2, *limited, build("failing"), how, status=139)
    assert experiment.facts["ending"]["text"].startswith(f"The run failed: rank 1 {CRASHED}")
    assert experiment.facts["ending"]["first_failure"]["function"] == function


@MODES
def test_a_dead_rank_gathers_no_time(each_mpi, tmp_path, mode):
    program = each_mpi.compile(PROGRAMS / "failing.c", tmp_path / "failing", skin=None)
    slow_launcher = {"OMPI_MCA_odls_base_sigkill_timeout": "2"}
    experiment = each_mpi.measure(tmp_path / "e", 2, program, "segv", scan=[mode], status=None, env=slow_launcher)
    failure = digest(each_mpi, experiment)["ending"]["first_failure"]
    assert (failure["rank"], failure["signal"], place(failure)) == (1, 11, ("failing.c", line_of("failing.c", "segv")))
    assert experiment.total("comp", "main(/.*)?", rank=1) == about(float((tmp_path / "worked").read_text()))


def test_a_fault_that_the_program_survives_is_no_crash_and_a_killed_rank_gathers_no_time(tools, build, tmp_path):
    slow_launcher = {"OMPI_MCA_odls_base_sigkill_timeout": "2"}
    experiment = tools.measure(tmp_path / "e", 2, build("failing"), "killed", status=None, env=slow_launcher)
    assert "first_failure" not in experiment.facts["ending"] and "signal 9" in experiment.facts["ending"]["text"]
    assert experiment.total("comp", "main(/.*)?", rank=1) == about(float((tmp_path / "worked").read_text()))


@pytest.mark.parametrize("how, number", [("segv", signal.SIGSEGV), ("abort", signal.SIGABRT),
                                         ("overflow", signal.SIGSEGV)])
def test_a_program_sees_no_handler_and_dies_of_its_own_signal(tools, build, tmp_path, how, number):
    limited = "sh", "-c", 'ulimit -s 1024; exec "$@"', "sh"
    bare = run(*limited, build("failing"), how, "alone", status=-number, cwd=tmp_path, env={"EPK_TRACE": "0"})
    measured = run(*limited, tools.scan, "-e", "e", build("failing"), how, "alone", status=None, cwd=tmp_path)
    assert measured.returncode in (-number, 128 + number) and measured.stdout.startswith(bare.stdout)
    assert f"crashed with signal {number} " in measured.stdout + measured.stderr
