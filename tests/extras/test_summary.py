import os
import random
import shutil
import signal
import struct
import time
from collections import Counter
from pathlib import Path

import pytest

from support import Experiment, finish, run, start

PROGRAMS = Path(__file__).parent / "programs"
EVERY_CALL = {"EPK_THROTTLE": "0"}


@pytest.fixture(scope="module", params=["skin", "preloaded"])
def pair(request, tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("hybrid")
    program = tools.compile(PROGRAMS / "hybrid.c", directory / "hybrid", "-fopenmp",
                            skin=() if request.param == "skin" else None)
    settings = {**EVERY_CALL, "EPK_SAMPLING": "0"}
    return [tools.measure(directory / name, 2, program, scan=[mode], env=settings)
            for name, mode in (("summary", "-s"), ("trace", "-t"))]


def cells(experiment, metric):
    """Leaves out what is up to chance: spills, which thread runs a task, and how often unwinding found a function."""
    unwound = experiment.total("visits", "leaf") == 0
    values = Counter()
    for (path, (rank, thread)), value in experiment.report.values(metric).items():
        if value and path[-1] != "TRACE BUFFER FLUSH" and (not unwound or path[-1].startswith(("MPI_", "!$omp"))):
            values[path, rank, None if "!$omp task" in "/".join(path) else thread] += value
    return values


@pytest.mark.parametrize("metric", ["visits", "bytes_sent", "bytes_rcvd", "bytes_cout", "bytes_cin"])
def test_summary_and_trace_agree(pair, metric):
    summary, trace = (cells(experiment, metric) for experiment in pair)
    assert summary and summary == trace


def test_nested_teams_and_posix_threads_agree(tools, tmp_path):
    program = tools.compile(PROGRAMS / "nested.c", tmp_path / "nested", "-fopenmp", "-pthread", mpi=False)
    visits = []
    for mode in "-s", "-t":
        experiment = tools.measure(tmp_path / mode[1], None, program, scan=[mode], env=EVERY_CALL)
        visits.append(Counter(path for (path, *_), count in cells(experiment, "visits").items()
                              for _ in range(int(count))))
        assert experiment.total("visits", "main/!.omp parallel[^/]*/inner/!.omp parallel[^/]*/leaf") == 4
        assert experiment.total("visits", "THREADS/alone/leaf") == 1
    assert visits[0] == visits[1]


def test_message_sizes_and_the_size_of_a_trace(tools, pair):
    summary, trace = pair
    assert [summary.total(f"messages_to_{size}") for size in ("64", "1k", "16k")] == [20, 1, 20]
    actual = sum(file.stat().st_size for file in (trace.directory / "traces").glob("*.evt"))
    assert summary.facts["expected_trace_bytes"] == pytest.approx(actual, rel=0.3)
    assert "a trace of this run" in run(tools.square, "-s", summary.directory).stdout
    assert not (summary.directory / "traces").exists()


@pytest.mark.parametrize("pair", ["skin"], indirect=True)
def test_times_and_extremes(pair):
    summary = pair[0]
    assert summary.total("execution", "nap", rank=0) == pytest.approx(0.9, rel=0.2)
    assert summary.total("min_time", "nap", rank=0, thread=0) == pytest.approx(0.3, rel=0.2)
    assert summary.total("max_time", "nap", rank=0, thread=0) == pytest.approx(0.6, rel=0.2)
    assert summary.total("omp_idle_threads", "nap", rank=0, thread=1) == pytest.approx(0.9, rel=0.2)
    assert summary.total("execution", "tasks/.*", rank=0, thread=1) < 0.5  # its last barrier ended with the team


@pytest.mark.parametrize("mode", ["-s", "-t"])
def test_samples_share_time_and_counters(tools, tmp_path, mode):
    program = tools.compile(PROGRAMS / "sampled.c", tmp_path / "sampled", skin=None)
    experiment = tools.measure(tmp_path / "e", 1, program, scan=[mode, "-m", "ru_utime"])
    for metric in "time", "ru_utime":
        heavy, light, meet = (experiment.total(metric, f"main/{name}") for name in ("heavy", "light", "meet"))
        assert heavy / (heavy + light + meet) == pytest.approx(0.75, abs=0.12)


@pytest.fixture(scope="module")
def endless(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "endless.c", tmp_path_factory.mktemp("endless") / "endless", mpi=False)


def summarising(directory):
    return {**EVERY_CALL, "EPK_SUMMARY": "1", "EPK_DIRECTORY": str(directory / "e")}


def test_space_does_not_grow_with_the_run(tools, tmp_path, endless):
    sizes = []
    for calls in 1000000, 20000000:
        directory = tmp_path / str(calls)
        directory.mkdir()
        run(endless, calls, cwd=directory, env=summarising(directory))
        sizes.append(sum(file.stat().st_size for file in directory.glob("e/journal/*/*")))
        run(tools.scout, directory / "e")
        experiment = Experiment(directory / "e")
        assert experiment.total("visits", "main/tick") == calls
        sizes.append(experiment.facts["processes"][0]["peak_memory_bytes"])
    assert sizes[2] < sizes[0] + 200000 and sizes[3] < sizes[1] + 1000000


def calls_done(directory):
    done = directory / "done"
    data = done.read_bytes() if done.exists() else b""
    return struct.unpack("l", data)[0] if data else 0


def test_kill_at_any_moment_loses_no_call(tools, tmp_path, endless):
    chance = random.Random(9)
    for attempt in range(12):
        directory = tmp_path / str(attempt)
        directory.mkdir()
        process = start(endless, cwd=directory, env=summarising(directory))
        try:
            while not calls_done(directory):
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.05))
            if not attempt:
                before = calls_done(directory)
                run(tools.scout, "-o", tmp_path / "live", directory / "e")
                assert before <= Experiment(tmp_path / "live").total("visits", "tick") <= calls_done(directory) + 1
        finally:
            os.kill(process.pid, signal.SIGKILL)
            finish(process)
        run(tools.scout, directory / "e")
        experiment = Experiment(directory / "e")
        assert experiment.total("visits", "main/tick") - calls_done(directory) in (0, 1)
        assert experiment.facts["standing"]["groups"][0]["callpath"][0] == "main"


def test_damaged_profile_is_named(tools, tmp_path, endless):
    run(endless, 1000000, cwd=tmp_path, env=summarising(tmp_path))
    journal, = tmp_path.glob("e/journal/*/0")
    os.truncate(journal, (1 << 20) + 10000)
    assert f"{journal.name} is damaged" in run(tools.scout, tmp_path / "e").stderr


def test_any_number_of_ranks_converts_alike(tools, tmp_path):
    program = tools.compile(PROGRAMS / "hybrid.c", tmp_path / "hybrid", "-fopenmp")
    run(*tools.mpirun(2), program, cwd=tmp_path, env={**summarising(tmp_path), "EPK_METRICS": "ru_minflt"})
    shutil.copytree(tmp_path / "e", tmp_path / "copy")
    run(tools.scout, tmp_path / "e")
    run(*tools.mpirun(3), tools.scout, tmp_path / "copy")
    alone, together = Experiment(tmp_path / "e"), Experiment(tmp_path / "copy")
    for metric in "visits", "bytes", "ru_minflt":
        assert alone.total(metric) and alone.report.values(metric) == together.report.values(metric)
