"""Root causes, efficiencies, statistics, options and users' patterns, on traces worked out by hand."""
import os
import re
import select

import pytest

from support import BUILD, DEFAULT, ROOT, run
from traces import Trace, analyse


def chain():
    """Rank 0 is 9 s slower than the others, each of which passes a message on."""
    trace = Trace(4, end=13)
    trace[0].call("step", 0, 1).call("slow", 1, 10).send(1, 10, 10)
    for rank in (1, 2, 3):
        trace[rank].call("step", 0, 1).recv(rank - 1, 1, 10)
        if rank < 3:
            trace[rank].send(rank + 1, 10, 10)
    return trace


@pytest.mark.parametrize("ranks", [1, 3])
def test_chain_is_charged_to_its_slow_first_rank(tmp_path, ranks):
    result = chain().analyse(tmp_path, ranks=ranks)
    assert result.cells("mpi_latesender") == {("MPI_Recv", rank): 9 for rank in (1, 2, 3)}
    assert result.cells("delay_latesender") == {("slow", 0): 9}
    assert result.cells("delay_latesender_longterm") == {("slow", 0): 18}
    assert result.cells("mpi_wait_indirect_latesender") == {("MPI_Recv", 2): 9, ("MPI_Recv", 3): 9}
    assert result.cells("mpi_wait_terminal_ls") == {("MPI_Recv", 3): 9}
    assert result.causes("mpi_latesender") == {("slow", 0): 27}
    assert result.cells("critical_path")["slow", 0] == 9
    assert result.cells("critical_path_imbalance")["slow", 0] == 9 - 9 / 4
    assert "slow" in run(DEFAULT.square, "-s", result.directory).stdout


@pytest.mark.parametrize("ranks", [1, 2])
def test_master_of_many_workers(tmp_path, ranks):
    """So lopsided that the exchange delivers its messages by topic. Only the master's waits have a direct cause."""
    workers, rounds = 256, 8
    trace, time = Trace(1 + workers, end=None, mpi=False), 0
    idle_since = dict.fromkeys(range(1, 1 + workers), 0)
    for worker, work in [(worker, 1 + (worker + turn) % 3) for turn in range(rounds) for worker in idle_since]:
        trace[0].send(worker, time, time).recv(worker, time, time + work)
        trace[worker].recv(0, idle_since[worker], time).call("work", time, time + work)
        idle_since[worker] = time = time + work
        trace[worker].send(0, time, time)
    for rank in range(trace.ranks):
        trace[rank].leave("main", time)
    result = trace.analyse(tmp_path, ranks=ranks)
    worked = {("work", worker): sum(1 + (worker + turn) % 3 for turn in range(rounds)) for worker in idle_since}
    assert result.cells("delay_latesender") == worked and not result.problems
    assert result.total("mpi_latesender", rank=0) == pytest.approx(time)
    assert result.total("mpi_latesender") == pytest.approx(sum(idle_since.values()))
    assert result.total("delay_mpi", "work") == pytest.approx(sum(idle_since.values()))
    assert result.total("critical_path", "work") == pytest.approx(time)


def test_cost_without_a_target_is_unattributed(tmp_path):
    trace = Trace(2, end=None, mpi=False)
    trace[0].call("MPI_Init", 0, 1).call("work", 1, 9).send(1, 9, 9).leave("main", 10)
    trace[1].events[0] = (-9, *trace[1].events[0][1:])
    trace[1].call("MPI_Init", -8, -7).recv(0, -7, 9).leave("main", 10)
    result = trace.analyse(tmp_path, "--no-time-correct")
    assert result.total("mpi_latesender") == pytest.approx(16) == result.total("delay")
    assert 0 < result.findings["unattributed_seconds"] == pytest.approx(16 - result.total("delay_mpi"))


def test_what_the_listed_causes_leave_is_stated(tmp_path):
    trace = Trace(3, end=300)
    for cause in range(20):
        trace[0].call(f"cause{cause}", cause, cause + 1)
    trace[0].send(1, 20, 20)
    trace[1].recv(0, 0, 20)
    for waiter in range(70):
        time = 21 + 3 * waiter
        trace[0].call("late", time, time + 2).send(2, time + 2, time + 2)
        trace[2].enter(f"waiter{waiter}", time).recv(0, time, time + 2).leave(f"waiter{waiter}", time + 2)
    waits = trace.analyse(tmp_path).findings["waits"]
    assert (len(waits[0]["causes"]), waits[0]["seconds"], waits[0]["unlisted_seconds"]) == (16, 20, 4)
    assert [wait["chains_followed"] for wait in waits] == [True] * 64 + [False] * 7
    for wait in waits:
        listed = sum(cause["seconds"] for cause in wait["causes"])
        assert listed + wait["unlisted_seconds"] == pytest.approx(wait["seconds"])


