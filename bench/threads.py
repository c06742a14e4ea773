"""What an empty parallel region, a barrier and a throttled lock cost extra, and the analysis of hybrid LULESH."""
import os
from statistics import median

from harness import BUILD, PROGRAMS, Bench, medians, number_after, repeated

ROUNDS = 400_000  # enough for several spills
TWO_THREADS = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
UNTHROTTLED = {"EPK_THROTTLE": "0"}
RECORDED = {"EPK_DIRECTORY": "journals", "LD_PRELOAD": f"{BUILD}/lib/libtarry-threads.so:{BUILD}/lib/libtarry.so"}


def added_cost(bench: Bench, program: str, construct: str, work: str, most: float) -> None:
    runs = []

    def reads_added() -> float:
        bench.remove("journals")
        output = bench.run(program, construct, ROUNDS, env={**TWO_THREADS, **RECORDED})
        recorded, bare, stamp = (number_after(f"ns_{name}", output) for name in ("recorded", "bare", "stamp"))
        runs.append((recorded - bare, bare, stamp))
        return (recorded - bare) / stamp

    interval = repeated(reads_added, most / 4)
    added, bare, stamp = map(median, zip(*runs))
    bench.interval_row(work, f"bare {bare:.0f} ns; recording adds {added:.0f} ns; a timestamp read {stamp:.2f} ns",
                       interval, "timestamp reads added", most)


def throttled_locks(bench: Bench) -> None:
    bench.run("gcc", "-O2", "-g", "-fopenmp", PROGRAMS / "locks.c", "-o", "locks")
    bare, counted, recorded = bench.run("./locks"), bench.record("./locks"), bench.record("./locks", env=UNTHROTTLED)
    stamp = number_after("ns_stamp", bare)
    for label, work in ("ns_lock", "lock"), ("ns_critical", "critical section"):
        alone, throttled, unthrottled = (number_after(label, output) for output in (bare, counted, recorded))
        bench.row(f"Throttled {work} without contention, not rebuilt",
                  f"{throttled:.0f} ns; with EPK_THROTTLE=0 {unthrottled:.0f} ns; bare {alone:.0f} ns; "
                  f"a timestamp read {stamp:.2f} ns", (throttled - alone) / stamp, "timestamp reads added")


def lulesh(bench: Bench) -> None:
    work, program = "Analysis of LULESH -s 30 -i 100, 2 threads", os.environ.get("BENCH_LULESH_HYBRID", "")
    if not program:
        bench.skip(work, "BENCH_LULESH_HYBRID does not name a binary built with MPI and OpenMP")
        return

    def record() -> float:
        output = bench.record("mpirun", "--bind-to", "none", "-np", 1, program, "-s", 30, "-i", 100, env=TWO_THREADS)
        return number_after("Elapsed time", output)

    seconds = medians({"run": record, "analysis": lambda: bench.seconds("scout", "experiment")}, 3)
    bench.row(work, f"{seconds['analysis']:.2f} s; the run {seconds['run']:.2f} s",
              seconds["analysis"] / seconds["run"], "of the run time", 1 / 3)


def run(bench: Bench) -> None:
    bench.run("gcc", "-O2", "-g", "-fopenmp", PROGRAMS / "teams.c", "-o", "teams-bare")
    bench.run("skin", "gcc", "-O2", "-fopenmp", PROGRAMS / "teams.c", "-o", "teams")
    for construct, work, most, most_unwound in (("region", "Empty parallel region", 12, 20),
                                                ("barrier", "OpenMP barrier", 5, 8)):
        added_cost(bench, "./teams", construct, f"{work}, 2 threads, built with skin", most)
        added_cost(bench, "./teams-bare", construct, f"{work}, 2 threads, not rebuilt, so unwound", most_unwound)
    throttled_locks(bench)
    lulesh(bench)
