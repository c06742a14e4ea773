"""What must hold on any valid trace, tried on seeded random ones."""
import collections
import json

import pytest

import cubex
from random_traces import EVERYTHING, MESSAGES, MODELLED, random_trace, skewed
from support import DEFAULT, SHARED, needs_shared, run
from traces import AS_SCALASCA, Trace, analyse, fence, lock_window, record, sync_with, unlock_window

WAITS = ["mpi_latesender", "mpi_latereceiver", "mpi_barrier_wait", "mpi_wait_nxn", "mpi_latebroadcast",
         "mpi_earlyreduce", "mpi_earlyscan", "mpi_wait_irregular", "mpi_finalize_wait", "mpi_latereceiver_combined",
         "mpi_wait_progress", "mpi_wait_rooted"]
KINDS = dict(zip(["latesender", "latereceiver", "barrier", "n2n", "12n", "n21"], WAITS))
SLACK = 1e-9


def assert_within(report, parts, whole):
    limits, values = report.values(whole), [report.values(part) for part in parts]
    for cell in {cell for each in values for cell in each}:
        assert -SLACK <= sum(each.get(cell, 0) for each in values) <= limits.get(cell, 0) + SLACK, (parts, cell)


def assert_parts_fit(report, root):
    for metric in report.metrics[root].iter("metric"):
        children = [child.findtext("uniq_name") for child in metric.findall("metric")]
        assert_within(report, children, metric.findtext("uniq_name"))


@pytest.mark.parametrize("seed", range(20, 26))
def test_invariants_hold_with_threads_and_windows(tmp_path, seed):
    result = random_trace(seed, kinds=EVERYTHING).analyse(tmp_path)
    assert not result.problems and result.findings["clocks"]["violations"] == 0
    assert_parts_fit(result.report, "time")
    assert_parts_fit(result.report, "delay")
    # The moments in which a thread or task starts, or a window's lock changes hands, are nobody's work.
    assert -SLACK <= result.findings["window"]["end"] - 1 - result.total("critical_path") <= 2e-5 * 120
    for wait in ("omp_ibarrier_wait", "omp_ebarrier_wait", "omp_lock_contention_api", "pthread_join_wait",
                 "mpi_rma_wait_at_fence", "mpi_rma_early_wait", "mpi_rma_sync_lock_competition"):
        assert result.total(wait) > 0, wait


@pytest.mark.parametrize("seed", range(12))
def test_invariants_hold(tmp_path, seed):
    result = random_trace(seed).analyse(tmp_path)
    report, total = result.report, result.total
    assert not result.problems and result.findings["clocks"]["violations"] == 0
    for name in ("time", "comms", "syncs", "bytes", "delay"):
        for metric in report.metrics[name].iter("metric"):
            children = [child.findtext("uniq_name") for child in metric.findall("metric")]
            # A late receiver is counted in the call that waits, and its send in the call that starts it.
            if children in (["mpi_clr_count"], ["mpi_slr_count"]):
                assert total(children[0]) <= total(metric.findtext("uniq_name"))
            else:
                assert_within(report, children, metric.findtext("uniq_name"))
    assert total("mpi_lswo_same") + total("mpi_lswo_different") == pytest.approx(total("mpi_latesender_wo"))
    for kind, letter in (("latesender", "s"), ("latereceiver", "r")):
        assert_within(report, [f"mpi_wait_indirect_{kind}"], f"mpi_{kind}")
        assert_within(report, [f"mpi_wait_propagating_l{letter}"], f"mpi_{kind}")
        assert total(f"delay_{kind}") + total(f"mpi_wait_indirect_{kind}") <= total(f"mpi_{kind}") + SLACK
    for kind, wait in KINDS.items():
        assert total(f"delay_{kind}_aggregate") <= total(wait) + SLACK
    waiting = sum(map(total, WAITS))
    assert waiting > 0 and total("delay") == pytest.approx(waiting)
    assert total("delay_mpi") + total("delay_other") + result.findings["unattributed_seconds"] == pytest.approx(waiting)
    assert total("critical_path") == pytest.approx(result.findings["window"]["end"] - 1)  # from MPI_Init's Enter
    assert total("critical_path_activities") + total("non_critical_path_activities") == pytest.approx(
        total("time") - waiting)


