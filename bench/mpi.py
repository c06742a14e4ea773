"""What recording MPI costs: single calls, and a step of many short ones beside EZTrace."""
import shutil
from collections.abc import Callable

from harness import PROGRAMS, Bench, Word, medians, number_after

STEPS = 200_000
CALLS_PER_STEP = 5.1
LAUNCH = ("mpirun", "-np", "2")
OSHRUN = ("oshrun", "-x", "UCX_TLS=sm,self", "--mca", "memory", "^patcher")


def time_call(bench: Bench, work: str, source: str, compiler: str, launcher: tuple[str, ...]) -> None:
    bench.run(compiler, "-O2", "-g", PROGRAMS / source, "-o", "own-bare")
    bench.run("skin", "-comp=none", compiler, "-O2", PROGRAMS / source, "-o", "own-mpi")

    def fastest(runner: Callable[..., str], program: str, label: str = "ns_per_call") -> float:
        return min(number_after(label, runner(*launcher, "-np", "1", program)) for _ in range(3))

    bare, stamp = fastest(bench.run, "./own-bare"), fastest(bench.run, "./own-bare", "ns_per_stamp")
    for kind, program in ("skin -comp=none", "./own-mpi"), ("preloaded, with its call path", "./own-bare"):
        recorded = fastest(bench.record, program)
        bench.row(f"{work}, {kind}",
                  f"{recorded:.1f} ns; bare {bare:.1f} ns; a timestamp read {stamp:.1f} ns", (recorded - bare) / stamp,
                  "timestamp reads added")


def single_call(bench: Bench) -> None:
    time_call(bench, "An MPI call of a rank that sends to itself", "own_messages.c", "mpicc", ("mpirun",))


def single_put(bench: Bench) -> None:
    work = "An OpenSHMEM put of a PE to itself"
    if shutil.which("oshcc"):
        time_call(bench, work, "own_puts.c", "oshcc", OSHRUN)
    else:
        bench.skip(work, "oshcc is not installed")


def stencil(bench: Bench) -> None:
    source = PROGRAMS / "stencil.c"
    bench.run("mpicc", "-O2", "-g", source, "-o", "stencil-bare")
    bench.run("skin", "-comp=none", "mpicc", "-O2", source, "-o", "stencil-mpi")

    def step(runner: Callable[..., str], *command: Word) -> Callable[[], float]:
        def trial() -> float:
            bench.remove("stencil-bare_trace")  # EZTrace's
            return number_after("ns_per_step", runner(*LAUNCH, *command, STEPS))
        return trial

    trials = {"bare": step(bench.run, "./stencil-bare"), "linked": step(bench.record, "./stencil-mpi"),
              "preloaded": step(bench.record, "./stencil-bare")}
    if shutil.which("eztrace"):
        trials["peer"] = step(bench.run, "eztrace", "-t", "openmpi", "./stencil-bare")
    times = medians(trials, 7)
    added = {name: time - times["bare"] for name, time in times.items()}
    work = "stencil.c on 2 ranks, skin -comp=none, time added per step"
    if "peer" not in times:
        bench.skip(work, f"no eztrace to compare with; Tarry adds {added['linked']:.0f} ns to {times['bare']:.0f} ns")
        return
    bench.row(work, f"bare {times['bare']:.0f} ns; Tarry +{added['linked']:.0f} ns; EZTrace +{added['peer']:.0f} ns",
              added["linked"] / added["peer"], "of EZTrace's", 0.67)
    bench.row("The same preloaded, with call paths, time added per MPI call",
              f"Tarry +{added['preloaded'] / CALLS_PER_STEP:.0f} ns; "
              f"EZTrace, without call paths, +{added['peer'] / CALLS_PER_STEP:.0f} ns",
              added["preloaded"] / added["peer"], "of EZTrace's")


def run(bench: Bench) -> None:
    single_call(bench)
    single_put(bench)
    stencil(bench)
