"""On x86-64, the hooks of each compiler go out of a throttled function's code while threads run it."""
import platform
from pathlib import Path

import pytest

from support import needs, run

PROGRAMS = Path(__file__).parent / "programs"
pytestmark = [needs("clang"), pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 code")]


def measure(tools, tmp_path, line):
    run(tools.skin, *line.split(), "-O2", "-pthread", PROGRAMS / "patched.c", "-o", tmp_path / "app")
    return tools.measure(tmp_path / "e", None, tmp_path / "app")


@pytest.mark.parametrize("line, hooks", [
    ("gcc", 2), ("gcc -masm=intel", 4), ("clang", 2), ("clang -static", 2), ("clang -fcf-protection -no-pie", 2),
    ("clang -DDEAD -ffunction-sections -Wl,--gc-sections", 2),
    ("-comp=none clang -finstrument-functions", 4)])  # as Flang's code: before inlining, and with a tail call
def test_hooks_are_patched_out(tools, tmp_path, line, hooks):
    experiment = measure(tools, tmp_path, line)
    assert experiment.result.stdout == f"total 600000 hooks {hooks} then 0\n"
    assert [entry["name"] for entry in experiment.facts["throttled"]] == ["hot"]
    assert 5000 <= experiment.total("visits", "loop/hot") < 100000
    assert experiment.total("visits", "loop") == 2


def test_clangs_sleds_add_no_instruction(tools, tmp_path):
    def instructions(*compiler):
        text = run(*compiler, "-O2", "-S", "-o", "-", PROGRAMS / "patched.c").stdout.split("\nhot:")[1]
        lines = [line.split() for line in text.split(".Lfunc_end")[0].splitlines()]
        return [words[0] for words in lines if words and words[0].isalpha() and not words[0].startswith("nop")]

    assert instructions(tools.skin, "clang") == instructions("clang", "-mstackrealign") != []


def test_clang_program_runs_where_code_must_not_change(tools, tmp_path):
    experiment = measure(tools, tmp_path, "clang -DFORBID")
    assert experiment.result.stdout == "total 600000 hooks 0 then 0\n"
    assert "forbids changing code" in experiment.result.stderr
    assert experiment.total("visits", "main/pthread_join") == 1


def test_clang_library(tools, tmp_path):
    run(tools.skin, "clang", "-O2", "-shared", "-fPIC", "-DNAME=inner", PROGRAMS / "plugin.c", "-o", tmp_path / "p.so")
    (tmp_path / "user.c").write_text("int plugin(void); int main(void) { return plugin() != 42; }")
    run(tools.skin, "clang", "-O2", tmp_path / "user.c", tmp_path / "p.so", "-o", tmp_path / "user")
    assert tools.measure(tmp_path / "e", None, tmp_path / "user").total("visits", "main/plugin/inner") == 1


def test_stubs_of_the_released_skin(tools, tmp_path):
    (tmp_path / "stubs.c").write_text("""
        void epk_function_enter(void *, void *), epk_function_exit(void *);
        void __cyg_profile_func_enter(void *function, void *_) { epk_function_enter(function, __builtin_dwarf_cfa()); }
        void __cyg_profile_func_exit(void *function, void *_) { epk_function_exit(function); }""")
    run("clang", "-O2", "-c", tmp_path / "stubs.c", "-o", tmp_path / "stubs.o")
    experiment = measure(tools, tmp_path, f"-comp=none clang -finstrument-functions-after-inlining {tmp_path}/stubs.o")
    assert experiment.result.stdout == "total 600000 hooks 2 then 2\n"
    assert 5000 <= experiment.total("visits", "loop/hot") < 100000


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tail_recursion_stays_a_loop_and_tail_calls_keep_their_caller(tools, tmp_path, compiler):
    (tmp_path / "tail.c").write_text("""volatile long step = 1;
        __attribute__((noinline)) long sum(long n, long total) { return n ? sum(n - 1, total + step) : total; }
        __attribute__((noinline)) long hand_over(long n) { return sum(n, step); }
        int main(void) { return hand_over(50000000) != 50000001; }""")
    run(tools.skin, compiler, "-O2", tmp_path / "tail.c", "-o", tmp_path / "tail")
    assert tools.measure(tmp_path / "e", None, tmp_path / "tail").total("visits", "main/hand_over/sum") == 1
