"""Runs that end badly, and recording that cannot go on."""
import os
import random
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from endings import PROGRAMS, UNTHROTTLED, assert_stopped_once, journals, kill, progress
from support import BUILD, Experiment, finish, run, start


@pytest.mark.parametrize("how, status, words", [("abort", 5, "status 5"), ("segv", 139, "signal 11"),
                                                ("kill", 137, "signal 9"), ("exit", 3, "rank 1 exited with status 3")])
def test_any_ending_gives_every_iteration(tools, ending, tmp_path, how, status, words):
    experiment = tools.measure(tmp_path / "e", 2, ending, how, 50, status=status)
    assert experiment.total("visits", "main/iteration") == 100
    assert experiment.total("visits", "main/fail", rank=1) == 1
    assert experiment.facts["ending"]["kind"] == "failed"
    assert words in run(tools.square, "-s", experiment.directory).stdout
    assert experiment.events()


def test_killing_everything_leaves_the_work_to_square(tools, ending, tmp_path):
    scan = start(tools.scan, "-e", "e", *tools.mpirun(2), ending, "hang", 1, cwd=tmp_path)
    ranks = [progress(tmp_path, rank)[0] for rank in range(2)]
    launcher = int(Path(f"/proc/{ranks[0]}/stat").read_text().split()[3])
    for pid in (scan.pid, launcher, *ranks):
        os.kill(pid, signal.SIGSTOP)
    kill(*ranks, launcher, scan.pid)
    finish(scan)
    assert "killed" in run(tools.square, "-s", tmp_path / "e").stdout
    assert Experiment(tmp_path / "e").total("visits", "iteration") == 2


@pytest.mark.parametrize("seed", range(4))
def test_fifty_kills_at_random_moments_lose_no_iteration(tools, ending, tmp_path, seed):
    chance = random.Random(seed)
    for trial in range(50):
        directory = tmp_path / str(trial)
        directory.mkdir()
        # Under a millisecond of the run fills the first buffer, so kills also hit its growth, spills and thinning.
        job = start(*tools.mpirun(2), ending, "hang", 4000, chance.choice([0, 3, 40]), cwd=directory,
                    env={"EPK_DIRECTORY": "e", "OMPI_MCA_btl_vader_backing_directory": str(directory),
                         "TMPDIR": str(directory), "EPK_TRACE_LIMIT": "100K" if seed == 3 else "",
                         **UNTHROTTLED})
        ranks = [progress(directory, rank)[0] for rank in range(2)]
        time.sleep(chance.uniform(0, 0.012))
        chance.shuffle(ranks)
        kill(*ranks, job.pid)
        finish(job)
        run(tools.scout, directory / "e")
        experiment = Experiment(directory / "e")
        experiment.events("--silent")
        for rank in range(2):
            assert 0 <= experiment.total("visits", "iteration", rank=rank) - progress(directory, rank)[1] <= 1
        shutil.rmtree(directory)


def test_missing_journal_is_named(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 5)
    [lost] = directory.glob(f"journal/*.{progress(tmp_path, 1)[0]}.*")
    shutil.rmtree(lost)
    assert "the journal is missing (rank 1)" in run(tools.square, "-s", directory).stdout
    assert Experiment(directory).total("visits", "iteration") == 5
    assert Experiment(directory).events()


def test_cut_journal_keeps_what_is_before_the_cut(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 10, 50000, env=UNTHROTTLED)
    [cut] = directory.glob(f"journal/*.{progress(tmp_path, 1)[0]}.*/0")
    os.truncate(cut, 2000001)
    assert f"{cut.parent.name}/0 is damaged" in run(tools.scout, directory).stderr
    assert 1 < Experiment(directory).total("visits", "iteration", rank=1) < 10


def test_newer_journal_is_refused_and_kept(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 1)
    head = next(directory.glob("journal/*/process"))
    with head.open("r+b") as file:
        file.seek(8)
        file.write(struct.pack("I", 99))
    assert "journal format 99" in run(tools.scout, directory, status=1).stderr
    assert head.exists() and not (directory / "traces.otf2").exists()


