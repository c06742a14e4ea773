"""Programs that do what they like with signals and stacks neither notice the recorder nor lose it."""
from pathlib import Path

import pytest

from support import run

PROGRAMS = Path(__file__).parent / "programs"
PETSC = Path("/usr/lib/x86_64-linux-gnu/libpetsc_real.so.3.18")


@pytest.fixture(scope="module")
def stacks(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "stacks.c", tmp_path_factory.mktemp("stacks") / "stacks", "-pthread",
                         "-Wl,-z,now", skin=None, mpi=False)


@pytest.mark.parametrize("standard", ["-std=c11", "-std=gnu11"])
def test_sampling_goes_on_unseen_whatever_becomes_of_every_signal(tools, tmp_path, standard):
    program = tools.compile(PROGRAMS / "signals.c", tmp_path / "signals", standard, skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "found 0 pending -1 handled 0\n"
    times = [experiment.total("time", f"main/{name}") for name in ("blocking", "handling", "ignoring", "after_reset")]
    assert min(times) > sum(times) / 10


@pytest.mark.skipif(not PETSC.exists(), reason="PETSc is not installed")
def test_petsc_is_sampled(tools, tmp_path):
    (tmp_path / "app.c").write_text("""int PetscInitialize(int *, char ***, char *, char *), PetscFinalize(void);
        volatile long sum;
        __attribute__((noinline)) void assemble(void) { for (long i = 0; i < 200000000; i++) sum += i; }
        int main(int argc, char **argv) { PetscInitialize(&argc, &argv, 0, 0); assemble(); return PetscFinalize(); }""")
    experiment = tools.measure(tmp_path / "e", 1, tools.compile(tmp_path / "app.c", tmp_path / "app", PETSC, skin=None))
    assert experiment.total("time", "main/assemble") > experiment.total("comp") / 3


@pytest.mark.parametrize("scene, output", [("small", "changed 0 disabled 1\n"), ("8192", "changed 0 alarmed 1\n"),
                                           ("2048", "changed 0 alarmed 1\n"),
                                           ("cancel", "cleaned 3\nchanged 0 disabled 1\n")])
def test_samples_take_nothing_of_the_programs_stacks(tools, stacks, tmp_path, scene, output):
    experiment = tools.measure(tmp_path / "e", None, stacks, scene)
    assert experiment.result.stdout == output == run(stacks, scene).stdout
    assert experiment.total("time", "compute") > 0.02 and experiment.facts["warnings"] == []


@pytest.fixture(scope="module")
def handlers(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "handlers.c", tmp_path_factory.mktemp("handlers") / "handlers", "-O2",
                         "-D_FORTIFY_SOURCE=2", skin=None, mpi=False)


@pytest.mark.parametrize("scene", ["unused", "given", "deep", "once", "context", "jumps"])
def test_handlers_run_where_they_would_without_samples(tools, handlers, tmp_path, scene):
    experiment = tools.measure(tmp_path / "e", None, handlers, scene)
    assert experiment.result.stdout == "strays 0 blocked 0\n" == run(handlers, scene).stdout
    assert experiment.total("time", "main/compute") > 0.02 and experiment.facts["warnings"] == []


def test_a_kernel_that_seems_old_is_tried_out_with_the_same_result(tools, handlers, tmp_path):
    real, tried = (tools.measure(tmp_path / name, None, *prefix, handlers, "unused")
                   for name, prefix in (("real", []), ("tried", ["setarch", "--uname-2.6"])))
    assert tried.facts["sampled"] == real.facts["sampled"] and tried.result.stdout == real.result.stdout


def test_a_thread_whose_signal_stack_disarms_itself_is_not_sampled_and_the_listing_says_so(tools, handlers, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, handlers, "disarming")
    assert experiment.result.stdout == "strays 0 blocked 0\n"
    assert "thread was not sampled" in " ".join(run(tools.square, "-s", tmp_path / "e").stdout.split())


@pytest.mark.parametrize("skin, mode, throttle", [((), "-t", "1"), ((), "-t", "0"), ((), "-s", "0"), (None, "-t", "1")],
                         ids=["skin", "unthrottled", "summary", "sampled"])
def test_jumps_out_of_a_handler_end_no_recording(tools, tmp_path, skin, mode, throttle):
    program = tools.compile(PROGRAMS / "jumps.c", tmp_path / "jumps", "-pthread", skin=skin, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, 3000, scan=[mode],
                               env={"EPK_THROTTLE": throttle, "EPK_IO": "1"})
    assert experiment.result.stdout == "done\n" and experiment.facts["warnings"] == []
    assert 0.25 < experiment.total("time", "jumps/main/afterwards", thread=0)
    assert [path for path in experiment.paths() if "try_one/try_one" in path or path.count("main") > 1] == []


def test_a_jump_out_of_an_mpi_call_ends_it(tools, tmp_path):
    (tmp_path / "app.c").write_text("""#include <mpi.h>
        #include <setjmp.h>
        jmp_buf out;
        void escape(MPI_Comm *comm, int *error, ...) { longjmp(out, 1); }
        int main(int argc, char **argv) { MPI_Errhandler handler; MPI_Init(&argc, &argv);
            MPI_Comm_create_errhandler(escape, &handler); MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
            if (!setjmp(out)) MPI_Send(0, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
            MPI_Comm_size(MPI_COMM_WORLD, &argc); return MPI_Finalize(); }""")
    experiment = tools.measure(tmp_path / "e", 1, tools.compile(tmp_path / "app.c", tmp_path / "app", skin=None))
    assert experiment.total("visits", "main/MPI_Comm_size") == experiment.total("visits", "main/MPI_Finalize") == 1
