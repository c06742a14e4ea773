"""libgomp's entry points after GCC 16, against a stand-in."""
from pathlib import Path

from pytest import approx

from support import run

PROGRAMS = Path(__file__).parent / "programs"


def test_barriers_have_their_kind_and_their_waits(tools, tmp_path):
    library = tmp_path / "libgomp-newer.so"
    run("gcc", "-fPIC", "-shared", PROGRAMS / "newer_runtime.c", "-o", library)
    program = tools.compile(PROGRAMS / "newer_calls.c", tmp_path / "app", "-O0", "-fopenmp", "-Wl,--no-as-needed",
                            library, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "12\n"
    planted = approx(0.3, rel=0.2)
    assert experiment.total("omp_ebarrier_wait", r"directive/!\$omp barrier @.*", thread=0) == planted
    assert experiment.total("omp_ebarrier_wait", r"cancellable/!\$omp barrier @.*", thread=0) == planted
    assert experiment.total("omp_ibarrier_wait", r"single/!\$omp implicit barrier @.*") == planted
    assert experiment.total("visits", r"single/!\$omp single @.*") == 2
    assert experiment.total("time", r"reduction/!\$omp atomic @.*") == planted
