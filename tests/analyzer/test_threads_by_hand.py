"""OpenMP and POSIX threads on traces whose answers are worked out by hand."""
import random

import _otf2 as otf2
import pytest

from traces import OPENMP, PTHREAD, Trace, record

PARALLEL, BARRIER, TASK = "!$omp parallel", "!$omp implicit barrier", "!$omp task"


def begin(trace, threads, time, name=PARALLEL, delay=0):
    trace[0, threads[0]].at(time, record("ThreadFork", OPENMP, len(threads)))
    for thread in threads:
        start = time + (delay if thread != threads[0] else 0)
        trace[0, thread].at(start, record("ThreadTeamBegin", trace.team(*threads))).enter(name, start)


def end(trace, arrivals, time, name=PARALLEL):
    """`arrivals` says when each thread enters the closing barrier; None if it already has."""
    for thread, arrival in arrivals.items():
        if arrival is not None:
            trace[0, thread].enter(BARRIER, arrival)
        trace[0, thread].leave(BARRIER, time).leave(name, time).at(time, record("ThreadTeamEnd", trace.team(*arrivals)))
    trace[0, next(iter(arrivals))].at(time, record("ThreadJoin", OPENMP))


def test_a_function_that_a_sample_shows_during_a_fork_takes_none_of_its_time(tmp_path):
    trace = Trace(1, end=10, mpi=False)
    trace[0].at(0, record("ThreadFork", OPENMP, 1)).call("caller", 1, 3)
    trace[0].at(4, record("ThreadTeamBegin", trace.team(0))).enter(PARALLEL, 4)
    end(trace, {0: 9}, 10)
    result = trace.analyse(tmp_path)
    assert ("caller", 0) not in result.cells("time")
    assert result.cells("omp_fork") == {(PARALLEL, 0): 4} and result.cells("time")[PARALLEL, 0] == 9


def test_barrier_fork_and_idle_threads(tmp_path):
    trace = Trace(1, end=20, mpi=False)
    trace[0].call("serial", -2, 4)
    begin(trace, [0, 1], 4, delay=1)
    trace[0, 0].call("work", 4, 8)
    trace[0, 1].call("work", 5, 20)
    end(trace, {0: 8, 1: 20}, 20)
    result = trace.analyse(tmp_path)
    assert result.cells("omp_ibarrier_wait", threads=True) == {(BARRIER, 0): 12}
    assert result.cells("omp_fork", threads=True) == {(PARALLEL, 1): 1}
    assert result.cells("omp_idle_threads", threads=True) == {("serial", 1): 6}
    assert result.cells("delay_ompidle", threads=True) == {("serial", 0): 6}
    assert result.cells("critical_path", threads=True)["work", 1] == 15
    assert result.cells("delay_ompbarrier", threads=True) == {("work", 1): 11, (PARALLEL, 1): 1}  # its late start


def test_threads_outside_a_smaller_team_have_limited_parallelism(tmp_path):
    trace = Trace(1, end=20, mpi=False)
    begin(trace, [0, 1, 2], 0)
    end(trace, {0: 5, 1: 5, 2: 3}, 5)
    begin(trace, [0, 1], 5, PARALLEL + " small")
    end(trace, {0: 6, 1: 12}, 12, PARALLEL + " small")
    result = trace.analyse(tmp_path)
    assert result.cells("omp_ibarrier_wait", threads=True) == {(BARRIER, 0): 6, (BARRIER, 2): 2}
    assert result.cells("omp_limited_parallelism", threads=True) == {(PARALLEL + " small", 2): 7}


def test_nested_team_has_a_barrier_of_its_own(tmp_path):
    trace = Trace(1, end=20, mpi=False)
    begin(trace, [0, 1], 0)
    begin(trace, [1, 2], 1, PARALLEL + " inner")
    trace[0, 2].call("work", 1, 9)
    end(trace, {1: 3, 2: 9}, 9, PARALLEL + " inner")
    end(trace, {0: 2, 1: 10}, 10)
    result = trace.analyse(tmp_path)
    assert result.cells("omp_ibarrier_wait", threads=True) == {(BARRIER, 0): 8, (BARRIER, 1): 6}
    assert f"main/{PARALLEL}/{PARALLEL} inner/work" in result.paths()


