"""Where the ranks of a hanging run stood, and for whom they waited."""
import json
import os
import signal
import time

import pytest

from mpi_support import PROGRAMS, analysis, line_of, yielding
from support import Experiment, finish, run, start


def hang(toolset, folder, way, meanwhile=lambda directory: None, skin=(), mode="-t"):
    """Ends the run as a batch system would, once all ranks have been stuck for a while."""
    program = toolset.compile(PROGRAMS / "hangs.c", folder / "hangs", skin=skin)
    directory = folder / "experiment"
    # SIGKILL follows, as mpirun can deadlock while it ends ranks that are in MPI_Finalize (doc/scan.md).
    limit = ["timeout", "--kill-after=10", 60]
    scan = start(toolset.scan, mode, "-e", directory, *limit, *toolset.mpirun(3), program, way, cwd=folder,
                 env=yielding(toolset, folder))
    try:
        said = ""
        while said.count("stuck") < 3:
            line = scan.stdout.readline()
            assert line
            said += line
        time.sleep(1)
        meanwhile(directory)
    finally:
        os.kill(scan.pid, signal.SIGTERM)
        finish(scan)
    if mode == "-t":
        run(toolset.scout, directory)
    return Experiment(directory)


def places(experiment):
    return [(group["ranks"], group["callpath"][-1], group["waits_for"])
            for group in experiment.facts["standing"]["groups"]]


def test_a_deadlock_names_its_cycle_also_while_it_runs(each_mpi, tmp_path):
    verdict = ("Deadlock: rank 0 waits in MPI_Waitall for rank 1, rank 1 waits in MPI_Waitall for rank 2, "
               "rank 2 waits in MPI_Waitall for rank 0.")

    def look(directory):
        assert verdict in " ".join(run(each_mpi.square, "-s", directory).stdout.split())
        assert (directory / "journal").is_dir()

    experiment = hang(each_mpi, tmp_path, "cycle", look)
    standing = experiment.facts["standing"]
    assert standing["verdicts"] == [verdict]
    assert places(experiment) == [
        ([[rank, rank]], "MPI_Waitall", f"a message from rank {(rank + 1) % 3} (tag 7, MPI_COMM_WORLD)")
        for rank in range(3)]
    group = standing["groups"][0]
    assert group["callpath"] == ["main", "cycle", "MPI_Waitall"]
    assert (os.path.basename(group["file"]), group["line"]) == ("hangs.c", line_of("hangs.c", "MPI_Waitall"))
    assert group["seconds"] > 0.8


def test_the_rank_that_all_wait_for_is_named(each_mpi, tmp_path):
    experiment = hang(each_mpi, tmp_path, "chain")
    [verdict] = experiment.facts["standing"]["verdicts"]
    assert verdict.startswith("All other ranks wait for rank 2, which stood in compute_forever (hangs.c:")
    assert places(experiment) == [
        ([[2, 2]], "compute_forever", ""),
        ([[0, 0]], "MPI_Test", "a message from rank 1 (any tag, MPI_COMM_WORLD)"),
        ([[1, 1]], "MPI_Barrier", "rank 2 to join on pair")]


def test_a_cycle_of_ranks_that_sleep_between_polls_is_a_possible_deadlock(tools, tmp_path):
    experiment = hang(tools, tmp_path, "sleepy")
    [verdict] = experiment.facts["standing"]["verdicts"]
    assert verdict.startswith("Possible deadlock") and "rank 2 waits in MPI_Testany for rank 0" in verdict
    assert places(experiment)[0] == ([[0, 0]], "MPI_Testany", "a message from rank 1 (tag 2, MPI_COMM_WORLD)")
    assert min(group["seconds"] for group in experiment.facts["standing"]["groups"]) > 0.6


def test_a_cycle_that_another_thread_could_end_is_a_possible_deadlock(tools, tmp_path):
    def look(directory):
        listing = run(tools.square, "-s", directory).stdout
        assert "Possible deadlock" in listing and "Deadlock" not in listing

    hang(tools, tmp_path, "threaded", look)


