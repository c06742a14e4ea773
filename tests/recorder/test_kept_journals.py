"""Journals go only when the trace holds all that they can yield."""
import os
import shutil

import pytest

from endings import PROGRAMS, UNTHROTTLED, journals, progress
from support import Experiment, needs, run


def journal_of(directory, rank):
    [found] = directory.glob(f"journal/*.{progress(directory.parent, rank)[0]}.*")
    return found


def iterations(directory, rank=None):
    return Experiment(directory).total("visits", "iteration", rank=rank)


def reopen(tools, directory, **options):
    return run(tools.square, "-s", "-F", directory, **options)


@pytest.mark.parametrize("absent", ["", "0", "process"])
def test_a_journal_that_arrives_late_is_added(tools, ending, tmp_path, absent):
    directory = journals(tools, tmp_path, ending, "well", 5)
    late = journal_of(directory, 1) / absent
    late.rename(tmp_path / "away")
    assert "Events of rank 1 are missing" in run(tools.square, "-s", directory).stdout
    (tmp_path / "away").rename(late)
    assert "missing" not in reopen(tools, directory).stdout
    assert iterations(directory) == 10 and not (directory / "journal").exists()


def test_a_read_error_keeps_the_journals(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 5)
    unreadable = journal_of(directory, 1) / "0"
    unreadable.rename(tmp_path / "away")
    unreadable.mkdir()
    assert "Is a directory" in run(tools.scout, directory).stderr
    assert (journal_of(directory, 0) / "0").exists()


def test_the_loss_of_the_last_thread_is_noticed(tools, tmp_path):
    program = tools.compile(PROGRAMS.parent.parent / "sites/steps.c", tmp_path / "steps", "-pthread", mpi=False)
    run(program, "return", 10, cwd=tmp_path, env={"EPK_DIRECTORY": "e"})
    next(tmp_path.glob("e/journal/*/1")).unlink()
    listing = run(tools.square, "-s", tmp_path / "e").stdout
    assert "a thread's journal is missing" in listing and "Too much is missing to judge" in listing


@pytest.mark.parametrize("how, calls", [("well", 100), ("kill", 50000)], ids=["by its length", "by its body"])
def test_a_head_that_was_not_written_back_is_recognised(tools, ending, tmp_path, how, calls):
    run(*tools.mpirun(2), ending, how, 10, calls, cwd=tmp_path, env={"EPK_DIRECTORY": "e", **UNTHROTTLED}, status=None)
    directory = tmp_path / "e"
    with (journal_of(directory, 1) / "0").open("r+b") as file:
        whole = file.read(40)
        earlier_cursor = int.from_bytes(whole[24:32], "little") + 600
        file.seek(16)
        file.write(earlier_cursor.to_bytes(8, "little") + whole[24:32] + bytes(8))
        file.flush()
        assert "short" in run(tools.scout, directory).stderr
        assert Experiment(directory).facts["coverage"]["incomplete_ranks"] == [1]
        os.pwrite(file.fileno(), whole, 0)
    reopen(tools, directory)
    assert iterations(directory, rank=1) == 10


def test_journals_of_hosts_are_gathered_as_they_come_within_reach(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 5, env={"EPK_LDIR": str(tmp_path / "node")})
    first, second = (journal_of(directory, rank).resolve() for rank in range(2))
    second.rename(tmp_path / "away")
    assert "another host" in run(tools.scout, directory).stderr
    assert not first.exists() and not journal_of(directory, 0).is_symlink()
    (tmp_path / "away").rename(second)
    reopen(tools, directory)
    assert iterations(directory) == 10 and not list((tmp_path / "node").iterdir())


def test_a_link_of_the_users_is_not_followed_to_remove(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 5)
    entry = journal_of(directory, 1)
    entry.rename(tmp_path / "backup")
    entry.symlink_to(tmp_path / "backup")
    run(tools.scout, directory)
    assert iterations(directory) == 10 and (tmp_path / "backup/0").exists()


@needs("strace")
def test_the_trace_is_on_the_disk_before_a_journal_goes(tools, ending, tmp_path):
    directory = journals(tools, tmp_path, ending, "well", 1)
    run("strace", "-y", "-e", "fsync,unlinkat", "-o", tmp_path / "calls", tools.scout, "--convert-only", directory)
    before = (tmp_path / "calls").read_text().split('"process"')[0]
    names = ["0.evt", "1.evt", "0.def", "1.def", "traces", "traces.def", "traces.otf2", "run.json", "e"]
    assert [name for name in names if f"/{name}>) = 0" not in " ".join(before.split())] == []