def test_efficiencies_leave_out_mpi_init_but_not_the_work_before_it(tmp_path):
    """Each rank works for a second before MPI_Init."""
    trace = Trace(2, end=10)
    trace[0].call("work", 0, 8).barrier(8, 10)
    trace[1].call("work", 0, 4).barrier(4, 10)
    efficiency = trace.analyse(tmp_path).findings["efficiency"]
    expected = {"parallel": 7 / 11, "load_balance": 7 / 9, "communication": 9 / 11, "serialisation": 1,
                "transfer": 9 / 11}
    assert {key: efficiency[key] for key in expected} == pytest.approx(expected)


def test_statistics_name_the_worst_instance(tmp_path):
    trace = Trace(2)
    for step, wait in enumerate([1, 5, 2, 4, 3]):
        trace[0].send(1, 10 * step + wait, 10 * step + 6)
        trace[1].recv(0, 10 * step, 10 * step + 6)
    result = trace.analyse(tmp_path)
    _, values, worst = (result.directory / "trace.stat").read_text().splitlines()[:3]
    assert values.split()[0] == "mpi_latesender"
    assert [float(word) for word in values.split()[1:]] == [5, 3, 3, 1, 5, 15, 2, 2, 4]
    _, _, cnode, _, enter, _, leave, _, duration, _, rank = worst.split()
    assert result.name_of(int(cnode)) == "MPI_Recv"
    assert (float(enter), float(leave), float(duration), rank) == (12, 18, 5, "1")


def test_options_leave_parts_out(tmp_path):
    result = chain().analyse(tmp_path, "--no-statistics", "--no-critical-path", "--no-rootcause", "--single-pass", "-v")
    assert result.total("mpi_latesender") == pytest.approx(27)
    assert not {"critical_path", "delay"} & set(result.report.metrics)
    assert not (result.directory / "trace.stat").exists()


def test_progress_shows_on_a_terminal_or_on_request_and_is_wiped(tmp_path):
    anchor = chain().write(tmp_path / "trace")
    screen, terminal = os.openpty()
    analyse(anchor, tmp_path / "report", stderr=terminal, env={"OMP_NUM_THREADS": "1"})
    shown = b""
    while not re.search(rb"report\r\033\[K$", shown):
        assert select.select([screen], [], [], 10)[0], shown
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\r\033\[Kscout: reading the trace, \d+ %\r", shown) and b"\n" not in shown
    assert "building the graph" in analyse(anchor, tmp_path / "report", "--progress", ranks=2).result.stderr
    assert analyse(anchor, tmp_path / "report").result.stderr == ""


def test_run_description_goes_only_with_its_own_trace(tmp_path):
    own, other = chain().write(tmp_path / "trace"), chain().write(tmp_path / "trace", "second")
    (tmp_path / "trace/run.json").write_text('{"mesh": "the user\'s"}')
    assert "run.json" not in analyse(own, tmp_path / "users").report.files
    (tmp_path / "trace/run.json").write_text('{"format": 1, "processes": [{"runqueue_seconds": 0}]}')
    assert "run.json" in analyse(own, tmp_path / "own").report.files
    assert "run.json" not in analyse(other, tmp_path / "other").report.files


def test_example_pattern_reaches_report_and_listing(tmp_path):
    [source] = (ROOT / "examples/pattern").glob("*.c")
    assert len(source.read_text().splitlines()) < 40
    run("cc", "-shared", "-fPIC", "-I", BUILD / "include", source, "-o", tmp_path / "own.so")
    trace = Trace(2)
    trace[0].send(1, 3, 4)
    trace[1].recv(0, 1, 43)
    result = trace.analyse(tmp_path, "--pattern", tmp_path / "own.so", ranks=2)
    [own] = [pattern for pattern in result.findings["patterns"] if pattern["user"]]
    assert result.total(own["metric"]) == pytest.approx(40) and own["seconds"] == 40
    assert own["title"] in run(DEFAULT.square, "-s", result.directory).stdout


@pytest.mark.parametrize("words, named", [(["--bogus", "."], "--bogus"), (["nowhere"], "nowhere"),
                                          (["--pattern", "absent.so", "trace"], "absent.so"),
                                          (["-o", "/proc/none", "trace"], "/proc/none")])
def test_bad_input_gets_one_message(tmp_path, words, named):
    chain().write(tmp_path / "trace")
    result = run(DEFAULT.scout, *words, cwd=tmp_path, status=None)
    assert result.returncode != 0 and named in result.stderr and len(result.stderr.splitlines()) == 1
    assert not list(tmp_path.glob("**/trace.*"))