def test_thread_that_runs_a_task_in_a_barrier_is_not_waiting(tmp_path):
    trace = Trace(1, end=20, mpi=False)
    team = trace.team(0, 1)
    begin(trace, [0, 1], 0)
    trace[0, 0].at(1, record("ThreadTaskCreate", team, 0, 1)).call("work", 1, 12)
    trace[0, 1].enter(BARRIER, 2).at(3, record("ThreadTaskSwitch", team, 0, 1)).call(TASK, 3, 10)
    trace[0, 1].at(10, record("ThreadTaskComplete", team, 0, 1), record("ThreadTaskSwitch", team, 1, 0))
    end(trace, {0: 12, 1: None}, 12)
    result = trace.analyse(tmp_path)
    assert result.cells("omp_ibarrier_wait", threads=True) == {(BARRIER, 1): 3}
    assert result.total("comp", "!.omp task", thread=1) == pytest.approx(7)


@pytest.mark.parametrize("name, metric", [("!$omp critical", "omp_lock_contention_critical"),
                                          ("omp_set_lock", "omp_lock_contention_api")])
def test_lock_waits_for_its_previous_holder(tmp_path, name, metric):
    trace = Trace(1, end=20, mpi=False)
    begin(trace, [0, 1], 0)
    for thread, (enter, got, release) in enumerate([(1, 1, 7), (2, 8, 9)]):
        trace[0, thread].call(name, enter, got, last=[record("ThreadAcquireLock", OPENMP, 5, thread + 1)])
        trace[0, thread].call("holding", got, release).at(release, record("ThreadReleaseLock", OPENMP, 5, thread + 1))
    end(trace, {0: 7, 1: 9}, 9)
    result = trace.analyse(tmp_path)
    assert result.cells(metric, threads=True) == {(name, 1): 5}
    assert result.causes(metric) == {("holding", 0): 5}


def test_mutex_and_the_critical_path_through_a_posix_thread(tmp_path):
    trace = Trace(1, end=20)
    threads = trace.team(0, 1, paradigm=PTHREAD)
    trace[0, 0].call("pthread_mutex_lock", 0, 0, last=[record("ThreadAcquireLock", PTHREAD, 1, 1)])
    trace[0, 0].call("pthread_create", 1, 1, [record("ThreadCreate", threads, 1)])
    trace[0, 0].call("pthread_mutex_unlock", 6, 6, [record("ThreadReleaseLock", PTHREAD, 1, 1)])
    trace[0, 0].call("pthread_join", 7, 18, last=[record("ThreadWait", threads, 1)])
    trace[0, 1].at(2, record("ThreadBegin", threads, 1))
    trace[0, 1].call("pthread_mutex_lock", 2, 6, last=[record("ThreadAcquireLock", PTHREAD, 1, 2)])
    trace[0, 1].call("work", 6, 18).at(18, record("ThreadEnd", threads, 1))
    result = trace.analyse(tmp_path)
    assert result.cells("pthread_lock_contention_mutex_lock", threads=True) == {("pthread_mutex_lock", 1): 4}
    assert result.cells("critical_path", threads=True)["work", 1] == 12


def test_messages_of_any_thread_match(tmp_path):
    trace = Trace(2)
    trace[0, 1].send(1, 9, 10)
    trace[0, 0].send(1, 3, 4)
    trace[1, 0].recv(0, 1, 4)
    trace[1, 1].recv(0, 5, 10)
    assert trace.analyse(tmp_path).cells("mpi_latesender", threads=True) == {("MPI_Recv", 0): 2, ("MPI_Recv", 1): 4}


@pytest.mark.parametrize("noticed", [0, 5.5])
def test_pause_between_teams_is_no_idleness(tmp_path, noticed):
    off, on = (record("MeasurementOnOff", mode) for mode in (otf2.MEASUREMENT_OFF, otf2.MEASUREMENT_ON))
    trace = Trace(1, end=10, mpi=False)
    trace[0].call("serial", -2, 0).at(0, off).at(6, on)
    trace[0, 1].at(noticed, off).at(6, on)
    begin(trace, [0, 1], 6)
    for thread in (0, 1):
        trace[0, thread].call("work", 6, 10)
    end(trace, {0: 10, 1: 10}, 10)
    result = trace.analyse(tmp_path)
    assert result.total("time", "MEASUREMENT OFF") == pytest.approx(6) and not result.problems
    assert result.total("visits", "MEASUREMENT OFF") == 1
    assert result.cells("omp_idle_threads") == result.cells("delay_ompidle") == {("serial", 0): 2}
    assert result.findings["efficiency"]["parallel"] == pytest.approx(11 / 12)


