import os
import shlex
import shutil
from pathlib import Path

import pytest

from support import needs, run

HERE = Path(__file__).parent
SERIAL = HERE / "serial.c"


@pytest.fixture
def sh(tools, tmp_path):
    """Runs a line as a user would type it, beside a copy of serial.c."""
    shutil.copy(SERIAL, tmp_path)

    def run_line(line, env=(), **options):
        env = {"PATH": f"{tools.build}/bin:{os.environ['PATH']}", "CCACHE_DIR": str(tmp_path / "cache"), **dict(env)}
        return run("sh", "-ec", line, cwd=tmp_path, env=env, **options)
    return run_line


def steps(tools, tmp_path, program="./app"):
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "01234\n"
    return experiment.total("visits", "main/step")


@pytest.mark.parametrize("line", [
    "skin gcc -O2 -c serial.c && skin gcc serial.o -o app",
    "skin-gcc -O2 -flto -c serial.c && skin-gcc -O2 -flto serial.o -o app",
    "skin gcc -O2 -masm=intel serial.c -o app",
    "skin gcc -O2 -mcmodel=large serial.c -o app",
    "skin gcc -O2 -static serial.c -o app",
    "skin g++ -O2 -static-libstdc++ -x c++ - -o app <serial.c",
    "skin skin-gcc -O2 serial.c -o app",
    "printf -- '-O2 -c\\r\\n@inner' >outer; echo \"serial.c -o 'a b.o'\" >inner; skin gcc @outer; skin cc a*b.o -o app",
    "gcc -O2 $(skin --cflags gcc) -c serial.c && gcc serial.o $(skin --libs gcc) -o app",
    "skin gcc -O2 -fPIC -shared serial.c -Wl,-z,defs -o libs.so && gcc -L. -ls -Wl,-rpath,$PWD -o app",
    pytest.param("skin clang -Werror -O2 -c serial.c && skin clang -Werror serial.o -o app", marks=needs("clang")),
    pytest.param("ccache gcc -O2 -c serial.c; skin ccache gcc -O2 -c serial.c; skin ccache gcc serial.o -o app",
                 marks=needs("ccache")),
])
def test_every_way_to_build_records_functions(tools, tmp_path, sh, line):
    assert sh(line).stderr == ""
    assert steps(tools, tmp_path) == 5


@pytest.mark.parametrize("line", ["skin -comp=none gcc", "SKIN_FLAGS=-comp=none skin-gcc", "SKIN_COMP=none skin gcc"])
def test_functions_can_be_left_out(sh, line):
    assert "epk_enter" not in sh(f"{line} -c serial.c && nm serial.o").stdout
    assert "epk_enter" in sh("skin gcc -c serial.c && nm serial.o").stdout


@pytest.mark.parametrize("arguments", ["--version", "-E serial.c", "-MM serial.c", "-showme:link", "-v"])
def test_other_invocations_pass_through(sh, arguments):
    plain, through = sh(f"mpicc {arguments}"), sh(f"skin mpicc {arguments}")
    assert (through.stdout, through.stderr) == (plain.stdout, plain.stderr)


def test_the_compilers_failure_passes_through(sh):
    plain, through = (sh(f"echo nonsense >bad.c; {skin} gcc -c bad.c", status=1) for skin in ("", "skin"))
    assert through.stderr == plain.stderr


@pytest.mark.parametrize("line, named", [("skin", "no compiler"), ("skin -bogus gcc", "-bogus"),
                                         ("skin nocc serial.c", "nocc"), ("skin -comp=some gcc", "-comp=some"),
                                         ("scalasca -polish", "-polish")])
def test_bad_input_gets_one_message(sh, line, named):
    result = sh(line, status=None)
    assert result.returncode and named in result.stderr and result.stderr.count("\n") == 1


def test_verbose_prints_a_command_that_can_be_pasted(tools, tmp_path, sh):
    printed = sh("scalasca -v -instrument gcc '-DTEXT=\"a $b\"' serial.c -o app && rm app").stderr
    assert '-DTEXT="a $b"' in shlex.split(printed)
    sh(printed)
    assert steps(tools, tmp_path) == 5


def test_user_switches_the_annotations_on(tools, tmp_path, sh):
    (tmp_path / "marked.c").write_text("""#include <epik_user.h>
        int main(void) { EPIK_USER_REG(r, "phase"); EPIK_USER_START(r); EPIK_USER_END(r); return 0; }""")
    sh("skin -user gcc marked.c -o on && skin gcc marked.c -o off")
    assert tools.measure(tmp_path / "e", None, "./on").total("visits", "phase") == 1
    assert tools.measure(tmp_path / "f", None, "./off").total("visits", "phase") == 0


