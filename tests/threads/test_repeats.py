"""Teams that repeat within microseconds, which the journal holds in short forms."""
import platform
import re
from collections import Counter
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


def times_of(experiment, location, event):
    return [int(time) for time in re.findall(rf"^{event} +\d+ +(\d+) +Region: .!\$omp",
                                             experiment.events("-L", location), re.MULTILINE)]


def teams_of(experiment, location):
    return re.findall("^THREAD_TEAM_BEGIN .*Thread Team: (.*)", experiment.events("-L", location), re.MULTILINE)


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
    assert not Counter(teams_of(experiment, 1 << 32)) - Counter(teams_of(experiment, 0)), "members agree on a team"


def test_pauses_between_repeats(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 2000, "pause", env=BRISK)
    assert assert_counts_are_the_programs(experiment) == [1880, 1880, 0, 0]


@pytest.mark.parametrize("unwinds", ["0", "1"])
def test_short_forms_give_the_events_of_the_long_ones(tools, tmp_path, repeats, unwinds):
    """A counter turns the short forms off. The limit keeps libgomp from replacing its worker."""
    def events(name, env):
        experiment = tools.measure(tmp_path / name, None, repeats, 290, "vary",
                                   env={**BRISK, "OMP_THREAD_LIMIT": "2", "EPK_SAMPLING": "0", "EPK_UNWIND": unwinds,
                                        **env})
        return [[re.sub(r" +\d+ +\d+| <\d+>", "", line) for line in experiment.events("-L", location).splitlines()
                 if re.match("ENTER|LEAVE|THREAD", line)] for location in (0, 1 << 32)]

    short = events("short", {})
    assert short == events("long", {"EPK_METRICS": "ru_minflt"})
    assert sum(line.startswith("THREAD_JOIN") for line in short[0]) == 290


@pytest.mark.parametrize("repeats", [NO_HOOKS], indirect=True)
def test_short_forms_keep_the_times(tools, tmp_path, repeats):
    """Each stretch of the program's code spins for 2000 ns. A busy machine can only lengthen it."""
    experiment = tools.measure(tmp_path / "e", None, repeats, 1000, "spin", env={**BRISK, "EPK_SAMPLING": "0"})
    ends = []
    for location in 0, 1 << 32:
        enters, leaves = times_of(experiment, location, "ENTER"), times_of(experiment, location, "LEAVE")
        assert len(enters) == len(leaves) == 3000
        stretches = [(enters[0::3], enters[1::3]), (leaves[0::3], enters[2::3]), (leaves[2::3], enters[3::3])]
        assert min(end - start for starts, stops in stretches for start, end in zip(starts, stops)) > 1900
        ends.append(leaves[2:-1:3])
    assert ends[0] == ends[1], "a worker leaves the closing barrier with its master"


@pytest.mark.parametrize("repeats", [NO_HOOKS], indirect=True)
def test_a_team_that_returns_after_many_others(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 10, "rare", env=BRISK)
    masters = teams_of(experiment, 0)
    assert teams_of(experiment, 1 << 32) == masters[:5] + masters[-5:]
    fifth_end = 5 * 4 - 1
    assert times_of(experiment, 0, "LEAVE")[fifth_end] == times_of(experiment, 1 << 32, "LEAVE")[fifth_end]


@pytest.mark.parametrize("repeats", [HOOKS], indirect=True)
def test_workers_record_no_later_teams_after_a_stop(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, "prlimit", "--fsize=1000000", repeats, 15000, env=BRISK)
    assert experiment.result.stdout == "15000 15000 0 0\n"
    assert 100 < experiment.total("visits", PARALLEL, thread=1) < 15000
    assert not [path for path in experiment.paths() if re.search("barrier[^/]*/", path)]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the inline forms read the TSC")
@pytest.mark.parametrize("repeats", [NO_HOOKS], indirect=True)
@pytest.mark.parametrize("unwinds, stacks", [("0", 0), ("1", 12)])
def test_a_repeated_team_takes_few_bytes(tmp_path, repeats, unwinds, stacks):
    steps = 500000
    run(repeats, steps, cwd=tmp_path, env={"OMP_NUM_THREADS": "1", "EPK_DIRECTORY": "e", "EPK_UNWIND": unwinds})
    size = max(path.stat().st_size for path in (tmp_path / "e/journal").glob("*/0"))
    assert 20 < size / steps - stacks < 32, "the long forms take 40"


@pytest.mark.parametrize("repeats", [HOOKS], indirect=True)
def test_throttling_spares_functions_that_lead_to_teams(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 100000, "vary", env={**BRISK, "OMP_THREAD_LIMIT": "1"})
    assert [each["name"] for each in experiment.facts["throttled"]] == ["leaf"]
    assert experiment.total("visits", "step") == experiment.total("visits", f"step/{PARALLEL}") == 100000


@pytest.mark.parametrize("repeats", [NO_HOOKS], indirect=True)
def test_unwound_repeats_keep_their_call_paths_in_a_long_run(tools, tmp_path, repeats):
    experiment = tools.measure(tmp_path / "e", None, repeats, 110000, "vary",
                               env={"OMP_THREAD_LIMIT": "1", "EPK_UNWIND": "1", "EPK_TRACE_LIMIT": "2M"})
    assert experiment.total("visits", f"main/deeper_step/step/{PARALLEL}") == 10000
    assert experiment.total("visits", f"main/step/{PARALLEL}") == 100000
