"""OpenMP and POSIX threads, from the program to the report."""
import re
from pathlib import Path

import pytest
from pytest import approx

from support import BUILD, needs, run

PROGRAMS = Path(__file__).parent / "programs"
CLANG = [needs("clang"), pytest.mark.skipif(b"ompt_start_tool" not in (BUILD / "lib/libtarry-threads.so").read_bytes(),
                                            reason="built without omp-tools.h")]
PARALLEL = r"!\$omp parallel @[^/]*"


def about(seconds):
    return approx(seconds, rel=0.2)


def build(tools, directory, command, source):
    words = [tools.skin if word == "skin" else word for word in command.split()]
    result = run(*words, "-O2", "-g", "-fopenmp", PROGRAMS / source, "-o", "program", cwd=directory)
    assert "skin:" not in result.stderr
    return directory / "program"


def line_of(source, text):
    return next(n for n, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if text in line)


def event_count(experiment):
    return sum(map(int, re.findall(r"^LOCATION .*# Events: (\d+)", experiment.events("-G"), re.MULTILINE)))


def thread_count(experiment):
    return len(re.findall("^LOCATION ", experiment.events("-G"), re.MULTILINE))


@pytest.mark.parametrize("command, source", [
    ("skin gcc", "planted.c"),
    ("gcc", "planted.c"),
    pytest.param("skin gfortran -fno-inline", "planted.f90", marks=needs("gfortran")),
    pytest.param("skin -pomp gcc", "planted.c", marks=needs("opari2")),
    pytest.param("skin -pomp gfortran -fno-inline", "planted.f90", marks=[needs("opari2"), needs("gfortran")]),
    pytest.param("skin clang", "planted.c", marks=CLANG),
    pytest.param("clang", "planted.c", marks=CLANG),
    pytest.param("skin -pomp clang", "planted.c", marks=[*CLANG, needs("opari2")]),
])
def test_planted_waits(tools, tmp_path, command, source):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, command, source))
    assert experiment.result.stdout == "9\n"
    assert experiment.total("omp_ibarrier_wait", "[^/]*imbalance/.*") == about(0.6)
    critical = rf"!\$omp critical @{source}:{line_of(source, 'omp critical')}"
    assert experiment.total("omp_lock_contention_critical", f"[^/]*contention/{PARALLEL}/{critical}") == about(0.6)
    assert experiment.total("visits", f"[^/]*serial/{PARALLEL}") == 3
    assert experiment.total("visits", rf"!\$omp parallel @{source}:{line_of(source, 'schedule(static)')}") == 3
    # Only hooks can place a sleep within a function.
    assert experiment.total("omp_idle_threads", "[^/]*serial" if "skin" in command else ".*") == about(0.6)
    assert "pthread" not in experiment.events()


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=CLANG)])
def test_constructs_give_the_same_results(tools, tmp_path, compiler):
    program = build(tools, tmp_path, compiler, "constructs.cpp")
    env = {"OMP_NUM_THREADS": "3", "OMP_CANCELLATION": "true", "OMP_SCHEDULE": "guided,2"}
    expected = run(program, env=env).stdout
    assert expected.endswith("tasks 144 4358480492 101 5 3\nreductions 4995 300 99 6 14950\ncancelled 0 0 0\n")
    experiment = tools.measure(tmp_path / "e", None, program, env=env)
    assert experiment.result.stdout == expected
    assert experiment.total("visits", PARALLEL) == 3 * 42
    assert experiment.total("visits", r"!\$omp critical sblock @[^/]*") == 120
    assert experiment.total("visits", r"!\$omp ordered sblock @[^/]*") == 800
    assert experiment.total("visits", "omp_(set|test)_lock") >= 60
    events = experiment.events()
    assert events.count("THREAD_ACQUIRE_LOCK") == events.count("THREAD_RELEASE_LOCK") >= 240
    assert events.count("THREAD_TASK_CREATE") - 1 == events.count("THREAD_TASK_COMPLETE") > 464  # one is cancelled


@pytest.fixture(scope="module", params=["skin gcc", pytest.param("skin clang", marks=CLANG)])
def shapes(request, tools, tmp_path_factory):
    return build(tools, tmp_path_factory.mktemp("shapes"), request.param, "shapes.c")


def test_changing_teams(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "changing")
    assert thread_count(experiment) == 4
    assert experiment.total("visits", PARALLEL) == 11
    assert experiment.total("omp_ibarrier_wait") == about(0.7)
    assert experiment.total("omp_limited_parallelism") == about(0.5)
    assert experiment.total("omp_idle_threads", "main") == about(0.9)
    assert experiment.total("omp_ibarrier") == about(0.7), "the last barrier does not last to the process's end"


