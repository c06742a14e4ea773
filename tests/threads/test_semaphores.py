"""Waiting at a semaphore or a read-write lock is waiting, and has a cause."""
import json
from pathlib import Path

import pytest

from support import DEFAULT, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return DEFAULT.compile(Path(__file__).parent / "programs/semaphores.c", tmp_path_factory.mktemp("build") / "app",
                           "-pthread", mpi=False)


@pytest.mark.parametrize("mode, metric, call", [
    ("signal", "pthread_wakeup_wait", "sem_wait"), ("timeouts", "pthread_wakeup_wait", "sem_timedwait"),
    ("mutex", "pthread_wakeup_contention", "sem_wait"),
    ("rwlock", "pthread_wakeup_contention", "pthread_rwlock_wrlock")])
def test_planted_wait(program, tmp_path, mode, metric, call):
    experiment = DEFAULT.measure(tmp_path / "e", None, program, mode, timeout=30)
    assert experiment.total(metric, call) == pytest.approx(1, rel=0.15)
    assert experiment.total("delay_other", "work") >= 0.85
    said = json.loads(run(DEFAULT.square, "--json", experiment.directory).stdout)
    gains = [each["gain_seconds"] for each in said["findings"] if each["kind"] == "lock_contention"]
    assert gains == ([pytest.approx(1, rel=0.15)] if "contention" in metric else [])


def test_errors_and_cancellation_stay(program, tmp_path):
    plain = DEFAULT.compile(Path(__file__).parent / "programs/semaphores.c", tmp_path / "plain", "-pthread", skin=None,
                            mpi=False)
    experiment = DEFAULT.measure(tmp_path / "e", None, program, "errors", timeout=30)
    assert experiment.result.stdout == run(plain, "errors", timeout=30).stdout
    assert experiment.total("pthread_wakeup_wait", "sem_timedwait") > 0.1
