"""OpenSHMEM with MPI, threads, polling and pauses; in long and failing runs; and where it cannot be recorded."""
import random
import re
import shutil

import pytest

from shmem_support import PROGRAMS, build, events_of, launch, measure, needs_shmem, only
from support import BUILD, ROOT, Experiment, Toolset, run

pytestmark = needs_shmem


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return build("runs.c", tmp_path_factory.mktemp("runs"), "-pthread")


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    return build("waits.c", tmp_path_factory.mktemp("waits"))


def calls_of(events, prefix):
    return [event.call for event in only(events, "Enter") if event.call.startswith(prefix)]


@pytest.mark.parametrize("order, start", [("mpi_first", ["MPI_Init"]), ("shmem_first", [])])
def test_with_mpi_only_the_programs_calls_appear(runs, tmp_path, order, start):
    experiment = measure(tmp_path, 2, runs, order)
    assert experiment.result.stdout.count("total 3") == 2 and experiment.facts["ending"]["kind"] == "normal"
    events = events_of(experiment)
    for pe in 0, 1:
        assert calls_of(events[pe, 0], ("MPI", "shmem_")) == [
            *start, "shmem_init_thread", "MPI_Comm_dup", "shmem_long_p", "shmem_barrier_all", "shmem_broadcast64",
            "MPI_Allreduce", "shmem_finalize"]
        [end] = only(events[pe, 0], "MpiCollectiveEnd")
        assert len(end.record.communicator.group.members) == 2


def test_a_summary_has_visits_and_bytes(runs, tmp_path):
    summary = measure(tmp_path, 3, runs, "shmem_first", scan=["-s"])
    assert summary.total("visits", "shmem_barrier_all") == 3 and summary.total("bytes_put", "shmem_long_p") == 3 * 8
    assert summary.total("bytes_cout", "shmem_broadcast64") == summary.total("bytes_cin", "shmem_broadcast64") == 2 * 8


@pytest.mark.parametrize("how", ["value", "test"])
def test_the_put_that_ends_a_wait_is_told_from_its_decoys(waits, tmp_path, how):
    events = events_of(measure(tmp_path, 2, waits, how))
    [change] = only(events[1, 0], "RmaWaitChange")
    puts = only(events[0, 0], "RmaPut")
    assert [put.attributes["tarry:address"] - change.attributes["tarry:address"] for put in puts] == [-8, 8, 0]
    assert puts[-1].record.time <= change.record.time
    entered = [event for event in only(events[1, 0], "Enter") if event.call == change.call]
    visits = sum(event.attributes.get("tarry:visits", 1) for event in entered)
    assert visits == 1 if how == "value" else visits > 100 * len(entered)


@pytest.mark.parametrize("how, call", [("barrier", "shmem_barrier_all"), ("reduction", "shmem_long_sum_to_all"),
                                       ("broadcast", "shmem_broadcast64"), ("lock", "shmem_set_lock")])
def test_a_planted_wait_ends_after_the_late_pe_has_prepared(waits, tmp_path, how, call):
    events = events_of(measure(tmp_path, 2, waits, how))
    [prepared] = [event for event in only(events[0, 0], "Leave") if event.call == "prepare"]
    ended = [event for event in only(events[1, 0], "RmaCollectiveEnd", "RmaAcquireLock") if event.call == call]
    assert ended[-1].record.time > prepared.record.time


def test_polls_of_a_lock_are_folded(runs, tmp_path):
    events = events_of(measure(tmp_path, 2, runs, "poll_lock"))[1, 0]
    entered = [event for event in only(events, "Enter") if event.call == "shmem_test_lock"]
    assert sum(event.attributes.get("tarry:visits", 1) for event in entered) > 10 * len(entered)
    assert [event.call for event in only(events, "RmaRequestLock", "RmaAcquireLock")] == ["shmem_test_lock"] * 2


def test_an_allocation_that_fails_synchronises_nobody(runs, tmp_path):
    experiment = measure(tmp_path, 2, runs, "allocate")
    assert experiment.result.stdout.count("null 1 0") == 2
    ends = only(events_of(experiment)[1, 0], "RmaCollectiveEnd")
    assert [(end.call, end.record.sync_level.value) for end in ends] == [
        ("shmem_malloc", 0), ("shmem_align", 3), ("shmem_realloc", 3), ("shmem_free", 3), ("shmem_finalize", 3)]


def test_threads_have_their_own_transfers(runs, tmp_path):
    experiment = measure(tmp_path, 2, runs, "threads")
    assert "counter 400" in experiment.result.stdout
    events = events_of(experiment)
    assert sorted(len(only(own, "RmaAtomic")) for own in events.values() if only(own, "RmaAtomic")) == [100] * 4


def test_a_paused_pe_keeps_its_collectives(runs, tmp_path):
    events = events_of(measure(tmp_path, 2, runs, "pause"))
    assert [len(only(events[pe, 0], "RmaCollectiveEnd")) for pe in (0, 1)] == [5, 5]
    assert [len(only(events[pe, 0], "RmaPut")) for pe in (0, 1)] == [4, 1]


def test_the_collectives_of_a_thinned_run_match(runs, tmp_path):
    experiment = measure(tmp_path, 2, runs, "steps", 20000, env={"EPK_TRACE_LIMIT": "200K"})
    assert len(experiment.facts["stretches"]) > 2
    assert experiment.total("visits", "shmem_barrier_all") == 2 * 20000
    events = events_of(experiment)
    begins, ends = ([[event.record.time for event in only(events[pe, 0], kind)] for pe in (0, 1)]
                    for kind in ("RmaCollectiveBegin", "RmaCollectiveEnd"))
    assert 100 < len(begins[0]) == len(begins[1]) == len(ends[0]) == len(ends[1]) < 20000
    assert all(max(one, other) <= min(end, other_end) for one, other, end, other_end in zip(*begins, *ends))


