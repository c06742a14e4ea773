"""Traces as other producers write them."""
import _otf2 as otf2
import pytest

import cubex
from printed import assert_profile_is_as_printed
from random_traces import random_trace
from support import needs, run
from traces import NONE, WORLD, Trace, analyse, record


def test_opaque_ids_any_order_wrong_counts_and_any_anchor_name(tmp_path):
    trace = random_trace(7)
    plain = analyse(trace.write(tmp_path / "plain"), tmp_path / "one")
    odd = analyse(trace.write(tmp_path / "odd", "my run", opaque=True), tmp_path / "other", ranks=2)
    assert [name for name in plain.report.stored() if cubex.differences(plain.report, odd.report, name)] == []


def test_messages_without_mpi_init(tmp_path):
    trace = Trace(2, mpi=False)
    trace[0].call("late", 1, 5).send(1, 5, 6)
    trace[1].recv(0, 1, 6)
    result = trace.analyse(tmp_path)
    assert result.causes("mpi_latesender") == {("late", 0): 4}


def test_counters_go_to_their_call_paths(tmp_path):
    def reading(value):
        return record("Metric", 0, [otf2.TYPE_UINT64], [otf2.MetricValue(unsigned_int=value)])

    trace = Trace(1, mpi=False)
    trace.counters.append("PAPI_TOT_INS")
    trace[0].at(1, reading(100)).enter("outer", 1).at(2, reading(130)).enter("inner", 2)
    trace[0].at(3, reading(630)).leave("inner", 3).at(4, reading(640)).leave("outer", 4)
    result = trace.analyse(tmp_path)
    assert (result.total("PAPI_TOT_INS", "outer"), result.total("PAPI_TOT_INS", "inner")) == (40, 500)
    assert "mpi" not in result.report.metrics


def test_calling_contexts_stand_for_enter_and_leave(tmp_path):
    trace = Trace(1, end=None, mpi=False)
    trace.regions += ["solve", "kernel"]  # contexts 0 to 2 are main, main/solve and main/solve/kernel
    trace[0].events = []
    trace[0].at(0, record("CallingContextEnter", 0, 2)).at(1, record("CallingContextEnter", 2, 3))
    trace[0].at(5, record("CallingContextLeave", 2)).at(7, record("CallingContextLeave", 0))
    result = trace.analyse(tmp_path)
    assert result.total("time", "main/solve/kernel") == pytest.approx(4)
    assert result.total("time") == pytest.approx(7)


def test_collective_records_for_handles(tmp_path):
    trace = Trace(2)
    for rank, enter in enumerate([1, 4]):
        created = record("MpiCollectiveEnd", otf2.COLLECTIVE_OP_CREATE_HANDLE, WORLD, NONE, 0, 0)
        trace[rank].call("MPI_Comm_dup", enter, 5, [record("MpiCollectiveBegin")],
                         [record("CommCreate", WORLD), created])
        trace[rank].barrier(6 + rank, 9)
    result = trace.analyse(tmp_path)
    assert result.cells("mpi_mgmt_comm_wait") == {("MPI_Comm_dup", 0): 3}
    assert result.cells("mpi_barrier_wait") == {("MPI_Barrier", 0): 1} and not result.problems


def test_what_is_unmatched_unbalanced_or_unknown_is_counted_and_named(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 1, 2, tag=4711).send(1, 8, 9).barrier(10, 11).enter("never_left", 12)
    trace[1].recv(0, 3, 9).recv(0, 10, 11, tag=5).at(12, record("RmaWaitChange", 0))
    result = trace.analyse(tmp_path, ranks=2)
    assert result.problems == {"unmatched_sends": 1, "unmatched_receives": 1, "unmatched_collectives": 1,
                               "unbalanced_regions": 1, "unknown_records": 1}
    said = result.result.stdout + result.result.stderr
    assert "4711" in said and "never_left" in said
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 5}


@pytest.mark.live
@needs("eztrace")
def test_late_sender_in_an_eztrace_run(tools, tmp_path):
    (tmp_path / "late.c").write_text("""
        #include <mpi.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            int rank;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == 0) { sleep(1); MPI_Send(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); }
            else MPI_Recv(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return MPI_Finalize();
        }""")
    program = tools.compile(tmp_path / "late.c", tmp_path / "late", skin=None)
    run(*tools.mpirun(2), "eztrace", "-t", "openmpi", program, cwd=tmp_path)
    [anchor] = tmp_path.glob("*/*.otf2")
    assert analyse(anchor, tmp_path / "report", ranks=2).total("mpi_latesender", rank=1) == pytest.approx(1, rel=0.2)
    assert_profile_is_as_printed(analyse(anchor, tmp_path / "uncorrected", "--no-time-correct"), anchor)
