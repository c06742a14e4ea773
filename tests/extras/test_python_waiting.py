"""Waiting in threading, multiprocessing and mpi4py.futures, and the workers that those start."""
import fcntl
import importlib.util
import json
import os
import sys
from pathlib import Path

import pytest

from support import BUILD, DEFAULT, Experiment, run

PROGRAMS = Path(__file__).parent / "programs"
METHODS = ["fork", "spawn", "forkserver"]
pytestmark = pytest.mark.skipif(not (BUILD / "lib/tarry/python/_tarry.abi3.so").exists(),
                                reason="built without Python's headers")
needs_mpi4py = pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="mpi4py is not installed")


def play(directory, case, ranks=None, **options):
    experiment = DEFAULT.measure(directory / "e", ranks, sys.executable, PROGRAMS / "waiting.py", *case.split(),
                                 timeout=60, **options)
    assert not experiment.facts["warnings"]
    return experiment


def digest(experiment):
    return json.loads(run(DEFAULT.square, "--json", experiment.directory).stdout)


@pytest.mark.parametrize("case, ranks, remedy, gain, words", [
    *[(f"pool {method}", None, "smaller_tasks", 0.6, "3 tasks for 2 workers") for method in METHODS],
    ("killed_pool fork", None, "smaller_tasks", 0.6, "3 tasks for 2 workers"),
    ("managed_pool fork", None, "smaller_tasks", 0.6, "3 tasks for 2 workers"),
    ("longest_last fork", None, "longest_task_first", 0.6, "7 tasks for 2 workers"),
    ("all_between_tasks fork", None, "longest_task_first", 0.6, "7 tasks for 2 workers"),
    ("map_after_map fork", None, "smaller_tasks", 0.6, "3 tasks for 2 workers"),
    ("thread_pool", None, "smaller_tasks", 0.6, "3 tasks for 2 workers"),
    pytest.param("mpi_pool", 3, "smaller_tasks", 0.8, "5 tasks for 2 workers", marks=needs_mpi4py),
    pytest.param("mpi_batches", 3, "smaller_tasks", 0.8, "10 tasks for 2 workers", marks=needs_mpi4py),
    ("threads", None, "balance_threads", 0.6, "Even work"),
    ("processes fork", None, "balance_threads", 0.6, "Even work"),
    ("bare_forks", None, "balance_threads", 0.6, "Even work"),
    pytest.param("lock", None, "lock_less", 1, "for a lock", marks=pytest.mark.skipif(
        sys.version_info >= (3, 13), reason="a lock is no semaphore there")),
])
def test_the_first_finding_names_the_long_task(tmp_path, case, ranks, remedy, gain, words):
    said = digest(play(tmp_path, case, ranks))
    finding = said["findings"][0]
    assert finding["remedies"][0]["remedy"] == remedy
    assert finding["gain_seconds"] == pytest.approx(gain, rel=0.15)
    assert finding["causes"][0]["callpath"][-1] == "job"
    assert words in said["verdict"]
    assert not [symptom for symptom in finding["symptoms"] if "_handle_" in "".join(symptom["callpath"])]


@needs_mpi4py
def test_the_sleeping_polls_of_mpi4py_are_waiting(tmp_path):
    experiment = play(tmp_path, "mpi_pool", 3)
    assert experiment.total("mpi_polling", rank=0) == pytest.approx(2, rel=0.15)
    assert experiment.total("pthread_wakeup_wait", "backoff.sleep", rank=0) == pytest.approx(0.5, rel=0.15)
    assert experiment.total("mpi_polling", rank=1) + experiment.total("mpi_polling", rank=2) == \
        pytest.approx(2 * 0.5 + 1.6, rel=0.15)


@pytest.mark.parametrize("case, call", [
    ("thread_queue", "lock.acquire"), ("timeouts", "lock.acquire"), ("process_queue fork", "pipe.recv"),
    ("process_event fork", "lock.acquire"), ("process_event spawn", "lock.acquire"), ("duplex_pipe fork", "pipe.recv"),
    ("full_pipe fork", "pipe.send")])
def test_a_wait_is_caused_by_who_ends_it(tmp_path, case, call):
    experiment = play(tmp_path, case)
    waited = float(experiment.result.stdout)  # a second, and as long as the producer takes to start
    assert experiment.total("pthread_wakeup_wait", call, thread=0) == pytest.approx(waited, rel=0.15)
    assert experiment.total("delay_other", "produce/job") >= 0.85
    hottest = digest(experiment)["hottest"][0]
    assert (hottest["name"], hottest["gain_seconds"]) == ("job", pytest.approx(0.5, rel=0.15))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_and_not_by_who_sends_through_another_pipe(tmp_path, method):
    experiment = play(tmp_path, f"duplex_pipe_beside_another {method}")
    assert experiment.total("delay_other", "produce/job") >= 0.85


