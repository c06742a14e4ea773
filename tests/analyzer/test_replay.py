"""The run times that --what-if gives: on seeded random traces, and on traces worked out by hand."""
import importlib.util
import json
import random
import shutil

import pytest

from random_traces import EVERYTHING, MESSAGES, THREADS, WINDOWS, random_trace, skewed
from support import DEFAULT, SHARED, needs_shared, run
from traces import Trace, analyse, what_if

UNCHANGED = "faster=a:1", "network=1:1", "faster=b:4,faster=b:0.25"
AROUND = 3  # seconds in main before MPI_Init ends and after MPI_Finalize begins
SLACK = 2e-7  # the replay keeps its shifts in single precision


def near(seconds):
    return pytest.approx(seconds, abs=SLACK)


@pytest.mark.parametrize("kinds", [MESSAGES, THREADS, ("tasks",), WINDOWS], ids="-".join)
@pytest.mark.parametrize("seed", range(400, 404))
def test_replay_predicts_the_program_run_again_with_other_speeds(tmp_path, seed, kinds):
    def program(**speeds):
        return random_trace(seed, ["MPI_Barrier", "MPI_Allreduce", "MPI_Scan"], 60, ("compute", *kinds), speeds)

    changes = [{"a": 1}, {"a": 2}, {"b": 100}, {"c": 0.25}, {"a": 3, "b": 0.5}, dict.fromkeys("abc", 1000)]
    scenarios = [",".join(f"faster={name}:{speed}" for name, speed in speeds.items()) for speeds in changes]
    result = program().analyse(tmp_path, *what_if(*scenarios))
    assert not result.problems
    assert result.answers == near([program(**speeds).seconds for speeds in changes])


@pytest.mark.parametrize("skew", [0, 2e-5, 2e-3])
@pytest.mark.parametrize("seed", range(500, 505))
def test_less_work_shortens_the_run_but_not_below_its_busiest_location(tmp_path, seed, skew):
    trace = skewed(seed, skew, kinds=EVERYTHING)
    ever_less = "faster=a:0.5", "faster=a:1", "faster=a:1.1", "faster=a:3", "faster=[ab]:3", "faster=[abc]:3"
    cheaper = "faster=[abc]:3,network=0.5:2", "faster=[abc]:3,network=ideal"
    result = trace.analyse(tmp_path, *what_if(*UNCHANGED, *ever_less, *cheaper))
    unchanged, times = result.answers[:len(UNCHANGED)], result.answers[len(UNCHANGED):]
    assert not result.problems and result.findings["clocks"]["corrected"] == (skew > 1e-3)

    events = [event for event in exported(tmp_path, corrected=skew > 1e-3) if event["ph"] in "BE"]
    recorded = (max(event["ts"] for event in events) - min(event["ts"] for event in events)) / 1e6
    assert unchanged == near([recorded] * len(UNCHANGED))
    assert all(later <= earlier + SLACK for earlier, later in zip(times, times[1:])) and times[-1] < recorded < times[0]

    busiest = max(sum(trace.work[place, name] for name in "abc") for place, _ in trace.work)
    assert times[-1] - 2 >= busiest / 3 - 2 * skew  # two of the seconds pass before the first step


def exported(directory, corrected):
    run(DEFAULT.scout, "--time-correct" if corrected else "--no-time-correct", "--chrome", directory / "out.json",
        directory / "trace/traces.otf2")
    return json.loads((directory / "out.json").read_text())["traceEvents"]


def approximately(value):
    """The same JSON value, but for the rounding of its seconds."""
    if isinstance(value, dict):
        return {key: approximately(each) for key, each in value.items()}
    if isinstance(value, list):
        return [approximately(each) for each in value]
    return near(value) if isinstance(value, float) else value


