"""What must hold on any valid trace, tried on seeded random ones."""
import collections
import json
import random

import pytest

import cubex
from random_traces import MODELLED, random_trace
from support import DEFAULT, SHARED, needs_shared, run
from traces import AS_SCALASCA, analyse

WAITS = ["mpi_latesender", "mpi_latereceiver", "mpi_barrier_wait", "mpi_wait_nxn", "mpi_latebroadcast",
         "mpi_earlyreduce", "mpi_earlyscan", "mpi_wait_irregular", "mpi_finalize_wait", "mpi_latereceiver_combined",
         "mpi_wait_progress", "mpi_wait_rooted"]
KINDS = dict(zip(["latesender", "latereceiver", "barrier", "n2n", "12n", "n21"], WAITS))
SLACK = 1e-9


def assert_within(report, parts, whole):
    limits, values = report.values(whole), [report.values(part) for part in parts]
    for cell in {cell for each in values for cell in each}:
        assert -SLACK <= sum(each.get(cell, 0) for each in values) <= limits.get(cell, 0) + SLACK, (parts, cell)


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


@pytest.mark.parametrize("seed", range(100, 106))
def test_result_does_not_depend_on_ranks_or_threads(tmp_path, seed):
    anchor = random_trace(seed).write(tmp_path / "trace")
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


def skewed(seed, most):
    trace, chance = random_trace(seed), random.Random(seed)
    errors = [(most * (rank % 2 - chance.random() / 2), chance.uniform(-most, most)) for rank in range(trace.ranks)]
    trace.clock = lambda rank, seconds: round((seconds * (1 + errors[rank][1]) + errors[rank][0] + 10) * 1e9)
    return trace


def exported(anchor, *options):
    run(DEFAULT.scout, *options, "--chrome", anchor.parent / "out.json", anchor)
    return json.loads((anchor.parent / "out.json").read_text())["traceEvents"]


def violations(trace, events):
    """Counts, by the generator's own knowledge, the calls that end before one that they need has begun."""
    shown = {}
    for rank in range(trace.ranks):
        described = [(kind, time) for time, kind, *_ in trace[rank].events if kind in ("Enter", "Leave")]
        times = [event["ts"] for event in events if event["ph"] in "BE" and event["pid"] == rank]
        assert len(times) == len(described) and times == sorted(times)
        shown.update(((rank, *event), time) for event, time in zip(described, times))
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


def test_small_skew_is_corrected_only_on_request_and_large_skew_can_be_left(tmp_path):
    small, large = skewed(1, 2e-5).write(tmp_path / "small"), skewed(1, 2e-3).write(tmp_path / "large")
    for index, (anchor, options, corrected) in enumerate([(small, [], False), (small, ["--time-correct"], True),
                                                          (large, ["--no-time-correct"], False)]):
        clocks = analyse(anchor, tmp_path / str(index), *options, ranks=2).findings["clocks"]
        assert clocks["violations"] > 0 and clocks["corrected"] == corrected
