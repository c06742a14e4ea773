"""Tarry built by each of conda-forge's compilers, and the commands that use it with one of their MPI libraries."""
import functools
from pathlib import Path

from conda_forge import activated, environment
from support import BUILD, ROOT, Toolset, run

PROGRAMS = Path(__file__).parent / "programs"


def build_variables(compiler):
    """The compilers bring a C library of their own, but OTF2 and the other libraries are the system's."""
    mpich, openmpi = environment("mpich"), environment("openmpi")
    if compiler == "gcc":
        machine = run("cc", "-print-multiarch").stdout.strip()
        return [f"CC={environment('gcc')}/bin/gcc --sysroot=/ -B/usr/lib/{machine} -idirafter /usr/include/{machine}",
                f"MPICC={mpich}/bin/mpicc", f"MORE_MPICC={mpich}/bin/mpicc_abi", f"PYTHON={mpich}/bin/python"]
    return [f"CC={environment('clang')}/bin/clang --sysroot=/", f"OMPT_INCLUDE={environment('clang')}/include",
            f"MPICC={mpich}/bin/mpicc", f"MORE_MPICC={openmpi}/bin/mpicc", f"PYTHON={openmpi}/bin/python"]


@functools.cache
def make(compiler):
    """Once, even if it fails."""
    return run("make", "-k", "-j2", f"BUILD={tree(compiler)}", *build_variables(compiler), "FOUND_MPICC=",
               "CFLAGS=-O2 -g -Werror", cwd=ROOT, timeout=1800, status=None)


def tree(compiler):
    return BUILD.resolve() / "conda" / f"build-{compiler}"


class Toolchain(Toolset):
    """`compiler` has built Tarry and builds the programs; `mpi` names an environment."""

    def __init__(self, compiler, mpi="mpich", suffix=""):
        assert make(compiler).returncode == 0, make(compiler).stderr
        super().__init__(tree(compiler), suffix)
        self.compiler, self.mpi = compiler, mpi
        self.env = activated(mpi)

    def mpirun(self, ranks):
        return [environment(self.mpi) / "bin/mpirun", "-np", str(ranks)]

    def compile(self, source, output, *flags, skin=()):
        language = {".c": 0, ".cpp": 1}.get(Path(source).suffix, 2)
        name = {"gcc": ("gcc", "g++", "gfortran"), "clang": ("clang", "clang++", "flang")}[self.compiler][language]
        backend = str(environment("flang" if name == "flang" else self.compiler) / "bin" / name)
        variable = ("CC", "CXX", "FC")[language]
        run(*([] if skin is None else [self.skin, *skin]), ("mpicc", "mpicxx", "mpifort")[language] + self.suffix,
            "-O2", "-g", source, "-o", output, *flags, f"-Wl,-rpath,{environment(self.mpi)}/lib",
            cwd=Path(output).parent, env={**self.env, f"MPICH_{variable}": backend, f"OMPI_{variable}": backend})
        return output

    def measure(self, *arguments, **options):
        return super().measure(*arguments, env=self.env, timeout=60, **options)