@pytest.mark.parametrize("seed, skew", [(600, 0), (601, 0), (602, 2e-5), (603, 2e-3)])
def test_answers_and_findings_do_not_depend_on_the_ranks_of_the_analyzer(tmp_path, seed, skew):
    trace = skewed(seed, skew, kinds=EVERYTHING)
    for lane in trace.lanes.values():  # or the start-up would dwarf every gain
        lane.events = [(max(time, 0), *rest) for time, *rest in lane.events]
    anchor = trace.write(tmp_path / "trace")
    options = what_if("balance=a", "balance_each_step=[abc]", "faster=b:3,network=0.5:4", "network=ideal")
    one = analyse(anchor, tmp_path / "one", *options).findings
    assert one["replay"]["findings"] and len(one["replay"]["what_if"]) == 4
    for ranks in (2 + seed % 2, 8):
        other = analyse(anchor, tmp_path / f"on{ranks}", *options, ranks=ranks).findings
        for part in ("replay", "efficiency", "clocks"):
            assert other[part] == approximately(one[part])


def test_graph_large_enough_to_be_replayed_in_parallel(tmp_path):
    """That takes 512 locations and two million needs. Here each rank names all as its neighbours."""
    trace, chance, now, halved = Trace(512), random.Random(0), 0, 0
    everybody = trace.group(*range(trace.ranks))
    for _ in range(9):
        loads = [(chance.uniform(0, 1e-3), chance.uniform(0, 1e-3)) for _ in range(trace.ranks)]
        end = now + max(a + b for a, b in loads) + 1e-4
        for rank, (a, b) in enumerate(loads):
            trace[rank].call("a", now, now + a).call("b", now + a, now + a + b)
            trace[rank].collective("MPI_Neighbor_allgather", now + a + b, end, sources=everybody)
        now, halved = end, halved + max(a / 2 + b for a, b in loads) + 1e-4
    trace.end = now
    result = trace.analyse(tmp_path, *what_if("faster=a:1", "faster=a:2"), ranks=2)
    assert result.answers == near([AROUND + now, AROUND + halved])


@needs_shared
@pytest.mark.parametrize("seed", range(700, 704))
def test_model_of_the_replay_agrees(tmp_path, seed):
    spec = importlib.util.spec_from_file_location("replay_model", SHARED / "tools/replay.py")
    model = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(model)
    result = random_trace(seed, ["MPI_Barrier", "MPI_Allreduce"]).analyse(
        tmp_path, *what_if("faster=a:2", "faster=b:0.5", "network=ideal"))
    calls = model.load(str(tmp_path / "trace/traces.otf2"))
    times = [model.replay(calls, model.faster(calls, "a", 2)), model.replay(calls, model.faster(calls, "b", 0.5)),
             model.replay(calls, free=frozenset(model.every(calls)))]
    gains = [answer["gain_seconds"] for answer in result.findings["replay"]["what_if"]]
    assert gains == near([model.replay(calls) - seconds for seconds in times])


def two_steps():
    """Each collective operation takes 1 s once both are in it. The last rank enters MPI_Finalize at 15."""
    trace = Trace(2, end=None)
    for rank, (first, second) in enumerate([(8, 11), (2, 13)]):
        trace[rank].call("solve", 0, first).line(10).barrier(first, 9)
        trace[rank].call("solve", 9, second).line(20).collective("MPI_Allreduce", second, 14)
    trace[0].call("output", 14, 15).call("MPI_Finalize", 15, 16).leave("main", 16)
    trace[1].call("MPI_Finalize", 14, 16).leave("main", 16)
    return trace


BY_HAND = {
    "faster=solve:1": 8 + 1 + 4 + 1 + 1,
    "balance=solve": 6.4 + 1 + 4.4 + 1 + 1,  # rank 0 has 10 s against 6, and sheds a fifth of each visit
    "balance_each_step=solve": 5 + 1 + 3 + 1 + 1,
    "balance=output": 8 + 1 + 4 + 1 + 0.5,
    "faster=solve:2": 4 + 1 + 2 + 1 + 1,
    "faster=s?l*:4": 2 + 1 + 1 + 1 + 1,
    "faster=solve:0.5": 16 + 1 + 8 + 1 + 1,
    "faster=MPI_Barrier:4": 8 + 0.25 + 4 + 1 + 1,
    "remove_barrier=app.c:10": 8 + 1 + 2 + 1 + 1,  # all on rank 0
    "wait_later=app.c:20": 8 + 1 + 4 + 1,  # rank 0 writes its output while rank 1 still solves
    "network=ideal": 8 + 4 + 1,
    "network=0.5:2": 8 + 0.5 + 4 + 0.5 + 1,
    "network=3:1": 8 + 3 + 4 + 3 + 1,
    "network=1:10": 8 + 1 + 4 + 1 + 1,  # 8 bytes take no time
    "balance_each_step=solve,network=ideal": 5 + 3 + 1,
    "faster=solve:2, remove_barrier=app.c:10": 4 + 1 + 1 + 1 + 1,
    "balance=solve,faster=solve:2": 3.2 + 1 + 2.2 + 1 + 1,
    "balance=output,faster=output:2": 8 + 1 + 4 + 1 + 0.25,  # also the work that the idle rank takes on
    "balance=solve,balance=s*": 6.4 + 1 + 4.4 + 1 + 1}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return two_steps().write(tmp_path_factory.mktemp("replay") / "trace").parent


