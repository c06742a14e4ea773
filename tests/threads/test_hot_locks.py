"""Hot locks and critical sections are counted, unless a thread waits for them."""
import pytest

from support import needs, run
from test_threads import CLANG, about, build, event_count

VISITS = 200000 + 2 + 2000
CRITICAL, BLOCK = r"!\$omp critical @[^/]*", r"!\$omp critical sblock @[^/]*"


@pytest.mark.parametrize("command", ["gcc", "skin gcc", pytest.param("skin -pomp gcc", marks=needs("opari2")),
                                     pytest.param("skin clang", marks=CLANG)])
def test_no_wait_and_no_visit_is_lost(tools, tmp_path, command):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, command, "hot_locks.c"))
    assert experiment.result.stdout == f"{4 * VISITS}\n"
    for path, visits in {"simple/omp_set_lock": VISITS, "simple/omp_unset_lock": VISITS,
                         "nested/omp_set_nest_lock": 2 * VISITS, "nested/omp_unset_nest_lock": 2 * VISITS,
                         f"unnamed/{CRITICAL}": VISITS, f"unnamed/{CRITICAL}/{BLOCK}": VISITS,
                         f"named/{CRITICAL}": VISITS, f"named/{CRITICAL}/{BLOCK}": VISITS}.items():
        assert experiment.total("visits", path) == visits, path
    for kind, metric in {"simple": "api", "nested": "api", "unnamed": "critical", "named": "critical"}.items():
        # How long competing threads wait depends on the machine's load.
        everywhere, competing = (experiment.total(f"omp_lock_contention_{metric}", f"{caller}{kind}/.*")
                                 for caller in ("", "compete/"))
        assert everywhere - competing == about(0.3), kind
        assert experiment.total("delay_other", f"{kind}/(.*/)?hold(/.*)?") >= 0.24, kind
    assert experiment.total("time", f"rare/{CRITICAL}/{BLOCK}(/.*)?") >= 0.1, "other sites are still recorded"
    assert event_count(experiment) < 1_000_000, "recording all takes 6 million"
    listing = " ".join(run(tools.square, "-s", experiment.directory).stdout.split())
    assert "OpenMP locks without contention" in listing and "critical sections without contention" in listing


def test_summary_has_the_visits(tools, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, "gcc", "hot_locks.c"), scan=["-s"])
    for path in "simple/omp_set_lock", f"named/{CRITICAL}", f"named/{CRITICAL}/{BLOCK}":
        assert experiment.total("visits", path) == VISITS, path


def test_long_sections_are_not_throttled(tools, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, "gcc", "hot_locks.c"), "slow")
    assert experiment.facts["throttled"] == []
    assert experiment.total("time", f"{BLOCK}(/.*)?") >= 0.24


def test_long_run_has_the_visits(tools, tmp_path):
    program = build(tools, tmp_path, "gcc", "hot_locks.c")
    experiment = tools.measure(tmp_path / "e", None, program, env={"EPK_TRACE_LIMIT": "100K"})
    assert experiment.total("visits", f"named/{CRITICAL}/{BLOCK}") == VISITS
