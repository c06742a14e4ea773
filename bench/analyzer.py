"""The time and memory of conversion and analysis: beside libotf2 alone, as the trace grows, and beyond memory."""
import shutil
import statistics
from collections.abc import Callable
from functools import partial

from harness import BUILD, DEFAULT_LIMIT, PROGRAMS, Bench, Interval, medians, number_after, paired

UNTHROTTLED = {"EPK_THROTTLE": "0"}
TWO_RANKS = ["mpirun", "-np", "2"]
# What grows, and the generator's shape, ranks and size before and after.
GROWTH = [("events", "ring", (8, 10_000), (8, 100_000)),
          ("ranks", "ring", (400, 150), (4000, 150)),
          ("call paths", "paths", (8, 20_000), (8, 200_000)),
          ("communicators, one per step", "comms", (8, 20_000), (8, 200_000)),
          ("workers of one master", "master", (400, 100), (4000, 100)),
          ("stages of a pipeline", "pipeline", (400, 200), (4000, 200)),
          ("steps between rare messages", "rare", (64, 1000), (64, 10_000))]


class Runs:
    """A trial that remembers its times, so that a row can show them beside their ratio."""

    def __init__(self, trial: Callable[[], float]) -> None:
        self.trial = trial
        self.times: list[float] = []

    def __call__(self) -> float:
        self.times.append(self.trial())
        return self.times[-1]

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


class Analyses(Runs):
    """Of a trace on two ranks, without the start-up. The memory is the sum of their peaks."""

    def __init__(self, bench: Bench, trace: str) -> None:
        super().__init__(lambda: self.analyse(trace) - self.analyse("tiny"))
        self.bench, self.trace = bench, trace
        self.peaks: dict[str, int] = {}

    def analyse(self, trace: str) -> float:
        peaks = self.bench.directory / "peaks"
        peaks.write_text("")
        self.bench.remove("report")  # or this run would be timed while it replaces a larger one's report
        seconds = self.bench.seconds(*TWO_RANKS, "time", "-a", "-o", peaks, "-f", "%M", "scout", "-o", "report", trace)
        self.peaks[trace] = 1024 * sum(map(int, peaks.read_text().split()))
        return seconds

    @property
    def added_bytes(self) -> int:
        return self.peaks[self.trace] - self.peaks["tiny"]


def start_up(bench: Bench) -> float:
    """What it takes to analyse a trace with almost no events, which is nearly all MPI's start and end."""
    return Analyses(bench, "tiny").analyse("tiny")


def ratio(bench: Bench, floor: Runs, ours: Runs, target: float) -> Interval:
    bench.run("sync")  # writing a new trace back would take one of the two cores
    return paired(floor, ours, lambda theirs, own: own / theirs, target / 25)


def decode(bench: Bench, trace: str) -> tuple[float, float]:
    """The floor's count of events, and its seconds."""
    events, seconds = bench.run("./otf2_floor", f"{trace}/traces.otf2").split()
    return float(events), float(seconds)


def generate(bench: Bench, name: str, shape: str, ranks: int, size: int) -> float:
    bench.remove(name)
    return number_after("events", bench.run(BUILD / "bench/generate_trace", name, shape, ranks, size))


def against_floor(bench: Bench, work: str, trace: str, events: float) -> None:
    floor, ours = Runs(lambda: decode(bench, trace)[1]), Analyses(bench, trace)
    interval = ratio(bench, floor, ours, 2.5)
    bench.interval_row(f"Analysis of {work}, {events / 1e6:.1f} M events, on 2 ranks",
                       f"{ours.seconds:.2f} s after start-up; decoding alone on one core {floor.seconds:.2f} s",
                       interval, "x the floor", 2.5)
    bench.row("Its peak memory, all ranks together", f"{ours.peaks[trace] / 1e6:.0f} MB", ours.peaks[trace] / events,
              "bytes an event", 24)


def record_journals(bench: Bench, steps: int, env: dict[str, str]) -> None:
    bench.remove("journals")
    bench.run(*TWO_RANKS, "./stencil", steps, env={"EPK_DIRECTORY": "journals", **env})


def copy_journals(bench: Bench) -> None:
    """Into a fresh `experiment`, as a conversion removes them."""
    bench.remove("experiment")
    shutil.copytree(bench.directory / "journals", bench.directory / "experiment")
    bench.run("sync")


