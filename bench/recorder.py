"""What a hooked call, unwinding, sampling and the conversion cost."""
import json
import os
import shutil
from statistics import median, quantiles

from harness import BUILD, DEFAULT_LIMIT, PROGRAMS, Bench, interleaved, medians, number_after

CALLS = 20_000_000
UNTHROTTLED = {"EPK_THROTTLE": "0"}


def recorded_call(bench: Bench) -> None:
    bench.run("mpicc", "-O2", PROGRAMS / "calls.c", "-o", "calls-bare")
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "calls.c", "-o", "calls")

    def call(program: str, env: dict[str, str], label: str = "ns_per_call") -> float:
        output = bench.run("mpirun", "-np", 1, program, CALLS, env={"EPK_DIRECTORY": "journals", **env})
        bench.remove("journals")
        bench.remove("scorep")
        return number_after(label, output)

    trials = {"bare": lambda: call("./calls-bare", {}), "stamp": lambda: call("./calls-bare", {}, "ns_per_stamp"),
              "all": lambda: call("./calls", UNTHROTTLED), "default": lambda: call("./calls", DEFAULT_LIMIT),
              "thinned": lambda: call("./calls", {**UNTHROTTLED, **DEFAULT_LIMIT})}
    if shutil.which("scorep"):
        bench.run("scorep", "mpicc", "-O2", PROGRAMS / "calls.c", "-o", "calls-scorep")
        trials["Score-P"] = lambda: call("./calls-scorep", {
            "SCOREP_ENABLE_TRACING": "1", "SCOREP_ENABLE_PROFILING": "0", "SCOREP_EXPERIMENT_DIRECTORY": "scorep"})
    ns = medians(trials)
    for name, work, most in (("all", "EPK_THROTTLE=0, spilling included", 6), ("default", "default settings", 0.15),
                             ("thinned", "EPK_THROTTLE=0, beyond the default limit", None),
                             ("Score-P", "Score-P tracing", None)):
        if name in ns:
            bench.row(f"Recorded call, {work}",
                      f"{ns[name]:.2f} ns; bare {ns['bare']:.2f} ns; a timestamp read {ns['stamp']:.2f} ns",
                      (ns[name] - ns["bare"]) / ns["stamp"], "timestamp reads added", most)


def sampling(bench: Bench) -> None:
    bench.run("gcc", "-O2", "-g", PROGRAMS / "stolen.c", "-o", "stolen")
    bench.run("skin", "gcc", "-O2", "-g", PROGRAMS / "stolen.c", "-o", "stolen-skin")

    def sampled(program: str) -> float:
        percent = number_after("percent_stolen", bench.record(program))
        bench.run("scout", "--convert-only", "experiment")
        if not json.loads((bench.directory / "experiment/run.json").read_text())["lines"]:
            raise RuntimeError(f"no line of {program} was sampled")
        return percent

    percent = medians({"bare": lambda: number_after("percent_stolen", bench.run("./stolen")),
                       "not rebuilt, 20 frames deep": lambda: sampled("./stolen"),
                       "built with skin": lambda: sampled("./stolen-skin")}, 3)
    bare = percent.pop("bare")
    for name, stolen in percent.items():
        bench.row(f"Sampling with lines, {name}", f"interruptions take {stolen:.3f} % of a loop; bare {bare:.3f} %",
                  stolen - bare, "% slower", 2)


def conversion(bench: Bench) -> None:
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "stencil.c", "-o", "stencil")
    bench.run("mpirun", "-np", 2, "./stencil", 200_000, env={"EPK_DIRECTORY": "stencil-journals", **UNTHROTTLED})

    def convert() -> float:
        bench.remove("converted")
        shutil.copytree(bench.directory / "stencil-journals", bench.directory / "converted")
        return bench.seconds("scout", "--convert-only", "converted")

    def rewrite(label: str = "seconds") -> float:
        bench.remove("rewritten")
        return number_after(label, bench.run(BUILD / "bench/otf2_rewrite", "converted/traces.otf2", "rewritten"))

    seconds = medians({"ours": convert, "floor": rewrite})
    events = rewrite("events")
    bench.row("Journal to OTF2, stencil 200000 on 2 ranks, one core",
              f"{seconds['ours'] / events * 1e9:.1f} ns an event; "
              f"libotf2 writing the same events from memory {seconds['floor'] / events * 1e9:.1f} ns",
              seconds["ours"] / seconds["floor"], "x the floor", 1.3)


def application(bench: Bench, name: str, bare: str | None, measured: str | None, ranks: int, arguments: list[str],
                label: str) -> None:
    """`label` precedes the time that the program itself reports, which leaves out MPI's start-up."""
    if not bare or not measured:
        bench.skip(f"{name}, default settings", "its binary is not named; see doc/performance.md")
        return
    plain, recorded = (["mpirun", "-np", str(ranks), program, *arguments] for program in (bare, measured))
    times = interleaved({"bare": lambda: number_after(label, bench.run(*plain)),
                         "ours": lambda: number_after(label, bench.record(*recorded, env=DEFAULT_LIMIT))}, 11)
    # Runs differ by more than the target, so each is held against its neighbour, and the spread is shown.
    low, middle, high = quantiles(100 * (ours / alone - 1) for ours, alone in zip(times["ours"], times["bare"]))
    size = sum(path.stat().st_size for path in (bench.directory / "experiment/traces").iterdir())
    bench.row(f"{name}, default settings",
              f"{label} {median(times['ours']):.3f}; bare {median(times['bare']):.3f}; trace {size / 1e6:.1f} MB; "
              f"half of the pairs lie between {low:+.1f} and {high:+.1f} %", middle, "% slower", 3)


def run(bench: Bench) -> None:
    recorded_call(bench)
    sampling(bench)
    conversion(bench)
    named, lammps = os.environ.get, os.environ.get("BENCH_LAMMPS") or shutil.which("lmp")
    application(bench, "LAMMPS, preloaded", lammps, lammps, 2, ["-in", str(PROGRAMS / "balanced.lmp")], "Loop time of")
    application(bench, "LULESH", named("BENCH_LULESH"), named("BENCH_LULESH_SKIN"), 1, ["-s", "30", "-i", "100"],
                "Grind time (us/z/c)")
    application(bench, "NAS BT", named("BENCH_BT"), named("BENCH_BT_SKIN"), 1, [], "Time in seconds")
