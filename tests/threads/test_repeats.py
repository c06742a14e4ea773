"""Teams that repeat within microseconds, which the journal holds in short forms."""
import platform
import re
from pathlib import Path

import pytest

from support import run

PARALLEL = r"!\$omp parallel @[^/]*"
# Threads that slept at each barrier would be too slow for the short forms.
BRISK = {"OMP_NUM_THREADS": "2", "GOMP_SPINCOUNT": "1000"}
HOOKS, NO_HOOKS = "-comp=all", "-comp=none"


@pytest.fixture(scope="module", params=[HOOKS, NO_HOOKS])
def repeats(request, tools, tmp_path_factory):
    return tools.compile(Path(__file__).parent / "programs/repeats.c", tmp_path_factory.mktemp("repeats") / "repeats",
                         "-fopenmp", skin=["-user", request.param], mpi=False)


def assert_counts_are_the_programs(experiment):
    counts = [int(word) for word in experiment.result.stdout.split()]
    assert experiment.total("visits", PARALLEL, thread=0) == counts[0]
    assert experiment.total("visits", PARALLEL) == sum(counts)
    assert experiment.total("visits", PARALLEL + r"/!\$omp (implicit )?barrier @[^/]*") >= 3 * sum(counts[1:])
    return counts


@pytest.mark.parametrize("repeats, mode", [(HOOKS, ""), (NO_HOOKS, "kill")], indirect=["repeats"])
def test_nothing_is_lost_over_spills(tools, tmp_path, repeats, mode):
    steps = 45000
    experiment = tools.measure(tmp_path / "e", None, repeats, steps, mode, env=BRISK, status=None)
    assert experiment.facts["ending"]["kind"] == ("failed" if mode else "normal")
    assert assert_counts_are_the_programs(experiment) == [steps, steps, 0, 0]
    for thread in 0, 1:
        assert experiment.total("visits", PARALLEL + "/[^/]*barrier[^/]*", thread=thread) == 3 * steps


@pytest.mark.parametrize("limit", [{}, {"OMP_THREAD_LIMIT": "3"}])
def test_teams_that_change_between_repeats(tools, tmp_path, repeats, limit):
    experiment = tools.measure(tmp_path / "e", None, repeats, 2000, "vary", env={**BRISK, **limit})
    counts = assert_counts_are_the_programs(experiment)
    assert counts[0] == 2000 > counts[1] > counts[2] > 0 and bool(counts[3]) != bool(limit)
    assert experiment.facts["warnings"] == []


def test_pauses_between_repeats(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 2000, "pause", env=BRISK)
    assert assert_counts_are_the_programs(experiment) == [1880, 1880, 0, 0]


def test_short_forms_give_the_events_of_the_long_ones(tools, tmp_path, repeats):
    """A counter turns the short forms off. The limit keeps libgomp from replacing its worker."""
    def events(name, env):
        experiment = tools.measure(tmp_path / name, None, repeats, 290, "vary",
                                   env={**BRISK, "OMP_THREAD_LIMIT": "2", **env})
        return [[re.sub(r" +\d+ +\d+| <\d+>", "", line) for line in experiment.events("-L", location).splitlines()
                 if re.match("ENTER|LEAVE|THREAD", line)] for location in (0, 1 << 32)]

    short = events("short", {})
    assert short == events("long", {"EPK_METRICS": "ru_minflt"})
    assert sum(line.startswith("THREAD_JOIN") for line in short[0]) == 290


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the inline forms read the TSC")
@pytest.mark.parametrize("repeats", [NO_HOOKS], indirect=True)
def test_a_repeated_team_takes_few_bytes(tmp_path, repeats):
    steps = 500000
    run(repeats, steps, cwd=tmp_path, env={"OMP_NUM_THREADS": "1", "EPK_DIRECTORY": "e"})
    size = max(path.stat().st_size for path in (tmp_path / "e/journal").glob("*/0"))
    assert 20 < size / steps < 32, "the long forms take 40"


@pytest.mark.parametrize("repeats", [HOOKS], indirect=True)
def test_throttling_spares_functions_that_lead_to_teams(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 100000, "vary", env={**BRISK, "OMP_THREAD_LIMIT": "1"})
    assert [each["name"] for each in experiment.facts["throttled"]] == ["leaf"]
    assert experiment.total("visits", "step") == experiment.total("visits", f"step/{PARALLEL}") == 100000
