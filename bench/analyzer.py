"""The analyzer's time and memory: beside decoding the same trace, as the trace grows, and beyond memory."""
import shutil
import statistics
from dataclasses import dataclass
from functools import partial

from harness import BUILD, PROGRAMS, Bench, medians, number_after

TWO_RANKS = ["mpirun", "-np", "2"]
# What grows, and the generator's shape, ranks and size before and after.
GROWTH = [("events", "ring", (8, 10_000), (8, 100_000)),
          ("ranks", "ring", (400, 150), (4000, 150)),
          ("call paths", "paths", (8, 20_000), (8, 200_000)),
          ("communicators, one per step", "comms", (8, 20_000), (8, 200_000)),
          ("workers of one master", "master", (400, 100), (4000, 100)),
          ("stages of a pipeline", "pipeline", (400, 200), (4000, 200)),
          ("steps between rare messages", "rare", (64, 1000), (64, 10_000))]


@dataclass
class Cost:
    seconds: float
    bytes: float


def analyse(bench: Bench, *arguments: str) -> Cost:
    """On two ranks; the memory is the sum of their peaks."""
    peaks = bench.directory / "peaks"
    peaks.write_text("")
    bench.remove("report")  # or this run would be timed while it replaces a larger one's report
    seconds = bench.seconds(*TWO_RANKS, "time", "-a", "-o", peaks, "-f", "%M", "scout", *arguments)
    return Cost(seconds, 1024 * sum(map(int, peaks.read_text().split())))


def costs(bench: Bench, traces: list[str], repeats: int, floor: str | None = None) -> dict[str, Cost]:
    """Each trace's cost above that of a trace with almost no events, which is MPI's start-up."""
    memory: dict[str, list[float]] = {trace: [] for trace in ["tiny", *traces]}

    def trial(trace: str) -> float:
        if trace == "floor":
            return float(bench.run("./otf2_floor", f"{floor}/traces.otf2").split()[1])
        cost = analyse(bench, "-o", "report", trace)
        memory[trace].append(cost.bytes)
        return cost.seconds

    bench.run("sync")  # writing the new trace back would take one of the two cores
    names = [*memory, *(["floor"] if floor else [])]
    seconds = medians({name: partial(trial, name) for name in names}, repeats)
    result = {trace: Cost(seconds[trace] - seconds["tiny"], statistics.median(memory[trace])) for trace in memory}
    result["floor"] = Cost(seconds.get("floor", 0), 0)
    return result


def generate(bench: Bench, name: str, shape: str, ranks: int, size: int) -> float:
    bench.remove(name)
    return number_after("events", bench.run(BUILD / "bench/generate_trace", name, shape, ranks, size))


def against_floor(bench: Bench, work: str, trace: str, events: float, repeats: int) -> Cost:
    cost = costs(bench, [trace], repeats, floor=trace)
    ours, floor = cost[trace], cost["floor"].seconds
    bench.row(f"Analysis of {work}, {events / 1e6:.1f} M events, on 2 ranks",
              f"{ours.seconds:.2f} s after start-up; decoding alone on one core {floor:.2f} s", ours.seconds / floor,
              "x the floor", 2.5)
    bench.row("Its peak memory, all ranks together", f"{ours.bytes / 1e6:.0f} MB", ours.bytes / events,
              "bytes an event", 24)
    return ours


def stencil(bench: Bench) -> None:
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "stencil.c", "-o", "stencil")
    bench.record(*TWO_RANKS, "./stencil", 500_000, env={"EPK_THROTTLE": "0"})
    events = float(bench.run("./otf2_floor", "experiment/traces.otf2").split()[0])
    ours = against_floor(bench, "stencil 500000", "experiment", events, 5)
    if shutil.which("scout.mpi"):
        theirs = bench.seconds(*TWO_RANKS, "scout.mpi", "experiment/traces.otf2")
        bench.row("The same by Scalasca", f"{theirs:.2f} s", theirs / ours.seconds, "x our time")
    bench.remove("experiment")


def growth(bench: Bench, what: str, shape: str, small: tuple[int, int], large: tuple[int, int]) -> None:
    generate(bench, "small", shape, *small)
    generate(bench, "large", shape, *large)
    cost = costs(bench, ["small", "large"], 11)
    before, after, base = cost["small"], cost["large"], cost["tiny"].bytes
    ratios = after.seconds / before.seconds, (after.bytes - base) / (before.bytes - base)
    bench.row(f"Ten times the {what}",
              f"{before.seconds:.2f} s to {after.seconds:.2f} s ({ratios[0]:.1f} x); "
              f"{(before.bytes - base) / 1e6:.0f} MB to {(after.bytes - base) / 1e6:.0f} MB ({ratios[1]:.1f} x)",
              max(ratios), "x the time or memory", 12)


def paging(bench: Bench, ranks: int, steps: int) -> None:
    events = generate(bench, "large", "ring", ranks, steps)

    def trial(limit: str) -> float:
        bench.run("sync")  # or the run would wait for the disk to take another's writes
        return bench.seconds("sh", "-c", f"ulimit -d {limit} && exec scout -o report-{limit} large")

    seconds = medians({limit: partial(trial, limit) for limit in ("unlimited", "250000")}, 3)
    bench.run("cmp", "report-unlimited/trace.cubex", "report-250000/trace.cubex")
    bench.row(f"Analysis of {events / 1e6:.0f} M events of {ranks} ranks under `ulimit -d 250000`",
              f"{seconds['250000']:.2f} s; without the limit {seconds['unlimited']:.2f} s, and the same report",
              seconds["250000"] / seconds["unlimited"], "x the time", 3)


def run(bench: Bench) -> None:
    flags = bench.run("pkg-config", "--cflags", "--libs", "otf2").split()
    bench.run("cc", "-O2", PROGRAMS / "otf2_floor.c", "-o", "otf2_floor", *flags)
    generate(bench, "tiny", "ring", 2, 1)
    stencil(bench)
    against_floor(bench, "a generated trace of 16,384 ranks", "large", generate(bench, "large", "ring", 16384, 78), 5)
    against_floor(bench, "a pipeline of 4,000 ranks", "large", generate(bench, "large", "pipeline", 4000, 800), 5)
    paging(bench, 8, 310_000)
    paging(bench, 4096, 610)
    for row in GROWTH:
        growth(bench, *row)
