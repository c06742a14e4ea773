"""What the tests of all parts share: the built tree, running commands, and reading experiments."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import cubex

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TARRY_BUILD", "build")
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data in ../shared is absent")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


# Half the cost of starting MPI is hwloc's search for devices, which loads PoCL and LLVM, and its visit to each core.
LEAN_HWLOC = {"HWLOC_PLUGINS_BLACKLIST": "hwloc_opencl,hwloc_gl,hwloc_pci,hwloc_xml_libxml",
              "HWLOC_COMPONENTS": "-x86,-linuxio"}
USUAL_HWLOC = dict.fromkeys(LEAN_HWLOC, "")

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not re.match("EPK_|SCAN_|SCOREP_|SKIN_|MAKE|MFLAGS", name)},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Shared memory and loopback only; this also spares each start the search for network hardware.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    **LEAN_HWLOC,
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
    "OMP_WAIT_POLICY": "passive",
    "PYTHONDONTWRITEBYTECODE": "1",
}


def translate(words, directory):
    """The command that runs these words there. emulation.py replaces this."""
    return words


UNTIMED_COMMAND = re.compile(r"skin|scout|square|otf2-print|make|cmake|(mpi|osh)?(g?cc|cxx|g\+\+|f90|gfortran|clang\+*)"
                             r"(\.mpich)?")


def give_way(pid):
    """Lets the measured programs of other tests keep their planted times. Linux may schedule a session as one."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PGRP, pid, 15)
        Path(f"/proc/{pid}/autogroup").write_text("15")


def start(*command, env=None, **options):
    """Starts a command in a process group of its own; `finish` waits for it."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = translate([str(word) for word in command], options.get("cwd"))
    process = subprocess.Popen(words, env={**ENVIRONMENT, **(env or {})}, text=True,
                               errors="replace", start_new_session=True, **{**streams, **options})
    if UNTIMED_COMMAND.fullmatch(Path(str(command[0])).name):
        give_way(process.pid)
    return process


def finish(process, timeout=120, input=None):
    try:
        stdout, stderr = process.communicate(input, timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)  # a launcher takes its ranks with it
        try:
            process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*command, status=0, timeout=120, input=None, **options):
    """Runs a command under a time limit and asserts its exit status, unless that is given as None."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    result = finish(start(*command, **options), timeout, input)
    assert status is None or result.returncode == status, f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result


# Programs by their command. Only those are kept that depend on no file which a test may change.
COMPILED = {}
PLAIN_FLAG = re.compile(r"-(D\w+(=\w+)?|O\d|fopenmp|fno-[\w-]+|pthread|rdynamic|lm|ldl)")


class Toolset:
    """The built tree with one MPI. `suffix` is Debian's for that MPI's commands."""

    def __init__(self, build, suffix=""):
        self.build, self.suffix = build, suffix
        self.skin, self.scan, self.scout, self.square = (build / "bin" / n for n in ("skin", "scan", "scout", "square"))

    def mpirun(self, ranks):
        return ["mpirun" + self.suffix, "-np", str(ranks)]

    def compile(self, source, output, *flags, skin=(), mpi=True):
        """Builds a C, C++ or Fortran file; `skin` holds skin's options, or is None for a plain build."""
        language = {".c": 0, ".cpp": 1}.get(Path(source).suffix, 2)
        wrapper = ("mpicc", "mpicxx", "mpif90")[language] + self.suffix
        compiler = wrapper if mpi else ("gcc", "g++", "gfortran")[language]
        prefix = [] if skin is None else [self.skin, *skin]
        recipe = *prefix, compiler, "-O2", "-g", source, *flags
        if recipe in COMPILED:
            Path(output).unlink(missing_ok=True)
            Path(output).write_bytes(COMPILED[recipe])
            Path(output).chmod(0o755)
            return output
        run(*prefix, compiler, "-O2", "-g", source, "-o", output, *flags, cwd=Path(output).parent)
        is_fixed = Path(source).is_relative_to(ROOT / "tests") and all(map(PLAIN_FLAG.fullmatch, map(str, flags)))
        if is_fixed and self.build == BUILD and not skin:
            COMPILED[recipe] = Path(output).read_bytes()
        return output

    def measure(self, directory, ranks, *program, scan=(), **options):
        """Runs a program through scan, on no launcher if `ranks` is None."""
        launcher = self.mpirun(ranks) if ranks else []
        options.setdefault("cwd", Path(directory).parent)
        return Experiment(directory, run(self.scan, *scan, "-e", directory, *launcher, *program, **options))


DEFAULT = Toolset(BUILD)
MPICH = Toolset(BUILD, ".mpich")


class Experiment:
    """An experiment directory, read independently of the product. `result` is the run that made it."""

    def __init__(self, directory, result=None):
        self.directory, self.result = Path(directory), result
        self._report = None

    @property
    def report(self):
        if not self._report:
            name = "trace.cubex" if (self.directory / "trace.cubex").exists() else "summary.cubex"
            self._report = cubex.Report(str(self.directory / name))
        return self._report

    @property
    def facts(self):
        return json.loads((self.directory / "run.json").read_text())

    def total(self, metric, path=".*", rank=None, thread=None):
        """Sums exclusive values over the call paths that end in the pattern; names are joined by '/'."""
        pattern = re.compile(f"(.*/)?({path})", re.DOTALL)
        return sum(value for (names, place), value in self.report.values(metric).items()
                   if rank in (None, place[0]) and thread in (None, place[1]) and pattern.fullmatch("/".join(names)))

    def paths(self):
        return {"/".join(names) for names in self.report.paths.values()}

    def records(self, kind):
        """The words of what the loader keeps of one kind, as tests/threads/records.c prints them."""
        lines = run(BUILD / "tests/records", self.directory / "traces.otf2").stdout.splitlines()
        return [line.split()[1:] for line in lines if line.startswith(kind + " ")]

    def events(self, *options):
        """What otf2-print shows, which must come without a warning."""
        result = run("otf2-print", "--warnings-as-errors", *options, self.directory / "traces.otf2")
        assert not result.stderr
        return result.stdout
