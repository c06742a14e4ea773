"""Gains in steps that are shorter than the samples' period, of which the converter gives each to one function."""
import json
import random

import pytest

from support import DEFAULT, run
from traces import Trace, analyse, what_if

PERIOD = 4e-3
AROUND = 3  # seconds outside the steps


def sampled(works, steps, label, **attributes):
    """`works(rank, step)` gives the seconds of each function, and `label` the one that a sample has found."""
    trace, now = Trace(len(works)), 0
    for step in range(steps):
        lengths = [sum(work(step).values()) for work in works]
        end = now + max(lengths) + 1e-5
        for rank, work in enumerate(works):
            trace[rank].call(label(rank, now, work(step)), now, now + lengths[rank], **attributes)
            trace[rank].collective("MPI_Allreduce", now + lengths[rank], end)
        now = end
    trace.end = now
    trace.sampled = set() if attributes else {"f", "g", "checkpoint"}
    return trace, AROUND + now


def in_turns(rank, now, work):
    """The samples of each rank go through its step in 20 periods, and those of no two ranks agree."""
    place = (int(now / PERIOD) + 10 * rank) % 20 / 20 + 1e-9
    for name, seconds in work.items():
        place -= seconds / sum(work.values())
        if place < 0:
            return name


def even(step):
    return {"f": 4e-4, "g": 6e-4}


@pytest.mark.parametrize("attributes", [{}, {"visits": 0}], ids=["unwound", "throttled"])
def test_a_faster_function_gains_although_the_ranks_samples_never_agree(tmp_path, attributes):
    trace, seconds = sampled([even, even], 2000, in_turns, **attributes)
    answers = trace.analyse(tmp_path, *what_if("faster=f:2", "faster=g:3", "faster=[fg]:1")).answers
    assert [seconds - answer for answer in answers] == pytest.approx([0.4, 0.8, 0], rel=0.03, abs=1e-6)


def test_functions_with_hooks_keep_their_own_steps(tmp_path):
    trace, seconds = sampled([even, even], 2000, in_turns, visits=1)
    for rank in range(2):  # samples beside the hooks
        trace[rank].call("f", trace.end, trace.end, visits=0).call("g", trace.end, trace.end, visits=0)
    assert trace.analyse(tmp_path, *what_if("faster=f:2")).answers == pytest.approx([seconds], abs=1e-6)


def test_a_steady_imbalance_is_laid_on_its_function_with_its_whole_gain(tmp_path):
    trace, _ = sampled([lambda step: {"f": 9e-4, "g": 6e-4}, even], 2000, in_turns)
    result = trace.analyse(tmp_path)
    finding = result.findings["replay"]["findings"][0]
    assert [result.name_of(cause["cnode"]) for cause in finding["causes"]] == ["f"]
    assert finding["remedies"][0]["remedy"] == "balance"
    assert finding["remedies"][0]["gain_seconds"] == pytest.approx(0.5, rel=0.05)
    assert result.causes("mpi_wait_nxn")["f", 0] == pytest.approx(1, rel=0.1)


def moving(rank):
    return lambda step: {"f": 5e-4 * (rank == (step < 1000)), "g": 5e-4}


def ending(rank):
    return lambda step: {"f": 1e-3 / (1 + rank)} if step < 1000 else {"g": 1e-3}


def swapping(rank):
    return lambda step: {"f" if rank == (step < 1000) else "g": 1e-3}


@pytest.mark.parametrize("load, gains", [(moving, [0.5, 0.5]), (ending, [0.5, 0.5]), (swapping, [0, 0])])
def test_the_mix_follows_a_load_that_changes_in_the_run(tmp_path, load, gains):
    """In the last two, a rank's steps keep their length. One window of time has the change in it."""
    trace, seconds = sampled([load(0), load(1)], 2000, in_turns)
    answers = trace.analyse(tmp_path, *what_if("faster=f:2", "faster=g:2")).answers
    assert [seconds - answer for answer in answers] == pytest.approx(gains, abs=0.04)


