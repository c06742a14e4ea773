"""Streams in the graph, on hand-made traces whose right values can be worked out."""
import json

import pytest
from pytest import approx

from support import DEFAULT, run
from traces import Trace, analyse, number, record, what_if


class Devices:
    """Adds operations to a trace. With `named`, parameters tie them to calls, as in Tarry's traces; without, the
    records are Score-P's."""

    def __init__(self, ranks=1, end=100, named=True):
        self.trace, self.named, self.count = Trace(ranks, end), named, 0

    def parameters(self, name, *values):
        return [record("ParameterUnsignedInt", number(self.trace.parameters, name), value)
                for value in values if self.named]

    def stream(self, rank, stream):
        lane = self.trace[rank, 1 + stream]
        lane.stream = f"CUDA[{stream // 10}:{stream}]"
        return lane

    def run(self, name, begin, end, rank=0, stream=0, after=(), size=0):
        """Returns the operation's id."""
        self.count += 1
        lane = self.stream(rank, stream)
        if name.startswith("copy") and not self.named:
            lane.at(begin, record("RmaGet" if name.endswith("device") else "RmaPut", 0, 0, size, 42))
            lane.at(end, record("RmaOpCompleteBlocking", 0, 42))
        else:
            lane.call(name, begin, end, self.parameters("operation", self.count) + self.parameters("after", *after)
                      + self.parameters("bytes", *[size] * bool(size)))
        return self.count

    def launch(self, name, at, begin, end, rank=0, stream=0, cost=0, line=1, **keywords):
        operation = self.run(name, begin, end, rank, stream, **keywords)
        call = "cuMemcpyHtoDAsync" if name.startswith("copy") else "cuLaunchKernel"
        attributes = {} if self.named else {"CUDA_STREAM_REF": 1 + stream << 32 | rank}
        self.trace[rank].line(line).call(call, at, at + cost, self.parameters("launch", operation), **attributes)
        return operation

    def wait(self, enter, leave, *operations, rank=0, name="cuCtxSynchronize", line=2):
        self.trace[rank].line(line).call(name, enter, leave, last=self.parameters("awaits", *operations))


both_producers = pytest.mark.parametrize("named", [True, False], ids=["Tarry", "Score-P"])


def digest(result):
    return json.loads(run(DEFAULT.square, "--json", result.directory).stdout)


def gains(result):
    return {remedy["remedy"]: remedy["gain_seconds"] for finding in digest(result)["findings"]
            for remedy in finding["remedies"]}


@both_producers
def test_the_host_waits_until_the_device_is_done_and_the_device_idles_in_host_code(tmp_path, named):
    devices = Devices(named=named)
    host = devices.trace[0]
    first = devices.launch("one_gpu", 0, 1, 11)
    host.call("overlapped", 0, 4)
    devices.wait(4, 12, first)
    host.call("prepare", 12, 30)
    devices.wait(30, 45, devices.launch("two_gpu", 30, 32, 44, line=3))
    result = devices.trace.analyse(tmp_path)
    assert result.cells("gpu_wait") == {("cuCtxSynchronize", 0): 7 + 14}
    assert result.cells("gpu_wait_kernel") == {("cuCtxSynchronize", 0): 7 + 12}
    assert result.cells("gpu_idle") == {("cuLaunchKernel", 0): 1 + 2, ("cuCtxSynchronize", 0): 1, ("prepare", 0): 18}
    assert result.causes("gpu_wait") == {("one_gpu", 0): 7, ("two_gpu", 0): 12, ("cuCtxSynchronize", 0): 2}
    assert {path[-3:] for path, _ in result.report.values("gpu_kernel")} == {
        ("main", "cuLaunchKernel", "one_gpu"), ("main", "cuLaunchKernel", "two_gpu")}
    critical = result.cells("critical_path")
    assert (critical["one_gpu", 0], critical["two_gpu", 0], critical["prepare", 0]) == (10, 12, 18)
    assert ("overlapped", 0) not in critical and result.problems == {}


@both_producers
def test_the_replay_crosses_devices(tmp_path, named):
    devices = Devices(end=20, named=named)
    devices.launch("one_gpu", 0, 0, 8)
    last = devices.launch("two_gpu", 0, 8, 20, line=3)
    devices.trace[0].call("overlapped", 0, 15)
    devices.wait(15, 20, last)
    result = devices.trace.analyse(tmp_path, *what_if("faster=main:1", "faster=one_gpu:2", "faster=two_gpu:12",
                                                      "faster=overlapped:3"))
    assert [answer - result.answers[0] for answer in result.answers] == approx([0, -4, -5, 0])


