"""Long runs of which only stretches were traced. Each is cut from a whole trace, whose analysis is the truth."""
import collections
import copy
import json
import shutil

import _otf2 as otf2
import pytest

from support import DEFAULT, run
from test_threads_by_hand import BARRIER, PARALLEL, begin, end
from traces import Trace, analyse, record, what_if


def operations(trace):
    """By message or collective operation: its calls, each as its rank and the indices of its first and last event."""
    calls, counts = collections.defaultdict(list), collections.Counter()
    for (rank, _), lane in trace.lanes.items():
        for index, (_, kind, fields, _) in enumerate(lane.events):
            if kind == "Enter":
                enter = index
            elif kind in ("MpiSend", "MpiRecv", "MpiCollectiveEnd"):
                channel = {"MpiSend": (rank, fields[0]), "MpiRecv": (fields[0], rank)}.get(kind)
                counts[rank, channel] += 1
                calls[channel, counts[rank, channel]].append((rank, enter, index + 1))
    return calls.values()


def cut(whole, stretches):
    """As the converter leaves a trace. A stretch may reach beyond its ends."""
    def stretch_of(time):
        return next((number for number, (first, last) in enumerate(stretches) if first <= time <= last), None)

    trace, lost = copy.deepcopy(whole), set()
    for calls in operations(whole):
        places = {stretch_of(whole[rank].events[index][0]) for rank, *ends in calls for index in ends}
        if len(places) > 1 or None in places:
            lost |= {(rank, index) for rank, enter, leave in calls for index in range(enter + 1, leave)}
    for (rank, _), lane in trace.lanes.items():
        (first, *events, last), stack = lane.events, []
        kept = [(*event, (rank, index) in lost) for index, event in enumerate(events, 1)]
        edges = [(time, edge, (), {}, False) for each in stretches for time, edge in zip(each, ("on", "off"))]
        lane.events = [first]
        if stretches[0][0] > first[0]:
            lane.at(first[0], record("MeasurementOnOff", otf2.MEASUREMENT_OFF))
        for time, kind, fields, attributes, is_lost in sorted(kept + edges, key=lambda event: event[0]):
            if kind == "on" and time > first[0]:
                lane.at(time, record("MeasurementOnOff", otf2.MEASUREMENT_ON))
                lane.at(time, *(record("Enter", *region, **{**given, "visits": 0}) for region, given in stack))
            elif kind == "off" and time < last[0]:
                lane.at(time, *(record("Leave", *region) for region, _ in reversed(stack)))
                lane.at(time, record("MeasurementOnOff", otf2.MEASUREMENT_OFF))
            elif kind not in ("on", "off"):
                stack = stack + [(fields, attributes)] if kind == "Enter" else stack[:-1] if kind == "Leave" else stack
                if stretch_of(time) is not None and not is_lost:
                    lane.events.append((time, kind, fields, attributes))
        if stretches[-1][1] < last[0]:
            lane.at(last[0], record("MeasurementOnOff", otf2.MEASUREMENT_ON))
        lane.events.append(last)
    return trace


class LongRun:
    def __init__(self, directory, trace, stretches, stretched=None):
        trace.finish()
        self.directory, self.truth = directory / "cut", directory / "whole/report"
        self.whole = trace.analyse(directory / "whole")
        self.anchor = (stretched or cut(trace, stretches)).write(self.directory)
        shutil.copy(self.truth / "trace.cubex", self.directory / "summary.cubex")
        (self.directory / "run.json").write_text(json.dumps({
            "format": 1, "ending": {"kind": "normal"}, "coverage": {"run_seconds": self.whole.findings["seconds"]},
            "processes": [{"rank": 0, "runqueue_seconds": 0}],
            "stretches": [[trace.clock(0, time) for time in each] for each in stretches]}))

    def analyse(self, *options, **keywords):
        self.output = self.directory.parent / "report"
        return analyse(self.anchor, self.output, *options, **keywords)

    def square(self, *options, **keywords):
        return run(DEFAULT.square, *options, self.output / "trace.cubex", env={"DISPLAY": "", "WAYLAND_DISPLAY": ""},
                   cwd=self.output, **keywords).stdout

    def digest(self):
        return json.loads(self.square("--json"))


