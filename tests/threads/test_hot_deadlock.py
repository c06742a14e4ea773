"""A hang at a throttled lock is explained as at any other."""
import pytest

from test_threads import CLANG, build


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=CLANG)])
def test_thread_that_waits_for_its_own_hot_lock(tools, tmp_path, compiler):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, compiler, "hot_deadlock.c"), status=None)
    assert experiment.facts["throttled"]
    assert "in omp_set_lock" in experiment.result.stdout + experiment.result.stderr
