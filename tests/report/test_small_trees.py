"""Recursion, a region that is never ended and too many call paths are folded, in traces and summaries."""
import tarfile
from pathlib import Path

import pytest

from reports import digest

SOURCE = Path(__file__).parent / "trees.c"
SEARCH = {"left", "middle", "right"}
EVERY_CALL = {"EPK_THROTTLE": "0"}
each_mode = pytest.mark.parametrize("mode", ["-t", "-s"])


@pytest.fixture(scope="module")
def instrumented(tools, tmp_path_factory):
    return tools.compile(SOURCE, tmp_path_factory.mktemp("trees") / "trees", "-DANNOTATED", skin=["-user"])


@each_mode
@pytest.mark.parametrize("build", ["skin", "plain"])
def test_a_recursion_has_few_call_paths_and_its_imbalance_is_found(tools, instrumented, tmp_path, build, mode):
    program = instrumented if build == "skin" else tools.compile(SOURCE, tmp_path / "trees", skin=None)
    experiment = tools.measure(tmp_path / "e", 2, program, "search", scan=[mode], env=EVERY_CALL)
    below = {path.split("search/")[1] for path in experiment.paths() if "search/left" in path}
    assert {"left", "left/middle", "left/right"} <= below
    assert all(path.split("/").count(name) <= 1 for path in below for name in SEARCH)
    if build == "skin":
        assert [experiment.total("visits", "|".join(SEARCH), rank) for rank in (0, 1)] == [30000, 120000]
    finding = digest(experiment.directory)["findings"][0]
    assert finding["kind"] == "load_imbalance"
    assert {cause["callpath"][-1] for cause in finding["causes"][:5]} == SEARCH


@each_mode
def test_a_region_that_is_never_ended_is_named_once(tools, instrumented, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, instrumented, "unended", scan=[mode])
    [warning] = [caveat["text"] for caveat in digest(experiment.directory)["caveats"] if "never" in caveat["text"]]
    assert "region step (trees.c:" in warning and "never ended" in warning and "ranks 0-1" in warning
    assert len(experiment.paths()) < 20
    assert experiment.total("visits", "step") == experiment.total("visits", "unended/step/MPI_Barrier") == 10000


@each_mode
def test_call_paths_beyond_the_limit_count_as_their_callers(tools, instrumented, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, instrumented, "wide", scan=[mode], env=EVERY_CALL)
    [file] = experiment.directory.glob("*.cubex")
    with tarfile.open(file) as report:
        assert 900000 < report.extractfile("anchor.xml").read().count(b"<cnode ") < 1000100
    assert any("million" in caveat["text"] for caveat in digest(file)["caveats"])
