"""Whether the gain that square promises for its first finding is the one that the fix brings."""
import json
import shutil
from collections.abc import Sequence

from harness import PROGRAMS, ROOT, Bench, Word, medians, number_after

LAUNCHER = ("mpirun", "-np", "2")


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
        0.25,
    )


def run(bench: Bench) -> None:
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
