"""Recursion, a region that is never ended and too many call paths are folded, in traces and summaries."""
import json
import re
import tarfile
from pathlib import Path

import pytest

from reports import digest, square
from support import run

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
    causes = [(cause["callpath"][-1], cause["gain_seconds"]) for cause in finding["causes"]]
    if (build, mode) == ("plain", "-t"):  # the listing names functions with few samples by their caller
        assert causes[0][0] in {"main", "search", *SEARCH}
        names = {int(node.get("id")): path[-1] for node, path in experiment.report.paths.items()}
        stored = json.loads(experiment.report.files["analysis.json"])["replay"]["findings"][0]
        causes = [(names[cause["cnode"]], cause["gain_seconds"]) for cause in stored["causes"]]
    assert {name for name, _ in causes} >= SEARCH
    # A busy machine adds others.
    assert sum(gain for name, gain in causes if name in SEARCH) > finding["gain_seconds"] / 2


@each_mode
def test_a_region_that_is_never_ended_is_named_once(tools, instrumented, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, instrumented, "unended", scan=[mode])
    [warning] = [caveat["text"] for caveat in digest(experiment.directory)["caveats"] if "never" in caveat["text"]]
    assert "region step (trees.c:" in warning and "never ended" in warning and "ranks 0-1" in warning
    assert len(experiment.paths()) < 20
    assert experiment.total("visits", "step") == experiment.total("visits", "unended/step/MPI_Barrier") == 10000


def members(file):
    with tarfile.open(file) as report:
        return {member.name: report.extractfile(member).read() for member in report}


@each_mode
def test_call_paths_beyond_the_limit_count_as_their_callers(tools, instrumented, tmp_path, mode):
    """One rank has too many by itself, and the other's are too many only when they are unified."""
    experiment = tools.measure(tmp_path / "e", 2, instrumented, "wide", scan=[mode],
                               env={**EVERY_CALL, "EPK_SAMPLING": "0"})
    [file] = experiment.directory.glob("*.cubex")
    assert 900000 < members(file)["anchor.xml"].count(b"<cnode ") < 1000100
    found = digest(file)
    assert any("million" in caveat["text"] for caveat in found["caveats"])
    assert found["findings"][0]["symptoms"][0]["callpath"][-1] == "MPI_Barrier"
    flat = square("--flat", "--all", "--metric", "visits", file).stdout
    total = int(re.search(r"(\d+) over 2 locations", flat)[1])
    flushes = int(re.search(r"(\d+) +TRACE BUFFER FLUSH", flat)[1])
    assert total - flushes == 1111110 + 111110 + 2 * 9 and re.search(r" 4 +MPI_Barrier", flat)
    if mode == "-t":
        run(*tools.mpirun(2), tools.scout, "-o", tmp_path / "again", experiment.directory / "traces.otf2")
        assert members(tmp_path / "again/trace.cubex")["anchor.xml"] == members(file)["anchor.xml"]
