"""A call that completes requests is the cost of what they are for."""
import json

import pytest

from support import DEFAULT, run
from traces import Trace, otf2, record

STEPS, STEP, LARGE, POLLS = 10, 10, 1 << 24, 100_000


def only_finding(tmp_path, begin, complete, **run_facts):
    """Both ranks begin something at once, and take nearly all of a step to complete it."""
    trace = Trace(2)
    for start in range(0, STEPS * STEP, STEP):
        for rank in 0, 1:
            complete(trace[rank], begin(trace[rank], 1 - rank, start), start)
    anchor = trace.write(tmp_path)
    if run_facts:
        processes = [{"rank": rank, "runqueue_seconds": 0} for rank in (0, 1)]
        (tmp_path / "run.json").write_text(json.dumps({"format": 1, "processes": processes, **run_facts}))
    [finding] = json.loads(run(DEFAULT.square, "--json", anchor.parent).stdout)["findings"]
    return finding


def reduction(rank, _, start, size=8):
    rank.start(1, "MPI_Iallreduce", start, size, size)
    return [1]


def messages(rank, other, start, size=8):
    rank.irecv(2, other, start, size=size).isend(3, other, start, size=size)
    return [2, 3]


def file_write(rank, _, start):
    rank.call("MPI_File_iwrite", start, start, [record("IoOperationBegin", 0, otf2.IO_OPERATION_MODE_WRITE,
                                                       otf2.IO_OPERATION_FLAG_NON_BLOCKING, LARGE, 4)])
    rank.requests[4] = record("IoOperationComplete", 0, LARGE, 4)
    return [4]


def get(rank, other, start):
    rank.call("MPI_Rget", start, start, [record("RmaGet", 0, other, LARGE, 5)])
    rank.requests[5] = record("RmaOpCompleteNonBlocking", 0, 5)
    return [5]


def wait(rank, requests, start):
    rank.wait(requests, start, start + 9)


def poll(rank, requests, start):
    rank.call("MPI_Testall", start, start + 9, visits=POLLS, polling=1)
    rank.wait(requests, start + 9, start + 9, "MPI_Testall")


def poll_between_work(rank, requests, start):
    rank.call("MPI_Test", start, start + 9, visits=POLLS)
    rank.wait(requests, start + 9, start + 9)


KINDS = [(reduction, "collective_cost", "combine_calls"), (file_write, "mpi_io_cost", "move_less_data"),
         (get, "one_sided_cost", "move_less_data")]


@pytest.mark.parametrize("begin, kind, remedy", KINDS)
@pytest.mark.parametrize("complete", [wait, poll, poll_between_work])
def test_completing_is_a_cost_of_the_requests_kind(tmp_path, begin, kind, remedy, complete):
    finding = only_finding(tmp_path, begin, complete)
    assert (finding["kind"], finding["gain_seconds"]) == (kind, pytest.approx(9 * STEPS, rel=0.01))
    assert finding["remedies"][0]["remedy"] == ("poll_less" if complete is poll_between_work else remedy)


def test_the_advice_names_the_operations_and_not_the_call(tmp_path):
    assert "the operations that MPI_Waitall" in only_finding(tmp_path, reduction, wait)["advice"]


@pytest.mark.parametrize("reduced, sent, kind", [(8, 8, "message_cost"), (LARGE, 8, "collective_cost"),
                                                 (1 << 20, LARGE, "message_cost")])
def test_of_mixed_requests_the_kind_with_most_to_move_counts(tmp_path, reduced, sent, kind):
    finding = only_finding(tmp_path, lambda *where: reduction(*where, reduced) + messages(*where, sent), wait)
    assert (finding["kind"], finding["remedies"][0]["remedy"]) == (
        kind, "combine_calls" if reduced == 8 else "move_less_data")


def test_a_large_get_outweighs_small_messages(tmp_path):
    finding = only_finding(tmp_path, lambda *where: get(*where) + messages(*where), wait)
    assert (finding["kind"], finding["remedies"][0]["remedy"]) == ("one_sided_cost", "move_less_data")


def test_a_probe_is_for_messages_whatever_requests_the_run_has(tmp_path):
    def probe(rank, requests, start):
        rank.call("MPI_Iprobe", start, start + 9, visits=POLLS).wait(requests, start + 9, start + 9)

    assert only_finding(tmp_path, file_write, probe)["kind"] == "message_cost"


def test_recording_the_polls_for_a_transfer_is_not_taken_from_its_gain(tmp_path):
    finding = only_finding(tmp_path, reduction, poll, event_seconds=9 / POLLS / 4)
    assert finding["gain_seconds"] == pytest.approx(9 * STEPS, rel=0.01)
