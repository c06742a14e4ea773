"""OpenSHMEM's waits, on hand-made traces."""
import pytest
from pytest import approx

from traces import NONE, SHMEM, Trace, otf2, record, what_if

FLAG = 4096


def pes(count, end=100):
    trace = Trace(count, end, mpi=False)
    trace.paradigm = SHMEM
    return trace


def put(lane, target, time, address=FLAG, size=8, name="shmem_long_p"):
    lane.call(name, time, time + 0.1, [record("RmaPut", 0, target, size, 0, address=address, extent=size)])


def wait(lane, enter, leave, address=FLAG, name="shmem_long_wait_until"):
    lane.call(name, enter, leave, last=[record("RmaWaitChange", 0, address=address, extent=8)])


def collective(lane, name, operation, enter, leave, sent=0, received=0, root=NONE):
    end = record("RmaCollectiveEnd", getattr(otf2, "COLLECTIVE_OP_" + operation), otf2.RMA_SYNC_LEVEL_PROCESS, 0, root,
                 sent, received)
    lane.call(name, enter, leave, [record("RmaCollectiveBegin")], [end])


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("address, size", [(FLAG, 8), (FLAG - 64, 128), (FLAG + 4, 4)], ids=["itself", "block", "half"])
def test_the_put_to_the_variable_ends_the_wait_and_not_a_later_one_beside_it(tmp_path, ranks, address, size):
    trace = pes(3, end=20)
    put(trace[0].call("prepare", 0, 6), 1, 6, address, size)
    trace[2].call("other", 0, 7)
    put(trace[2], 1, 7, FLAG + 8)
    put(trace[2], 1, 7.1, FLAG - 8)
    put(trace[2], 0, 7.2)
    wait(trace[1], 1, 8)
    result = trace.analyse(tmp_path, ranks=ranks)
    assert result.cells("shmem_wait_value") == {("shmem_long_wait_until", 1): 5}
    assert list(result.causes("shmem_wait_value")) == [("prepare", 0)] and result.problems == {}


def test_a_counter_needs_every_increment(tmp_path):
    trace = pes(3, end=None)
    for pe, time in ((1, 4), (2, 9)):
        trace[pe].call(f"work{pe}", 0, time).call("shmem_long_atomic_inc", time, time, [
            record("RmaAtomic", 0, 0, otf2.RMA_ATOMIC_TYPE_INCREMENT, 8, 0, 0, address=FLAG, extent=8)])
        trace[pe].leave("main", time)
    wait(trace[0], 0, 10)
    trace[0].call("finish", 10, 20).leave("main", 20)
    result = trace.analyse(tmp_path, *what_if("faster=main:1", "faster=work2:9"))
    assert result.cells("shmem_wait_value") == {("shmem_long_wait_until", 0): 9}
    assert result.answers[0] - result.answers[1] == approx(5)


def test_a_put_ends_one_wait(tmp_path):
    trace = pes(2)
    for start in (0, 10):
        put(trace[0], 1, start + 3)
        wait(trace[1], start, start + 4)
    wait(trace[1], 20, 21)
    assert trace.analyse(tmp_path).cells("shmem_wait_value") == {("shmem_long_wait_until", 1): 6}


def test_collectives_have_waits_of_their_own_and_none_of_mpis(tmp_path):
    trace = pes(2)
    for pe in range(2):
        collective(trace[pe], "shmem_barrier_all", "BARRIER", 3 * pe, 4 + pe)
        collective(trace[pe], "shmem_broadcast64", "BCAST", 12 - 2 * pe, 13, 8 * (1 - pe), 8 * pe, root=0)
        collective(trace[pe], "shmem_collect64", "ALLGATHERV", 20 + pe, 22, 16, 0)
        collective(trace[pe], "shmem_malloc", "ALLOCATE", 30 + 4 * pe, 35)
    result = trace.analyse(tmp_path)
    assert result.cells("shmem_barrier_wait") == {("shmem_barrier_all", 0): 3}
    assert result.cells("shmem_collective_wait") == {
        ("shmem_broadcast64", 1): 2, ("shmem_collect64", 0): 1, ("shmem_malloc", 0): 4}
    assert {pattern["metric"] for pattern in result.findings["patterns"]} == {
        "shmem_barrier_wait", "shmem_collective_wait"}
    assert not [name for name, _ in result.cells("comp") if name.startswith("shmem_")]


def test_a_lock_is_awaited_until_its_holder_clears_it(tmp_path):
    trace = pes(3)
    for pe, lock, asked, got, cleared in ((0, 64, 0, 1, 6), (1, 64, 2, 7, 9), (2, 128, 2, 8, 10)):
        trace[pe].call("shmem_set_lock", asked, got, [record("RmaRequestLock", 0, NONE, lock, otf2.LOCK_EXCLUSIVE)],
                       [record("RmaAcquireLock", 0, NONE, lock, otf2.LOCK_EXCLUSIVE)])
        trace[pe].call("shmem_clear_lock", cleared, cleared + 1, [record("RmaReleaseLock", 0, NONE, lock)])
    assert trace.analyse(tmp_path).cells("shmem_lock_contention") == {("shmem_set_lock", 1): 4}


def test_another_tools_trace_keeps_its_transfers_and_waits_without_addresses(tmp_path):
    trace = pes(2)
    trace.is_foreign = True
    put(trace[0], 1, 5, size=1000, name="shmem_putmem")
    trace[0].call("shmem_getmem", 6, 7, [record("RmaGet", 0, 1, 300, 1)], [record("RmaOpCompleteBlocking", 0, 1)])
    wait(trace[1], 1, 6)
    trace[1].call("shmem_int_fadd", 7, 8, [record("RmaAtomic", 0, 0, otf2.RMA_ATOMIC_TYPE_FETCH_AND_ADD, 4, 4, 2)])
    result = trace.analyse(tmp_path)
    assert result.cells("bytes_put") == {("shmem_putmem", 0): 1000, ("shmem_int_fadd", 1): 4}
    assert result.cells("bytes_get") == {("shmem_getmem", 0): 300, ("shmem_int_fadd", 1): 4}
    assert result.cells("shmem_wait_value") == {("shmem_long_wait_until", 1): 4} and result.problems == {}