@needs("strace")
def test_a_sync_that_fails_in_the_background_keeps_the_journals(tools, tmp_path):
    """The kernel reports such an error once, so the sync at the end succeeds."""
    program = tools.compile(PROGRAMS.parents[1] / "stretches/long.c", tmp_path / "long", "-fopenmp")
    directory = tmp_path / "e"
    run(*tools.mpirun(1), program, "chatter", 100, env={"EPK_DIRECTORY": str(directory)})
    failing = ["strace", "-f", "-e", "fdatasync", "-e", "inject=fdatasync:error=EIO:when=1", "-o", tmp_path / "calls"]
    assert "Input/output error" in run(*failing, tools.scout, directory, status=1).stderr
    assert not (directory / "traces.otf2").exists()
    run(tools.scout, directory)
    assert Experiment(directory).total("visits", "MPI_Sendrecv") == 200000


@pytest.fixture
def rebuilt(tools, ending, tmp_path):
    """An experiment that was opened after its program had been rebuilt. `ending` is still the measured one."""
    program = shutil.copy(ending, tmp_path)
    directory = journals(tools, tmp_path, program, "well", 2)
    tools.compile(PROGRAMS / "ending.c", program, "-O1")
    assert "EPK_SYMBOL_PATH" in run(tools.square, "-s", directory).stdout and iterations(directory) == 0
    return directory


def test_names_come_back_with_the_old_binary(tools, ending, rebuilt, tmp_path):
    shutil.copy(ending, tmp_path)
    assert "rebuilt" not in reopen(tools, rebuilt).stdout
    assert iterations(rebuilt) == 4 and not (rebuilt / "journal").exists()


@pytest.mark.parametrize("layout", ["renamed", "debug file", "by build id", "another root"])
def test_names_are_found_elsewhere(tools, ending, rebuilt, tmp_path, layout):
    build_id = run("readelf", "-n", ending).stdout.split("Build ID: ")[1].split()[0]
    target = tmp_path / "saved" / {"by build id": f".build-id/{build_id[:2]}/{build_id[2:]}.debug",
                                   "another root": str(tmp_path / "ending")[1:]}.get(layout, "other name")
    target.parent.mkdir(parents=True)
    run(*(["cp"] if layout in ("renamed", "another root") else ["objcopy", "--only-keep-debug"]), ending, target)
    reopen(tools, rebuilt, env={"EPK_SYMBOL_PATH": f"/absent:{tmp_path}/saved"})
    assert iterations(rebuilt) == 4


def test_a_stripped_program_gets_its_names_from_a_debug_file(tools, ending, tmp_path):
    run("strip", ending, "-o", tmp_path / "stripped")
    directory = journals(tools, tmp_path, tmp_path / "stripped", "well", 2)
    assert "stripped is stripped" in run(tools.scout, directory).stderr
    reopen(tools, directory, env={"EPK_SYMBOL_PATH": str(ending)})
    assert iterations(directory) == 4


@pytest.mark.parametrize("file", ["notes", "trace.cubex"])
def test_a_second_conversion_never_loses_what_the_first_had(tools, ending, tmp_path, file):
    program = shutil.copy(ending, tmp_path)
    directory = journals(tools, tmp_path, program, "well", 5)
    shutil.rmtree(journal_of(directory, 1))
    run(tools.scout, directory)
    os.remove(program)
    (directory / file).write_text("the user's")
    assert "the earlier result stays" in reopen(tools, directory).stderr
    results = directory if file == "notes" else directory / "tarry-results"
    assert iterations(results) == 5 and (directory / "journal").exists()


@needs("strace")
@pytest.mark.parametrize("step", range(1, 9))
def test_a_conversion_of_two_jobs_can_be_killed_at_any_rename(tools, ending, tmp_path, step):
    for count in (3, 4):
        directory = journals(tools, tmp_path, ending, "well", count)
    run("strace", "-o", tmp_path / "calls", "-e", "trace=rename", "-e", f"inject=rename:signal=KILL:when={step}",
        tools.scout, directory, status=-9)
    run(tools.scout, directory)
    assert sorted(iterations(report.parent) for report in directory.rglob("trace.cubex")) == [6, 8]


def test_a_rebuilt_program_of_a_script_is_kept_beside_its_mpi_job(tools, ending, tmp_path):
    program = tools.compile(PROGRAMS.parent.parent / "sites/steps.c", tmp_path / "steps", "-pthread", mpi=False)
    run(program, "return", 10, cwd=tmp_path, env={"EPK_DIRECTORY": "e"})
    run(tools.scout, journals(tools, tmp_path, ending, "well", 1))
    run(tools.scout, tmp_path / "e/unconverted")
    assert Experiment(tmp_path / "e/unconverted").total("visits", "step") == 20
