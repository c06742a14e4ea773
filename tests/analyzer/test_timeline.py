"""What scout writes for the page's timeline."""
import pytest
from pytest import approx

from loops import COST, Program, stepping, window
from random_traces import EVERYTHING, random_trace
from support import BUILD, DEFAULT, run
from timelines import Sheet, Timeline
from traces import Trace, analyse

START = 2  # of a hand-made trace, before its time 0


def waiting_of(result):
    roles = {pattern["metric"]: pattern["role"] for pattern in result.findings["patterns"]}
    return sum(result.total(metric) for metric, role in roles.items() if role == "wait")


def total(sheet, *activities):
    return sheet.bin * sum(value for (_, activity), value in sheet.seconds().items() if activity in activities)


def generated(directory, processes, steps, *options, **keywords):
    if not (directory / "trace").exists():
        run(BUILD / "bench/generate_trace", directory / "trace", "ring", processes, steps)
    return analyse(directory / "trace", directory / "report", *options, **keywords)


def test_a_small_trace_is_drawn_exactly(tmp_path):
    trace = Trace(2, end=10)
    trace[0].call("work", 0, 6).send(1, 6, 7)
    trace[1].call("work", 0, 1).recv(0, 1, 8).call("work", 8, 10)
    [sheet] = Timeline(trace.analyse(tmp_path).report).sheets
    assert sheet.is_exact
    assert [(round(span.end - START, 6), span.name, *span.shares) for span in sheet.rows[1]][2:-1] == [
        (1, "work", "work"), (6, "MPI_Recv", "waiting"), (8, "MPI_Recv", "mpi"), (10, "work", "work")]
    assert sheet.waits == [(1, approx(1 + START), approx(5), "mpi_latesender", "MPI_Recv", 0, approx(6 + START),
                            "MPI_Send")]
    assert sheet.lines("messages") == [(0, 1, approx(6 + START), approx(8 + START))]


@pytest.mark.parametrize("seed", range(20, 24))
def test_an_exact_sheet_adds_up_to_the_report(tmp_path, seed):
    result = random_trace(seed, kinds=EVERYTHING).analyse(tmp_path)
    timeline = Timeline(result.report)
    [sheet] = timeline.sheets
    assert total(sheet, "waiting") == approx(waiting_of(result)) == sum(wait.seconds for wait in sheet.waits)
    assert total(sheet, "work", "mpi", "runtime", "waiting") == approx(result.total("execution"))
    assert sum(line.end - line.begin for line in sheet.lines("critical_path")) == approx(
        result.total("critical_path"), rel=1e-3)
    other = analyse(tmp_path / "trace/traces.otf2", tmp_path / "other", ranks=3)
    assert Timeline(other.report).text == timeline.text


def test_each_level_of_the_pyramid_adds_up_to_the_report(tmp_path):
    result = generated(tmp_path, 512, 40)
    timeline = Timeline(result.report)
    levels = [sheet for sheet in timeline.sheets if not sheet.is_exact]
    assert [(level.bin, len(level.rows)) for level in levels] == [(4, 128), (1, 512)]
    assert levels[0].unit < levels[1].unit
    for level in levels:
        assert total(level, "waiting") == approx(waiting_of(result), rel=0.01)
        assert total(level, "work") == approx(result.total("comp"), rel=0.01)
        assert {wait.name for wait in level.waits} >= {"MPI_Waitall"} and level.lines("critical_path")
    assert Timeline(generated(tmp_path, 512, 40, ranks=3).report).text == timeline.text


def test_the_findings_have_exact_events_and_the_size_does_not_grow(tmp_path):
    sizes = []
    for steps in (40_000, 120_000):
        (tmp_path / str(steps)).mkdir()
        timeline = Timeline(generated(tmp_path / str(steps), 4, steps).report)
        sizes.append(len(timeline.text))
        assert timeline.scenes
        for scene in timeline.scenes:
            assert any(sheet.is_exact and len(sheet.rows) == 4 and sheet.lines("messages") and
                       sheet.stored["begin"] <= scene["begin"] < scene["end"] <= sheet.stored["end"]
                       for sheet in timeline.sheets)
    assert sizes[1] < 1.25 * sizes[0] < 3e6