def test_replaced_workers_share_locations(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "alternating")
    assert experiment.total("visits", PARALLEL) == 300
    assert thread_count(experiment) < 12


def test_threads_keep_openmps_numbers(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "numbered")
    assert [experiment.total("visits", "round_of_work", thread=n) for n in range(8)] == [0, 3, 4, 6, 8, 10, 12, 14]


def test_nested_teams(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "nested")
    assert experiment.total("visits", f"nested/{PARALLEL}/{PARALLEL}") == 4
    assert experiment.total("omp_ibarrier_wait", f"nested/{PARALLEL}/{PARALLEL}/[^/]*") == about(0.7)
    assert experiment.total("omp_ibarrier_wait", f"nested/{PARALLEL}/[^/]*") == about(0.3)


def test_running_a_task_is_not_waiting(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "tasks")
    assert experiment.total("visits", r"!\$omp task @[^/]*") == 3
    assert experiment.total("comp", r"!\$omp task @[^/]*") == about(0.7)
    assert experiment.total("omp_ibarrier_wait") == about(0.3)


def test_workers_wait_for_dependences(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "dependences")
    assert experiment.result.stdout == "18\n"
    assert experiment.total("visits", PARALLEL) == 9
    assert experiment.total("visits", r"!\$omp task @[^/]*") == 18


def test_killed_in_a_task(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "killed", status=None)
    events = experiment.events()
    assert events.count("THREAD_TEAM_BEGIN") == events.count("THREAD_TEAM_END") == 2
    assert experiment.facts["ending"]["kind"] == "failed"
    assert experiment.total("comp", r"!\$omp task @[^/]*") >= 0.1


@needs("opari2")
def test_translated_and_untranslated_files(tools, tmp_path):
    run(tools.skin, "gcc", "-O2", "-fopenmp", "-c", PROGRAMS / "plugin.c", cwd=tmp_path)
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, "skin -pomp gcc plugin.o", "directives.c"))
    assert experiment.result.stdout == "133 12\n"
    visits = {"for": 2, "atomic": 6, "master": 1, "barrier": 2, "single": 2, "single sblock": 1, "task": 1,
              "sections": 2, "section": 1, "critical": 1, "critical sblock": 1, "implicit barrier": 8, "parallel": 2}
    for name, count in visits.items():
        assert experiment.total("visits", rf"phase/(.*/)?!\$omp {name} @directives.c:\d+") == count, name
    assert experiment.total("visits", PARALLEL) == 2 + 3, "the paused team is absent"
    assert experiment.total("visits", r"!\$omp critical @plugin.c:\d+") == 3


def test_runtimes_that_plugins_bring(tools, tmp_path):
    """The second plug-in has a renamed copy of libgomp, as Python's wheels do."""
    original = Path(run("gcc", "-print-file-name=libgomp.so").stdout.strip())
    (tmp_path / "libgomp-xx.1").write_bytes(original.read_bytes().replace(b"libgomp.so.1\0", b"libgomp-xx.1\0"))
    run("gcc", "-O2", "-g", "-fopenmp", "-fPIC", "-DAT_LOAD", "-c", PROGRAMS / "plugin.c", cwd=tmp_path)
    run("gcc", "-shared", "plugin.o", "-lgomp", "-o", "first.so", cwd=tmp_path)
    run("gcc", "-shared", "plugin.o", "libgomp-xx.1", f"-Wl,-rpath,{tmp_path}", "-o", "second.so", cwd=tmp_path)
    run("gcc", PROGRAMS / "host.c", "-ldl", "-o", "host", cwd=tmp_path)
    experiment = tools.measure(tmp_path / "e", None, "./host", "./first.so", "./second.so")
    assert experiment.result.stdout == "12\n12\n"
    assert experiment.total("visits", PARALLEL) == 12


def test_a_plugin_at_the_addresses_of_an_unloaded_one(tools, tmp_path):
    for name in "first", "other":
        (tmp_path / f"{name}.c").write_text((PROGRAMS / "plugin.c").read_text())
        tools.compile(tmp_path / f"{name}.c", tmp_path / f"{name}.so", "-fopenmp", "-fPIC", "-shared", mpi=False)
    host = tools.compile(PROGRAMS / "host.c", tmp_path / "host", "-DUNLOAD", "-Wl,--no-as-needed", "-lgomp", "-ldl",
                         mpi=False)
    experiment = tools.measure(tmp_path / "e", None, host, *["./first.so", "./other.so"] * 3)
    for name in "first", "other":
        assert experiment.total("visits", rf"!\$omp parallel @{name}.c:\d+") == 9
        assert experiment.total("visits", rf"!\$omp critical @{name}.c:\d+") == 9