@pytest.mark.parametrize("case, gain", [("even_pools fork", 1), ("heartbeat", 0.5)])
def test_helpers_are_no_loss_and_hold_nobody_up(tmp_path, case, gain):
    said = digest(play(tmp_path, case))
    assert "well balanced" in said["verdict"] and said["efficiency"]["parallel"] > 0.85
    assert (said["hottest"][0]["name"], said["hottest"][0]["gain_seconds"]) == ("job", pytest.approx(gain, rel=0.15))


def test_threads_that_take_turns_at_the_gil_are_not_told_to_divide_their_work(tmp_path):
    experiment = play(tmp_path, "gil")
    assert experiment.total("pthread_gil_wait", "count/GIL") > 0.5
    [finding] = digest(experiment)["findings"]
    assert finding["advice"].startswith("running count") and "in processes" in finding["advice"]


def test_a_signal_handler_may_wait_inside_a_wait(tmp_path):
    experiment = play(tmp_path, "interrupted_wait")
    assert experiment.total("pthread_wakeup_wait", "interrupted_wait/os.wait") == pytest.approx(1.5, rel=0.15)
    assert experiment.total("pthread_wakeup_wait", "thread_queue/.*") == pytest.approx(1, rel=0.15)


def test_workers_that_an_import_starts(tmp_path):
    (tmp_path / "starts.py").write_text("import multiprocessing, waiting\n"
                                        "waiting.pool(multiprocessing.get_context('fork'))\n")
    experiment = DEFAULT.measure(tmp_path / "e", None, sys.executable, "-c", "import starts", timeout=60,
                                 env={"PYTHONPATH": str(PROGRAMS)})
    assert experiment.total("comp", "THREADS/worker/mapstar/job") == pytest.approx(2.4, rel=0.15)


def test_spawned_workers_find_journals_on_a_local_disk(tmp_path):
    experiment = play(tmp_path, "processes spawn", env={"EPK_LDIR": str(tmp_path / "local")})
    assert experiment.total("visits", "THREADS/job") == 2 and not list((tmp_path / "local").iterdir())


def test_a_summary_has_the_workers(tmp_path):
    experiment = play(tmp_path, "pool fork", scan=["-s"])
    assert experiment.total("time", "worker/mapstar/job") == pytest.approx(2.4, rel=0.15)
    assert experiment.total("pthread_wakeup", "Pool.map/.*|map/.*", thread=0) == pytest.approx(1.8, rel=0.15)


def test_workers_can_be_left_out(tmp_path):
    paths = play(tmp_path, "processes fork", env={"EPK_PTHREADS": "0"}).paths()
    assert [path for path in paths if path.endswith("/uneven")] and not [path for path in paths if "job" in path]


@pytest.mark.parametrize("method", METHODS)
def test_workers_end_as_they_would_and_keep_their_events(tmp_path, method):
    program = sys.executable, PROGRAMS / "endings.py", method
    experiment = DEFAULT.measure(tmp_path / "e", None, *program, timeout=60)
    assert experiment.result.stdout == run(*program, timeout=60).stdout
    targets = [line.split()[0] for line in experiment.result.stdout.splitlines() if " " in line]
    assert len(targets) == 10
    for target in [*targets, "grandchild", "in_thread"]:
        assert experiment.total("visits", f"THREADS/{target}/step") == 1, target
    assert experiment.total("time", "is_terminated") == pytest.approx(1, rel=0.15)
    assert experiment.total("time", "kills_itself|replaces_itself") < 0.5
    assert not experiment.facts["warnings"] and not (experiment.directory / "journal").exists()
    assert "THREAD_BEGIN" in experiment.events()


def test_a_daemon_keeps_the_experiment_running(tmp_path):
    os.mkfifo(tmp_path / "orders")
    result = DEFAULT.measure(tmp_path / "e", None, sys.executable, PROGRAMS / "endings.py", "daemon",
                             tmp_path / "orders", timeout=60).result
    assert "still running" in result.stderr
    (tmp_path / "orders").write_text("go")
    [journal] = (tmp_path / "e").glob("journal/*/process.1")
    with open(journal, "r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)  # until the daemon has ended
    run(DEFAULT.square, "-s", tmp_path / "e")
    assert Experiment(tmp_path / "e").total("visits", "THREADS/endings.py/daemon/step") == 1