def play(steps, ranks=2):
    """A step is a list of (function, its time on each rank), and then the collective call that ends it."""
    trace, now = Trace(ranks), 0
    for *work, call in steps:
        arrivals = [now] * ranks
        for name, times in work:
            for rank in (rank for rank in range(ranks) if times[rank]):
                trace[rank].call(name, arrivals[rank], arrivals[rank] + times[rank])
                arrivals[rank] += times[rank]
        now = max(arrivals) + 0.01
        for rank in range(ranks):
            trace[rank].line(len(call)).collective(call, arrivals[rank], now, *[8 * (call != "MPI_Barrier")] * 2)
    trace.end = now
    return trace


def every(period, length, until):
    """The first stretch has the start of the run. No edge falls on an event."""
    return [(start + 0.0003 if start else -2, start + length + 0.0003) for start in range(0, int(until), period)]


def spread(trace, period=41, length=4):
    return every(period, length, trace.end - 2 * length) + [(trace.end - length + 0.0003, trace.end + 1)]


def gains(analysis):
    return {finding["remedies"][0]["remedy"]: finding["remedies"][0]["gain_seconds"]
            for finding in analysis.findings["replay"]["findings"]}


EVEN, UNEVEN = [("solve", (1, 1)), "MPI_Allreduce"], [("solve", (1, 0.4)), "MPI_Allreduce"]


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    trace = play([UNEVEN] * 400)
    return LongRun(tmp_path_factory.mktemp("lopsided"), trace, spread(trace))


def test_times_are_exact_and_waits_and_gains_are_scaled(lopsided):
    whole, result = lopsided.whole, lopsided.analyse(*what_if("faster=solve:2"))
    assert result.paths() == whole.paths()
    for metric in ("time", "visits", "bytes", "comms_coll"):
        assert result.cells(metric) == whole.cells(metric)
    for metric in ("mpi_wait_nxn", "delay_n2n"):
        assert result.cells(metric) == pytest.approx(whole.cells(metric), rel=0.01)
    assert result.causes("mpi_wait_nxn") == pytest.approx({("solve", 0): 240}, rel=0.01)
    assert result.total("critical_path") == pytest.approx(whole.total("critical_path"), rel=0.05)
    assert result.findings["efficiency"] == pytest.approx(whole.findings["efficiency"], rel=0.01)
    assert result.findings["seconds"] == pytest.approx(whole.findings["seconds"])
    assert result.findings["waits"][0]["instances"] == pytest.approx(400, rel=0.02)
    assert gains(result) == pytest.approx({"balance": 120}, rel=0.05)
    assert result.answers == pytest.approx([207], rel=0.02)
    assert sum(result.findings["waiting_over_time"]["rows"][1]) == pytest.approx(55, abs=10)
    assert not result.problems


def test_the_first_lines_say_what_was_traced(lopsided):
    lopsided.analyse()
    assert lopsided.square().splitlines()[1] == (
        "12 % of the run was traced, in 11 stretches. Times are exact; waits and gains are scaled.")
    coverage = lopsided.digest()["coverage"]
    assert (coverage["whole"], coverage["scaled"], coverage["stretches"]) == (True, True, 11)
    assert coverage["traced_share"] == pytest.approx(47 / 407, rel=0.01)


def test_the_number_of_analyzer_ranks_changes_nothing(tmp_path):
    checkpoint = [("write", (0, 0, 30)), "MPI_Barrier"]
    trace = play([[("solve", (1, 0.4, 0.7)), "MPI_Allreduce"]] * 87 + [checkpoint], ranks=3)
    long_run = LongRun(tmp_path, trace, every(41, 4, 100) + [(trace.end - 0.003, trace.end + 1)])

    def results(ranks):
        result = long_run.analyse(ranks=ranks)
        return result.findings, {metric: result.cells(metric) for metric in result.report.metrics}

    assert results(1) == results(2)


@pytest.mark.parametrize("function", ["solve", "bottleneck"])
def test_a_phase_that_is_traced_more_fully_weighs_no_more(tmp_path, function):
    trace = play([EVEN] * 200 + [[(function, (0, 4)), "MPI_Barrier"]] * 25)
    long_run = LongRun(tmp_path, trace, every(20, 2, 200) + [(199.0003, trace.end + 1)])
    result = long_run.analyse()
    assert result.cells("mpi_barrier_wait") == long_run.whole.cells("mpi_barrier_wait")
    assert max(gains(result).values()) == pytest.approx(50, rel=0.1)


