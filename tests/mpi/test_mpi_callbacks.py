"""The time of a function that MPI calls back is the MPI call's."""
import pytest
from pytest import approx

from mpi_support import NO_WAIT, PLANTED, analysis, problems, record

CALLS = ["polling/MPI_Test", "reduction/MPI_Reduce_local", "attribute/MPI_Comm_delete_attr", "error/MPI_Send",
         "successful_poll/MPI_Test"]


def test_a_function_that_mpi_calls_while_it_waits_hides_no_waiting(tools, tmp_path):
    experiment = record(tools, tmp_path, "callbacks.c", 2, "imbalance")
    assert experiment.total("visits", "imbalance/MPI_Barrier/sched_yield") > 100
    assert analysis(experiment)["efficiency"]["parallel"] == approx(0.6, abs=0.05)
    assert experiment.total("mpi_barrier_wait", "imbalance/MPI_Barrier", rank=1) == approx(0.8, rel=0.2)
    assert experiment.total("delay", "compute", rank=0) == approx(0.8, rel=0.2)
    assert experiment.total("critical_path", "compute", rank=0) == approx(1, rel=0.2)


@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_callbacks_have_visits_but_no_time(each_mpi, tmp_path, mode):
    experiment = record(each_mpi, tmp_path, "callbacks.c", 2, scan=[mode])
    assert {call: experiment.total("mpi", call, rank=0) for call in CALLS} == dict.fromkeys(CALLS, PLANTED)
    assert experiment.total("comp", "(polling|reduction|attribute|error|successful_poll)(/.*)?", rank=0) == NO_WAIT
    assert experiment.total("time", "MPI_.*/(slow_[a-z]*|compute|sched_yield)") == 0
    assert experiment.total("visits", "MPI_Reduce_local/slow_sum/compute") == 2
    assert experiment.total("bytes_sent", "MPI_Comm_delete_attr/slow_delete/MPI_Send") == 4
    if mode == "-t":
        assert problems(experiment) == []
        assert experiment.total("mpi_polling", "polling/MPI_Test") == PLANTED
        assert experiment.total("mpi_polling", "polling_after_work/MPI_Test") == PLANTED