@pytest.mark.parametrize("seed", range(100, 108))
def test_result_does_not_depend_on_ranks_or_threads(tmp_path, seed):
    anchor = random_trace(seed, kinds=MESSAGES if seed < 106 else EVERYTHING).write(tmp_path / "trace")
    one = analyse(anchor, tmp_path / "one", env={"OMP_NUM_THREADS": "1"})
    for ranks, threads in ((1, 3), (2 + seed % 3, 2), (8, 1)):
        other = analyse(anchor, tmp_path / f"on{ranks}", ranks=ranks, env={"OMP_NUM_THREADS": str(threads)})
        assert [name for name in one.report.stored() if cubex.differences(one.report, other.report, name)] == []
        assert (other.directory / "trace.stat").read_text() == (one.directory / "trace.stat").read_text()
        for wait in WAITS:
            assert other.causes(wait) == pytest.approx(one.causes(wait), abs=2e-6)


@needs_shared
@pytest.mark.parametrize("seed", range(200, 204))
def test_model_agrees(tmp_path, seed):
    result = random_trace(seed, MODELLED).analyse(tmp_path, *AS_SCALASCA)
    run("/usr/bin/python3", SHARED / "tools/model.py", tmp_path / "trace/traces.otf2", result.directory / "trace.cubex")


def exported(anchor, *options):
    run(DEFAULT.scout, *options, "--chrome", anchor.parent / "out.json", anchor)
    return json.loads((anchor.parent / "out.json").read_text())["traceEvents"]


def violations(trace, events):
    """Counts, by the generator's own knowledge, the calls that end before one that they need has begun."""
    shown, times = {}, collections.defaultdict(list)
    for event in (event for event in events if event["ph"] in "BE"):
        times[event["tid"]].append(event)
    for location, (rank, thread) in enumerate(sorted(trace.lanes)):
        assert [event["ts"] for event in times[location]] == sorted(event["ts"] for event in times[location])
        place = (rank, thread) if thread else rank
        by_call, entered = collections.defaultdict(collections.deque), []
        for event in times[location]:
            entered += [event["name"]] if event["ph"] == "B" else []
            by_call[("Enter", entered[-1]) if event["ph"] == "B" else ("Leave", entered.pop())].append(event["ts"])
        for time, kind, fields, _ in trace[rank, thread].events:
            if kind in ("Enter", "Leave"):
                shown[place, kind, time] = by_call[kind, trace.regions[fields[0]]].popleft()
        assert thread or not any(by_call.values())  # a worker is also shown in the regions around its team
    return sum(shown[one, "Enter", start] > shown[other, "Leave", end] for one, start, other, end in trace.needs)


def seconds_in_mpi(events):
    totals, entered = collections.Counter(), None
    for event in (event for event in events if event["ph"] in "BE"):
        if entered and entered["name"].startswith("MPI_"):
            totals[entered["name"], entered["pid"]] += (event["ts"] - entered["ts"]) / 1e6
        entered = event if event["ph"] == "B" else None
    return totals


@pytest.mark.parametrize("seed", range(300, 310))
def test_correction_leaves_no_violation(tmp_path, seed):
    trace = skewed(seed, 2e-3)
    anchor = trace.write(tmp_path / "trace")
    result = analyse(anchor, tmp_path / "report", ranks=1 + seed % 3)
    clocks = result.findings["clocks"]
    assert clocks["violations"] > 0 and clocks["corrected"] and clocks["remaining"] == 0
    assert "correct" in result.result.stdout + result.result.stderr
    assert min(result.report.values("time").values()) >= 0

    events = exported(anchor)
    assert violations(trace, exported(anchor, "--no-time-correct")) > 0 == violations(trace, events)
    departures = {event["id"]: event["ts"] for event in events if event["ph"] == "s"}
    assert departures and all(departures[event["id"]] < event["ts"] for event in events if event["ph"] == "f")
    # The report rests on the very times that were checked.
    for (name, rank), seconds in seconds_in_mpi(events).items():
        assert result.total("time", name, rank=rank) == pytest.approx(seconds, abs=2e-8)


@pytest.mark.parametrize("seed", range(320, 328))
def test_correction_keeps_the_order_of_threads_locks_tasks_and_windows(tmp_path, seed):
    trace = skewed(seed, 2e-3, kinds=EVERYTHING)
    anchor = trace.write(tmp_path / "trace")
    assert violations(trace, exported(anchor, "--no-time-correct")) > 0 == violations(trace, exported(anchor))
    result = analyse(anchor, tmp_path / "report", ranks=1 + seed % 2)
    assert result.findings["clocks"]["corrected"] and result.findings["clocks"]["remaining"] == 0
    assert_parts_fit(result.report, "time")