def test_a_rank_outside_mpi_stands_since_its_last_call(tools, tmp_path):
    computing, waiting = hang(tools, tmp_path, "old").facts["standing"]["groups"]
    assert (computing["callpath"][-1], computing["line"]) == ("old_function", line_of("hangs.c", "MPI_Comm_size"))
    assert computing["seconds"] == pytest.approx(waiting["seconds"], abs=1)


def test_mismatched_collectives_are_named(tools, tmp_path):
    verdicts = hang(tools, tmp_path, "mismatch").facts["standing"]["verdicts"]
    assert verdicts[0] == ("Mismatched collectives on MPI_COMM_WORLD, at its call number 2: rank 0 called MPI_Reduce "
                           "with root 1; rank 1 called MPI_Reduce with root 0; rank 2 called MPI_Bcast with root 0.")


def test_equal_ranks_are_grouped(tools, tmp_path):
    experiment = hang(tools, tmp_path, "unreceived")
    assert places(experiment) == [
        ([[0, 0], [2, 2]], "MPI_Finalize", "rank 1 to reach MPI_Finalize"),
        ([[1, 1]], "MPI_Ssend", "rank 2 to receive a message (tag 4, MPI_COMM_WORLD)")]
    [verdict] = experiment.facts["standing"]["verdicts"]
    assert "rank 1 waits in MPI_Ssend for rank 2, rank 2 waits in MPI_Finalize for rank 1" in verdict


@pytest.mark.parametrize("mode", ["-t", "-s"])
@pytest.mark.parametrize("skin", [(), None], ids=["skin", "plain"])
@pytest.mark.parametrize("way, calls", [
    ("chain", ["MPI_Test", "MPI_Barrier"]), ("sleepy", ["MPI_Testany"] * 3), ("cycle", ["MPI_Waitall"] * 3)])
def test_a_hang_is_waiting_in_every_view(tools, tmp_path, way, calls, skin, mode):
    experiment = hang(tools, tmp_path, way, skin=skin, mode=mode)
    for rank, call in enumerate(calls):
        waited = experiment.total("mpi_unfinished", call, rank)
        assert waited > 0.8
        for metric in ("comp", "mpi_communication", "mpi_synchronization"):
            assert -1e-6 < experiment.total(metric, ".*(chain|cycle).*", rank) < 0.2 * waited
    digest = json.loads(run(tools.square, "--json", experiment.directory).stdout)
    assert digest["unfinished_seconds"] == pytest.approx(experiment.total("mpi_unfinished"))
    assert {wait["callpath"][-1] for wait in digest["waits"] if wait["metric"] == "mpi_unfinished"} == set(calls)
    assert digest["kind"] == {"-t": "trace", "-s": "profile"}[mode]
    assert "Waiting that never ended" in run(tools.square, "-s", experiment.directory).stdout
    if mode == "-s":
        return
    assert digest["efficiency"]["transfer"] > 0.85 and digest["efficiency"]["parallel"] < 0.5
    rows = analysis(experiment)["waiting_over_time"]["rows"]
    assert [row[-2] > 0.9 for row in rows] == [rank < len(calls) for rank in range(3)]
    run(tools.square, "--chrome", tmp_path / "out.json", experiment.directory)
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events if event.get("cat") == "wait"} == set(range(len(calls)))
    assert sum(event["ph"] == "B" for event in events) == sum(event["ph"] == "E" for event in events)


def test_a_program_without_mpi_stands_somewhere(tools, tmp_path):
    source = tmp_path / "crash.c"
    source.write_text("#include <signal.h>\n__attribute__((noinline)) void fail(void) { raise(SIGKILL); }\n"
                      "int main(void) { fail(); }\n")
    program = tools.compile(source, tmp_path / "crash", mpi=False)
    standing = tools.measure(tmp_path / "experiment", None, program, status=None).facts["standing"]
    assert standing["verdicts"] == []
    assert [(group["callpath"], group["line"]) for group in standing["groups"]] == [(["main", "fail"], 2)]
