"""Scalasca's numbers on the golden traces, and other people's traces.

golden.tar.xz has mixer.c, and three of its runs as Score-P 6 recorded them. Each comes with Scalasca 2.6's trace.cubex
and trace.stat, the metrics that must `agree`, and why each of the others `differs`.
"""
import re
from pathlib import Path

import pytest

import cubex
from printed import assert_profile_is_as_printed
from support import SHARED, needs_shared, run
from traces import AS_SCALASCA, analyse

PACKED = ["blocking", "collectives", "hybrid"]
GOLDEN = sorted(SHARED.glob("traces/golden/*/traces.otf2"))
PUBLIC = sorted(SHARED.glob("traces/public/*/traces.otf2"))
MODELLED = [anchor for anchor in GOLDEN if anchor.parent.name not in {"mixed", "one-sided", "hybrid-locks"}]


def name(anchor):
    return anchor.parent.name


def statistics(path):
    """Count, mean, minimum, maximum and sum by pattern; Scalasca only estimates the quantiles."""
    rows = [line.split() for line in path.read_text().splitlines()[1:] if re.match(r"\w", line)]
    return {row[0]: [float(row[column]) for column in (1, 2, 4, 5, 6)] for row in rows}


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    directory = tmp_path_factory.mktemp("golden")
    run("tar", "-xJf", Path(__file__).with_name("golden.tar.xz"), "-C", directory)
    return {name(anchor): anchor for anchor in [*GOLDEN, *directory.glob("*/traces.otf2")]}


@pytest.mark.parametrize("ranks", [1, 2, 3, 9])
@pytest.mark.parametrize("trace", sorted({*PACKED, *map(name, GOLDEN)}))
def test_golden_trace_agrees_with_scalasca(tmp_path, golden, trace, ranks):
    anchor = golden[trace]
    result = analyse(anchor, tmp_path, "--no-time-correct", *AS_SCALASCA, ranks=ranks)
    expected = cubex.Report(str(anchor.parent / "trace.cubex"))
    agreed = (anchor.parent / "agree").read_text().strip().split("|")
    wrong = {metric: cubex.differences(expected, result.report, metric)[:1] for metric in agreed}
    assert not {metric: cells for metric, cells in wrong.items() if cells}
    ours = statistics(tmp_path / "trace.stat")
    for metric, values in statistics(anchor.parent / "trace.stat").items():
        if metric in agreed:
            assert ours[metric] == pytest.approx(values, rel=1e-5, abs=2e-7), metric


@needs_shared
@pytest.mark.parametrize("anchor", MODELLED, ids=map(name, MODELLED))
def test_model_accepts_the_whole_report(tmp_path, anchor):
    analyse(anchor, tmp_path, *AS_SCALASCA)
    run("/usr/bin/python3", SHARED / "tools/model.py", anchor, tmp_path / "trace.cubex")


@needs_shared
def test_golden_one_sided_trace_has_waits_and_bytes(tmp_path):
    anchor = SHARED / "traces/golden/one-sided/traces.otf2"
    result = analyse(anchor, tmp_path)
    puts = re.findall(r"^RMA_(?:PUT .*Bytes|ATOMIC .*Sent): (\d+)", run("otf2-print", anchor).stdout, re.M)
    assert result.total("bytes_put") == sum(map(int, puts)) > 0
    assert 0 < result.total("mpi_rma_wait_at_fence") < result.total("time", "MPI_Win_fence")
    assert result.total("delay_other") > 0


@needs_shared
@pytest.mark.parametrize("anchor", PUBLIC, ids=map(name, PUBLIC))
def test_public_trace_has_the_time_and_visits_that_otf2_print_shows(tmp_path, anchor):
    assert_profile_is_as_printed(analyse(anchor, tmp_path, "--no-time-correct", ranks=2), anchor)


@needs_shared
def test_counters_and_topology_of_public_traces(tmp_path):
    counted = analyse(SHARED / "traces/public/pipit-pingpong-papi/traces.otf2", tmp_path / "papi")
    assert all(counted.total(metric, "MPI_Send") > 0 for metric in ["PAPI_TOT_CYC", "PAPI_L2_TCM", "PAPI_BR_MSP"])
    [anchor] = [each for each in PUBLIC if "CART_TOPOLOGY" in run("otf2-print", "-G", each).stdout][:1]
    assert b"<coord locId" in analyse(anchor, tmp_path / "grid").report.files["anchor.xml"]