def conversion(bench: Bench) -> None:
    def convert() -> float:
        copy_journals(bench)
        return bench.seconds("scout", "--convert-only", "experiment")

    def rewrite(label: str = "seconds") -> float:
        output = bench.run(BUILD / "bench/otf2_rewrite", "experiment/traces.otf2", "rewritten")
        bench.remove("rewritten")
        return number_after(label, output)

    record_journals(bench, 200_000, UNTHROTTLED)
    convert()
    floor, ours, events = Runs(rewrite), Runs(convert), rewrite("events")
    interval = ratio(bench, floor, ours, 1.3)
    bench.interval_row("Journal to OTF2, stencil 200000 on 2 ranks, one core",
                       f"{ours.seconds / events * 1e9:.1f} ns an event; libotf2 writing the same events from memory "
                       f"{floor.seconds / events * 1e9:.1f} ns", interval, "x the floor", 1.3)


def journals_to_page(bench: Bench, settings: str, env: dict[str, str]) -> float:
    """Leaves the analysed `experiment`, and returns its events."""
    def explain() -> float:
        copy_journals(bench)
        seconds = bench.seconds(*TWO_RANKS, "scout", "experiment") + bench.seconds("square", "experiment")
        return seconds - start_up(bench)

    record_journals(bench, 500_000, env)
    explain()
    floor, ours, events = Runs(lambda: decode(bench, "experiment")[1]), Runs(explain), decode(bench, "experiment")[0]
    interval = ratio(bench, floor, ours, 2.5)
    bench.interval_row(f"From the journals of stencil 500000 to listing and page, {settings}, on 2 ranks",
                       f"{ours.seconds:.2f} s after start-up; decoding its {events / 1e6:.1f} M events alone on one "
                       f"core {floor.seconds:.2f} s", interval, "x the floor", 2.5)
    return events


def beside_scalasca(bench: Bench) -> None:
    def scalasca() -> float:
        bench.remove("theirs")  # it writes its report beside the trace
        (bench.directory / "theirs").mkdir()
        for name in ("traces", "traces.def", "traces.otf2"):
            (bench.directory / "theirs" / name).symlink_to(f"../experiment/{name}")
        return bench.seconds(*TWO_RANKS, "scout.mpi", "theirs/traces.otf2") - start_up(bench)

    work = "Analysis of the same trace by Scalasca"
    if not shutil.which("scout.mpi"):
        bench.skip(work, "scout.mpi is not on PATH")
        return
    ours, theirs = Analyses(bench, "experiment"), Runs(scalasca)
    interval = ratio(bench, ours, theirs, 16)
    bench.interval_row(work, f"{theirs.seconds:.2f} s after start-up; scout {ours.seconds:.2f} s", interval,
                       "x our time")


def stencil(bench: Bench) -> None:
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "stencil.c", "-o", "stencil")
    conversion(bench)
    journals_to_page(bench, "default settings", DEFAULT_LIMIT)
    against_floor(bench, "stencil 500000", "experiment", journals_to_page(bench, "whole and unthrottled", UNTHROTTLED))
    beside_scalasca(bench)
    bench.remove("experiment")
    bench.remove("journals")


def growth(bench: Bench, what: str, shape: str, small: tuple[int, int], large: tuple[int, int]) -> None:
    generate(bench, "small", shape, *small)
    generate(bench, "large", shape, *large)
    before, after = Analyses(bench, "small"), Analyses(bench, "large")
    interval = ratio(bench, before, after, 12)
    bench.interval_row(f"Ten times the {what}", f"{before.seconds:.2f} s to {after.seconds:.2f} s", interval,
                       "x the time", 12)
    bench.row("Its peak memory", f"{before.added_bytes / 1e6:.0f} MB to {after.added_bytes / 1e6:.0f} MB",
              after.added_bytes / before.added_bytes, "x the memory", 12)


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
    against_floor(bench, "a generated trace of 16,384 ranks", "large", generate(bench, "large", "ring", 16384, 78))
    against_floor(bench, "a pipeline of 4,000 ranks", "large", generate(bench, "large", "pipeline", 4000, 800))
    paging(bench, 8, 310_000)
    paging(bench, 4096, 610)
    for row in GROWTH:
        growth(bench, *row)
