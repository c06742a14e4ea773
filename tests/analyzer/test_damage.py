"""Damaged archives and limits: scout analyses what is sound, or refuses with one message."""
import os
import random
import re
import shutil
import tarfile

import pytest

from random_traces import random_trace
from support import BUILD, DEFAULT, run
from traces import Trace, analyse, record

ON_MANY_RANKS = {"ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Three ranks, each with an event file of several chunks."""
    trace = Trace(3)
    for step in range(12000):
        time = step / 200
        trace[0].send(1, time + 0.002, time + 0.003)
        trace[1].recv(0, time, time + 0.004)
        trace[2].call("work", time, time + 0.004)
    return trace.write(tmp_path_factory.mktemp("sound")).parent


def garble(path, seed, places):
    chance, contents = random.Random(seed), bytearray(path.read_bytes())
    for _ in range(places):
        contents[chance.randrange(len(contents))] = chance.randrange(256)
    path.write_bytes(contents)


DAMAGE = {"cut": lambda path: os.truncate(path, path.stat().st_size * 3 // 4), "missing": os.unlink,
          "empty": lambda path: os.truncate(path, 0),
          "garbled": lambda path: path.write_bytes(random.Random(1).randbytes(3000))}


def damaged(sound, tmp_path, file, how):
    shutil.copytree(sound, tmp_path / "trace")
    DAMAGE[how](tmp_path / "trace" / file)
    return tmp_path / "trace"


def test_an_end_mark_in_the_middle_of_an_event_file_is_damage(sound, tmp_path):
    shutil.copytree(sound, tmp_path / "trace")
    with open(tmp_path / "trace/traces/2.evt", "r+b") as events:
        events.seek((1 << 18) + 18)  # the first record of the second chunk
        events.write(b"\2")
    result = analyse(tmp_path / "trace", tmp_path / "report")
    assert "2.evt" in result.result.stdout + result.result.stderr and "damaged_files" in result.problems
    assert 0 < result.total("visits", "work") < 12000


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("how", DAMAGE)
def test_damaged_event_file_is_named_and_the_rest_analysed(sound, tmp_path, how, ranks):
    assert (sound / "traces/2.evt").stat().st_size > 1 << 18
    result = analyse(damaged(sound, tmp_path, "traces/2.evt", how), tmp_path / "report", ranks=ranks)
    assert "2.evt" in result.result.stdout + result.result.stderr and "damaged_files" in result.problems
    assert result.total("mpi_latesender") == pytest.approx(24)
    assert 8000 < result.total("visits", "work") < 9100 if how == "cut" else result.total("visits", "work") == 0


@pytest.mark.parametrize("how", ["cut", "garbled"])
def test_damaged_local_definitions_are_named(sound, tmp_path, how):
    result = analyse(damaged(sound, tmp_path, "traces/2.def", how), tmp_path / "report")
    assert "2.def" in result.result.stdout + result.result.stderr
    assert result.total("mpi_latesender") == pytest.approx(24)


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("file", ["traces.def", "traces.otf2"])
def test_nothing_sound_is_refused_once_and_the_earlier_report_stays(sound, tmp_path, file, how):
    directory = damaged(sound, tmp_path, file, how)
    (directory / "trace.cubex").write_text("earlier")
    launcher = DEFAULT.mpirun(3) if how == "garbled" else []
    result = run(*launcher, DEFAULT.scout, directory / "traces.otf2", status=1, env=ON_MANY_RANKS if launcher else {})
    [message] = re.findall("^scout: .*", result.stderr, re.M)
    assert file in message and (directory / "trace.cubex").read_text() == "earlier"


@pytest.mark.parametrize("seed", range(8))
def test_random_damage_never_crashes_or_hangs(tmp_path, seed):
    original = random_trace(seed).write(tmp_path / "original").parent
    for trial in range(10):
        directory = shutil.copytree(original, tmp_path / str(trial))
        file = "traces.def" if trial % 3 == 0 else f"traces/{trial % 2}.evt"
        garble(directory / file, seed * 10 + trial, 1 + trial)
        launcher = DEFAULT.mpirun(2) if trial == 4 else []
        result = run(*launcher, DEFAULT.scout, directory, status=None, timeout=60, env=ON_MANY_RANKS)
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
        assert result.returncode == (0 if (directory / "trace.cubex").exists() else 1), result.stderr


def test_references_to_nothing_are_skipped(tmp_path):
    trace = Trace(2)
    trace[0].at(1, record("Enter", 999)).at(2, record("Leave", 999)).send(7, 3, 4).send(1, 5, 6, comm=55).send(1, 9, 10)
    trace[1].recv(0, 1, 10)
    result = trace.analyse(tmp_path)
    assert result.problems["bad_references"] >= 3 and result.total("mpi_latesender") == pytest.approx(8)


def test_time_running_backwards_is_named(tmp_path):
    trace = Trace(2)
    trace[1].call("before", 1, 2).call("after", 50, 60)
    events = trace.write(tmp_path / "trace").parent / "traces/1.evt"
    stamp = [trace.clock(1, seconds).to_bytes(8, "little") for seconds in (50, 0.5)]
    events.write_bytes(events.read_bytes().replace(*stamp))
    result = analyse(tmp_path / "trace", tmp_path / "report")
    assert "1.evt" in result.result.stdout + result.result.stderr
    assert result.total("time", "before") == pytest.approx(1) and min(result.report.values("time").values()) >= 0


def generate(directory, shape, ranks, size):
    run(BUILD / "bench/generate_trace", directory, shape, ranks, size)
    return directory


@pytest.mark.live
def test_recursion_3000000_deep(tmp_path):
    directory = generate(tmp_path / "trace", "deep", 2, 3000000)
    run("prlimit", "--as=2000000000", DEFAULT.scout, directory)
    with tarfile.open(directory / "trace.cubex") as report:
        assert report.extractfile("anchor.xml").read().count(b"<cnode ") == 4  # with main, MPI_Init, MPI_Finalize
    assert "compute" in run("prlimit", "--as=2000000000", DEFAULT.square, "-s", directory).stdout


def test_overlong_name_is_cut(tmp_path):
    trace = Trace(1, mpi=False)
    trace[0].call("x" * 70000, 1, 2)
    assert trace.analyse(tmp_path).cells("time")["x" * 65536, 0] == 1


@pytest.mark.live
def test_failure_on_one_rank_ends_all_with_one_message(tmp_path):
    directory = generate(tmp_path / "trace", "ring", 3, 10)
    os.truncate(directory / "traces.def", 100)  # which rank 0 alone reads
    result = run(*DEFAULT.mpirun(3), DEFAULT.scout, directory, status=1, timeout=60)
    [message] = re.findall("^scout: .*", result.stderr, re.M)
    assert "traces.def" in message and not list(directory.glob("trace.*"))
