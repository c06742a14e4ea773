"""skin, scan and square with today's compilers and Pythons."""
import re

import pytest
from pytest import approx

from conda_forge import environment, needs_micromamba
from support import run
from toolchains import PROGRAMS, Toolchain, make

pytestmark = needs_micromamba
each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])
each_way = pytest.mark.parametrize("skin", [(), None], ids=["skin", "plain"])


def assert_main_job(tools, tmp_path, function, *program):
    experiment = tools.measure(tmp_path / "e", 2, *program)
    assert experiment.result.stdout == "12\n"
    assert not re.search("^(tarry|scan|scout):", experiment.result.stderr, re.M)
    listing = run(tools.square, "-s", experiment.directory).stdout
    finding = re.search(r"^\d\. Load imbalance.* gain about ([\d.]+) s.*\n +Cause +((?:.|\n)*?)\n +rank 0:",
                        listing, re.M)
    assert finding and f"> {function} (" in " ".join(finding[2].split()), listing
    assert float(finding[1]) == approx(1, rel=0.25), listing
    return experiment


@each_compiler
def test_tarry_builds_without_a_warning(compiler):
    assert (make(compiler).returncode, make(compiler).stderr) == (0, "")


@each_way
@pytest.mark.parametrize("compiler, mpi, suffix", [("gcc", "mpich", ""), ("gcc", "mpich", "_abi"),
                                                   ("clang", "openmpi", "")])
@pytest.mark.parametrize("source, function", [("planted.c", "react"), ("planted.cpp", "chemistry::react")])
def test_c_and_cxx(tmp_path, compiler, mpi, suffix, source, function, skin):
    tools = Toolchain(compiler, mpi, suffix)
    program = tools.compile(PROGRAMS / source, tmp_path / "app", skin=skin)
    assert ("libmpi_abi.so" in run("ldd", program).stdout) == bool(suffix)
    experiment = assert_main_job(tools, tmp_path, function, program)
    if skin is not None:
        assert experiment.total("visits", "main/" + function) == 8
    assert experiment.total("mpi_wait_nxn", "main/MPI_Allreduce", rank=1) == approx(2, rel=0.2)


def flang_runtime(directory):
    """The flags that link a stand-in, if Flang has come without its runtime library."""
    if any(environment("flang").glob("lib/**/libflang_rt.runtime.*")):
        return []
    run("cc", "-c", "-fPIC", PROGRAMS / "flang_runtime.c", cwd=directory)
    run("ar", "rcs", "libflang_rt.runtime.a", "flang_runtime.o", cwd=directory)
    return [f"-L{directory}"]


@each_way
@each_compiler
def test_fortran_with_openmp(tmp_path, compiler, skin):
    tools = Toolchain(compiler)
    module = tools.compile(PROGRAMS / "chemistry.f90", tmp_path / "chemistry.o", "-c", "-fopenmp", skin=skin)
    program = tools.compile(PROGRAMS / "planted.f90", tmp_path / "app", module, "-fopenmp",
                            *(flang_runtime(tmp_path) if compiler == "clang" else []), skin=skin)
    experiment = assert_main_job(tools, tmp_path, "chemistry::react", program)
    if skin is not None:
        assert experiment.total("visits", "chemistry::react") == 8
    assert experiment.total("omp_ibarrier_wait", r"chemistry::diffuse/!\$omp parallel @chemistry.f90:\d+/.*",
                            rank=0, thread=0) == approx(0.4, rel=0.2)
    assert [path for path in experiment.paths() if re.search(r"_Q|_MOD_|omp_par|omp_fn|\.omp", path)] == []


def test_samples_find_the_procedures_of_flang(tmp_path):
    tools = Toolchain("clang")
    run(environment("flang") / "bin/flang", "-g", "-fopenmp", PROGRAMS / "busy.f90", "-o", "app",
        *flang_runtime(tmp_path), cwd=tmp_path)
    experiment = tools.measure(tmp_path / "e", None, "./app")
    task = r"kernels::step/!\$omp parallel @[^/]*/!\$omp task @[^/]*"
    assert (experiment.total("time", task + "/kernels::step::inner/kernels::burn") >
            0.5 * experiment.total("time", task + "(/.*)?") > 0)
    assert experiment.total("time", "(?i:busy)/kernels::burn") > 0


@each_compiler  # whose module is built with the headers of Python 3.14 and of 3.12
@pytest.mark.parametrize("name, version", [("python3.12", "3.12"), ("python3.13", "3.13"), ("mpich", "3.14")])
def test_python(tmp_path, compiler, name, version):
    python = environment(name) / "bin/python"
    assert run(python, "-V").stdout.startswith(f"Python {version}.")
    experiment = assert_main_job(Toolchain(compiler, name), tmp_path, "react", python, PROGRAMS / "planted.py")
    assert experiment.total("visits", "react") == 8
