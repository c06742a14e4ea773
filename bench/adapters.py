"""What each optional adapter adds to one operation, beside the same operation without it."""
import subprocess
import sys
from collections.abc import Callable, Mapping

from harness import BUILD, PROGRAMS, Bench, Word, medians, number_after

EVERY_CALL = {"EPK_THROTTLE": "0"}
Trial = Callable[[], float]


def compare(bench: Bench, work: str, trials: Mapping[str, Trial]) -> None:
    """The first trial is the floor, and the last is held against it."""
    ns = medians(trials, repeats=3)
    floor, *_, last = ns
    bench.row(work, ", ".join(f"{name} {value:.1f} ns" for name, value in ns.items()), ns[last] / ns[floor],
              f"times {floor}")


def run(bench: Bench) -> None:
    def bare(*command: Word) -> Trial:
        return lambda: number_after("ns each", bench.run(*command))

    def recorded(*command: Word, **settings: str) -> Trial:
        return lambda: number_after("ns each", bench.record(*command, env=settings))

    source = PROGRAMS / "adapters.c"
    bench.run("gcc", "-O2", f"-I{BUILD / 'include'}", source, "-o", "plain")
    bench.run("skin", "-user", "gcc", "-O2", source, "-o", "hooked")

    traced = recorded("./hooked", "call", 2000000, **EVERY_CALL)
    compare(bench, "A call in a summary",
            {"traced": traced, "summarised": recorded("-s", "./hooked", "call", 2000000, **EVERY_CALL)})
    compare(bench, "An annotated region", {"a traced call": traced, "region": recorded("./hooked", "region", 2000000)})
    for counter in "ru_minflt", "perf::TASK-CLOCK", "PAPI_TOT_INS":
        work = f"A call with the counter {counter}"
        if subprocess.run([BUILD / "libexec/tarry/check-counters", counter], capture_output=True).returncode:
            bench.skip(work, "this host does not have it")
        else:
            counted = recorded("-m", counter, "./hooked", "call", 100000, **EVERY_CALL)
            compare(bench, work, {"a traced call": traced, "counted": counted})
    for work, kind, setting in ("A write of one byte", "write", "EPK_IO"), ("malloc and free", "malloc", "EPK_MEMORY"):
        compare(bench, f"{work}, {setting}=1", {"bare": bare("./plain", kind, 500000),
                                                "off": recorded("./hooked", kind, 500000),
                                                "unwound": recorded("./plain", kind, 500000, **{setting: "1"}),
                                                "with skin": recorded("./hooked", kind, 500000, **{setting: "1"})})

    script: tuple[Word, ...] = (sys.executable, PROGRAMS / "calls.py", 1000000)
    if (BUILD / "lib/tarry/python/_tarry.abi3.so").exists():
        compare(bench, "A Python call",
                {"bare": bare(*script), "recorded": recorded(*script, **EVERY_CALL), "throttled": recorded(*script)})
    else:
        bench.skip("A Python call", "built without Python's headers")
