"""Function hooks: the call tree, the program's own state, throttling and filters."""
from pathlib import Path

import pytest

from support import Experiment, needs, run

PROGRAMS = Path(__file__).parent / "programs"
UNTHROTTLED = {"EPK_THROTTLE": "0"}


@pytest.fixture(scope="module")
def hot(tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("hot")
    tools.compile(PROGRAMS / "hot.c", directory / "bare", skin=None, mpi=False)
    return tools.compile(PROGRAMS / "hot.c", directory / "hot", mpi=False)


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=needs("clang++"))])
def test_tree_survives_every_way_of_leaving_a_function(tools, tmp_path, compiler):
    run(tools.skin, compiler, "-O2", PROGRAMS / "control.cpp", "-o", tmp_path / "control", "-ldl")
    plugins = [tools.compile(PROGRAMS / "plugin.c", tmp_path / f"{name}.so", "-shared", "-fPIC", f"-DNAME={name}",
                             mpi=False) for name in ("first", "other")]
    experiment = tools.measure(tmp_path / "e", None, tmp_path / "control", *plugins)
    assert sorted(experiment.result.stdout.splitlines()) == ["child 7", "plugin 42", "plugin 42"]
    callers = ["catcher", "lander", "tail_caller", "through_thunk", "through_thunk/Both::right", "signalled", "forker"]
    assert {path for path in experiment.paths() if path.endswith("after")} == {
        f"control/main/{caller}/after" for caller in callers}
    assert experiment.total("visits", "after") == len(callers)
    assert experiment.total("visits", "main/catcher/thrower") == 3
    assert experiment.total("visits", "main/loader/plugin/first") == 1
    assert experiment.total("visits", "main/loader/plugin/other") == 1
    for sleeper in ("catcher", "lander"):
        assert experiment.total("time", f"main/{sleeper}(/usleep)?") >= 0.3  # a sample may find the system call
    assert experiment.events()


@pytest.mark.parametrize("env", [{}, {"EPK_TSC": "0"}])
def test_every_call_is_recorded_and_no_register_changes(tools, hot, tmp_path, env):
    experiment = tools.measure(tmp_path / "e", None, hot, 150000, 0, env={**UNTHROTTLED, **env})
    assert experiment.result.stdout == run(hot.parent / "bare", 150000, 0).stdout
    for function in ("tiny", "extended", "vector"):
        assert experiment.total("visits", f"main/loop/{function}") == 150000
    assert experiment.total("overhead") > 0
    assert experiment.facts["throttled"] == []


@pytest.mark.parametrize("compiler", ["gcc", "gcc -fno-asynchronous-unwind-tables",
                                      pytest.param("clang", marks=needs("clang"))])
def test_hot_small_functions_are_throttled_and_named(tools, tmp_path, compiler):
    run(*compiler.split(), "-O2", PROGRAMS / "hot.c", "-o", tmp_path / "bare")
    run(tools.skin, *compiler.split(), "-O2", PROGRAMS / "hot.c", "-o", tmp_path / "hot")
    experiment = tools.measure(tmp_path / "e", None, tmp_path / "hot", 3000000, 3)
    assert experiment.result.stdout == run(tmp_path / "bare", 3000000, 3).stdout
    throttled = {entry["name"]: entry for entry in experiment.facts["throttled"]}
    assert set(throttled) == {"tiny", "extended", "vector"}
    assert throttled["tiny"]["file"].endswith("hot.c") and throttled["tiny"]["from_seconds"] > 0
    assert 5000 <= experiment.total("visits", "main/loop/tiny") < 50000
    assert experiment.total("visits", "hot/main/descend") == 4
    assert next(iter(throttled)) in run(tools.square, "-s", experiment.directory).stdout


def test_function_that_leads_to_mpi_is_never_throttled(tools, tmp_path):
    program = tools.compile(PROGRAMS / "ending.c", tmp_path / "ending")
    experiment = tools.measure(tmp_path / "e", 1, program, "well", 100000)
    assert [entry["name"] for entry in experiment.facts["throttled"]] == ["work"]
    assert experiment.total("visits", "main/iteration/MPI_Barrier") == 100000


def test_recursion_100000_deep(tools, hot, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, hot, 0, 100000, env={**UNTHROTTLED, "EPK_SAMPLING": "0"})
    assert experiment.events().count('Region: "descend"') == 2 * 100001
    assert "descend" in run(tools.square, "-s", experiment.directory).stdout


