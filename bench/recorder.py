"""What a hooked call and sampling cost."""
import json
import shutil

from harness import DEFAULT_LIMIT, PROGRAMS, Bench, medians, number_after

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


def run(bench: Bench) -> None:
    recorded_call(bench)
    sampling(bench)
