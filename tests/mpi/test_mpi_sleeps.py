"""A loop that only sleeps between its polls is waiting."""
import re

import pytest

from mpi_support import NO_WAIT, PROGRAMS, analysis, problems, record

BUILDS = pytest.mark.parametrize("skin", [(), None], ids=["skin", "plain"])
IDLE = [f"with_{name}" for name in "usleep nanosleep yield poll select one_sleep nap helpers".split()]


def planted(directory):
    lengths = dict(zip(IDLE, map(float, (directory / "lengths").read_text().split())))
    return {scene: pytest.approx(lengths[scene], rel=0.2) for scene in IDLE}


@BUILDS
def test_sleeping_is_waiting_and_computing_is_not(each_mpi, tmp_path, skin):
    program = each_mpi.compile(PROGRAMS / "sleeps.c", tmp_path / "sleeps", skin=skin)
    experiment = each_mpi.measure(tmp_path / "e", 2, program)
    assert problems(experiment) == []
    polls = {scene: int(count) for scene, count in re.findall(r"(\w+) (\d+)", experiment.result.stdout)}
    assert {scene: experiment.total("mpi_polling", scene + "/.*") for scene in polls} == {
        **planted(tmp_path), "busy": NO_WAIT, "busy_and_sleepy": NO_WAIT}
    assert {scene: experiment.total("visits", scene + "/(.*/)?MPI_Test") for scene in polls} == polls
    assert experiment.total("comp", "busy_and_sleepy(/.*)?", rank=0) + experiment.total("comp", "main", rank=0) > 0.2
    assert experiment.events().count("ENTER") < 1000 < polls["with_usleep"] + polls["with_yield"]


def test_the_work_of_the_partner_is_the_cause(tools, tmp_path):
    experiment = record(tools, tmp_path, "sleeps.c", 2, "two")
    assert analysis(experiment)["efficiency"]["parallel"] == pytest.approx(0.5, abs=0.05)
    assert experiment.total("delay", "work", rank=1) == pytest.approx(0.5, rel=0.2)


def test_a_summary_counts_the_sleeps_as_mpi(tools, tmp_path):
    # Else MPI_Test gives the core away, and on a busy machine the busy scenes really spend their time in it.
    experiment = record(tools, tmp_path, "sleeps.c", 2, scan=["-s"], env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert {scene: experiment.total("mpi", scene + "/(.*/)?MPI_Test") for scene in IDLE} == planted(tmp_path)
    polls = {scene: int(count) for scene, count in re.findall(r"(\w+) (\d+)", experiment.result.stdout)}
    assert {scene: experiment.total("visits", scene + "/(.*/)?MPI_Test") for scene in polls} == polls
    assert experiment.total("mpi", "busy.*/MPI_Test") == NO_WAIT
