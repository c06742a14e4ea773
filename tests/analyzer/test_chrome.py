"""The export for Perfetto."""
import json

import pytest

from support import DEFAULT, run
from traces import Trace

AWKWARD = 'operator<"\\'


@pytest.fixture
def trace(tmp_path):
    trace = Trace(3)
    trace[0].call(AWKWARD, 1, 4).send(1, 4, 5, size=24).send(2, 6, 7).send(1, 30, 31)
    trace[1].recv(0, 2, 6).recv(0, 7, 32)
    trace[2].recv(0, 1, 8)
    return trace.write(tmp_path / "trace").parent


def test_window_and_ranks_with_their_messages(trace, tmp_path):
    run(DEFAULT.square, "--chrome", tmp_path / "out.json", "--from", 5, "--to", 12, "--ranks", "0-1", trace)
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    slices, stacks = set(), {}
    for event in events:
        if event["ph"] == "B":
            stacks.setdefault(event["tid"], []).append(event)
        elif event["ph"] == "E":
            begin = stacks[event["tid"]].pop()
            slices.add((event["pid"], begin["name"], begin["ts"] / 1e6, event["ts"] / 1e6))
    # The trace starts 2 s before the times of its description.
    assert slices == {(0, "main", 5, 12), (0, AWKWARD, 5, 6), (0, "MPI_Send", 6, 7), (0, "MPI_Send", 8, 9),
                      (1, "main", 5, 12), (1, "MPI_Recv", 5, 8), (1, "MPI_Recv", 9, 12)}
    arrows = [(event["ph"], event["pid"], round(event["ts"] / 1e6), event["args"]["bytes"]) for event in events
              if event["ph"] in "sf"]
    assert arrows == [("s", 0, 6, 24), ("f", 1, 8, 24)]


@pytest.mark.parametrize("option, value, named", [("--ranks", "1-", "1-"), ("--ranks", "5", "rank 5"),
                                                  ("--from", "soon", "soon"), ("--from", "500", "--from")])
def test_bad_selection_is_named(trace, tmp_path, option, value, named):
    assert named in run(DEFAULT.square, "--chrome", tmp_path / "out.json", option, value, trace, status=1).stderr
    assert not list(tmp_path.glob("out*"))