def test_no_hybrid_efficiency_exceeds_one_while_a_worker_computes_beside_mpi(tmp_path):
    trace = Trace(2, end=10)
    begin(trace, [0, 1], 0)
    trace[0, 0].recv(1, 0, 10)
    trace[0, 1].call("work", 0, 10)
    end(trace, {0: 10, 1: 10}, 10)
    trace[1].call("work", 0, 1).send(0, 1, 10)
    efficiency = trace.analyse(tmp_path).findings["efficiency"]
    assert efficiency["parallel"] == pytest.approx(13 / 33)  # with each master's second before MPI_Init
    assert efficiency["mpi"]["parallel"] == pytest.approx(22 / 33)
    assert efficiency["openmp"]["parallel"] == pytest.approx(13 / 22)
    assert all(value <= 1 for part in ("mpi", "openmp") for value in efficiency[part].values())


@pytest.mark.parametrize("seed", range(8))
def test_efficiencies_are_fractions_whatever_threads_each_rank_has(tmp_path, seed):
    chance, trace = random.Random(seed), Trace(3, end=10)
    team = list(range(chance.randint(2, 5)))
    begin(trace, team, 0, delay=chance.random())
    for thread in team:
        trace[0, thread].call("work", 1, 1 + chance.random() ** 4)
    end(trace, dict.fromkeys(team, 2), 2)
    for rank in range(3):
        trace[rank].barrier(2 if rank == 0 else 2 * chance.random() ** 6, 10)
    for thread in range(1, chance.randint(1, 4)):  # POSIX threads, some of which outlast the window
        trace[1, thread].call("background", chance.uniform(-1, 5), chance.uniform(5, 11))
    efficiency = trace.analyse(tmp_path).findings["efficiency"]
    mpi, threads = efficiency.pop("mpi"), efficiency.pop("openmp")
    fractions = [value for key, value in efficiency.items() if not key.endswith("_seconds")]
    assert all(0 <= value <= 1 for value in [*fractions, *mpi.values(), *threads.values()])
    assert mpi["parallel"] * threads["parallel"] == pytest.approx(efficiency["parallel"])


@pytest.mark.parametrize("is_nested, threads", [(False, 2), (True, 3)])
def test_workers_count_only_as_many_as_work_at_once(tmp_path, is_nested, threads):
    trace = Trace(1, end=18, mpi=False)
    trace[0].call("serial", -2, 10)
    begin(trace, [0, 1], 10)
    if not is_nested:
        end(trace, {0: 14, 1: 14}, 14)
    begin(trace, [0, 2], 14, PARALLEL + " other")
    end(trace, {0: 18, 2: 18}, 18, PARALLEL + " other")
    if is_nested:
        end(trace, {0: 18, 1: 18}, 18)
    findings = trace.analyse(tmp_path).findings
    assert findings["efficiency"]["parallel"] == pytest.approx((20 + 8 + 4 * is_nested) / 20 / threads)
    remedy = findings["replay"]["findings"][0]["remedies"][0]
    assert (remedy["remedy"], remedy["gain_seconds"]) == ("use_threads", pytest.approx(12 - 12 / threads))


def test_a_parallel_region_that_always_has_one_thread_is_serial_code(tmp_path):
    trace = Trace(1, end=12, mpi=False)
    begin(trace, [0, 1], -2)
    end(trace, {0: 2, 1: 2}, 2)
    begin(trace, [0], 2, PARALLEL + " alone")
    end(trace, {0: 12}, 12, PARALLEL + " alone")
    remedy = trace.analyse(tmp_path).findings["replay"]["findings"][0]["remedies"][0]
    assert (remedy["remedy"], remedy["gain_seconds"]) == ("use_threads", pytest.approx(5))
