"""What an empty parallel region, a barrier and a throttled lock cost extra, and the analysis of hybrid LULESH."""
import os

from harness import BUILD, PROGRAMS, Bench, medians, number_after

ROUNDS = 400_000  # enough for several spills
RUNS = 7
TWO_THREADS = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
UNTHROTTLED = {"EPK_THROTTLE": "0"}
RECORDED = {"EPK_DIRECTORY": "journals", "LD_PRELOAD": f"{BUILD}/lib/libtarry-threads.so:{BUILD}/lib/libtarry.so"}


def added_cost(bench: Bench, construct: str, work: str, most: float, most_unwound: float) -> None:
    for way, program, target in (("built with skin", "./teams", most),
                                 ("not rebuilt, so unwound", "./teams-bare", most_unwound)):
        runs = []
        for _ in range(RUNS):
            bench.remove("journals")
            output = bench.run(program, construct, ROUNDS, env={**TWO_THREADS, **RECORDED})
            recorded, bare, stamp = (number_after(f"ns_{name}", output) for name in ("recorded", "bare", "stamp"))
            runs.append((recorded - bare, bare, stamp))
        added, bare, stamp = sorted(runs)[RUNS // 2]
        bench.row(f"{work}, 2 threads, {way}",
                  f"bare {bare:.0f} ns; recording adds {added:.0f} ns; a timestamp read {stamp:.2f} ns",
                  added / stamp, "timestamp reads added", target)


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
    added_cost(bench, "region", "Empty parallel region", 12, 20)
    added_cost(bench, "barrier", "OpenMP barrier", 5, 8)
    throttled_locks(bench)
    lulesh(bench)