def test_interrupted_recovery_can_be_repeated(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 20, 100000, env=UNTHROTTLED)
    scout = start(tools.scout, directory)
    while not list(directory.glob(".converting/traces/*.evt")):
        assert scout.poll() is None
    scout.kill()
    finish(scout)
    assert (directory / "journal").exists()
    run(*tools.mpirun(3), tools.scout, directory)
    assert Experiment(directory).total("visits", "work") == 2 * 20 * 100000
    assert not [path.name for path in directory.iterdir() if path.name.startswith((".", "journal"))]


def test_names_of_a_rebuilt_program_are_not_guessed(tools, ending, tmp_path):
    program = shutil.copy(ending, tmp_path)
    directory = journals(tools, tmp_path, program, "well", 1)
    tools.compile(PROGRAMS / "ending.c", program, "-O1")
    assert "ending was rebuilt" in run(tools.scout, directory).stderr
    assert Experiment(directory).total("visits", r"ending/ending\+0x\w+/ending\+0x\w+/MPI_Barrier") == 2


def test_quota_on_file_size_raises_no_signal(tools, ending, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, "prlimit", "--fsize=5000000", ending, "well", 100, 20000,
                               env=UNTHROTTLED)
    assert_stopped_once(experiment, "File too large")
    assert 10 < experiment.total("visits", "iteration", rank=0) < 100


def test_lost_directory_stops_the_recording_only(tools, ending, tmp_path):
    (tmp_path / "hold").touch()
    scan = start(tools.scan, "-e", "e", *tools.mpirun(2), ending, "well", 100, 20000, cwd=tmp_path, env=UNTHROTTLED)
    progress(tmp_path, 0), progress(tmp_path, 1)
    shutil.rmtree(tmp_path / "e")
    (tmp_path / "hold").unlink()
    result = finish(scan)
    assert result.returncode == 0
    assert_stopped_once(Experiment(tmp_path / "e", result), "No such file")


def test_local_journals_are_collected_and_removed(tools, ending, tmp_path):
    (tmp_path / "hold").touch()
    scan = start(tools.scan, "-e", "e", *tools.mpirun(2), ending, "well", 5, cwd=tmp_path,
                 env={"EPK_LDIR": str(tmp_path / "local")})
    progress(tmp_path, 0), progress(tmp_path, 1)
    written = list(tmp_path.glob("local/*/0"))
    (tmp_path / "hold").unlink()
    assert finish(scan).returncode == 0
    assert len(written) == 2 and not list((tmp_path / "local").iterdir())
    assert Experiment(tmp_path / "e").total("visits", "iteration") == 10


def test_every_mpi_job_of_a_script_is_analysed(tools, ending, tmp_path):
    for iterations in (3, 4, 5):
        directory = journals(tools, tmp_path, ending, "well", iterations)
    assert "3 MPI jobs" in run(tools.scout, directory).stderr
    experiments = [Experiment(each) for each in (directory, directory / "job-2", directory / "job-3")]
    assert {each.total("visits", "iteration") for each in experiments} == {6, 8, 10}
    assert not list(directory.rglob("journal"))


def test_a_script_that_fails_does_not_fail_its_jobs(tools, ending, tmp_path):
    job = " ".join([*tools.mpirun(2), str(ending), "well"])
    tools.measure(tmp_path / "e", None, "sh", "-c", f"{job} 1; {job} 2; exit 7", status=7)
    assert [Experiment(tmp_path / name).facts["ending"]["kind"] for name in ("e", "e/job-2")] == ["normal", "normal"]


def test_experiment_holds_no_environment(tools, ending, tmp_path):
    secret = {"SOME_TOKEN": "secret-4711"}
    kept = journals(tools, tmp_path, ending, "well", 1, env=secret)
    finished = tools.measure(tmp_path / "finished", 2, ending, "well", 1, env=secret).directory
    files = [path for directory in (kept, finished) for path in directory.rglob("*") if path.is_file()]
    assert len(files) > 10 and not [path for path in files if b"secret-4711" in path.read_bytes()]


def test_measured_process_links_no_trace_or_debug_library():
    needed = run("readelf", "-d", *BUILD.glob("lib/libtarry*.so")).stdout
    assert "libc.so" in needed and "otf2" not in needed and "trace-format" not in needed and "libdw" not in needed
