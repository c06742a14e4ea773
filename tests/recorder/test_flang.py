"""What needs no Flang to be checked: its symbols, and the flags that skin gives to it."""
import platform

import pytest

from support import run

NAMES = {
    "_QMchemistryPreact": "chemistry::react",
    "_QMchemistryPreact_2$.specialized.1": "chemistry::react_2$",
    "_QMchemistrySpartSdeepPhelper": "chemistry.part.deep::helper",
    "_QMchemistryFreactPinner": "chemistry::react::inner",
    "_QFoutsidePinner": "outside::inner",
    "_QFPin_main": "in_main",
    "_QQmain": "MAIN__",
    "_QMchemistryEvariable": "_QMchemistryEvariable",
    "_QMchemistryP": "_QMchemistryP",
    "_Q": "_Q",
}
CLANG_HOOKS = (["-fxray-instrument", "-fxray-instruction-threshold=1"]
               if platform.machine() == "x86_64" else ["-finstrument-functions-after-inlining"])
OUTLINED = ["_QMchemistryPreact..omp_par.2", "outside_..omp_par", ".omp.reduction.func"]


def test_names(tools, tmp_path):
    symbols = [*NAMES, *OUTLINED]
    (tmp_path / "app.c").write_text("".join(f'void f{i}(void) __asm__("{symbol}"); void f{i}(void) {{}}\n'
                                            for i, symbol in enumerate(symbols)) +
                                    f"int main(void) {{ {''.join(f'f{i}();' for i in range(len(symbols)))} }}")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-O0", mpi=False)
    paths = tools.measure(tmp_path / "e", None, program).paths()
    assert {path.split("/main/")[1] for path in paths if "/main/" in path} == set(NAMES.values())


@pytest.mark.parametrize("version, hooks", [
    ("flang version 22.1.0", ["-finstrument-functions"]),
    ("Debian flang version 21.1.0 (3)", ["-finstrument-functions"]),
    ("flang version 20.1.8", []),
    ("Debian flang-new version 19.1.7", []),
    ("clang version 22.1.0\nInstalledDir: /opt/flang/bin", CLANG_HOOKS),
    ("clang version 10.0.1", ["-finstrument-functions-after-inlining"])])
def test_hooks(tools, tmp_path, version, hooks):
    compiler = tmp_path / "compiler"
    compiler.write_text(f"#!/bin/sh\necho '{version}'\n")
    compiler.chmod(0o755)
    assert [flag for flag in run(tools.skin, "--cflags", compiler).stdout.split() if flag.startswith("-f")] == hooks


def test_linking_needs_no_xlinker(tools, tmp_path):
    compiler = tmp_path / "flang-new-19"
    compiler.write_text('#!/bin/sh\necho "Debian flang-new version 19.1.7" "$@"\n')
    compiler.chmod(0o755)
    words = run(tools.skin, compiler, "-fopenmp", "a.o", cwd=tmp_path).stdout.split()
    assert any(word.endswith("/libtarry.so") for word in words) and "-Xlinker" not in words