def test_every_start_of_a_loop_or_team_is_intercepted():
    def exports(library):
        return set(re.findall(r" T (GOMP_\w+)", run("nm", "-D", library).stdout))

    theirs = exports(run("gcc", "-print-file-name=libgomp.so").stdout.strip())
    ours = exports(BUILD / "lib/libtarry-threads.so")
    before_gcc_4_9 = {name for name in theirs if re.fullmatch("GOMP_parallel.*_(start|end)", name)}
    starts = {name for name in theirs if re.fullmatch("GOMP_(parallel.*|loop.*_start)", name)}
    assert starts - before_gcc_4_9 <= ours


@pytest.mark.parametrize("skin", [(), None])
def test_posix_threads(tools, tmp_path, skin):
    program = tools.compile(PROGRAMS / "posix.c", tmp_path / "posix", "-pthread", skin=skin, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "16 done\n"
    for metric in "pthread_lock_contention_mutex_lock", "pthread_lock_contention_conditional", "pthread_join_wait":
        assert experiment.total(metric, thread=0) == about(0.3), metric
    assert re.findall(r"THREAD_(CREATE|BEGIN|END|WAIT) ", experiment.events("-L", "0")) == ["CREATE", "WAIT"]


def test_posix_threads_can_be_left_out(tools, tmp_path):
    program = tools.compile(PROGRAMS / "posix.c", tmp_path / "posix", "-pthread", skin=None, mpi=False)
    left_out, kept = (tools.measure(tmp_path / on, None, program, env={"EPK_PTHREADS": on}) for on in "01")
    # Not by the names, as a sample may find one of these functions.
    for options, trace in (["-G"], 'File: "PTHREAD"'), ([], "THREAD_"):
        assert trace in kept.events(*options) and trace not in left_out.events(*options)


def test_hybrid_wait_is_charged_to_the_slow_thread(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "hybrid.c", tmp_path / "hybrid", "-fopenmp")
    experiment = each_mpi.measure(tmp_path / "e", 2, program)
    assert thread_count(experiment) == 5, "the MPI library's own threads are absent"
    assert experiment.total("mpi_barrier_wait", rank=1) == about(0.4)
    assert experiment.total("omp_ibarrier_wait", rank=0) == about(0.4)
    assert experiment.total("critical_path", PARALLEL, rank=0, thread=1) == about(0.41)


def test_summary_agrees_with_trace(tools, tmp_path, shapes):
    experiment = tools.measure(tmp_path / "e", None, shapes, "changing", scan=["-s"])
    assert sorted(experiment.total("visits", f"changing/{PARALLEL}", thread=n) for n in range(4)) == [2, 2, 3, 4]
    assert experiment.total("omp_ibarrier") == about(0.7)


@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_posix_threads_in_turn_share_a_location(tools, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, "skin gcc", "many.c"), "threads",
                               scan=[mode])
    assert experiment.total("visits", "job", thread=1) == experiment.total("visits", "job") == 100
    assert experiment.total("time", thread=1) < experiment.total("time", thread=0) - 0.8, "not the gaps between them"


@pytest.mark.parametrize("command", ["skin gcc", pytest.param("skin -pomp gcc", marks=needs("opari2"))])
def test_hot_locks_are_throttled_but_not_their_contention(tools, tmp_path, command):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, command, "many.c"))
    assert experiment.result.stdout == "2000000\n"
    assert event_count(experiment) < 800000
    assert experiment.total("visits", "omp_set_lock") == experiment.total("visits", "omp_unset_lock") == 2000002
    assert experiment.total("visits", r"!\$omp atomic @[^/]*") == (2000000 if "-pomp" in command else 0)
    assert "OpenMP locks without contention" in [each["name"] for each in experiment.facts["throttled"]]
    assert experiment.total("omp_lock_contention_api", "hold/omp_set_lock") == about(0.4)
    assert experiment.total("delay_other", "hold") >= 0.32


def test_waiting_for_one_lock_leaves_the_others_throttled(tools, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build(tools, tmp_path, "skin gcc", "many.c"), "two_locks")
    assert event_count(experiment) < 800000


@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_a_sleeping_thread_is_not_charged_to_its_predecessors_function(tools, tmp_path, mode):
    program = tools.compile(PROGRAMS / "many.c", tmp_path / "many", "-fopenmp", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, "successors", scan=[mode])
    assert 0.05 < experiment.total("time", "spin") < 0.6
