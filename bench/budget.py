"""What many small calls cost once recording has stepped down, and how near the stated cost is to the real one."""
import json
import sys
from statistics import median

from harness import BUILD, DEFAULT_LIMIT, PROGRAMS, Bench, Word, number_after, paired, percent_slower

TWO_RANKS = ("mpirun", "-np", 2)


def one_sided(bench: Bench) -> None:
    def call(steps: int, is_recorded: bool = False) -> float:
        launch = (*TWO_RANKS, "./one_sided", str(steps))
        output = bench.record(*launch, env=DEFAULT_LIMIT) if is_recorded else bench.run(*launch)
        return number_after("ns_per_call", output)

    steps = 500
    steps = round(steps * 1000 / median(call(steps) for _ in range(3)))
    interval = paired(lambda: call(steps), lambda: call(steps, True), percent_slower, 6)
    bench.interval_row("A million small one-sided calls and queries a second, 30 frames deep, not rebuilt",
                       f"bare {call(steps):.0f} ns from one call to the next", interval, "% slower", 12)


def stated_cost(bench: Bench, work: str, plain: list[Word], measured: list[Word], env: dict[str, str]) -> None:
    stated: list[float] = []

    def recorded() -> float:
        bench.record(*measured, env={**DEFAULT_LIMIT, **env})
        run, launch = (json.loads((bench.directory / "experiment" / name).read_text())
                       for name in ("run.json", "launch.json"))
        stated.append(run["overhead_seconds"])
        return float(launch["ended"] - launch["started"])

    interval = paired(lambda: bench.seconds(*plain), recorded, lambda floor, ours: (ours - floor) / stated[-1], 0.3)
    bench.interval_row(f"The real cost against the stated one: {work}", f"stated {median(stated):.2f} s", interval,
                       "times the stated", 1 / 0.7, least=1 / 1.3)


def run(bench: Bench) -> None:
    for name in "one_sided", "stencil", "calls":
        bench.run("mpicc", "-O2", "-g", PROGRAMS / f"{name}.c", "-o", name)
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "calls.c", "-o", "calls-skin")
    one_sided(bench)
    not_rebuilt: dict[str, list[Word]] = {"folded one-sided calls": [*TWO_RANKS, "./one_sided", 0, 2_000_000],
                                          "the stencil's messages, thinned": [*TWO_RANKS, "./stencil", 500_000]}
    for work, launch in not_rebuilt.items():
        stated_cost(bench, work, launch, launch, {})
    stated_cost(bench, "hooks, unthrottled", ["mpirun", "-np", 1, "./calls", 20_000_000],
                ["mpirun", "-np", 1, "./calls-skin", 20_000_000], {"EPK_THROTTLE": "0", "EPK_TRACE_LIMIT": "0"})
    if (BUILD / "lib/tarry/python/_tarry.abi3.so").exists():
        script: list[Word] = [sys.executable, PROGRAMS / "calls.py", 4_000_000]
        stated_cost(bench, "Python's calls, unthrottled", script, script, {"EPK_THROTTLE": "0"})
        stated_cost(bench, "Python's calls, throttled", script, script, {})
