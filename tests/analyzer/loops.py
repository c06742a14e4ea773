"""Hand-made traces of programs with a main loop, and what square says about them."""
import json

from support import DEFAULT, run
from traces import Trace, otf2, record

COST = 1e-4  # of a call once all have come


class Program:
    """Ranks that compute and meet, each with a clock of its own."""

    def __init__(self, ranks=2, sampled=()):
        self.trace, self.now = Trace(ranks), [0.0] * ranks
        self.trace.sampled = set(sampled)
        self.stretches = []

    def enter(self, name):
        for rank, now in enumerate(self.now):
            self.trace[rank].enter(name, now)
        return self

    def leave(self, name):
        for rank, now in enumerate(self.now):
            self.trace[rank].leave(name, now)
        return self

    def work(self, name, *seconds):
        """The last of the times holds for all further ranks."""
        self.enter(name)
        self.now = [now + seconds[min(rank, len(seconds) - 1)] for rank, now in enumerate(self.now)]
        return self.leave(name)

    def meet(self, name="MPI_Allreduce", line=10):
        end = max(self.now) + COST
        for rank, now in enumerate(self.now):
            self.trace[rank].line(line).collective(name, now, end)
        self.now = [end] * len(self.now)
        return self

    def skip(self, seconds):
        """A gap between two stretches."""
        begin, end = max(self.now), max(self.now) + seconds
        for rank in range(len(self.now)):
            self.trace[rank].at(begin, record("MeasurementOnOff", otf2.MEASUREMENT_OFF))
            self.trace[rank].at(end, record("MeasurementOnOff", otf2.MEASUREMENT_ON))
        self.stretches += [begin, end]
        self.now = [end] * len(self.now)

    def write(self, directory):
        self.trace.end = max(self.now)
        edges = [self.trace.clock(0, time) for time in (-2, *self.stretches, self.trace.end + 1)]
        self.trace.write(directory)
        if self.stretches:
            facts = {"processes": [{"runqueue_seconds": 0}], "stretches": list(zip(edges[::2], edges[1::2]))}
            (directory / "run.json").write_text(json.dumps(facts))
        return directory


def stepping(loads, count=400, ranks=2, is_traced=lambda step: True):
    """`loads` gives each step's seconds of work by rank."""
    program, skipped = Program(ranks), 0
    for step in range(count):
        if not is_traced(step):
            skipped += max(loads(step)) + COST
            continue
        if skipped:
            program.skip(skipped)
        skipped = 0
        program.work("work", *loads(step)).meet()
    return program


def grow(step):
    return 1, 1 + step / 200


def window(step):
    return 1, 3 if 100 <= step < 200 else 1


def digest(directory, *options):
    return json.loads(run(DEFAULT.square, "--json", *options, directory).stdout)
