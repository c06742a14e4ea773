"""A wrapper forwards to the version of a function that its caller was linked against."""
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support import BUILD, needs, run

PROGRAMS = Path(__file__).parent / "programs"
CONDITIONS = """#include <condition_variable>
#include <cstdio>
#include <thread>
int main() {
    std::mutex mutex; std::condition_variable changed; int turns = 0;
    std::thread other([&] { for (int i = 0; i < 50; i++) { std::this_thread::sleep_for(std::chrono::milliseconds(1));
        std::lock_guard<std::mutex> guard(mutex); turns++; changed.notify_one(); } });
    { std::unique_lock<std::mutex> lock(mutex); while (turns < 50) changed.wait_for(lock, std::chrono::seconds(1)); }
    other.join(); puts("done"); }
"""
NESTED_LOCK = """use omp_lib
integer(omp_nest_lock_kind) :: lock
call omp_init_nest_lock(lock)
!$omp parallel num_threads(2)
call omp_set_nest_lock(lock)
call omp_unset_nest_lock(lock)
!$omp end parallel
print '(a)', 'done'
end
"""


@pytest.mark.parametrize("name, text", [("conditions.cpp", CONDITIONS),
                                        pytest.param("nested.f90", NESTED_LOCK, marks=needs("gfortran"))],
                         ids=["conditions", "nested lock"])
def test_where_dlsym_gives_the_oldest_version(tools, tmp_path, name, text):
    old = tools.compile(PROGRAMS / "old_dlsym.c", tmp_path / "old.so", "-shared", "-fPIC", "-ldl", skin=None,
                        mpi=False)
    (tmp_path / name).write_text(text)
    program = tools.compile(tmp_path / name, tmp_path / "app", "-fopenmp", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, env={"LD_PRELOAD": str(old)}, timeout=30)
    assert experiment.result.stdout == "done\n"
    assert experiment.total("visits", "pthread_cond_clockwait|omp_set_nest_lock") > 0


def definitions(library):
    """For each name, its addresses with their versions; an old one is in brackets."""
    found = defaultdict(dict)
    for address, version, name in re.findall(r"^(\w+) .*DF \.text\s+\w+\s+(\S+)\s+(\S+)$",
                                             run("objdump", "-T", library).stdout, re.M):
        found[name][version] = address
    return found


def test_callers_of_an_old_version_go_past_the_wrapper():
    theirs = {}
    for name in "libc.so.6", "libgomp.so.1":
        theirs.update(definitions(run("cc", f"-print-file-name={name}").stdout.strip()))
    several = 0
    for library in (BUILD / "lib").glob("libtarry*.so"):
        for name, versions in definitions(library).items():
            if len(set(theirs.get(name, {}).values())) > 1:
                several += 1
                assert list(versions) == [version for version in theirs[name] if not version.startswith("(")], name
    assert several >= 4
