"""What the benchmarks share. Each topic is a module with `def run(bench: Bench) -> None`."""
import itertools
import math
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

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
ROW_SECONDS = float(os.environ.get("BENCH_SECONDS", 120))  # that a row may spend on narrowing its interval
LEAST_PAIRS = 15  # of fewer, the interval rests on the extremes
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


class Interval(NamedTuple):
    """A median, and where it lies with 95 % confidence."""
    low: float
    median: float
    high: float
    pairs: int


def confidence_interval(values: list[float]) -> Interval:
    """By the sign test, which assumes nothing of their distribution: a busy host gives it a long tail."""
    ordered, count = sorted(values), len(values)
    outside = 0
    while sum(math.comb(count, i) for i in range(outside + 1)) <= 0.025 * 2**count:
        outside += 1
    low, high = (ordered[outside - 1], ordered[-outside]) if outside else (-math.inf, math.inf)
    return Interval(low, statistics.median(ordered), high, count)


def repeated(trial: Callable[[], float], width: float) -> Interval:
    """Repeats a trial until its interval is narrower than `width`, or the row's time is up."""
    values: list[float] = []
    deadline = time.monotonic() + ROW_SECONDS
    while True:
        values.append(trial())
        interval = confidence_interval(values)
        is_narrow = interval.high - interval.low < width and len(values) >= LEAST_PAIRS
        if is_narrow or (time.monotonic() > deadline and interval.high < math.inf):
            return interval


def paired(floor: Callable[[], float], ours: Callable[[], float], compare: Callable[[float, float], float],
           width: float) -> Interval:
    """Of `compare(floor, ours)`, over pairs of runs that take turns at going first."""
    turns = itertools.cycle((1, -1))

    def pair() -> float:
        order = next(turns)
        return compare(*[trial() for trial in (floor, ours)[::order]][::order])

    return repeated(pair, width)


def percent_slower(floor: float, ours: float) -> float:
    return 100 * (ours / floor - 1)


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

    def interval_row(self, work: str, figures: str, interval: Interval, unit: str, most: float | None = None,
                     least: float = -math.inf) -> None:
        """The same for a ratio with an interval, which must lie wholly within the target or wholly outside."""
        verdict = ""
        if most is not None:
            is_met = least <= interval.low and interval.high <= most
            is_missed = interval.low > most or interval.high < least
            verdict = "  (target {}{:.3g}: {})".format(f"{least:.3g} to " * (least > -math.inf), most,
                                                       "met" if is_met else "MISSED" if is_missed else "NOT RESOLVED")
        print(f"{work}\n    {figures}\n    {interval.median:.3g} {unit}, with 95 % confidence {interval.low:.3g} to "
              f"{interval.high:.3g}, from {interval.pairs} pairs{verdict}", flush=True)

    def skip(self, work: str, reason: str) -> None:
        print(f"{work}\n    skipped: {reason}", flush=True)
