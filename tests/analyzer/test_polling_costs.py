"""What would shorten a loop of polls depends on what the loop is for."""
import json

import pytest

from support import DEFAULT, run
from traces import Trace

STEPS, STEP = 10, 10


def gains(tmp_path, receive, size=8):
    """Rank 0 sends all at once. Rank 1 takes nearly all of a step to receive each message."""
    trace = Trace(2)
    for start in range(0, STEPS * STEP, STEP):
        trace[0].isend(1, 1, 0, size=size).wait([1], 0, 0)
        receive(trace[1].irecv(1, 0, start, size=size), start)
    trace[0].collective("MPI_Barrier", 0, STEPS * STEP)
    trace[1].collective("MPI_Barrier", STEPS * STEP, STEPS * STEP)
    digest = json.loads(run(DEFAULT.square, "--json", trace.analyse(tmp_path).directory).stdout)
    return {remedy["remedy"]: remedy["gain_seconds"] for finding in digest["findings"]
            if finding["kind"] == "message_cost" for remedy in finding["remedies"]}


def spin(rank, start):
    rank.call("MPI_Test", start, start + 9, visits=100_000, polling=1).wait([1], start + 9, start + 9, "MPI_Test")


def block(rank, start):
    rank.wait([1], start, start + 9, "MPI_Wait")


@pytest.mark.parametrize("size, remedy", [(8, "combine_calls"), (1 << 25, "move_less_data")])
def test_a_loop_that_waits_by_polling_is_advised_as_a_wait_is(tmp_path, size, remedy):
    (tmp_path / "spin").mkdir()
    (tmp_path / "block").mkdir()
    spinning = gains(tmp_path / "spin", spin, size)
    assert list(spinning) == [remedy] and spinning == pytest.approx(gains(tmp_path / "block", block, size))


def test_polls_between_work_are_to_be_fewer(tmp_path):
    def receive(rank, start):
        rank.call("MPI_Test", start, start + 6, visits=100_000).wait([1], start + 9, start + 9, "MPI_Test")

    assert gains(tmp_path, receive) == {"poll_less": pytest.approx(6 * STEPS)}


def test_so_are_those_after_which_the_loop_goes_on_with_a_send(tmp_path):
    def receive(rank, start):
        rank.call("MPI_Test", start, start + 6, visits=100_000, polling=1).isend(2, 1, start + 6, tag=1)
        rank.irecv(3, 1, start + 6, tag=1).wait([1, 2, 3], start + 9, start + 9)

    assert gains(tmp_path, receive) == {"poll_less": pytest.approx(6 * STEPS)}


def test_and_those_after_which_another_poll_succeeds_at_once(tmp_path):
    def receive(rank, start):
        rank.call("MPI_Iprobe", start, start + 6, visits=100_000, polling=1).wait([1], start + 9, start + 9, "MPI_Test")

    assert gains(tmp_path, receive) == {"poll_less": pytest.approx(6 * STEPS)}


def test_but_not_those_of_a_status_that_a_test_then_completes(tmp_path):
    def receive(rank, start):
        rank.call("MPI_Request_get_status", start, start + 9, visits=100_000, polling=1)
        rank.wait([1], start + 9, start + 9, "MPI_Test")

    assert "poll_less" not in gains(tmp_path, receive)
