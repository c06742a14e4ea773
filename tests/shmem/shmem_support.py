"""What the tests of OpenSHMEM share: building, launching, and reading the archive without the product."""
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest

from support import DEFAULT, Experiment, needs, run

PROGRAMS = Path(__file__).parent / "programs"
needs_shmem = needs("oshcc")

# With its hooks in the allocator, Debian's OpenSHMEM crashes as it ends.
SETTINGS = {"OMPI_MCA_memory": "^patcher", "SHMEM_SYMMETRIC_HEAP_SIZE": "16M"}

# `call` is the innermost open region, `attributes` are by name, and `record` is python3-otf2's.
Event = namedtuple("Event", "kind call attributes record")


def build(source, folder, *flags, skin=True):
    program = folder / (Path(source).stem + ("" if skin else "-plain"))
    run(*[DEFAULT.skin] * skin, "oshcc", "-O2", "-g", PROGRAMS / source, "-o", program, *flags)
    return program


def launch(pes, *command, prefix=(), env=None, **options):
    return run(*prefix, "oshrun", "-np", pes, *command, env={**SETTINGS, **(env or {})}, timeout=60, **options)


def measure(folder, pes, *command, scan=(), analyse=False, env=None, tools=DEFAULT, **options):
    directory = folder / "experiment"
    env = {**({} if analyse else {"SCAN_TRACE_ANALYZER": "none"}), **(env or {})}
    return Experiment(directory, launch(pes, *command, prefix=[tools.scan, *scan, "-e", directory], env=env,
                                        cwd=folder, **options))


def events_of(experiment):
    """The events by (rank, thread), of an archive that otf2-print has no warning for."""
    otf2 = pytest.importorskip("otf2")
    experiment.events("--silent")
    events, stacks = defaultdict(list), defaultdict(list)
    with otf2.reader.open(str(experiment.directory / "traces.otf2")) as trace:
        for location, record in trace.events:
            place, kind = (location._ref & 0xffffffff, location._ref >> 32), type(record).__name__
            if kind == "Enter":
                stacks[place].append(record.region.name)
            attributes = {key.name: value for key, value in (record.attributes or {}).items()}
            events[place].append(Event(kind, stacks[place][-1] if stacks[place] else "", attributes, record))
            if kind == "Leave":
                stacks[place].pop()
    return events


def only(events, *kinds):
    return [event for event in events if event.kind in kinds]
