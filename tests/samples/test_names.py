"""Names in libraries, below Python and from Rust; and what is said where there are none."""
import http.server
import re
import sys
import threading
from pathlib import Path

import pytest

from sampled import MODES, PROGRAMS, about, digest, finding, line_of, listing, place
from support import needs, run


def library(tools, directory, *flags):
    return tools.compile(PROGRAMS / "kernels.c", directory / "libkernels.so", "-shared", "-fPIC", *flags, skin=None,
                         mpi=False)


def caller(tools, directory, skin=None):
    return tools.compile(PROGRAMS / "caller.c", directory / "caller", "-L.", "-lkernels", f"-Wl,-rpath,{directory}",
                         skin=skin)


@pytest.mark.parametrize("skin", [None, ()], ids=["plain", "skin"])
def test_a_long_call_path_keeps_the_users_function(tools, tmp_path, skin):
    library(tools, tmp_path)
    experiment = tools.measure(tmp_path / "e", 2, caller(tools, tmp_path, skin))
    assert finding(tools, experiment, "single_rank")["causes"][0]["callpath"][-1] == "innermost_kernel"
    assert re.search(r"Cause .*my_solver > \.\.\. > .*innermost_kernel", listing(tools, experiment))


def test_a_stripped_library_has_its_total_and_advice(tools, tmp_path):
    library(tools, tmp_path, "-s")
    experiment = tools.measure(tmp_path / "e", 2, caller(tools, tmp_path))
    found = digest(tools, experiment)
    [first, *_] = found["libraries"]
    assert Path(first["file"]).name == "libkernels.so" and first["unnamed_seconds"] == about(1)
    assert found["hottest"][0]["called_from"] == "apply_the_preconditioner_once"
    assert re.search(r"^Libraries libkernels.so (9\d|100) %", listing(tools, experiment), re.M)
    [advice] = [caveat["text"] for caveat in found["caveats"] if caveat["kind"] == "unnamed"]
    assert "libkernels.so" in advice and "debuginfod" in advice


@needs("dpkg")
def test_a_packaged_program_names_its_package(tools, tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(256)) * 400_000)
    experiment = tools.measure(tmp_path / "e", None, "gzip", "-9", "data")
    assert "the debug package of gzip" in " ".join(listing(tools, experiment, "--all").split())


@pytest.mark.skipif(not list(Path("/usr/lib").glob("*/libdebuginfod.so.1")), reason="libdebuginfod is not installed")
def test_debug_files_are_fetched_only_if_that_is_wanted(tools, tmp_path):
    debug_file, asked = library(tools, tmp_path).read_bytes(), []
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", tmp_path / "libkernels.so").stdout)[1]
    run("strip", tmp_path / "libkernels.so")

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            is_known = self.path == f"/buildid/{build_id}/debuginfo"
            self.send_response(200 if is_known else 404)
            self.end_headers()
            self.wfile.write(debug_file if is_known else b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
               "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        program = caller(tools, tmp_path)
        off = tools.measure(tmp_path / "off", 1, program, env={**env, "EPK_DEBUGINFOD": "0"})
        assert not asked and off.total("time", "innermost_kernel") == 0
        on = tools.measure(tmp_path / "on", 1, program, env={**env, "EPK_DEBUGINFOD": "1"})
        server.shutdown()
    assert on.total("time", "innermost_kernel") == about(1)


@MODES
def test_native_frames_lie_below_pythons(tools, tmp_path, mode):
    library(tools, tmp_path)
    experiment = tools.measure(tmp_path / "e", None, sys.executable, PROGRAMS / "native.py", scan=[mode])
    assert experiment.total("time", "native.py/solve/(.*/)?driver/.*/innermost_kernel") == about(1)
    assert experiment.total("time", "native.py/interpret") == about(0.5)
    assert experiment.total("comp_blocked", "native.py/rest") == about(0.5)
    assert [path for path in experiment.paths() if re.search("PyEval|PyObject", path)] == []
    lines = {entry["name"]: place(entry["lines"][0]) for entry in digest(tools, experiment)["hottest"][:3]}
    assert lines == {"innermost_kernel": ("kernels.c", line_of("kernels.c", "kernel")),
                     **{name: ("native.py", line_of("native.py", name)) for name in ("interpret", "rest")}}


@needs("rustc")
@pytest.mark.parametrize("flags, name", [([], r"grid::solver::Grid<T>::relax"),
                                         (["-Csymbol-mangling-version=v0"], r"<grid::solver::Grid<f32>>::relax")],
                         ids=["default", "v0"])
def test_rust_names(tools, tmp_path, flags, name):
    run("rustc", "-O", "-g", *flags, PROGRAMS / "grid.rs", cwd=tmp_path)
    experiment = tools.measure(tmp_path / "e", None, tmp_path / "grid")
    assert digest(tools, experiment)["hottest"][0]["name"] in (name, "<grid::solver::Grid<f32>>::relax")
    assert [path for path in experiment.paths() if re.search(r"\$|_ZN|::h[0-9a-f]{16}", path)] == []


@pytest.mark.parametrize("symbol, name", [
    ("_ZN6solver13Grid$LT$T$GT$5relax17h5f2a9c4e1b7d8036E", "solver::Grid<T>::relax"),
    ("_ZN48_$LT$solver..Grid$u20$as$u20$core..ops..Drop$GT$4drop17h5f2a9c4e1b7d8036E.llvm.77",
     "<solver::Grid as core::ops::Drop>::drop")], ids=["generic", "trait"])
def test_rust_symbols_without_its_compiler(tools, tmp_path, symbol, name):
    (tmp_path / "app.c").write_text(f"""void f(void) __asm__("{symbol}");
        __attribute__((noinline)) void f(void) {{ __asm__ volatile(""); }}
        int main(void) {{ f(); return 0; }}""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", mpi=False)
    assert f"app/main/{name}" in tools.measure(tmp_path / "e", None, program).paths()


def test_a_function_of_the_maths_library_has_the_name_that_the_program_calls(tools, tmp_path):
    (tmp_path / "app.c").write_text("""#include <math.h>
        volatile double x = 0.5;
        int main(void) { for (long i = 0; i < 100000000; i++) x = exp(-x); return 0; }""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-lm", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    below = {path.split("/", 2)[2] for path in experiment.paths() if path.startswith("app/main/")}
    assert "exp" in below and not [name for name in below if "/" in name or name.startswith("expf")]