def test_fortran_names_and_contained_procedures(tools, tmp_path):
    program = tools.compile(PROGRAMS / "contained.f90", tmp_path / "model", "-O0", mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "22\n"
    assert experiment.total("visits", "main/model/physics::advance/inner/outside") == 3


def test_program_before_an_exec_is_no_second_rank(tools, hot, tmp_path):
    (tmp_path / "starter.c").write_text("""
        #include <unistd.h>
        int main(int argc, char **argv) { sleep(2); return execv(argv[1], argv + 1); }""")
    starter = tools.compile(tmp_path / "starter.c", tmp_path / "starter", mpi=False)
    experiment = tools.measure(tmp_path / "e", None, "env", starter, hot, 5, 0)
    run(tools.scout, tmp_path / "e/unconverted")
    both = [experiment, Experiment(tmp_path / "e/unconverted")]
    assert sorted(each.facts["program"] for each in both) == ["hot", "starter"]
    assert [each.facts["ranks"] for each in both] == [1, 1]
    assert sum(each.total("time", "starter/main") for each in both) >= 2


def test_library_with_a_relative_path_keeps_its_names_after_chdir(tools, tmp_path):
    tools.compile(PROGRAMS / "plugin.c", tmp_path / "libplugin.so", "-shared", "-fPIC", "-DNAME=inner", mpi=False)
    (tmp_path / "mover.c").write_text("""
        #include <unistd.h>
        int plugin(void);
        int main(void) { return chdir("/") || plugin() != 42; }""")
    mover = tools.compile(tmp_path / "mover.c", tmp_path / "mover", "-L.", "-lplugin", mpi=False)
    experiment = tools.measure(tmp_path / "e", None, mover, env={"LD_LIBRARY_PATH": "."})
    assert experiment.total("visits", "main/plugin/inner") == 1


def test_plain_program_with_a_library_built_by_skin_runs_without_scan(tools, tmp_path):
    library = tools.compile(PROGRAMS / "plugin.c", tmp_path / "plugin.so", "-shared", "-fPIC", "-DNAME=inner",
                            mpi=False)
    (tmp_path / "user.c").write_text("int plugin(void); int main(void) { return plugin(); }")
    program = tools.compile(tmp_path / "user.c", tmp_path / "user", library, skin=None, mpi=False)
    run(program, status=42, env={"EPK_DIRECTORY": str(tmp_path / "e")})
    run(tools.scout, tmp_path / "e")
    assert Experiment(tmp_path / "e").total("visits", "plugin/inner") == 1


def test_static_program(tools, tmp_path):
    program = tools.compile(PROGRAMS / "hot.c", tmp_path / "hot", "-static", mpi=False)
    assert tools.measure(tmp_path / "e", None, program, 5, 0).total("visits", "main/loop/tiny") == 5


@pytest.mark.parametrize("text", ["SCOREP_REGION_NAMES_BEGIN EXCLUDE * INCLUDE main t?ny SCOREP_REGION_NAMES_END",
                                  "\ufeffloop\r\n\r\n# tiny\r\n*e*\r\n"])
def test_filter_drops_functions_and_keeps_their_callees(tools, hot, tmp_path, text):
    (tmp_path / "filter").write_text(text)
    experiment = tools.measure(tmp_path / "e", None, hot, 7, 2, scan=["-f", tmp_path / "filter"])
    assert experiment.paths() == {"hot", "hot/main", "hot/main/tiny"}
    assert experiment.total("visits", "tiny") == 7


def test_run_without_scan_is_one_experiment_and_says_how_to_finish(tools, tmp_path):
    program = tools.compile(PROGRAMS / "ending.c", tmp_path / "ending")
    (tmp_path / "filter").write_text("work\n")
    result = run(*tools.mpirun(2), program, "well", 4, cwd=tmp_path, env={"EPK_FILTER": "filter"})
    [directory] = tmp_path.glob("epik_*")
    assert result.stdout == "sum 4\n"
    assert result.stderr.count(f"square '{directory}'") == 1
    run(tools.square, "-s", directory)
    assert Experiment(directory).total("visits", "main/iteration") == 8
    assert Experiment(directory).total("visits", "work") == 0