@pytest.fixture(scope="module")
def answers(experiment):
    found = json.loads(run(DEFAULT.square, "--json", *what_if(*BY_HAND), experiment).stdout)["what_if"]
    assert [answer["changes"] for answer in found] == list(BY_HAND)
    return dict(zip(BY_HAND, found))


@pytest.mark.parametrize("scenario", BY_HAND)
def test_each_change_gives_the_time_worked_out_by_hand(answers, scenario):
    assert answers[scenario]["seconds"] == pytest.approx(AROUND + BY_HAND[scenario], abs=1e-5)
    assert answers[scenario]["gain_seconds"] == pytest.approx(15 - BY_HAND[scenario], abs=1e-5)


def test_large_message_gains_from_bandwidth_and_not_from_latency(tmp_path):
    trace = Trace(2, end=8)
    trace[0].send(1, 0, 8, size=1 << 30)
    trace[1].recv(0, 0, 8, size=1 << 30)
    result = trace.analyse(tmp_path, *what_if("network=1:4", "network=0:1"))
    assert result.answers == pytest.approx([AROUND + 2, AROUND + 8])


def test_need_that_caused_no_wait_becomes_the_next_bottleneck(tmp_path):
    trace = Trace(2, end=None)
    trace[0].call("pack", 0, 4).send(1, 4, 4).call("MPI_Finalize", 4, 12).leave("main", 12)
    trace[1].call("solve", 0, 10).recv(0, 10, 11).call("MPI_Finalize", 11, 12).leave("main", 12)
    result = trace.analyse(tmp_path, *what_if("faster=solve:2", "faster=solve:10", "faster=pack:10"))
    assert result.total("mpi_latesender") == 0
    assert result.answers == pytest.approx([AROUND + 5 + 1, AROUND + 4 + 1, AROUND + 10 + 1])


def test_faster_region_takes_the_work_below_it_along_but_not_its_mpi(tmp_path):
    trace = Trace(1, end=10)
    trace[0].enter("step", 0).call("kernel", 2, 8).barrier(8, 10).leave("step", 10)
    assert trace.analyse(tmp_path, *what_if("faster=step:2")).answers == pytest.approx([AROUND + 1 + 3 + 2])


def refusal(*command):
    result = run(*command, status=None)
    assert result.returncode in (1, 2) and not result.stdout
    [message] = [line for line in result.stderr.splitlines() if "--help" not in line or "what-if" in line]
    return message


@pytest.mark.parametrize("scenario, words", [
    ("", "knows balance"), ("quicker=solve", "not 'quicker=solve'"), ("balance", "balance takes a region"),
    ("faster=solve:0", "a factor above 0"), ("faster=solve:-2", "a factor above 0"),
    ("faster=solve:nan", "a factor above 0"), ("faster=solve:twice", "a factor above 0"),
    ("faster=:2", "takes a region"), ("network=fast", "takes ideal"), ("network=1:0", "takes ideal"),
    ("remove_barrier=app.c", "takes FILE:LINE"), ("wait_later=app.c:1.5", "takes FILE:LINE"),
    ("balance=solve,network=", "'network=': network takes"), ("faster=sovle:2", "no region 'sovle'"),
    ("balance=MPI_Barrier", "no region 'MPI_Barrier' that does work"),
    ("remove_barrier=app.c:20", "no barrier that could be removed at app.c:20"),
    ("wait_later=app.c:11", "no MPI call at app.c:11")])