def lock_passes(trace):
    trace[0].call("MPI_Win_lock", 1, 2, lock_window(2)).call("MPI_Win_unlock", 9, 9, last=unlock_window(2))
    trace[1].call("MPI_Win_lock", 3, 9.5, lock_window(2)).call("MPI_Win_unlock", 11, 12, last=unlock_window(2))


def start_awaits_post(trace, started=9.5):
    trace[0].call("MPI_Win_post", 9, 9, last=sync_with(trace, 1)).call("MPI_Win_wait", 11, 12, last=sync_with(trace, 1))
    trace[1].call("MPI_Win_start", min(3, started), started, last=sync_with(trace, 0))
    if started < 3:
        trace[1].call("MPI_Put", 3, 9.5, [record("RmaPut", 0, 0, 64, 1)])
    trace[1].call("MPI_Win_complete", 11, 12, last=sync_with(trace, 0))


def put_awaits_post(trace):
    start_awaits_post(trace, started=2)


def fence_awaits_all(trace):
    for rank, enter in enumerate([9, 3, 9]):
        trace[rank].call("MPI_Win_fence", enter, 9.5, *fence())


ON_WINDOWS = [(lock_passes, "mpi_rma_sync_lock_competition"), (start_awaits_post, "mpi_rma_sync_late_post"),
              (put_awaits_post, "mpi_rma_comm_late_post"), (fence_awaits_all, "mpi_rma_wait_at_fence")]


@pytest.mark.parametrize("describe, wait", ON_WINDOWS)
def test_correction_leaves_a_wait_on_a_window_where_it_is(tmp_path, describe, wait):
    trace = Trace(3)
    describe(trace)
    result = trace.analyse(tmp_path, "--time-correct", ranks=2)
    assert result.total(wait, rank=1) == pytest.approx(6, abs=1e-4)


@pytest.mark.parametrize("describe", [describe for describe, _ in ON_WINDOWS])
def test_correction_moves_those_who_wait_on_a_window_along(tmp_path, describe):
    trace = Trace(3)
    trace[2].send(0, 8, 8)
    trace[0].recv(2, 0.5, 1)  # so its clock is 7 s slow
    describe(trace)
    trace.needs = [(0, 9, 1, 9.5)]
    assert violations(trace, exported(trace.write(tmp_path / "trace"))) == 0


def test_message_outweighs_the_order_of_locks_that_a_wrong_clock_suggests(tmp_path):
    """Rank 1 has the lock first and then sends. Rank 0's clock is so slow that it seems to be done before that."""
    trace = Trace(3)
    trace[0].recv(1, 1, 2)
    for rank, time in enumerate([3, 10]):
        trace[rank].call("MPI_Win_lock", time, time + 1, lock_window(2))
        trace[rank].call("MPI_Win_unlock", time + 2, time + 3, last=unlock_window(2))
    trace[1].send(0, 14, 15)
    clocks = trace.analyse(tmp_path, ranks=2).findings["clocks"]
    assert (clocks["violations"], clocks["remaining"]) == (1, 0)


@pytest.mark.parametrize("seed", range(340, 344))
def test_no_wait_or_completion_exceeds_its_call_on_clocks_left_wrong(tmp_path, seed):
    result = skewed(seed, 2e-3, kinds=EVERYTHING).analyse(tmp_path, "--no-time-correct")
    assert result.findings["clocks"]["violations"] > 0 and result.total("mpi_barrier_completion") > 0
    assert_parts_fit(result.report, "time")


def test_small_skew_is_corrected_only_on_request_and_large_skew_can_be_left(tmp_path):
    small, large = skewed(1, 2e-5).write(tmp_path / "small"), skewed(1, 2e-3).write(tmp_path / "large")
    for index, (anchor, options, corrected) in enumerate([(small, [], False), (small, ["--time-correct"], True),
                                                          (large, ["--no-time-correct"], False)]):
        clocks = analyse(anchor, tmp_path / str(index), *options, ranks=2).findings["clocks"]
        assert clocks["violations"] > 0 and clocks["corrected"] == corrected
