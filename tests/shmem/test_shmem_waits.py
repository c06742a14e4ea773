"""Planted waits in OpenSHMEM, live: each has its metric, and the work that caused it."""
import json

import pytest
from pytest import approx

from shmem_support import build, measure, needs_shmem
from support import DEFAULT, run

pytestmark = [pytest.mark.live, needs_shmem]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("waits.c", tmp_path_factory.mktemp("waits"))


@pytest.mark.parametrize("case, metric, call, remedy", [
    ("barrier", "shmem_barrier_wait", "shmem_barrier_all", "remove_barrier"),
    ("broadcast", "shmem_collective_wait", "shmem_broadcast64", "balance"),
    ("value", "shmem_wait_value", "shmem_long_wait_until", "wait_later"),
    ("test", "shmem_polling", "shmem_long_test", "wait_later"),
    ("lock", "shmem_lock_contention", "shmem_set_lock", "lock_less")])
def test_the_wait_is_found_with_its_cause_and_a_gain(program, tmp_path, case, metric, call, remedy):
    experiment = measure(tmp_path, 2, program, case, analyse=True)
    found = json.loads(run(DEFAULT.square, "--json", experiment.directory).stdout)
    wait = next(each for each in found["waits"] if each["callpath"][-2:] == ["meet", call])
    assert (wait["metric"], wait["ranks"], wait["seconds"]) == (metric, [[1, 1]], approx(0.25, rel=0.2))
    assert "prepare" in wait["causes"][0]["callpath"] and wait["causes"][0]["ranks"] == [[0, 0]]
    offered = {each["remedy"]: each["gain_seconds"] for finding in found["findings"] for each in finding["remedies"]}
    assert offered[remedy] == approx(0.25, rel=0.25)
    assert found["init_seconds"] > 0 and "warning" not in experiment.result.stderr
    if case == "value":
        [entry] = [each for each in json.loads(experiment.report.files["analysis.json"])["waits"]
                   if each["metric"] == metric]
        worst = entry["worst"]
        [lane] = [each for each in worst["timeline"]["lanes"] if each["rank"] == worst["cause_rank"] == 0]
        cause = next(cnode for _, end, cnode in lane["segments"] if end > worst["cause_time"])
        [path] = [names for cnode, names in experiment.report.paths.items() if int(cnode.get("id")) == cause]
        assert path[-2:] == ("put_flag", "shmem_long_p")
