from pathlib import Path

import pytest


@pytest.mark.parametrize("mode", ["-t", "-s"])
@pytest.mark.parametrize("skin", [(), None], ids=["skin", "plain"])
def test_threads_that_never_get_on_are_waiting(tools, tmp_path, skin, mode):
    source = Path(__file__).parent / "programs/stuck.c"
    program = tools.compile(source, tmp_path / "stuck", "-fopenmp", "-pthread", skin=skin, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, scan=[mode], status=None)
    in_barrier = experiment.total("time", r"!\$omp implicit barrier[^/]*")
    assert experiment.total("omp_unfinished") == pytest.approx(in_barrier, rel=0.05) and in_barrier > 1.6
    assert experiment.total("pthread_unfinished", "pthread_mutex_lock") > 0.8
    for metric in ("omp_ibarrier", "omp_critical", "pthread_lock_api"):
        assert experiment.total(metric) == pytest.approx(0, abs=0.1)