def test_even_work_is_no_cause_of_an_imbalance_that_moves(tmp_path):
    result = sampled([moving(0), moving(1)], 2000, in_turns)[0].analyse(tmp_path)
    causes = result.causes("mpi_wait_nxn")
    assert sum(seconds for cause, seconds in causes.items() if cause[0] == "f") == pytest.approx(1, rel=0.1)


def test_a_rare_long_step_is_not_spread_over_the_others(tmp_path):
    def saving(step):
        return {"checkpoint": 0.02} if step % 50 == 49 else even(step)

    trace, seconds = sampled([saving, even], 2000, in_turns)
    assert seconds - trace.analyse(tmp_path, *what_if("faster=checkpoint:2")).answers[0] == pytest.approx(0.4, rel=0.01)


def test_chance_does_not_pick_the_slowest_of_many_ranks(tmp_path):
    """With 60 samples each, the rank that has fewest in f has about two thirds of the mean."""
    chance, found = random.Random(1), {}

    def by_chance(rank, now, work):
        return found.setdefault((rank, int(now / PERIOD)), chance.choices(list(work), list(work.values()))[0])

    trace, seconds = sampled([even] * 24, 240, by_chance)
    anchor = trace.write(tmp_path / "trace")
    one, three = (analyse(anchor, tmp_path / f"on{n}", *what_if("faster=f:2"), ranks=n).answers[0] for n in (1, 3))
    assert seconds - one == pytest.approx(240 * 2e-4, rel=0.1)
    assert three == pytest.approx(one, abs=1e-6)


def test_functions_with_few_samples_are_blamed_as_their_caller(tmp_path):
    """Each of the 40 has about six samples, so by chance some of the even ones look most uneven."""
    trace, chance, found, now = Trace(2), random.Random(2), {}, 0
    for _ in range(1000):
        for rank, works in enumerate([{"physics": 6e-4, "dynamics": 4e-4}, {"physics": 2e-4, "dynamics": 4e-4}]):
            end = now + sum(works.values())
            caller, part = found.setdefault((rank, int(now / PERIOD)),
                                            (chance.choices(list(works), list(works.values()))[0],
                                             chance.randrange(20)))
            trace[rank].enter(caller, now).call(f"{caller}{part}", now, end).leave(caller, end)
            trace[rank].collective("MPI_Allreduce", end, now + 1.01e-3)
        now += 1.01e-3
    trace.end, trace.sampled = now, {name for name in trace.regions if name.startswith(("physics", "dynamics"))}
    result = trace.analyse(tmp_path)
    finding = json.loads(run(DEFAULT.square, "--json", result.directory).stdout)["findings"][0]
    assert [cause["callpath"][-1] for cause in finding["causes"]] == ["physics"]
    assert finding["advice"].startswith("moving work in physics ") and "as well" not in finding["advice"]
    more, less = (result.total("time", "physics/.*", rank) for rank in range(2))  # as far as the samples tell
    assert finding["gain_seconds"] == pytest.approx((more - less) / 2, rel=0.02)


def test_a_function_with_hooks_stays_apart_from_its_caller(tmp_path):
    """A sample has found a callee of flux, but the time of flux itself is measured, and even."""
    trace, now = Trace(2), 0
    for step in range(400):
        for rank, seconds in enumerate([12e-3, 3e-3]):
            start, end = now + seconds, now + seconds + 1e-3
            trace[rank].enter("ocean", now).enter("flux", start)
            if step % 8 == 0:
                trace[rank].call("exp", start, end)
            trace[rank].leave("flux", end).leave("ocean", end).collective("MPI_Allreduce", end, now + 13.01e-3)
        now += 13.01e-3
    trace.end, trace.sampled = now, {"exp"}
    finding = json.loads(run(DEFAULT.square, "--json", trace.analyse(tmp_path).directory).stdout)["findings"][0]
    [cause] = finding["causes"]
    assert cause["callpath"][-1] == "ocean" and cause["each_seconds"] == pytest.approx(400 * 12e-3)