def test_a_part_of_some_ranks_is_exact_where_the_whole_is_not(tmp_path):
    result = generated(tmp_path, 512, 40, "--from", "0.0002", "--to", "0.0003", "--ranks", "100-103,300")
    [sheet] = Timeline(result.report).sheets
    assert sheet.is_exact and list(sheet.rows) == [100, 101, 102, 103, 300] and sheet.end == approx(1e-4)
    assert min(line.begin for line in sheet.lines("messages")) > 0
    assert result.findings["processes"] == 512
    refusal = run(DEFAULT.scout, "--ranks", "512", "-o", tmp_path / "no", tmp_path / "trace", status=1)
    assert "there is no rank 512: the trace has 512" in refusal.stderr
    assert "-o DIR" in run(DEFAULT.scout, "--ranks", "1", tmp_path / "trace", status=1).stderr


def scene_of(program, directory, *options):
    timeline = Timeline(analyse(program.write(directory / "trace"), directory / "report", *options).report)
    scene = timeline.scenes[0]
    return scene, Sheet(timeline, scene["recorded"]), Sheet(timeline, scene["replayed"])


def test_a_scene_shows_a_step_that_has_the_loss_and_its_replay(tmp_path):
    scene, recorded, replayed = scene_of(stepping(window), tmp_path)
    assert 100 <= scene["step"] < 200 and (scene["location"], scene["cause_location"]) == (0, 1)
    assert recorded.seconds()[0, "waiting"] == approx(2, abs=0.02) and recorded.end == approx(3 + COST)
    assert replayed.seconds()[0, "waiting"] < 1 and replayed.end == approx(scene["replayed_ticks"] / 1e9, abs=0.01)
    assert total(replayed, "work") == approx(total(recorded, "work"), rel=0.2)


@pytest.mark.parametrize("is_traced", [lambda step: True, lambda step: step % 50 < 10])
def test_a_replayed_step_gains_its_share(tmp_path, is_traced):
    scene, recorded, replayed = scene_of(stepping(lambda step: (3, 1), 360, is_traced=is_traced), tmp_path)
    assert scene["replayed_ticks"] / 1e9 == approx(2, abs=0.01)
    assert [replayed.seconds()[rank, "work"] for rank in (0, 1)] == approx([2, 2], abs=0.02)


def test_work_that_moves_to_a_rank_without_any_keeps_its_name(tmp_path):
    program = Program()
    for _ in range(30):
        program.work("all", 1)
        program.trace[0].call("alone", program.now[0], program.now[0] + 4)
        program.now[0] += 4
        program.meet()
    _, recorded, replayed = scene_of(program, tmp_path)
    assert recorded.seconds(by_name=True)[1, "alone"] == 0
    assert [replayed.seconds(by_name=True)[rank, "alone"] for rank in (0, 1)] == approx([2, 2], abs=0.05)


def test_a_loss_before_the_loop_is_shown_there(tmp_path):
    program = Program().work("read", 30, 0).meet("MPI_Barrier", 5)
    for _ in range(50):
        program.work("work", 1).meet()
    scene, recorded, replayed = scene_of(program, tmp_path)
    assert "step" not in scene and recorded.seconds()[1, "waiting"] == approx(30, rel=0.01)
    assert recorded.end - scene["replayed_ticks"] / 1e9 == approx(15, rel=0.01)


def test_gaps_are_untraced_and_not_idle(tmp_path):
    program = stepping(lambda step: (3, 1), 360, is_traced=lambda step: step % 50 < 10)
    [sheet] = Timeline(analyse(program.write(tmp_path / "trace"), tmp_path / "report").report).sheets
    assert sheet.seconds()[1, "untraced"] == approx(280 * (3 + COST)) and sheet.seconds()[1, "idle"] == 0


def test_a_thread_without_events_is_idle_in_the_stretches_and_untraced_in_the_gaps(tmp_path):
    program = stepping(lambda step: (3, 1), 360, is_traced=lambda step: step % 50 < 10)
    for begin in (160, 760):
        program.trace[1, 1].call("help", begin, begin + 5)
    [sheet] = Timeline(analyse(program.write(tmp_path / "trace"), tmp_path / "report").report).sheets
    assert sheet.seconds()[2, "untraced"] == approx(280 * (3 + COST)) and sheet.seconds()[2, "work"] == approx(10)
