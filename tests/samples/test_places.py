"""Inlined and throttled functions, lines, and the time before MPI_Init."""
import json
import os
import platform
import shutil
import sys
import time

import pytest

from sampled import MODES, PROGRAMS, about, digest, finding, line_of, listing, place

UNEVEN = "single_rank", "load_imbalance"


@MODES
def test_an_inlined_function_is_a_call_path(tools, build, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, build("places"), "inlined", scan=[mode])
    assert finding(tools, experiment, *UNEVEN)["causes"][0]["callpath"] == ["places", "main", "chemistry"]
    assert experiment.total("time", "main/chemistry", rank=1) == about(1)


@MODES
def test_a_cause_names_the_line_where_the_ranks_differ_and_a_hot_function_its_hottest(tools, build, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, build("places"), "lines", scan=[mode])
    uneven = finding(tools, experiment, *UNEVEN)["causes"][0]["lines"][0]
    assert (*place(uneven), uneven["share_of"]) == ("places.c", line_of("places.c", "uneven"), "imbalance")
    lines = digest(tools, experiment)["hottest"][0]["lines"]
    assert [line["line"] for line in lines] == [line_of("places.c", mark) for mark in ("hottest", "uneven")]
    assert [line["seconds"] for line in lines] == [about(3), about(1.5)]
    assert f"places.c:{uneven['line']}  BURN(rank ? 0.25 : 0.05); /* uneven */" in listing(tools, experiment)


@MODES
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_template_of_the_language_counts_for_the_line_that_uses_it(tools, tmp_path, mode, level):
    header = tmp_path / "c++/project/include/own.hpp"
    header.parent.mkdir(parents=True)
    header.write_text("""#include <algorithm>
        template <typename T> __attribute__((noinline)) void arrange(T *first, T *last) {
            std::stable_sort(first, last);
            __asm__ volatile("");
        }""")
    (tmp_path / "app.cpp").write_text(f"""#include "{header}"
        #include <cstdlib>
        #include <thread>
        static int one[2000000], other[2000000];
        int main() {{
            for (int i = 0; i < 2000000; i++) one[i] = other[i] = rand();
            arrange(one, one + 2000000);
            std::thread(std::sort<int *>, other, other + 2000000).join();
        }}""")
    program = tools.compile(tmp_path / "app.cpp", tmp_path / "app", level, "-pthread", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, scan=[mode])
    lines = [line for line in experiment.facts["lines"] if line["function"] == "arrange<int>"]
    assert {(line["file"], line["line"]) for line in lines} == {(str(header), 3)}
    assert not [path for path in experiment.paths() if "arrange<int>/std::" in path]
    assert experiment.total("time", "THREADS/.*", thread=1) > 0.05, "one that nothing of the program's calls stays"


def test_source_text_is_shown_only_while_it_is_that_of_the_run_and_never_stored(tools, tmp_path):
    shutil.copy(PROGRAMS / "burn.h", tmp_path)
    source = tmp_path / "places.c"
    source.write_text((PROGRAMS / "places.c").read_text().replace("/* uneven */", "/* \x1b[2J%s secret */"))
    experiment = tools.measure(tmp_path / "e", 2, tools.compile(source, tmp_path / "places", skin=None), "lines")
    text = listing(tools, experiment)
    assert "%s secret" in text and "\x1b" not in text
    stored = [path for path in experiment.directory.rglob("*") if path.is_file()]
    assert not [path for path in stored if b"%s secret" in path.read_bytes()]
    os.utime(source, (time.time() + 10,) * 2)
    assert "BURN" not in listing(tools, experiment)
    source.unlink()
    os.mkfifo(source)
    assert f"places.c:{line_of('places.c', 'uneven')} " in listing(tools, experiment)