def test_an_imbalance_that_moves_is_evened_out_in_each_step(tmp_path):
    trace = play([UNEVEN, [("solve", (0.4, 1)), "MPI_Allreduce"]] * 200)
    long_run = LongRun(tmp_path, trace, spread(trace, 41, 8))
    assert gains(long_run.analyse()) == pytest.approx(gains(long_run.whole), rel=0.15)


def test_a_balanced_run_stays_balanced(tmp_path):
    trace = play([EVEN] * 400)
    long_run = LongRun(tmp_path, trace, spread(trace, 13, 1.3))
    assert not gains(long_run.analyse())
    assert long_run.digest()["balanced"]


def test_stretches_that_are_shorter_than_a_step_still_give_the_gain(tmp_path):
    trace = play([[("solve", (10, 4)), "MPI_Allreduce"]] * 40)
    long_run = LongRun(tmp_path, trace, spread(trace, 13, 2))
    assert gains(long_run.analyse()) == pytest.approx({"balance": 120}, rel=0.05)
    digest = long_run.digest()
    assert "transfer" not in digest["efficiency"]
    assert digest["findings"][0]["symptoms"][0]["callpath"][-1] == "MPI_Allreduce"


@pytest.mark.parametrize("function, call", [("checkpoint", "MPI_Barrier"), ("checkpoint", "MPI_Allreduce"),
                                            ("log", "MPI_Allreduce")])
def test_a_rare_event_between_the_stretches_is_estimated_from_the_totals(tmp_path, function, call):
    step = [("solve", (1, 1)), ("log", (0.001, 0.001)), "MPI_Allreduce"]
    trace = play([step] * 46 + [[(function, (30, 0)), call]] + [step] * 100)
    long_run = LongRun(tmp_path, trace, spread(trace))
    result = long_run.analyse()
    assert result.cells("time") == long_run.whole.cells("time")
    assert result.cells("time_unexplained")[call, 1] == pytest.approx(30, rel=0.01)
    assert not gains(result)
    digest = long_run.digest()
    (finding,) = digest["findings"]
    assert finding["estimated"] and not digest["balanced"]
    assert finding["gain_seconds"] == pytest.approx(15, rel=0.02)
    assert (finding["causes"][0]["callpath"][-1], finding["callpath"][-1]) == (function, call)
    assert "(estimated from the totals)" in long_run.square("--fail-above", "5", status=3)
    assert "the traced stretches" in long_run.analyse(*what_if(f"faster={function}:2"), status=1).result.stderr


def test_a_glimpse_of_a_rare_event_makes_no_second_finding(tmp_path):
    trace = play([EVEN] * 46 + [[("checkpoint", (30, 0)), "MPI_Barrier"]] + [EVEN] * 20)
    long_run = LongRun(tmp_path, trace, every(20, 4, 60) + [(68.0003, trace.end + 1)])
    assert list(gains(long_run.analyse())) == ["balance"]
    (finding,) = long_run.digest()["findings"]
    assert finding["estimated"] and finding["gain_seconds"] == pytest.approx(15, rel=0.05)


def test_a_rare_event_that_stretches_catch_does_not_hide_behind_other_work(tmp_path):
    trace = play(([UNEVEN] * 60 + [[("checkpoint", (0, 20)), "MPI_Barrier"]]) * 5)
    long_run = LongRun(tmp_path, trace, spread(trace, 13, 2.5))
    question = what_if("faster=checkpoint:2")
    assert long_run.analyse(*question).findings["replay"]["what_if"][0]["gain_seconds"] == pytest.approx(50, rel=0.15)


def test_unexplained_waiting_does_not_pass_as_well_balanced(tmp_path):
    turns = [[("rare", (15, 0)), "MPI_Barrier"], [("rare", (0, 15)), "MPI_Bcast"]]
    trace = play([EVEN] * 46 + turns + [EVEN] * 100)
    long_run = LongRun(tmp_path, trace, spread(trace))
    long_run.analyse()
    digest = long_run.digest()
    assert not digest["balanced"] and "does not explain 15.0 s a rank in MPI" in digest["verdict"]
    long_run.square("--fail-above", "50", status=1)


