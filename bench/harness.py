"""What the benchmarks share. Each topic is a module with `def run(bench: Bench) -> None`."""
import math
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TARRY_BUILD", "build")
PROGRAMS = ROOT / "bench/programs"
ENVIRONMENT = {
    **os.environ,
    "EPK_TRACE_LIMIT": "0",  # whole traces, unless a row is about the limit or has default settings
    "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
DEFAULT_LIMIT = {"EPK_TRACE_LIMIT": ""}
TIME_LIMIT = ["timeout", "--kill-after=10", "300"]  # a deadlocked mpirun outlives SIGTERM
Word = str | int | Path


def interleaved(trials: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """Runs the trials in turn, again and again, so that a change of load meets all of them."""
    samples: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(repeats):
        for name, trial in trials.items():
            samples[name].append(trial())
    return samples


def medians(trials: Mapping[str, Callable[[], float]], repeats: int = 5) -> dict[str, float]:
    return {name: statistics.median(values) for name, values in interleaved(trials, repeats).items()}


def number_after(label: str, text: str) -> float:
    found = re.search(re.escape(label) + r"[\s=:]*([-+.\deE]+)", text)
    if not found:
        raise ValueError(f"no '{label}' in:\n{text}")
    return float(found[1])


class Bench:
    """A scratch directory, in which all commands run with the built tools on PATH."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def run(self, *command: Word, env: Mapping[str, str] | None = None) -> str:
        """Returns the standard output."""
        result = subprocess.run([*TIME_LIMIT, *map(str, command)], cwd=self.directory, text=True,
                                env={**ENVIRONMENT, **(env or {})}, stdin=subprocess.DEVNULL, capture_output=True)
        if result.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def seconds(self, *command: Word, env: Mapping[str, str] | None = None) -> float:
        start = time.perf_counter()
        self.run(*command, env=env)
        return time.perf_counter() - start

    def record(self, *command: Word, env: Mapping[str, str] | None = None) -> str:
        """Runs a launcher line under scan, into a fresh `experiment`, and leaves out the analysis."""
        self.remove("experiment")
        return self.run("scan", "-e", "experiment", *command, env={"SCAN_TRACE_ANALYZER": "none", **(env or {})})

    def remove(self, name: str) -> None:
        shutil.rmtree(self.directory / name, ignore_errors=True)

    def row(self, work: str, figures: str, ratio: float, unit: str, most: float | None = None,
            least: float = -math.inf) -> None:
        """One line of the result: what was measured, and its ratio to the floor or peer, against the target."""
        verdict = "" if most is None else f"  (target {most:g}: {'met' if least <= ratio <= most else 'MISSED'})"
        print(f"{work}\n    {figures}\n    {ratio:.3g} {unit}{verdict}", flush=True)

    def skip(self, work: str, reason: str) -> None:
        print(f"{work}\n    skipped: {reason}", flush=True)