def uneven_ranks(named, host_work=(0, 0), kernel=(6, 2)):
    devices, now = Devices(2, end=None, named=named), 0
    for _ in range(5):
        ends = [now + host_work[rank] + 10 + kernel[rank] for rank in range(2)]
        for rank, end in enumerate(ends):
            start = now + host_work[rank]
            devices.trace[rank].call("prepare", now, start)
            devices.launch("even_gpu", start, start, start + 10, rank)
            devices.wait(start, end, devices.launch("uneven_gpu", start, start + 10, end, rank, line=3), rank=rank)
            devices.trace[rank].collective("MPI_Allreduce", end, max(ends) + 1e-6)
        now = max(ends) + 1e-6
    devices.trace.end = now
    return devices.trace


@both_producers
@pytest.mark.parametrize("ranks", [1, 2])
def test_an_mpi_wait_leads_to_the_uneven_kernel_and_not_to_the_longest(tmp_path, named, ranks):
    result = uneven_ranks(named).analyse(tmp_path, ranks=ranks)
    assert result.causes("mpi_wait_nxn") == {("uneven_gpu", 0): 20}
    found = digest(result)
    [finding] = found["findings"]
    assert (finding["kind"], finding["gain_seconds"]) == ("kernel_imbalance", approx(10))
    assert finding["causes"][0]["callpath"][-1] == "uneven_gpu" and finding["causes"][0]["line"] == 3
    assert [symptom["metric"] for symptom in finding["symptoms"]] == ["mpi_wait_nxn"]
    assert found["efficiency"]["load_balance"] == approx(15 / 17, abs=0.01)
    assert found["efficiency"]["devices"] == approx(
        {"count": 2, "parallel": 70 / 81, "load_balance": 70 / 80, "communication": 1, "orchestration": 80 / 81})


def test_an_uneven_kernels_course_is_not_that_of_the_waits_for_ones_own(tmp_path):
    """With those, all ranks wait equally long, but in the first step."""
    devices = Devices(2, end=20 * 7)
    for start in range(0, 20 * 7, 7):
        for rank, end in enumerate((start + 6, start + 2)):
            kernel = devices.launch("uneven_gpu", start, start, end, rank)
            devices.wait(start + (start + rank == 0), end, kernel, rank=rank)
            devices.trace[rank].collective("MPI_Allreduce", end, start + 6.001)
    [finding] = [each for each in digest(devices.trace.analyse(tmp_path))["findings"]
                 if each["kind"] == "kernel_imbalance"]
    assert finding["when"]["pattern"] == "throughout"


def test_equal_kernels_get_no_blame_for_a_late_host(tmp_path):
    result = uneven_ranks(True, host_work=(1, 0), kernel=(6, 6)).analyse(tmp_path)
    assert result.causes("mpi_wait_nxn") == {("prepare", 0): 5}


def test_an_operation_follows_what_it_awaits_on_another_stream(tmp_path):
    devices = Devices(end=30)
    copy = devices.launch("copy to device", 0, 0, 10, stream=1, size=4096)
    devices.launch("beside_gpu", 0, 0, 4, line=3)
    devices.wait(0, 30, devices.launch("user_gpu", 0, 10, 30, after=[copy], line=4))
    result = devices.trace.analyse(tmp_path, *what_if("faster=main:1", "faster=copy to device:10"))
    assert result.causes("gpu_wait") == {("user_gpu", 0): 20, ("copy to device", 0): 10}
    assert result.cells("gpu_bytes") == {("copy to device", 0): 4096} and result.cells("gpu_idle") == {}
    assert result.answers[0] - result.answers[1] == approx(6)


@both_producers
def test_every_rank_of_the_analysis_knows_copies_and_what_a_call_awaits(tmp_path, named):
    devices = Devices(2, end=30, named=named)
    for rank in range(2):
        copy = devices.launch("copy to device", 0, 0, 10, rank)
        devices.wait(0, 10, copy, rank=rank, name="cuStreamQuery" if named else "cuCtxSynchronize")
        devices.launch("copy to host", 10, 10, 13, rank, line=3)
    result = devices.trace.analyse(tmp_path, ranks=2)
    assert result.causes("gpu_wait") == {("copy to device", 0, 1): 20}
    assert result.cells("gpu_copy") == {(name, rank): seconds for rank in range(2)
                                        for name, seconds in (("copy to device", 10), ("copy to host", 3))}