def test_as_needed_keeps_the_runtimes_behind_ours(tools, tmp_path, sh):
    (tmp_path / "both.f90").write_text("""program both
        include 'mpif.h'
        call MPI_Init(ierror)
        !$omp parallel
        !$omp barrier
        !$omp end parallel
        call MPI_Finalize(ierror)
        end""")
    sh("skin mpif90 -fopenmp -Wl,--as-needed both.f90 -o wrapped")
    sh("skin gfortran -fopenmp -Wl,--as-needed both.f90 $(mpif90 -showme:compile) $(mpif90 -showme:link) -o bare")
    for program in "wrapped", "bare":
        needed = sh(f"readelf -d {program}").stdout
        assert needed.index("libtarry-mpi") < needed.index("libmpi_mpifh")
        assert needed.index("libtarry-threads") < needed.index("libgomp")


@pytest.mark.parametrize("option", ["-comp=all", "-comp=none"])
def test_like_calls_in_two_branches_stay_two(tmp_path, sh, option):
    (tmp_path / "two.c").write_text("""#include <mpi.h>
        int take(int rank) {
            int a = 0, b = 0;
            if (rank == 0)
                MPI_Recv(&a, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            else if (rank == 2)
                MPI_Recv(&b, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return a - b;
        }""")
    assert sh(f"skin {option} mpicc -Os -S two.c -o -").stdout.count("MPI_Recv@PLT") == 2


def test_a_configure_probe_runs_quietly_and_leaves_nothing(tmp_path, sh):
    result = sh("cp serial.c conftest.c && skin-mpicc -o conftest conftest.c && ./conftest")
    assert (result.stdout, result.stderr) == ("01234\n", "") and not list(tmp_path.glob("epik_*"))


@needs("cmake")
@pytest.mark.parametrize("options", ["-DCMAKE_C_COMPILER=skin-gcc",
                                     "-DCMAKE_C_COMPILER_LAUNCHER=skin -DCMAKE_C_LINKER_LAUNCHER=skin"])
def test_cmake(tools, tmp_path, sh, options):
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(p C)
        include(CheckCSourceRuns)
        check_c_source_runs("int main(void) { return 0; }" RUNS)
        if(RUNS)
            add_executable(app serial.c)
        endif()""")
    sh(f"cmake -B b -DCMAKE_BUILD_TYPE=Release {options} && cmake --build b")
    assert not list(tmp_path.rglob("epik_*"))
    assert steps(tools, tmp_path, "b/app") == 5


@needs("cmake")
@pytest.mark.parametrize("compiler", ["gcc", "cc", "mpicc", pytest.param("clang", marks=needs("llvm-ar"))])
def test_cmake_with_link_time_optimisation_and_a_static_library(tools, tmp_path, sh, compiler):
    (tmp_path / "empty.c").write_text("int unused;\n")
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.13)
        project(p C)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_library(all_of_it STATIC serial.c)
        add_executable(app empty.c)
        target_link_libraries(app all_of_it)""")
    sh(f"cmake -B b -DCMAKE_C_COMPILER=skin-{compiler} && cmake --build b")
    assert steps(tools, tmp_path, "b/app") == 5


LOOP = """#include "limit.h"
int main(void) {
    int sum = 0;
#pragma omp parallel num_threads(2)
    {
%s
        for (int i = 0; i < LIMIT; i++) {
#pragma omp atomic
            sum += i;
        }
    }
    return sum != 45;
}
"""


@needs("opari2")
def test_pomp_leaves_only_what_the_compiler_would(tools, tmp_path, sh):
    sh("mkdir src tmp && echo '#define LIMIT 10' >src/limit.h")
    (tmp_path / "src/loop.c").write_text(LOOP % "#pragma omp for")
    result = sh("skin -pomp gcc -fopenmp -MMD -c src/loop.c && skin -pomp gcc -fopenmp loop.o -o app",
                env={"TMPDIR": str(tmp_path / "tmp")})
    assert result.stderr == ""
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == [
        "app", "limit.h", "loop.c", "loop.d", "loop.o", "serial.c"]
    assert (tmp_path / "loop.d").read_text().split() == ["loop.o:", "src/loop.c", "src/limit.h"]
    assert tools.measure(tmp_path / "e", None, "./app").total("visits", r"!\$omp for @loop.c:6") == 2


@needs("opari2")
@pytest.mark.parametrize("directive", ["#if 0\n#pragma pomp inst end(never_begun)\n#endif\n#pragma omp for",
                                       "#pragma omp cancellation point parallel\n#pragma omp for"])
def test_pomp_falls_back_with_a_warning(tools, tmp_path, sh, directive):
    (tmp_path / "loop.c").write_text(LOOP % directive)
    result = sh("echo '#define LIMIT 10' >limit.h; skin -pomp gcc -fopenmp loop.c -o app")
    assert "loop.c" in result.stderr and result.stderr.count("\n") == 1
    assert tools.measure(tmp_path / "e", None, "./app").total("visits", r"!\$omp parallel @[^/]*") == 2
