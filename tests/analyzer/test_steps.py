"""The main loop, its phases, and when each finding happens."""
import random

import pytest

from loops import COST, Program, digest, grow, stepping, window
from support import DEFAULT, run
from traces import analyse, record


def when(program, directory):
    return digest(program.write(directory))["findings"][0].get("when")


def noisy(loads, seed=1):
    """Work varies by a tenth, and now and then a rank loses its core."""
    chance = random.Random(seed)
    return lambda step: [load * chance.uniform(0.95, 1.05) + 2 * (chance.random() < 0.02) for load in loads(step)]


@pytest.mark.parametrize("loads, text", [
    (lambda step: (1, 2), "throughout"),
    (window, "in steps 100 to 199"),
    (lambda step: (1, 200 if step == 7 else 1), "in step 7"),
    (lambda step: (1, 9 if step % 25 == 3 else 1), "every 25th step"),
    (lambda step: (1, 1 + step % 2), "every 2nd step"),
    (lambda step: (2, 1) if step // 10 % 2 else (1, 2), "throughout, moving from rank to rank"),
    (lambda step: (1, 4 if 100 <= step < 200 else 1.9), "mostly in steps 100 to 199"),
    (lambda step: (1, 5 if 100 <= step < 150 else 2), "worst in steps 100 to 149"),
    (grow, "growing, from a gain of about 18.7 ms to 0.73 s a step"),
    (lambda step: grow(399 - step), "shrinking, from a gain of about 0.73 s to 18.7 ms a step")])
def test_a_finding_says_when_it_happens(tmp_path, loads, text):
    assert when(stepping(loads), tmp_path)["text"] == text


@pytest.mark.parametrize("loads, pattern", [
    (lambda step: (1, 2), "throughout"), (grow, "growing"), (lambda step: (1, 1 + (step / 200) ** 2), "growing"),
    (window, "window"), (lambda step: (1, 40 if step % 25 == 3 else 1), "periodic")])
def test_noise_does_not_change_the_pattern(tmp_path, loads, pattern):
    found = when(stepping(noisy(loads)), tmp_path)
    assert (found["pattern"], found["moves"]) == (pattern, False)


@pytest.mark.parametrize("loads, pattern", [(lambda step: (1, 2), "throughout"), (grow, "growing"), (window, "window")])
def test_a_course_shows_through_noise_as_large_as_the_work(tmp_path, loads, pattern):
    chance = random.Random(2)
    program = stepping(lambda step: [load * chance.uniform(0.3, 1.7) for load in loads(step)])
    assert when(program, tmp_path)["pattern"] == pattern


@pytest.mark.parametrize("slow", [{*range(30, 70), *range(300, 340)}, {5, 90, 101, 333}], ids=["twice", "at random"])
def test_nothing_is_said_where_no_pattern_is_clear(tmp_path, slow):
    assert when(stepping(lambda step: (1, 20 if step in slow else 1)), tmp_path) is None


def test_two_findings_that_wait_in_one_call_have_their_own_times(tmp_path):
    program = Program()
    for step in range(100):
        program.work("work", 1, 2)
        if step % 25 == 24:
            program.work("MPI_File_write", 0, 30)
        program.meet()
    said = {finding["kind"]: finding["when"]["text"] for finding in digest(program.write(tmp_path))["findings"]}
    assert (said["load_imbalance"], said["io_imbalance"]) == ("throughout", "every 25th step")


def test_phases_and_the_time_of_each_step(tmp_path):
    program = Program().work("read", 10).meet("MPI_Barrier", 3)
    for step in range(20):
        program.work("work", 1 + step).meet()
    found = digest(program.work("write", 5).write(tmp_path))
    begin = 12 + COST  # main starts 2 s before MPI_Init ends
    end = begin + 210 + 20 * COST
    assert [(phase["name"], phase["end"]) for phase in found["phases"]] == [
        ("set-up", pytest.approx(begin)), ("steady", pytest.approx(end)), ("final", pytest.approx(end + 6))]
    assert found["steps"]["bins"] == [[step, step, pytest.approx(1 + step + COST)] for step in range(20)]
    assert found["steps"]["marker"]["callpath"] == ["main", "work"]


def test_many_steps_come_in_bins(tmp_path):
    steps = digest(stepping(window, 1000).write(tmp_path))["steps"]
    assert (steps["count"], len(steps["bins"]), steps["is_estimated"]) == (1000, 200, False)
    assert steps["bins"][20] == [100, 104, pytest.approx(3 + COST)]


def test_a_trial_run_is_told_what_lasts(tmp_path):
    program = Program().work("MPI_File_read", 60, 0).meet("MPI_Barrier", 3)
    for _ in range(10):
        program.work("work", 1, 3).meet()
    said = {finding["kind"]: finding["when"] for finding in digest(program.write(tmp_path))["findings"]}
    assert said["io_imbalance"]["text"] == "in the set-up, before the main loop; it does not matter in a long run"
    assert said["load_imbalance"]["long_run_share"] == pytest.approx(1 / 3, rel=0.01)
    listing = run(DEFAULT.square, "-s", "--all", tmp_path).stdout
    assert "Main loop: 10 steps of 3.00 s" in listing
    assert "When     throughout; a long run would gain about 33 %" in listing


def test_the_lead_of_a_producer_is_lost_throughout(tmp_path):
    """It is done after a quarter of the consumer's steps, and waits only then."""
    program = Program()
    for step in range(15):
        program.trace[0].call("produce", step, step + 0.99).line(1).send(1, step + 0.99, step + 1)
        begin = 1 + 4 * step
        program.trace[1].line(2).recv(0, begin, begin + 0.01).call("consume", begin + 0.01, begin + 4)
    program.now = [15, 61]
    assert when(program.meet("MPI_Barrier"), tmp_path)["pattern"] == "throughout"


def test_a_hang_is_no_part_of_a_findings_course(tmp_path):
    program = stepping(lambda step: (1, 2), count=50)
    trace, end = program.trace, 300
    trace[0].line(10).call("MPI_Allreduce", program.now[0], end)
    trace[1].call("MPI_Recv", program.now[1], end)
    for rank in range(2):
        trace[rank].events.insert(0, (-2, *record("ProgramBegin", 0, [])))
        trace[rank].leave("main", end).at(end, record("ProgramEnd", -2**63))
    trace.end = None
    trace.write(tmp_path)
    assert digest(tmp_path)["findings"][0]["when"]["pattern"] == "throughout"


def solver(program, step):
    program.work("assemble", 1).meet(line=1).enter("solve")
    for _ in range(5 + step % 7):
        program.work("multiply", 1).meet(line=2)
    program.leave("solve")


def called_twice(program, step):
    program.work("halo", 1).work("flux", 1).work("halo", 1).work("update", 1).meet()


def six_directions(program, step):
    program.work("compute", 1)
    for _ in range(6):
        program.meet(line=1)


def molecules(program, step):
    for name in ("borders" if step % 20 == 0 else "forward", "reverse"):
        program.work("force", 1 if name == "reverse" else 0.1).enter(name).meet(line=1).meet(line=1).leave(name)


def inlined_inner_loop(program, step):
    for kernel in range(8):
        program.work(f"kernel{kernel}", 1)
    for _ in range(20):
        program.work("material", 2)


def also_in_set_up(program, step):
    for name in ["exchange"] * (step == 0) + ["compute", "exchange"]:
        program.work(name, 1 if name == "compute" else 0.1)


def not_in_first_step(program, step):
    if step:
        program.meet()
    program.work("compute", 1)


def sampled_only(program, step):
    if step % 3 == 0:
        program.work("force", 1).meet()
    else:
        program.now = [now + 1 for now in program.now]
        program.meet()


@pytest.mark.parametrize("body, sampled", [
    (solver, ()), (solver, ("assemble", "solve", "multiply")), (called_twice, ()), (six_directions, ()),
    (inlined_inner_loop, ()), (also_in_set_up, ()), (not_in_first_step, ()),
    (molecules, ("borders", "forward", "reverse", "force")), (sampled_only, ("force",))])
def test_the_steps_are_those_of_the_main_loop(tmp_path, body, sampled):
    program = Program(sampled=sampled).enter("run")
    for step in range(60):
        body(program, step)
    assert digest(program.leave("run").write(tmp_path))["steps"]["count"] == 60


@pytest.mark.parametrize("slow", [{0}, set(range(20, 40))], ids=["first", "middle"])
def test_much_slower_steps_are_steps_too(tmp_path, slow):
    assert digest(stepping(lambda step: (1, 500 if step in slow else 1), 60).write(tmp_path))["steps"]["count"] == 60


def test_a_run_without_a_main_loop_has_no_steps(tmp_path):
    program = Program()
    for _ in range(20):
        program.work("read", 0.1).meet()
    found = digest(program.work("solve", 50, 100).meet(line=2).write(tmp_path))
    assert "steps" not in found and "phases" not in found and "when" not in found["findings"][0]


def test_ranks_that_disagree_have_no_main_loop(tmp_path):
    program = Program()
    for rank, count in enumerate((10, 25)):
        for piece in range(count):
            program.trace[rank].call("piece", piece, piece + 1)
        program.now[rank] = count
    assert "steps" not in digest(program.meet().write(tmp_path))


def in_stretches(loads):
    return stepping(loads, is_traced=lambda step: step % 33 < 8 or step >= 392)


def test_stretches_tell_growth_from_a_window(tmp_path):
    growing, passing = (digest(in_stretches(loads).write(tmp_path / loads.__name__)) for loads in (grow, window))
    assert growing["steps"]["count"] == pytest.approx(400, abs=2) and "about" in growing["steps"]["text"]
    assert max(seconds for _, _, seconds in growing["steps"]["bins"]) < 3.1  # no gap is a step
    assert growing["findings"][0]["when"]["pattern"] == "growing"
    found = passing["findings"][0]["when"]
    assert found["text"].startswith("in about steps")
    assert (found["first_step"], found["last_step"]) == pytest.approx((100, 199), abs=25)  # the steps of a gap


def test_a_step_whose_last_call_a_gap_has_cut_is_none(tmp_path):
    program = Program()
    for first in range(0, 400, 20):
        for step in range(first, first + 3):
            program.work("work", *grow(step)).meet()
        program.work("work", 1, 1).work("MPI_Allreduce", 0.1, 0.1).skip(17 * max(grow(first + 10)) - 1.1)
    program.work("work", *grow(400)).meet()
    found = digest(program.write(tmp_path))
    assert all(seconds == pytest.approx(max(grow(step)), rel=0.05) for step, _, seconds in found["steps"]["bins"])
    assert found["findings"][0]["when"]["pattern"] == "growing"


def test_a_loop_that_begins_in_a_gap_says_so(tmp_path):
    found = digest(stepping(lambda step: (1, 2), is_traced=lambda step: step >= 300).write(tmp_path))
    assert found["steps"]["is_open"] and "there may be more" in found["steps"]["text"]
    assert found["findings"][0]["when"]["text"] == "throughout the steps that were traced"


@pytest.mark.parametrize("options", [(), ("--steps", "50-249")])
def test_any_number_of_ranks_finds_the_same(tmp_path, options):
    anchor = stepping(noisy(lambda step: (1, 1, *window(step))), ranks=4).write(tmp_path / "trace") / "traces.otf2"
    one, three = (analyse(anchor, tmp_path / str(ranks), *options, ranks=ranks).findings for ranks in (1, 3))
    assert one["replay"]["findings"][0]["when"]["pattern"] == "window"
    assert [one[key] for key in ("steps", "phases", "replay")] == [three[key] for key in ("steps", "phases", "replay")]


def test_the_steps_are_those_of_the_rank_that_falls_behind(tmp_path):
    program = Program()
    for _ in range(40):
        program.work("work", 1, 4)
    found = digest(program.meet("MPI_Barrier").write(tmp_path))
    assert found["steps"]["count"] == 40 and found["steps"]["bins"][20][2] == pytest.approx(4, rel=0.05)
    assert "does not matter" not in found["findings"][0].get("when", {}).get("text", "")