def test_each_device_idles_by_itself_and_nccl_is_no_computation(tmp_path):
    devices = Devices(end=12)
    for stream in (0, 10):
        devices.launch("one_gpu", 0, 0, 2 + stream / 2, stream=stream)
    devices.trace[0].call("prepare", 0, 10)
    devices.wait(10, 12, *(devices.launch("ncclAllReduce", 10, 10, 12, stream=stream) for stream in (0, 10)))
    result = devices.trace.analyse(tmp_path)
    assert result.cells("gpu_idle") == {("prepare", 0): 8 + 3}
    assert result.cells("gpu_communication") == {("ncclAllReduce", 0): 4}
    assert ("ncclAllReduce", 0) not in result.cells("comp")


def steps(devices, step, length, count=10):
    for index in range(count):
        step(devices, index * length)
    devices.trace.end = count * length
    return devices.trace


def test_a_starved_device_gains_its_idle_time_and_no_more(tmp_path):
    def step(devices, now):
        devices.trace[0].call("prepare", now, now + 5)
        devices.launch("one_gpu", now + 5, now + 5, now + 7)
    finding = digest(steps(Devices(), step, 5).analyse(tmp_path))["findings"][0]
    assert (finding["kind"], finding["callpath"][-1]) == ("starved_device", "prepare")
    assert finding["gain_seconds"] == approx(9 * 3, rel=0.01) and finding["gain_is_bound"]


@pytest.mark.parametrize("before_send, gain", [(3, 30), (2, 20), (0, None)])
def test_a_synchronisation_moves_behind_work_but_not_behind_a_message(tmp_path, before_send, gain):
    def step(devices, now):
        for rank in range(2):
            sent = now + 4 + before_send
            devices.wait(now, now + 4, devices.launch("one_gpu", now, now, now + 4, rank), rank=rank)
            devices.trace[rank].call("prepare", now + 4, sent).send(1 - rank, sent, sent)
            devices.trace[rank].call("finish", sent, now + 7).recv(1 - rank, now + 7, now + 7)
    assert gains(steps(Devices(2), step, 7).analyse(tmp_path)).get("synchronise_later") == (gain and approx(gain))


def test_a_question_moves_a_synchronisation_by_its_line(tmp_path):
    def step(devices, now):
        for rank in range(2):
            devices.wait(now, now + 4, devices.launch("one_gpu", now, now, now + 4, rank), rank=rank, line=7)
            devices.trace[rank].call("prepare", now + 4, now + 7).line(8).collective("MPI_Barrier", now + 7, now + 7)
    result = steps(Devices(2), step, 7).analyse(tmp_path, *what_if("faster=main:1", "wait_later=app.c:7"))
    assert result.answers[0] - result.answers[1] == approx(30)


@both_producers
@pytest.mark.parametrize("copy, kernel, gain", [(3, 5, 30), (5, 3, 30)])
def test_copies_hide_behind_as_much_kernel_time_as_there_is(tmp_path, named, copy, kernel, gain):
    def step(devices, now):
        devices.launch("copy to device", now, now, now + copy)
        devices.wait(now, now + 8, devices.launch("one_gpu", now, now + copy, now + 8, line=3))
    found = gains(steps(Devices(named=named), step, 8).analyse(tmp_path))
    assert found == approx({"overlap_copies": gain, "move_less_data": 10 * copy})


def test_copies_that_overlap_are_no_finding(tmp_path):
    def step(devices, now):
        devices.wait(now, now + 5, devices.launch("copy to device", now, now, now + 3, stream=1),
                     devices.launch("one_gpu", now, now, now + 5, line=3))
    assert gains(steps(Devices(), step, 5).analyse(tmp_path)) == {}


@pytest.mark.parametrize("running, is_small", [(5e-6, True), (200e-6, False)])
def test_only_small_launches_are_to_be_fused_and_a_slow_first_one_is_no_launch_cost(tmp_path, running, is_small):
    devices, now = Devices(), 0
    for index in range(1000):
        begin = now + (20e-6 if index else 0.05)
        devices.wait(now, begin + running, devices.launch("one_gpu", now, begin, begin + running))
        now = begin + running
    devices.trace.end, devices.trace.mpi = now, False
    devices.trace.clock = lambda rank, seconds: round((10 + max(seconds, 0)) * 1e9)  # nothing precedes the loop
    found = gains(devices.trace.analyse(tmp_path))
    assert found.get("fuse_launches") == (approx(999 * 25e-6, rel=0.02) if is_small else None)