@pytest.mark.parametrize("how, pes, verdict", [
    ("deadlock", 2, r"Deadlock: every rank waits for another"),
    ("absent", 3, r"All other ranks wait for rank 2, which stood in "),
    ("polling", 2, r"Rank 1 waits for rank 0, which stood in "),
    ("crash", 2, r"Rank 1 waits for rank 0, which ")])
def test_a_failed_run_is_explained(runs, tmp_path, how, pes, verdict):
    experiment = measure(tmp_path, pes, runs, how, status=None)
    assert experiment.result.returncode and experiment.facts["ending"]["kind"] == "failed"
    [said] = experiment.facts["standing"]["verdicts"]
    assert re.match(verdict, said)
    assert len(events_of(experiment)) >= pes


def test_global_exit_with_status_0_is_a_normal_end(runs, tmp_path):
    experiment = measure(tmp_path, 2, runs, "global_exit", 0)
    assert experiment.facts["ending"]["kind"] == "normal"
    ends = [events[-1].record.time for events in events_of(experiment).values()]
    assert max(ends) - min(ends) < 0.5e9


def test_global_exit_keeps_its_status(runs, tmp_path):
    experiment = measure(tmp_path, 2, runs, "global_exit", status=7)
    assert experiment.facts["ending"]["first_failure"]["rank"] == 1
    assert "rank 1 called shmem_global_exit in main" in experiment.facts["ending"]["text"]
    assert calls_of(events_of(experiment)[1, 0], "shmem_")[-1] == "shmem_global_exit"


def test_garbled_journals_give_an_archive(tools, tmp_path):
    program = build("calls.c", tmp_path)
    launch(3, program, cwd=tmp_path)
    [recorded] = tmp_path.glob("epik_*")
    for seed in range(8):
        directory, chance = shutil.copytree(recorded, tmp_path / f"garbled{seed}"), random.Random(seed)
        files = sorted(path for path in (directory / "journal").rglob("*") if path.is_file())
        changed = 0
        for path in files:
            with path.open("r+b") as file:
                data = file.read(1 << 16)
                # The fields of records of MPI's and OpenSHMEM's types, behind the head's page.
                starts = [found.end() for found in re.finditer(rb"[\x03-\x1f\x83-\x8f][\x30-\x47\xa0-\xa9]", data)
                          if found.start() >= 4096 and data[found.start()] & 3 == 3]
                for start in chance.sample(starts, len(starts) // 8):
                    file.seek(start + chance.randrange(4))
                    changed += file.write(bytes([chance.randrange(128)]))
        assert changed
        run(tools.scout, directory)
        assert "shmem_" in Experiment(directory).events("-G")


def test_a_program_finds_no_openshmem_but_the_one_that_it_loads(tools, tmp_path):
    # Open MPI takes all data below `_end` for symmetric. With its own `_end`, shmem_init crashes now and then.
    probe = tools.compile(PROGRAMS / "probe.c", tmp_path / "probe", "-ldl", "-rdynamic", skin=None, mpi=False)
    assert "weak 0, dlsym 0" in tools.measure(tmp_path / "alone", None, probe).result.stdout
    experiment = measure(tmp_path, 2, probe, "liboshmem.so.40")
    assert experiment.result.stdout.count("weak 0, dlsym 0") == 2
    assert calls_of(events_of(experiment)[1, 0], "shmem_") == ["shmem_init", "shmem_barrier_all", "shmem_finalize"]


@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_another_library_is_named_once(tools, tmp_path, mode):
    source, library = tmp_path / "other.c", tmp_path / "libother.so"
    names = "shmem_init pshmem_init shmem_barrier_all shmem_finalize".split()
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    run("cc", "-shared", "-fPIC", source, "-o", library)
    probe = tools.compile(PROGRAMS / "probe.c", tmp_path / "probe", "-ldl", mpi=False)
    [warning] = measure(tmp_path, 2, probe, library, scan=[mode]).facts["warnings"]
    assert "OpenSHMEM calls to libother.so were not recorded" in warning


def test_a_build_without_openshmem_records_the_rest_and_says_so(tools, tmp_path):
    copy = tmp_path / "build"
    shutil.copytree(BUILD, copy, symlinks=True,
                    ignore=shutil.ignore_patterns("tests", "sanitized", "fuzz", "tsan", "aarch64", "conda", "mpich*"))
    adapter = (copy / "lib/tarry/mpi/default").resolve() / "libtarry-mpi-adapter.so"
    run("make", "-C", ROOT, f"BUILD={copy}", "SHMEM=no", adapter, timeout=600)
    program = build("runs.c", tmp_path, "-pthread", skin=False)
    experiment = measure(tmp_path, 2, program, "shmem_first", tools=Toolset(copy))
    assert experiment.result.stdout.count("total 3") == 2 and experiment.facts["ending"]["kind"] == "normal"
    [warning] = experiment.facts["warnings"]
    assert "were not recorded" in warning and "built without OpenSHMEM" in warning
    events = events_of(experiment)[1, 0]
    assert calls_of(events, "MPI") == ["MPI_Comm_dup", "MPI_Allreduce"] and not only(events, "RmaPut")
