"""Comparing runs, and new reports from old ones."""
import pytest

import cubex
from reports import Sketch, digest, lopsided, square


@pytest.fixture
def inputs(tmp_path):
    first = Sketch(2).add("main|a|leaf", [4, 6]).add("main|b|leaf", [1, 1]).add("main|b", [2, 0], peak=[5, 1])
    second = Sketch(3).add("main|c", [1, 1, 1], extra=[7, 0, 0]).add("main|a|leaf", [1, 2, 3])
    first.add("main|b|leaf", peak=[3, 2]).types["peak"] = "MAXDOUBLE"
    return first.write(tmp_path / "a.cubex"), second.write(tmp_path / "b.cubex", inclusive=True)


def calculate(operation, *words):
    output = words[-1].with_name("out.cubex")
    square("--algebra", operation, "-o", output, *words)
    report = cubex.Report(output)

    def rows(metric):
        values = report.values(metric)
        every = {
            "|".join(path): [values.get((path, place), 0) for place in report.locations]
            for path in report.paths.values()
        }
        return {path: row for path, row in every.items() if any(row)}

    return rows


def test_diff(inputs):
    assert calculate("diff", *inputs)("time") == {
        "main|a|leaf": [3, 4, -3],
        "main|b|leaf": [1, 1, 0],
        "main|b": [2, 0, 0],
        "main|c": [-1, -1, -1],
    }
    assert digest(inputs[0].with_name("out.cubex"))["findings"] == []


def test_mean(inputs):
    rows = calculate("mean", *inputs)
    assert rows("time")["main|a|leaf"] == [2.5, 4, 1.5] and rows("visits")["main|c"] == [0.5] * 3


def test_merge_takes_each_metric_from_the_first_that_has_it(inputs):
    rows = calculate("merge", *inputs)
    assert rows("time")["main|a|leaf"] == [4, 6, 0] and rows("extra") == {"main|c": [7, 0, 0]}


def test_cut(inputs):
    assert calculate("cut", "--region", "leaf", inputs[0])("time") == {"leaf": [5, 7]}
    rows = calculate("cut", "--prune", "b", inputs[0])
    assert rows("time") == {"main": [3, 1], "main|a|leaf": [4, 6]} and rows("peak") == {"main": [5, 2]}
    assert "'z'" in square("--algebra", "cut", "--prune", "z", "-o", "never.cubex", inputs[0], status=1).stderr


def test_a_comparison_says_what_got_better_and_worse(tmp_path):
    before = lopsided().write(tmp_path / "a.cubex")
    after = Sketch(2).add("main|MPI_Init", [0.5, 0.5]).add("main|step|force", [2, 2]).add("main|step|sort", [0.4, 0.4])
    after = after.add("main|step|MPI_Recv", mpi_latesender=[0, 0]).write(tmp_path / "b.cubex")
    text = " ".join(square("-s", "--diff", before, after, "--fail-above", "5").stdout.split())
    assert "B takes 27 % less time than A: 2.40 s, against 3.30 s" in text and "late sender 1.10 s 0 s -1.10 s" in text
    assert (
        "Better, per thread A B change MPI_Recv in step 1.10 s 0 s -1.10 s "
        "Worse, per thread A B change sort 0.20 s 0.40 s +0.20 s"
        in text
    )
    assert digest("--diff", after, before, "--fail-above", "5", status=3)["change"] == pytest.approx(0.375)
