"""What threads wait for besides teams and locks: POSIX barriers, ordered loops and the dependences of tasks."""
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from support import needs, run
from test_threads import CLANG, PROGRAMS, about, build, line_of

LOCK_ACQUIRED, TASKS_AWAITED, BARRIER_PASSED = "0", "4", "5"  # of enum pearl_arrival_kind
GCC_ON_LLVM = "skin gcc with LLVM's runtime"
RUNTIMES = ["skin gcc", pytest.param("skin clang", marks=CLANG), pytest.param(GCC_ON_LLVM, marks=CLANG)]


def measure(tools, folder, command, source, *arguments):
    if command == GCC_ON_LLVM:
        probe = build(tools, folder, "clang", "planted.c")
        runtime = re.search(r"libomp\S* => (\S+)", run("ldd", probe).stdout)[1]
        command = f"skin gcc -Wl,--no-as-needed {runtime} -Wl,--as-needed,-rpath,{Path(runtime).parent}"
    return tools.measure(folder / "e", None, build(tools, folder, command, source), *arguments)


def time_of(event):
    return int(event.split(":")[1])


def assert_work_in_turn(experiment, metric, seconds, worked=1, run_time=1):
    analysis = json.loads(experiment.report.files["analysis.json"])
    assert analysis["problems"] == []
    assert analysis["efficiency"]["parallel"] == approx(worked / run_time / 2, abs=0.05)
    assert experiment.total(metric) == about(seconds)
    assert experiment.total("delay", "work") == about(worked)
    assert experiment.total("critical_path", "work") == about(worked)


def awaited_iterations(experiment):
    """How many arrivals have their signal, which must have come first."""
    signals = experiment.records("signal")
    assert len(dict(signals)) == len(signals)
    pairs = [(dict(signals)[key], at) for key, kind, _, at in experiment.records("arrival")
             if kind == LOCK_ACQUIRED and key in dict(signals)]
    assert all(time_of(signal) <= time_of(at) for signal, at in pairs)
    return len(pairs)


def test_posix_barriers(tools, tmp_path):
    experiment = measure(tools, tmp_path, "skin gcc", "in_turn.c", "barrier")
    assert experiment.result.stdout == "20\n"
    assert_work_in_turn(experiment, "pthread_barrier_wait", 1)
    assert experiment.total("pthread_barrier_wait", thread=1) < 0.05
    generations = Counter(key for key, kind, *_ in experiment.records("arrival") if kind == BARRIER_PASSED)
    assert list(generations.values()) == [2] * 10


@pytest.mark.parametrize("command", [*RUNTIMES, pytest.param("skin -pomp gcc", marks=needs("opari2"))])
def test_ordered_blocks(tools, tmp_path, command):
    experiment = measure(tools, tmp_path, command, "in_turn.c", "ordered")
    assert_work_in_turn(experiment, "omp_ordered_wait", 0.9)
    turns = 20 if command.endswith("gcc") else 10  # libgomp has one more at each iteration's end
    assert awaited_iterations(experiment) == 2 * (turns - 1)


def test_libgomp_keeps_the_turn_until_the_iteration_ends(tools, tmp_path):
    experiment = measure(tools, tmp_path, "skin gcc", "in_turn.c", "after_block")
    assert experiment.total("omp_ordered_wait") == about(experiment.total("omp_ordered"))
    assert experiment.total("delay", "work") >= 0.8 * experiment.total("omp_ordered_wait") > 0.3


@pytest.mark.parametrize("command", RUNTIMES)
@pytest.mark.parametrize("scene", ["doacross", "dimensions"])
def test_doacross_loops(tools, tmp_path, command, scene):
    experiment = measure(tools, tmp_path, command, "doacross.c", scene)
    done, worked, waited, run_time = map(float, experiment.result.stdout.split())
    assert done == 20
    assert_work_in_turn(experiment, "omp_ordered_wait", waited, worked, run_time)
    assert awaited_iterations(experiment) == 18
    assert "tarry:sink" in experiment.events()


@pytest.mark.parametrize("command", RUNTIMES[:2])
def test_tasks_and_their_dependences(tools, tmp_path, command):
    experiment = measure(tools, tmp_path, command, "task_graph.c")
    assert experiment.result.stdout == "13\n"
    keys, parents, created, begins, ends = zip(*sorted(experiment.records("task"), key=lambda task: time_of(task[2])))
    assert len(set(keys)) == len(keys) == 14
    assert all(time_of(a) <= time_of(b) < time_of(c) for a, b, c in zip(created, begins, ends))
    implicit = parents[0]
    assert parents == (*[implicit] * 8, keys[7], *[implicit] * 5) and implicit not in ("0", *keys)
    awaiting = Counter(key for key, kind, *_ in experiment.records("arrival") if kind == TASKS_AWAITED)
    assert awaiting == {implicit: 3, keys[7]: 1}

    found = sorted((keys.index(earlier), keys.index(later)) for earlier, later in experiment.records("dependence"))
    exclusive = [(4, 5), (5, 6)] if command == "skin gcc" else [(2, 5), (4, 6), (5, 6)]
    assert found == sorted([(0, 1), (0, 2), (1, 3), (2, 3), (2, 4), (3, 7), *exclusive])
    assert all(time_of(ends[earlier]) <= time_of(begins[later]) for earlier, later in found)
    assert experiment.total("visits", rf"!\$omp task @task_graph.c:{line_of('task_graph.c', '/* 3 */')}") == 1


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=CLANG)])
@pytest.mark.parametrize("tool", ["enabled", "disabled"])
def test_dependences_in_a_plugin_that_brings_its_runtime(tools, tmp_path, compiler, tool):
    (tmp_path / "host.c").write_text("""#include <dlfcn.h>
        int main(int argc, char **argv) { return ((int (*)(int, char **))dlsym(dlopen(argv[1], RTLD_NOW), "main"))(
            argc - 1, argv + 1); }""")
    host = tools.compile(tmp_path / "host.c", tmp_path / "host", "-ldl", skin=None, mpi=False)
    run(compiler, "-O2", "-fopenmp", "-fPIC", "-shared", PROGRAMS / "doacross.c", "-o", "plugin.so", cwd=tmp_path)
    result = run(tools.scan, "-e", "e", host, "./plugin.so", "doacross", env={"OMP_TOOL": tool}, cwd=tmp_path,
                 status=None)
    assert result.stdout.startswith("20 ")
