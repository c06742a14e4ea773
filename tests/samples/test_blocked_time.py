"""Time off the processor goes to the function that blocked, and short threads get theirs."""
import signal
import time

import pytest

from sampled import MODES, about, digest, finding, line_of, listing, place
from support import Experiment, finish, start


def measured_by_program(experiment):
    """The seconds in fetch and those in compute, by rank."""
    _, fetching, computing = zip(*sorted(line.split() for line in experiment.result.stdout.splitlines()))
    return list(map(float, fetching)), list(map(float, computing))


@pytest.mark.parametrize("how, mode", [
    *((how, "-t") for how in ("sleep", "read", "fread", "fscanf", "poll", "futex", "flock")), ("sleep", "-s")])
def test_the_function_that_blocks_is_the_cause(tools, build, tmp_path, how, mode):
    experiment = tools.measure(tmp_path / "e", 2, build("blocking"), how, scan=[mode])
    assert experiment.total("comp_blocked", "main/fetch", rank=0) == about(1.2)
    _, computing = measured_by_program(experiment)
    assert [experiment.total("time", "compute", rank) for rank in (0, 1)] == about(computing)
    assert experiment.total("comp_blocked", "compute") == 0
    cause = finding(tools, experiment, "single_rank", "load_imbalance")["causes"][0]
    assert cause["callpath"][-1] == "fetch" and cause["blocked_seconds"] == about(1.2)
    assert place(cause["lines"][0]) == ("blocking.c", line_of("blocking.c", how))
    assert "blocked" in cause["text"] and ", blocked" in listing(tools, experiment)


def test_blocking_that_no_wrapper_sees_lies_between_the_samples_around_it(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build("blocking"), "unwrapped")
    fetching, computing = measured_by_program(experiment)
    assert experiment.total("time", "main/fetch(/.*)?", rank=0) == about(fetching[0])
    assert experiment.total("comp_blocked", "main/fetch", rank=0) == about(1.2)
    assert experiment.total("time", "compute", rank=0) == about(computing[0])


def test_blocking_that_no_wrapper_sees_is_not_set_off_against_spinning_in_mpi(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build("blocking"), "after_waiting")
    assert experiment.total("comp_blocked", rank=0) == about(1.2)


@MODES
def test_a_rank_that_blocks_for_ever_is_found_there(tools, build, tmp_path, mode):
    process = start(tools.scan, mode, "-e", tmp_path / "e", *tools.mpirun(2), build("blocking"), "hang", cwd=tmp_path)
    while len(list(tmp_path.glob("e/journal/*/0"))) < 2 and process.poll() is None:
        time.sleep(0.1)
    time.sleep(4)
    process.send_signal(signal.SIGTERM)
    finish(process)
    experiment = Experiment(tmp_path / "e")
    [hottest, *_] = digest(tools, experiment)["hottest"]
    assert hottest["name"] == "fetch" and hottest["blocked_seconds"] == about(hottest["seconds"])
    assert hottest["seconds"] > 1 and place(hottest["lines"][0]) == ("blocking.c", line_of("blocking.c", "hang"))


@MODES
def test_threads_that_live_shorter_than_a_sample(tools, build, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", None, build("system", "-fopenmp", mpi=False), "short", scan=[mode])
    assert experiment.total("time", "task/work") == about(float(experiment.result.stdout))


@MODES
def test_threads_that_only_sleep(tools, build, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", None, build("system", "-fopenmp", mpi=False), "asleep", scan=[mode])
    assert experiment.total("comp_blocked", "napper") == about(1.2)


@pytest.mark.parametrize("skin", [None, ()], ids=["plain", "skin"])
def test_the_wrappers_leave_alone_a_users_own_send_and_the_floating_point_flags(tools, tmp_path, skin):
    declarations = "double send(double, double); float select(float); extern int sync; int usleep(unsigned);"
    (tmp_path / "own.c").write_text(declarations + """
        double send(double a, double b) { return a * b; }
        float select(float a) { return a + 1; }
        int sync = 7;""")
    (tmp_path / "app.c").write_text("#include <fenv.h>\n#include <stdio.h>\n" + declarations + """
        int main(void) {
            feclearexcept(FE_ALL_EXCEPT);
            usleep(100000);
            int flags = fetestexcept(FE_ALL_EXCEPT);
            printf("%g %g %d %d\\n", send(3, 4), select(2), ++sync, flags);
        }""")
    tools.compile(tmp_path / "own.c", tmp_path / "libown.so", "-std=c11", "-shared", "-fPIC", skin=None, mpi=False)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-std=c11", "-L.", "-lown", f"-Wl,-rpath,{tmp_path}",
                            "-lm", skin=skin, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "12 3 8 0\n" and experiment.total("comp_blocked", "main") > 0.09
