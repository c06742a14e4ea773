"""scout decodes common records itself, and libotf2 goes on from the first other one. Both must read the same."""
import struct

import pytest

import cubex
from traces import Trace, analyse

CHUNK = 1 << 18
STEPS = 2600


def exchange():
    trace = Trace(2, end=STEPS)
    for step in range(STEPS):
        trace[0].line(step % 3 + 1).isend(step << 20, 1, step + 0.2, tag=step, size=1 << step % 40)
        trace[0].wait([step << 20], step + 0.3, step + 0.4).collective("MPI_Allreduce", step + 0.5, step + 0.9)
        trace[1].recv(0, step + 0.1, step + 0.3, tag=step).collective("MPI_Allreduce", step + 0.7, step + 0.9)
    return trace


@pytest.fixture(scope="module", name="decoded")
def analyse_without_library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("decoded")
    result = analyse(exchange().write(directory / "trace"), directory / "report")
    (in_first_chunk,) = struct.unpack_from("<Q", (directory / "trace/traces/0.evt").read_bytes(), 10)
    assert (directory / "trace/traces/0.evt").stat().st_size > CHUNK
    return result, in_first_chunk


@pytest.mark.parametrize("chunks, events", [(0, 0), (0, 100), (1, -1), (1, 0), (1, 100)])
def test_the_library_may_take_over_anywhere(tmp_path, decoded, chunks, events):
    expected, in_first_chunk = decoded
    trace, place = exchange(), chunks * in_first_chunk + events
    trace[0].events.insert(place, (trace[0].events[place][0], "MpiRequestTest", (1,), {}))
    result = analyse(trace.write(tmp_path / "trace"), tmp_path / "report")
    assert result.problems == expected.problems
    assert [name for name in expected.report.stored() if cubex.differences(expected.report, result.report, name)] == []
