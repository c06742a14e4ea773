"""Score-P's traces of GPUs, against sums of what otf2-print shows."""
import json
import re
from collections import Counter

import pytest
from pytest import approx

from support import DEFAULT, SHARED, needs_shared, run
from traces import analyse

pytestmark = needs_shared
TRACES = ["gpu/cloverleaf", "gpu/cuda-simple", "gpu/jacobi-cpu", "gpu/jacobi-gpu", "gpu/opencl-deps",
          "public/fastotf2-mi300"]
BLOCKING = r"\w+Synchronize|clFinish|cuMemcpy\w+|cuMemFree_v2|hipFree"


class Printed:
    def __init__(self, anchor):
        definitions = run("otf2-print", "-G", anchor).stdout
        self.tick = 1 / int(re.search(r"Ticks per Seconds: (\d+)", definitions)[1])
        streams = re.findall(r'^LOCATION +(\d+) .*ACCELERATOR_STREAM.*Group: "([^"]*)"', definitions, re.M)
        self.process = dict(re.findall(r'^LOCATION +(\d+) .*Group: "([^"]*)"', definitions, re.M))
        self.process.update({stream: "Process" for stream, group in streams if "Context" in group})
        self.kernels, self.copies, self.bytes, self.operations, self.calls = Counter(), 0, 0, [], []
        open_since = {}
        for line in run("otf2-print", anchor).stdout.splitlines():
            found = re.match(r'(ENTER|LEAVE|RMA_GET|RMA_PUT|RMA_OP_\w+) +(\d+) +(\d+) +\w+: "([^"]*)"', line)
            if found:
                self.add(*found.groups(), line, dict(streams), open_since)

    def add(self, kind, location, time, name, line, streams, open_since):
        if kind in ("ENTER", "RMA_GET", "RMA_PUT"):
            open_since[location, name] = int(time)
            self.bytes += int(re.search(r"Bytes: (\d+)", line)[1]) if kind != "ENTER" and location in streams else 0
            return
        span = self.process[location], open_since.get((location, name)), int(time)
        if location in streams and kind == "LEAVE":
            self.kernels[name] += (span[2] - span[1]) * self.tick
        elif location in streams:
            self.copies += (span[2] - span[1]) * self.tick
        if location in streams:
            self.operations.append(span)
        elif re.fullmatch(BLOCKING, name):
            self.calls.append(span)

    def waiting(self):
        """In each blocking call, the time until the last operation of its process that ends within it."""
        ends = sorted((process, end) for process, _, end in self.operations)
        total, next_end = 0, 0
        for process, enter, leave in sorted(self.calls):
            last = enter
            while next_end < len(ends) and ends[next_end] <= (process, leave):
                last = max(last, ends[next_end][1]) if ends[next_end][0] == process else last
                next_end += 1
            total += last - enter
        return total * self.tick


@pytest.mark.parametrize("name", TRACES)
def test_kernels_copies_and_waits_are_those_of_the_events(tmp_path, name):
    anchor = SHARED / "traces" / name / "traces.otf2"
    printed, result = Printed(anchor), analyse(anchor, tmp_path)
    kernels = Counter()
    for (path, _), seconds in result.report.values("gpu_kernel").items():
        kernels[path[-1]] += seconds
        assert re.search("Launch|NDRange", path[-2])
    assert kernels == approx(printed.kernels)
    assert sum(result.report.values("gpu_copy").values()) == approx(printed.copies)
    assert not printed.bytes or sum(result.report.values("gpu_bytes").values()) == printed.bytes
    assert sum(result.report.values("gpu_wait").values()) == approx(printed.waiting(), rel=0.05)


def test_cloverleaf_names_its_synchronisation_and_the_kernels_behind_it(tmp_path):
    analyse(SHARED / "traces/gpu/cloverleaf/traces.otf2", tmp_path)
    found = json.loads(run(DEFAULT.square, "--json", tmp_path).stdout)
    [devices] = [line["text"] for line in found["resources"] if line["label"] == "Devices"]
    assert re.search(r"waits 4\.\d+ s, 89 % of it in cuStreamSynchronize, for calc_dt_kernel_100_gpu", devices)
    assert found["efficiency"]["parallel"] > 0.8 and "steps" not in found