def test_bad_scenario_gets_one_message_and_leaves_no_report(tmp_path, experiment, scenario, words):
    before = sorted(experiment.iterdir())
    assert words in refusal(DEFAULT.square, "--what-if", scenario, experiment)
    assert words in refusal(DEFAULT.scout, "--what-if", scenario, "-o", tmp_path, experiment / "traces.otf2")
    assert sorted(experiment.iterdir()) == before and not list(tmp_path.iterdir())


def test_unknown_region_is_named_once_by_many_ranks(tmp_path, experiment):
    result = run(*DEFAULT.mpirun(2), DEFAULT.scout, "--what-if", "faster=sovle", "-o", tmp_path,
                 experiment / "traces.otf2", status=1, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.stderr.count("no region 'sovle'") == 1


def test_profile_without_a_trace_cannot_be_replayed(tmp_path, experiment):
    analyse(experiment / "traces.otf2", tmp_path / "report")
    (tmp_path / "profile").mkdir()
    report = shutil.copy(tmp_path / "report/trace.cubex", tmp_path / "profile/summary.cubex")
    assert "needs a trace" in refusal(DEFAULT.square, "--what-if", "network=ideal", tmp_path / "profile")
    assert "needs an experiment directory" in refusal(DEFAULT.square, "--what-if", "network=ideal", report)


def test_balancing_evens_out_the_work_that_a_speed_up_leaves(tmp_path):
    trace = Trace(2, end=9)
    trace[0].enter("step", 0).call("even", 0, 1).call("extra", 1, 9).leave("step", 9)
    trace[1].enter("step", 0).call("even", 0, 1).leave("step", 1).barrier(1, 9)
    trace[0].barrier(9, 9)
    result = trace.analyse(tmp_path, *what_if("balance=step,faster=extra:4"))
    assert result.answers == pytest.approx([AROUND + (1 + 2 + 1) / 2])


def test_the_next_bottleneck_is_what_the_change_leaves(experiment):
    answers = json.loads(run(DEFAULT.square, "--json", *what_if("faster=solve:1000", "faster=output:0.01"),
                             experiment).stdout)["what_if"]
    assert answers[1]["bottleneck"]["kind"] != "hottest_code" and answers[1]["bottleneck"]["callpath"][-1] == "output"
    assert "solve" not in answers[0]["bottleneck"]["callpath"]


@pytest.mark.parametrize("ocean, air", [(8, 8.1), (8.1, 8)])
def test_a_tie_between_causes_decides_nothing(tmp_path, ocean, air):
    trace = Trace(2, end=17)
    trace[0].call("ocean", 0, ocean).call("air", ocean, ocean + air).barrier(ocean + air, 17)
    trace[1].barrier(0, 17)
    trace.analyse(tmp_path)
    (finding, *_) = json.loads(run(DEFAULT.square, "--json", tmp_path / "report").stdout)["findings"]
    assert finding["remedies"][0]["callpath"][-1] == finding["causes"][0]["callpath"][-1] == "ocean"


def test_work_is_not_balanced_among_the_threads_of_one_rank(tmp_path):
    trace = Trace(1, end=1)
    trace[0].call("solve", 0, 1)
    assert "has only one" in refusal(DEFAULT.scout, "--what-if", "balance=solve", trace.write(tmp_path))


@pytest.mark.parametrize("delays, recurs", [([4] * 10, True), ([0.01] * 9 + [40], False)])
def test_a_loss_recurs_if_every_step_has_it(tmp_path, delays, recurs):
    trace, time = Trace(2, end=sum(delays)), 0
    for delay in delays:
        trace[0].call("solve", time, time + delay).barrier(time + delay, time + delay)
        trace[1].barrier(time, time + delay)
        time += delay
    assert trace.analyse(tmp_path).findings["replay"]["findings"][0]["recurs"] == recurs


def test_even_work_after_mpi_finalize_is_well_balanced(tmp_path):
    trace = Trace(2, end=None)
    for rank in range(2):
        trace[rank].barrier(rank * 1e-5, 2e-5).call("MPI_Finalize", 2e-5, 1).call("work", 1, 50).leave("main", 50)
    trace.analyse(tmp_path)
    found = json.loads(run(DEFAULT.square, "--json", tmp_path / "report").stdout)
    assert "well balanced" in found["verdict"] and found["efficiency"]["parallel"] > 0.99