def test_the_verdict_names_a_long_build(tmp_path):
    devices = Devices(end=99)
    devices.trace[0].call("cuModuleLoad", 0, 60)
    devices.wait(60, 99, devices.launch("one_gpu", 60, 60, 99))
    assert digest(devices.trace.analyse(tmp_path))["verdict"] == (
        "Calls to devices take 60 % of the run apart from waiting, most in cuModuleLoad.")


def test_the_verdict_names_uneven_devices_of_one_process(tmp_path):
    devices = Devices(end=99)
    devices.wait(0, 99, devices.launch("one_gpu", 0, 0, 99), devices.launch("one_gpu", 0, 0, 19, stream=10))
    assert digest(devices.trace.analyse(tmp_path))["verdict"] == (
        "The devices have uneven work: the busiest computes for 40 % of the run more than the mean.")


def test_launches_pair_again_after_a_lost_kernel(tmp_path):
    devices = Devices(named=False)
    for step, name in enumerate(["first", "second", "lost", "fourth"]):
        host = devices.trace[0].enter(name, 10 * step)
        if name == "lost":
            host.call("cuLaunchKernel", 20, 20, CUDA_STREAM_REF=1 << 32)
        else:
            devices.launch(name + "_gpu", 10 * step, 10 * step + 1, 10 * step + 5)
        host.leave(name, 10 * step + 9)
    paths = {path[-3:] for path, _ in devices.trace.analyse(tmp_path).report.values("gpu_kernel")}
    assert paths == {(name, "cuLaunchKernel", name + "_gpu") for name in ("first", "second", "fourth")}


def test_what_score_p_adds_is_no_work(tmp_path):
    devices = Devices(end=10, named=False)
    devices.stream(0, 0).call("COMPUTE IDLE", -1, 1)
    devices.launch("one_gpu", 0, 1, 4)
    devices.stream(0, 0).call("COMPUTE IDLE", 4, 10)
    devices.trace[0].enter("cuCtxSynchronize", 0).call("DEVICE SYNCHRONIZE", 0, 5).leave("cuCtxSynchronize", 5)
    result = devices.trace.analyse(tmp_path)
    assert result.cells("gpu_wait") == {("cuCtxSynchronize", 0): 4}
    assert result.cells("gpu_kernel") == {("one_gpu", 0): 3}
    assert {entry["name"] for entry in digest(result)["hottest"]} == {"main", "one_gpu"}


def test_a_stream_synchronisation_awaits_only_its_stream(tmp_path):
    devices = Devices(named=False)
    devices.launch("one_gpu", 0, 0, 3)
    devices.launch("two_gpu", 0, 0, 4, stream=1)
    devices.trace[0].enter("cuStreamSynchronize", 0).leave("cuStreamSynchronize", 5, CUDA_STREAM_REF=1 << 32)
    assert devices.trace.analyse(tmp_path).causes("gpu_wait") == {("one_gpu", 0): 3}


def test_a_wait_for_the_device_inside_mpi_is_mpis(tmp_path):
    devices = Devices(2)
    devices.trace[0].enter("MPI_Recv", 0)
    devices.wait(1, 5, devices.launch("copy to device", 1, 1, 5))
    devices.trace[0].at(9, record("MpiRecv", 1, 0, 0, 8)).leave("MPI_Recv", 9)
    devices.trace[1].send(0, 8, 8)
    result = devices.trace.analyse(tmp_path)
    assert result.cells("gpu_wait") == {} and result.cells("mpi_latesender") == {("MPI_Recv", 0): 8}
    assert result.cells("mpi_point2point")["MPI_Recv", 0] == 9


def test_a_part_has_the_waits_within_it(tmp_path):
    anchor = uneven_ranks(True).write(tmp_path / "trace")
    result = analyse(anchor, tmp_path / "part", "--from", "18", "--to", "42")
    assert result.cells("gpu_wait") == approx({("cuCtxSynchronize", 0): 24, ("cuCtxSynchronize", 1): 20})


def test_perfetto_gets_each_stream_with_its_operations_and_their_launches(tmp_path):
    anchor = uneven_ranks(True).write(tmp_path / "trace")
    run(DEFAULT.square, "--chrome", tmp_path / "out.json", anchor.parent)
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    streams = [(each["pid"], each["tid"]) for each in events if each.get("args", {}).get("name") == "CUDA[0:0]"]
    on_stream = [each for each in events if (each.get("pid"), each.get("tid")) == streams[0]]
    assert len(streams) == 2 and [each["name"] for each in on_stream if each["ph"] == "B"] == [
        "even_gpu", "uneven_gpu"] * 5
