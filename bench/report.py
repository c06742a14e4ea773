"""Whether the gain that square promises for its first finding is the one that the fix brings."""
import json
import shutil
from collections.abc import Sequence

from harness import PROGRAMS, ROOT, Bench, Word, medians, number_after

LAUNCHER = ("mpirun", "-np", "2")
UNBOUND = (*LAUNCHER, "--bind-to", "none")  # else a rank's threads share one core
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def gain(bench: Bench, work: str, lopsided: Sequence[Word], balanced: Sequence[Word], label: str) -> None:
    def estimate() -> float:
        bench.record(*LAUNCHER, *lopsided)
        return float(json.loads(bench.run("square", "--json", "experiment"))["findings"][0]["gain_seconds"])

    seconds = medians(
        {
            "estimate": estimate,
            "lopsided": lambda: number_after(label, bench.run(*LAUNCHER, *lopsided)),
            "balanced": lambda: number_after(label, bench.run(*LAUNCHER, *balanced)),
        },
        repeats=3,
    )
    measured = seconds["lopsided"] - seconds["balanced"]
    bench.row(
        work,
        f"estimated {seconds['estimate']:.2f} s; balancing took the bare run from {seconds['lopsided']:.2f} s "
        f"to {seconds['balanced']:.2f} s",
        abs(seconds["estimate"] / measured - 1),
        "relative error",
        0.15,
    )


def fault(bench: Bench, work: str, source: str, case: str, remedy: str) -> None:
    """For the programs with a known fault whose times depend on the machine, so that they cannot be tests."""
    build = ("mpicc", "-O2", "-fopenmp", ROOT / "tests/faults" / source, "-o")
    bench.run("skin", *build, "faults")
    bench.run(*build, "bare")
    offered: list[dict[str, float]] = []

    def elapsed(*words: str) -> float:
        return number_after("elapsed", bench.run(*UNBOUND, "./bare", case, *words, env=PASSIVE))

    def estimate() -> float:
        bench.record(*UNBOUND, "./faults", case, env=PASSIVE)
        first = json.loads(bench.run("square", "--json", "experiment"))["findings"][0]
        offered[:] = [each for each in first["remedies"] if each["remedy"] == remedy]
        return offered[0]["gain_seconds"]

    seconds = medians({"estimate": estimate, "faulty": elapsed, "fixed": lambda: elapsed("fixed")}, repeats=7)
    measured, is_bound = seconds["faulty"] - seconds["fixed"], offered[0]["gain_is_bound"]
    figures = f"{remedy} {'up to' if is_bound else 'about'} {seconds['estimate']:.2f} s; the fix gains {measured:.2f} s"
    if is_bound:
        bench.row(work, figures, seconds["estimate"] / measured, "times the gain", 2, least=1)
    else:
        bench.row(work, figures, abs(seconds["estimate"] / measured - 1), "relative error", 0.15)


def run(bench: Bench) -> None:
    fault(bench, "Gain of combining tiny messages", "mpi.c", "tiny", "combine_calls")
    fault(bench, "Gain of communicating while threads work", "threads.c", "masteronly", "overlap_with_threads")
    bench.run("skin", "mpicc", "-O2", ROOT / "examples/solver/solver.c", "-o", "solver", "-lm")
    gain(bench, "Gain of the first finding, example solver", ["./solver"], ["./solver", "--balanced"], "solved in")
    work = "Gain of the first finding, LAMMPS"
    if shutil.which("lmp"):
        gain(
            bench,
            work,
            ["lmp", "-in", PROGRAMS / "lopsided.lmp"],
            ["lmp", "-in", PROGRAMS / "balanced.lmp"],
            "Loop time of",
        )
    else:
        bench.skip(work, "lmp is not installed")