@MODES
def test_a_throttled_function_keeps_its_time(tools, tmp_path, mode):
    program = tools.compile(PROGRAMS / "places.c", tmp_path / "places")
    experiment = tools.measure(tmp_path / "e", 2, program, "throttled", scan=[mode])
    assert [(entry["name"], entry["processes"]) for entry in experiment.facts["throttled"]] == [("cell", 1)]
    assert [experiment.total("time", "main/cell", rank) for rank in (0, 1)] == [about(1), about(1.5)]
    assert len([path for path in experiment.report.paths.values() if path[-1] == "cell"]) == 1
    assert finding(tools, experiment, *UNEVEN)["kind"] == "load_imbalance"


def test_a_program_is_covered_from_its_start(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build("places"), "early")
    assert [experiment.total("time", "main/parse_input", rank) for rank in (0, 1)] == [about(1.5)] * 2
    assert digest(tools, experiment)["hottest"][0]["name"] == "parse_input"


@MODES
def test_a_child_that_starts_mpi_in_its_parents_place_is_the_rank(tools, build, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, build("places"), "inlined", "fork", scan=[mode])
    assert experiment.total("visits", "MPI_Barrier") == 10 and experiment.facts["ending"]["kind"] == "normal"
    assert experiment.total("time", "main/chemistry", rank=1) == about(1)


def test_a_parallel_region_carries_the_name_of_its_function(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build("system", "-fopenmp", mpi=False), "region")
    hottest = digest(tools, experiment)["hottest"][0]
    assert hottest["name"].startswith("!$omp parallel @system.c:") and hottest["function"] == "relax"
    assert hottest["seconds"] == about(1) and place(hottest["lines"][0]) == ("system.c", line_of("system.c", "relax"))
    assert "  in relax " in listing(tools, experiment)


def test_an_inlined_function_stays_open_around_its_parallel_region(tools, tmp_path):
    program = tools.compile(PROGRAMS / "system.c", tmp_path / "system", "-fopenmp", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, "inlined")
    assert json.loads(experiment.report.files["analysis.json"])["problems"] == []
    assert experiment.total("visits", r"main/cycle/smooth/!\$omp parallel @[^/]*") == 20


def test_a_deep_recursion_is_followed_to_its_end(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, build("system", "-fopenmp", mpi=False), "deep")
    assert experiment.total("time", "main/descend/work") > 0.4


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_python_child_that_starts_mpi_is_the_rank(tools, tmp_path, method):
    (tmp_path / "app.py").write_text(f"""
import multiprocessing, time
def body():
    from mpi4py import MPI
    time.sleep(MPI.COMM_WORLD.rank)
    MPI.COMM_WORLD.Barrier()
    MPI.Finalize()
if __name__ == "__main__":
    child = multiprocessing.get_context("{method}").Process(target=body)
    child.start()
    child.join()
""")
    experiment = tools.measure(tmp_path / "e", 2, sys.executable, "app.py")
    assert experiment.total("mpi_barrier_wait", "body/MPI_Barrier", rank=0) == about(1)
    assert experiment.total("comp_blocked", "body", rank=1) == about(1)


@MODES
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it writes instructions of that processor")
def test_a_sample_does_not_call_the_mmap_that_a_library_is_rewriting(tools, tmp_path, mode):
    """UCX does so as it is loaded, and reads the clock for some milliseconds in between."""
    (tmp_path / "app.c").write_text(f"""#include "{PROGRAMS}/burn.h"
        #include <dlfcn.h>
        #include <string.h>
        #include <sys/mman.h>
        static void swap_start(const char *name, char *code) {{
            char *start = dlsym(RTLD_DEFAULT, name), earlier[2] = {{start[0], start[1]}};
            mprotect(start - (long)start % 4096, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
            memcpy(start, code, 2);
            memcpy(code, earlier, 2);
        }}
        int main(void) {{
            char loops[2][3] = {{"\\xeb\\xfe", "\\xeb\\xfe"}};
            for (int round = 0; round < 2; round++) {{
                swap_start("mmap", loops[0]);
                swap_start("munmap", loops[1]);
                for (double end = now() + 0.3; now() < end;);
            }}
        }}""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-D_GNU_SOURCE", "-ldl", skin=None, mpi=False)
    assert tools.measure(tmp_path / "e", None, program, scan=[mode], timeout=20).total("time", "main") > 0.5
