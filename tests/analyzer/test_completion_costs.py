"""A call that completes requests is the cost of what they are for."""
import json

import pytest

from support import DEFAULT, run
from traces import Trace

STEPS, STEP = 10, 10


def only_finding(tmp_path, begin, complete):
    """Both ranks begin something at once, and take nearly all of a step to complete it."""
    trace = Trace(2)
    for start in range(0, STEPS * STEP, STEP):
        for rank in 0, 1:
            complete(trace[rank], begin(trace[rank], 1 - rank, start), start)
    [finding] = json.loads(run(DEFAULT.square, "--json", trace.analyse(tmp_path).directory).stdout)["findings"]
    return finding


def reduction(rank, _, start):
    rank.start(1, "MPI_Iallreduce", start)
    return [1]


def reduction_and_messages(rank, other, start):
    rank.start(1, "MPI_Iallreduce", start).irecv(2, other, start).isend(3, other, start)
    return [1, 2, 3]


def wait(rank, requests, start):
    rank.wait(requests, start, start + 9)


def poll(rank, requests, start):
    rank.call("MPI_Testall", start, start + 9, visits=100_000, polling=1)
    rank.wait(requests, start + 9, start + 9, "MPI_Testall")


@pytest.mark.parametrize("complete", [wait, poll])
def test_completing_a_reduction_is_a_cost_of_collectives(tmp_path, complete):
    finding = only_finding(tmp_path, reduction, complete)
    assert (finding["kind"], finding["gain_seconds"]) == ("collective_cost", pytest.approx(9 * STEPS))
    assert "the operations that MPI_" in finding["advice"]


def test_but_not_beside_more_messages(tmp_path):
    assert only_finding(tmp_path, reduction_and_messages, wait)["kind"] == "message_cost"
