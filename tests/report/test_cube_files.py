"""Reading other tools' reports, writing ours, and refusing bad ones."""
import csv
import io
import tarfile

import pytest

import cubex
from reports import Sketch, digest, lopsided, square
from support import BUILD, SHARED, needs_shared, run


def cells(report, metric):
    rows = csv.DictReader(io.StringIO(square("--csv", "--metric", metric, report).stdout))
    return {(row["callpath"], int(row["rank"]), int(row["thread"])): float(row["value"]) for row in rows}


def deep_tree():
    """Its inclusive row order, A B F C E D G, is neither depth first nor breadth first."""
    sketch = Sketch(2)
    for number, path in enumerate(["A", "A|B", "A|B|C", "A|B|C|D", "A|B|E", "A|F", "A|F|G"], 1):
        sketch.add(path, [number, 10 * number], small=[-number, number])
    sketch.types["small"] = "INT32"
    return sketch


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("inclusive", [False, True])
def test_every_way_of_storing_gives_the_same_values(tmp_path, endian, compressed, inclusive):
    sketch = deep_tree()
    report = sketch.write(tmp_path / "r.cubex", endian, compressed, inclusive)
    for metric in ("time", "small"):
        assert cells(report, metric) == {
            (" > ".join(path), rank, 0): value
            for path, row in sketch.values[metric].items()
            for rank, value in enumerate(row)
        }


def test_wrong_checksums_and_derived_metrics_do_not_matter(tmp_path):
    sketch = deep_tree()
    sketch.extra_metrics = (
        '<metric id="9" type="POSTDERIVED"><uniq_name>rate</uniq_name><dtype>DOUBLE</dtype>'
        "<cubepl>metric::time()/metric::visits()</cubepl></metric>"
    )
    report = sketch.write(tmp_path / "r.cubex")
    report.write_bytes(report.read_bytes()[:148] + b"000000" + report.read_bytes()[154:])
    names = square("--metrics", report).stdout.split()
    assert "small" in names and "rate" not in names


def test_a_raw_profile_gets_the_metric_tree(tmp_path):
    sketch = Sketch(2, threads=2).add("main", [1, 0, 3, 0]).add("main|!$omp parallel", [2, 2, 2, 0.5])
    sketch.add("main|MPI_Send", [4, 0, 0, 0], bytes_sent=[8, 0, 0, 0], bytes_received=[0, 0, 0, 0])
    sketch.add("main|MPI_Allreduce", [5, 0, 5, 0], bytes_sent=[16, 0, 16, 0]).add("main|fwrite", [0, 0, 7, 0])
    report = sketch.write(tmp_path / "profile.cubex", inclusive=True)
    expected = {
        "comp": 10.5,
        "mpi_point2point": 4,
        "mpi_collective": 10,
        "io_time": 7,
        "omp_limited_parallelism": 1.5,
        "omp_idle_threads": 26.5,
        "time": 58,
        "bytes_sent": 8,
        "bytes_cout": 32,
        "imbalance_above": 2.125,
    }
    assert {metric: sum(cells(report, metric).values()) for metric in expected} == expected


@pytest.mark.parametrize("options", [["--algebra", "merge"], ["--compress"]])
def test_what_we_write_suits_strict_readers(tmp_path, options):
    sketch = deep_tree()
    sketch.members["run.json"] = {"padding": "x" * (512 - len('{"padding": ""}'))}
    source = sketch.write(tmp_path / "in.cubex")
    square(*options, "-o", tmp_path / "out.cubex", source)
    assert not cubex.differences(cubex.Report(source), cubex.Report(tmp_path / "out.cubex"), "time")
    with tarfile.open(tmp_path / "out.cubex") as tar:
        assert all(member.size % 512 for member in tar)
        assert tar.extractfile("0.data").read().startswith(b"ZCUBEX" if "--compress" in options else b"CUBEX")


def spoil(name, report):
    whole = report.read_bytes()
    if name == "newer":
        sketch = lopsided()
        sketch.attributes["Tarry format"] = "2"
        return sketch.write(report)
    if name == "newer analysis":
        sketch = lopsided()
        sketch.members["analysis.json"]["format"] = 2
        return sketch.write(report)
    if name == "zlib":
        whole = lopsided().write(report, compressed=True).read_bytes()
    with tarfile.open(report) as tar:
        second = tar.getmembers()[3].offset
    report.write_bytes(
        {
            "empty": b"",
            "foreign": b"#include <mpi.h>\n" * 99,
            "cut": whole[:700],
            "cut between": whole[:second],
            "xml": whole.replace(b"</metrics>", b"</metricz>"),
            "index": whole.replace(b"CUBEX.INDEX", b"CUBEX.XEDNI"),
            "region": whole.replace(b'calleeId="1"', b'calleeId="9"'),
            "zlib": whole.replace(b"x\x9c", b"xx"),
        }[name]
    )


@pytest.mark.parametrize(
    "name, reason",
    [
        ("empty", "empty"),
        ("foreign", "not a CUBE4"),
        ("cut", "cut short"),
        ("cut between", "cut short"),
        ("xml", "damaged"),
        ("index", "damaged"),
        ("region", "not defined"),
        ("zlib", "damaged"),
        ("newer", "format 2"),
        ("newer analysis", "format 2"),
    ],
)
def test_a_bad_report_gets_one_message_and_no_output(tmp_path, name, reason):
    report = lopsided().write(tmp_path / "bad.cubex")
    spoil(name, report)
    result = square(report, status=1)
    assert not result.stdout and result.stderr.count("\n") == 1
    assert str(report) in result.stderr and reason in result.stderr
    assert list(tmp_path.iterdir()) == [report]


@needs_shared
@pytest.mark.parametrize("name", ["lulesh", "npb-cg", "one-sided", "hybrid"])
def test_the_derived_tree_equals_scalascas(tmp_path, name):
    golden = SHARED / "traces/golden" / name / "trace.cubex"
    run(BUILD / "tests/rebuild", golden, tmp_path / "r.cubex")
    expected, actual = cubex.Report(golden), cubex.Report(tmp_path / "r.cubex")
    # Cube counts part of this trace's parallel regions as serial code.
    differing = ["time", "omp_idle_threads", "omp_limited_parallelism"] if name == "hybrid" else []
    assert [metric for metric in actual.stored() if cubex.differences(expected, actual, metric)] == differing
    if differing:
        assert sum(actual.values("omp_idle_threads").values()) == pytest.approx(2.17785457)


@needs_shared
def test_all_reference_reports_open(tmp_path):
    reports = [*SHARED.glob("reports/*.cubex"), *SHARED.glob("traces/golden/*/trace.cubex")]
    assert len(reports) >= 15
    for report in reports:
        lines = square("-s", report, cwd=tmp_path).stdout.splitlines()
        assert len(lines) <= 40 and max(map(len, lines)) <= 100
        assert digest(report, cwd=tmp_path)["hottest"]
    blast = SHARED / "reports/blast-64.cubex"
    assert sum(cells(blast, "time").values()) == pytest.approx(sum(cubex.Report(blast).values("time").values()))
