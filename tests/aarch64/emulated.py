"""Tests that only the cross build passes. emulation.py runs them."""
import json
import re
from pathlib import Path

import pytest

from emulation import HOST_PATH
from mpi_support import NO_WAIT, problems, record
from support import BUILD, ROOT, Experiment, Toolset, run
from test_mpi_waits import WAITS

HERE = Path(__file__).parent
RECORDER_PROGRAMS = ROOT / "tests/recorder/programs"
NATIVE = Toolset(BUILD.parent)
ON_HOST = {"PATH": HOST_PATH}
LARGE_PAGES = {"MEASURED_ON_LARGE_PAGES": "1"}  # see exec.c


@pytest.mark.parametrize("skin", [(), None], ids=["skin", "not rebuilt"])
def test_the_examples_listing_names_react_with_its_gain(tools, tmp_path, skin):
    solver = tools.compile(ROOT / "examples/solver/solver.c", tmp_path / "solver", "-lm", skin=skin)
    experiment = tools.measure(tmp_path / "e", 2, solver, 10)
    assert experiment.facts["warnings"] == []
    first = json.loads(run(tools.square, "--json", experiment.directory).stdout)["findings"][0]
    assert first["metric"] == "mpi_latesender" and first["causes"][0]["callpath"][-1] == "react"
    listing = " ".join(run(tools.square, "-s", experiment.directory).stdout.split())
    assert re.search(r"1\. Load imbalance[^.]* gain about [\d.]+ m?s \(\d+ %\) Cause [^.]*solve > react ", listing)
    assert first["gain_seconds"] == pytest.approx(experiment.total("time", "react(/.*)?", rank=0) / 2, rel=0.3)


def test_planted_waits_are_found(tools, tmp_path):
    """qemu's counter moves once in a microsecond. Emulated hooks are so slow that a loop of helpers passes for work."""
    experiment = record(tools, tmp_path, "waits.c", 2, env={"OMPI_MCA_io": "^ompio"})
    assert problems(experiment) == []
    arrivals = [map(float, (tmp_path / f"arrivals.{rank}").read_text().split()) for rank in (0, 1)]
    for (path, metrics), early, late in zip(WAITS.items(), *arrivals, strict=True):
        found = [sum(experiment.total(metric, path, rank=rank) for metric in metrics.split()) for rank in (0, 1)]
        planted = NO_WAIT if path.startswith("working") else pytest.approx(late - early, rel=0.2)
        assert path.startswith("helper_loop") or found == [planted, NO_WAIT], path


def test_every_kind_of_frame_is_unwound_with_signed_return_addresses(tools, tmp_path):
    program = tools.compile(HERE / "frames.c", tmp_path / "frames", "-fno-builtin", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, env=LARGE_PAGES)
    assert experiment.result.stdout == "signed 1\n"
    for path in "signing/leaf", "large/leaf", "growing/leaf", "linked(/.*)?":
        assert experiment.total("time", f"frames/main/{path}") > 0.2, path
    assert experiment.total("time", "frames/main") < 0.03  # where samples end up that cannot be unwound


@pytest.mark.parametrize("compiler, vector_bytes", [("gcc", 16), ("gcc", 64), ("clang", 32)])
def test_frames_with_scalable_vectors_are_unwound(tools, tmp_path, compiler, vector_bytes):
    run(compiler, "-O2", "-march=armv8.2-a+sve", HERE / "scalable.c", "-o", tmp_path / "scalable")
    experiment = tools.measure(tmp_path / "e", None, tmp_path / "scalable",
                               env={"QEMU_CPU": f"max,pauth-impdef=on,sve-default-vector-length={vector_bytes}"})
    for path in "spilling/leaf", "preserving/leaf", "growing/leaf", "vector_leaf":
        assert experiment.total("time", f"scalable/main/{path}") > 0.1, path


