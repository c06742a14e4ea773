"""Reads the streams of an archive with OTF2's own reader, and holds them to doc/experiment.md."""
import re
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

otf2 = pytest.importorskip("otf2")


@dataclass
class Visit:
    """A host's call or region, or a stream's operation."""
    region: object
    location: object
    start: int
    path: tuple
    site: object = None
    end: int = 0
    values: dict = field(default_factory=lambda: defaultdict(list))

    @property
    def name(self):
        return self.region.name

    @property
    def seconds(self):
        return (self.end - self.start) * 1e-9


class Process:
    def __init__(self):
        self.visits, self.operations, self.threads, self.streams = [], {}, [], []

    def calls(self, name):
        return [visit for visit in self.visits if visit.name == name]

    def named(self, visit, parameter):
        """The operations that a visit's parameters name."""
        return [self.operations[number] for number in visit.values["tarry:" + parameter]]

    def names(self, visit, parameter):
        return sorted(operation.name for operation in self.named(visit, parameter))

    def in_order(self):
        return sorted(self.operations.values(), key=lambda operation: operation.start)

    def check(self):
        assert all(stream._ref > thread._ref for stream in self.streams for thread in self.threads)
        assert len({stream.name for stream in self.streams}) == len(self.streams)
        assert sorted(n for visit in self.visits for n in visit.values["tarry:launch"]) == sorted(self.operations)
        for visit in self.visits:
            assert all(visit.start <= operation.start for operation in self.named(visit, "launch"))
            awaited = self.named(visit, "awaits")
            assert all(operation.end <= visit.end for operation in awaited)
            assert len({operation.location.name for operation in awaited}) == len(awaited)
            if awaited or visit.values["tarry:launch"]:
                assert visit.region.region_role == otf2.RegionRole.WRAPPER
                assert visit.region.source_file in ("OPENCL", "CUDA")
        for operation in self.operations.values():
            model, kind = operation.region.source_file.split("_")
            assert re.fullmatch(r"(?i)%s\[\d+:\d+\]( .+)?" % model, operation.location.name)
            assert operation.region.paradigm == getattr(otf2.Paradigm, model)
            assert len(operation.path) == 1 and len(operation.values["tarry:bytes"]) == (kind == "COPY")
            role = otf2.RegionRole.DATA_TRANSFER if kind == "COPY" else otf2.RegionRole.FUNCTION
            assert operation.region.region_role == role
            for earlier in self.named(operation, "after"):
                assert earlier.end <= operation.start and earlier.location is not operation.location


def read(experiment):
    """The checked processes, by rank."""
    experiment.events("--silent")
    processes, stacks = defaultdict(Process), defaultdict(list)
    with otf2.reader.open(str(experiment.directory / "traces.otf2")) as trace:
        for location in trace.definitions.locations:
            is_stream = location.type == otf2.LocationType.ACCELERATOR_STREAM
            process = processes[location.group._ref]
            (process.streams if is_stream else process.threads).append(location)
        for location, event in trace.events:
            stack, process = stacks[location._ref], processes[location.group._ref]
            is_stream = location.type == otf2.LocationType.ACCELERATOR_STREAM
            if isinstance(event, otf2.events.Enter):
                site = {key.name: value for key, value in (event.attributes or {}).items()}.get("tarry:site")
                path = (*(stack[-1].path if stack else ()), event.region.name)
                stack.append(Visit(event.region, location, event.time, path, site))
            elif isinstance(event, otf2.events.Leave):
                visit = stack.pop()
                visit.end = event.time
                if is_stream:
                    [number] = visit.values["tarry:operation"]
                    assert number > 0 and process.operations.setdefault(number, visit) is visit
                else:
                    process.visits.append(visit)
            elif isinstance(event, otf2.events.ParameterUnsignedInt):
                stack[-1].values[event.parameter.name].append(event.value)
            else:
                assert not is_stream
    for process in processes.values():
        process.check()
    return [processes[rank] for rank in sorted(processes)]