def test_a_single_window_stands_for_the_run(tmp_path):
    long_run = LongRun(tmp_path, play([[("read", (3, 3)), "MPI_Barrier"]] + [UNEVEN] * 200), [(50.0003, 80.0003)])
    result = long_run.analyse()
    assert result.cells("time") == long_run.whole.cells("time")
    assert gains(result) == pytest.approx({"balance": 60}, rel=0.05)
    assert "in one stretch" in long_run.digest()["coverage"]["text"]


def test_messages_are_scaled_by_their_call_paths(tmp_path):
    trace = Trace(2, end=202)
    for step in range(100):
        trace[0].call("pack", 2 * step, 2 * step + 1).line(1).send(1, 2 * step + 1, 2 * step + 1.1, size=100)
        trace[1].line(2).recv(0, 2 * step + 0.5, 2 * step + 1.2, size=100)
    trace[1].line(3).send(0, 201, 201.1, size=7)
    trace[0].line(4).recv(1, 200.5, 201.2, size=7)
    long_run = LongRun(tmp_path, trace, spread(trace, 23, 5))
    pairs = long_run.analyse().findings["matrix"]["pairs"]
    assert pairs == [pytest.approx([0, 1, 100, 10000, 50, 0], rel=0.01), pytest.approx([1, 0, 1, 7, 0.5, 0])]


def test_teams_that_every_stretch_cuts_are_evened_out(tmp_path):
    """Thread 1 works for 4 s in each of 20 teams, and thread 0 for 2 s. A stretch holds the first 3 s of a team."""
    whole, trace = Trace(1, end=80, mpi=False), Trace(1, end=80, mpi=False)
    for start in range(0, 80, 4):
        begin(whole, [0, 1], start)
        whole[0, 0].call("work", start, start + 2)
        whole[0, 1].call("work", start, start + 4)
        end(whole, {0: start + 2, 1: start + 4}, start + 4)
    for start in range(0, 80, 16):
        begin(trace, [0, 1], start)
        trace[0, 0].call("work", start, start + 2).call(BARRIER, start + 2, start + 3)
        trace[0, 1].call("work", start, start + 3)
        for thread in (0, 1):
            trace[0, thread].leave(PARALLEL, start + 3).at(start + 3, record("ThreadTeamEnd", trace.team(0, 1)))
        trace[0].at(start + 3, record("ThreadJoin", otf2.PARADIGM_OPENMP))
        trace[0].at(start + 3, record("MeasurementOnOff", otf2.MEASUREMENT_OFF))
        trace[0].at(start + 16, record("MeasurementOnOff", otf2.MEASUREMENT_ON))
    long_run = LongRun(tmp_path, whole, [(start or -2, start + 3) for start in range(0, 80, 16)], trace)
    assert gains(long_run.analyse()) == pytest.approx({"balance_threads": 20}, rel=0.02)


def test_a_pause_of_the_user_stays(tmp_path):
    trace = play([EVEN] * 100)
    for rank in (0, 1):
        trace[rank].at(trace.end + 0.1, record("MeasurementOnOff", otf2.MEASUREMENT_OFF))
        trace[rank].at(trace.end + 0.6, record("MeasurementOnOff", otf2.MEASUREMENT_ON))
    trace.end += 1
    cells = LongRun(tmp_path, trace, spread(trace)).analyse().cells("time")
    assert cells["MEASUREMENT OFF", 0] == cells["MEASUREMENT OFF", 1] == 0.5


@pytest.mark.parametrize("problem", ["missing", "damaged"])
def test_without_totals_the_stretches_stand_alone(tmp_path, problem):
    trace = play([UNEVEN] * 400)
    long_run = LongRun(tmp_path, trace, spread(trace))
    summary = long_run.directory / "summary.cubex"
    summary.unlink() if problem == "missing" else summary.write_bytes(summary.read_bytes()[:3000])
    result = long_run.analyse()
    assert f"summary.cubex is {problem}" in result.result.stderr
    assert result.total("time") == pytest.approx(2 * 47, rel=0.01) and result.paths() == long_run.whole.paths()
    assert gains(result) == pytest.approx({"balance": 0.3 * 44}, rel=0.1)
    coverage = long_run.digest()["coverage"]
    assert not coverage["whole"] and not coverage["scaled"] and coverage["run_seconds"] == pytest.approx(407)
    assert f"summary.cubex is {problem}: all below covers only those 47.0 s" in coverage["text"]