def test_a_vdso_without_unwind_tables_is_unwound(tools, tmp_path):
    run("gcc", "-O2", "-fPIC", "-shared", "-nostartfiles", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
        "-DLIBRARY", HERE / "vdso.c", "-o", tmp_path / "linux-vdso.so")
    program = tools.compile(HERE / "vdso.c", tmp_path / "program", tmp_path / "linux-vdso.so", "-rdynamic",
                            "-D_GNU_SOURCE", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    for caller in "calls_leaf", "calls_framed", "calls_nested":
        assert experiment.total("time", f"program/main/{caller}(/.*)?") > 0.15, caller
    assert experiment.total("time", "program(/main)?") < 0.05


@pytest.mark.parametrize("throttle, calls, flags", [("1", 0, ()), ("0", 2, ()), ("1", 0, ("-fno-plt",))])
def test_hooks_are_patched_out_of_running_code_on_large_pages(tools, tmp_path, throttle, calls, flags):
    program = tools.compile(HERE / "patched.c", tmp_path / "patched", "-fopenmp", *flags, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, env={**LARGE_PAGES, "EPK_THROTTLE": throttle})
    assert experiment.result.stdout == f"total 600000 calls 4 then {calls} page 65536\n"
    assert experiment.facts["processes"][0]["page_bytes"] == 65536
    assert experiment.total("visits", "inlined") == 0
    assert [path for path in experiment.paths() if re.search("__cyg|epk_", path)] == []
    visits = experiment.total("visits", "hot")
    assert visits == 600000 if calls else 5000 <= visits < 100000


def test_a_signal_frame_with_the_widest_vectors_can_be_moved(tools, tmp_path):
    program = tools.compile(RECORDER_PROGRAMS / "handlers.c", tmp_path / "handlers", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, "context",
                               env={"QEMU_CPU": "max,pauth-impdef=on,sve-default-vector-length=256"})
    assert experiment.result.stdout == "strays 0 blocked 0\n" and experiment.total("time", "main/compute") > 0.02


@pytest.mark.parametrize("skin", [(), None], ids=["skin", "sampled"])
def test_jumps_out_of_a_handler_end_no_recording(tools, tmp_path, skin):
    program = tools.compile(RECORDER_PROGRAMS / "jumps.c", tmp_path / "jumps", "-pthread", "-DEMULATED", skin=skin,
                            mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, 1000, env={"EPK_THROTTLE": "0"})
    assert experiment.result.stdout == "done\n" and experiment.facts["warnings"] == []
    assert 0.25 < experiment.total("time", "jumps/main/afterwards", thread=0)
    assert [path for path in experiment.paths() if "try_one/try_one" in path or path.count("main") > 1] == []


SLEEPER = """#include <stdlib.h>
    #include <unistd.h>
    __attribute__((noinline)) void nap(void) { usleep(300000); }
    int main(void) { nap(); nap(); abort(); }"""


@pytest.mark.parametrize("mode", ["EPK_TRACE", "EPK_SUMMARY"])
@pytest.mark.parametrize("recorded_on", ["aarch64", "host"])
def test_journals_of_a_crash_open_on_the_other_processor(tools, tmp_path, recorded_on, mode):
    recorder, reader, env = (tools, NATIVE, {}) if recorded_on == "aarch64" else (NATIVE, tools, ON_HOST)
    (tmp_path / "sleeper.c").write_text(SLEEPER)
    run(recorder.skin, "gcc", "-O2", "sleeper.c", "-o", "sleeper", cwd=tmp_path, env=env)
    run(tmp_path / "sleeper", status=-6, cwd=tmp_path, env={"EPK_DIRECTORY": "e", "EPK_TRACE": "0", mode: "1"})
    run(reader.scout, tmp_path / "e")
    experiment = Experiment(tmp_path / "e")
    assert experiment.total("visits", "sleeper/main/nap") == 2
    assert experiment.total("time", "main/nap(/.*)?") == pytest.approx(0.6, rel=0.2)
    assert experiment.total("comp_blocked", "main/nap(/.*)?") == pytest.approx(0.6, rel=0.2)
    listing = run(reader.square, "-s", experiment.directory).stdout
    assert re.search(r"signal 6 .*sleeper\.c:4", " ".join(listing.split()))
