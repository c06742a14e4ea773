"""Recording that is over its budget steps down, and loses no count and no wait by it."""
import json
import os
import re

import pytest

from mpi_support import NO_WAIT, PLANTED, PROGRAMS, problems
from support import run

ROUNDS = 1_200_000
WAYS = {"left/query": 1, "right/query": 2, "deeper/levelled/query": 1, "levelled/query": 1}


@pytest.fixture(scope="module")
def plain(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "budget.c", tmp_path_factory.mktemp("budget") / "budget", skin=None)


@pytest.fixture(scope="module")
def folded(tools, plain):
    return tools.measure(plain.parent / "folded", 1, plain, "paths,transfers", ROUNDS)


def assert_paths(experiment, rounds):
    assert {way: experiment.total("visits", f"main/paths/{way}/MPI_Comm_size") for way in WAYS} == {
        way: share * rounds / 5 for way, share in WAYS.items()}


def assert_transfers(experiment):
    assert "folded_calls" in experiment.facts["stepped_down"]
    for call in "Put", "Get", "Win_flush", "Win_flush_local":
        assert experiment.total("visits", f"transfers/MPI_{call}") == ROUNDS
    assert experiment.total("bytes_put", "transfers/MPI_Put") == ROUNDS * 150.5
    assert experiment.total("bytes_get", "transfers/MPI_Get") == ROUNDS * 3


def test_a_reused_call_path_is_the_right_one(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "paths", 100)
    assert_paths(experiment, 100)
    assert experiment.facts["stepped_down"] == {}


def test_so_it_is_among_more_stacks_than_are_kept(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "wanders", 90_000)
    assert [experiment.total("visits", f"{way}/query/MPI_Comm_size") for way in ("left", "right")] == [30_000, 60_000]


def test_folded_calls_keep_their_paths_counts_and_bytes(tools, folded):
    assert_paths(folded, ROUNDS)
    assert_transfers(folded)
    assert problems(folded) == []
    listing = " ".join(run(tools.square, "-s", folded.directory).stdout.split())
    assert "were folded and only some queries timed from" in listing
    assert folded.events("--silent")


@pytest.mark.parametrize("scan, env", [(["-s"], {}), ([], {"EPK_TRACE_LIMIT": "2M"}), ([], {"EPK_SAMPLING": "0"})],
                         ids=["summary", "thinned", "unsampled"])
def test_so_they_do_in_other_ways_of_recording(tools, plain, tmp_path, scan, env):
    assert_transfers(tools.measure(tmp_path / "e", 1, plain, "transfers", ROUNDS, scan=scan, env=env))


def test_so_they_do_with_skin(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "budget.c", tmp_path / "budget")
    assert_transfers(each_mpi.measure(tmp_path / "e", 1, program, "transfers", ROUNDS))


def test_without_throttling_every_call_has_its_events(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "paths", 500_000,
                               env={"EPK_THROTTLE": "0", "SCAN_TRACE_ANALYZER": "none"})
    assert experiment.facts["stepped_down"] == {}
    assert experiment.facts["overhead_seconds"] > 0.01


def test_flushes_with_nothing_to_complete_are_counted_and_the_others_complete_their_transfers(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "paths,flushes", ROUNDS)
    assert [experiment.total("visits", f"flushes/MPI_Win_flush{kind}_all") for kind in ("", "_local")] == [ROUNDS] * 2
    events = experiment.events()
    assert events.count('"MPI_Win_flush_all"') < ROUNDS / 2
    puts = set(re.findall(r"RMA_PUT .*Matching: (\d+)", events))
    assert puts and puts == set(re.findall(r"RMA_OP_COMPLETE_REMOTE .*Matching: (\d+)", events))


def test_each_of_many_windows_is_flushed_before_the_next_put(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "paths,windows", ROUNDS)
    assert experiment.total("visits", "windows/MPI_Win_flush_all") == ROUNDS
    events = experiment.events()
    assert events.count('"MPI_Win_flush_all"') < ROUNDS / 2
    assert re.findall(r"RMA_(PUT|OP_COMPLETE_REMOTE) ", events) == ["PUT", "OP_COMPLETE_REMOTE"] * (ROUNDS // 300)


def test_short_lock_epochs_are_folded_whole(each_mpi, tmp_path):
    program = each_mpi.compile(PROGRAMS / "budget.c", tmp_path / "budget", skin=None)
    experiment = each_mpi.measure(tmp_path / "e", 1, program, "paths,epochs", ROUNDS)
    assert [experiment.total("visits", f"epochs/MPI_{call}") for call in ("Win_lock", "Put", "Win_unlock")] == [
        ROUNDS] * 3
    assert experiment.total("bytes_put") == 2 * ROUNDS and problems(experiment) == []
    steps = "".join(each[0] for each in re.findall(r"RMA_(?:RE)?(QUEST|PUT|LEASE)", experiment.events()))
    assert re.fullmatch("(QP*L)+", steps) and steps.count("Q") < ROUNDS / 4


def test_a_long_epoch_among_folded_ones_is_the_cause_of_its_wait(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, plain, "holder", ROUNDS)
    assert "folded_calls" in experiment.facts["stepped_down"]
    assert sum(experiment.total(f"mpi_rma_{part}_lock_competition", rank=0) for part in ("sync", "comm")) == PLANTED


def test_no_call_is_folded_into_a_long_epoch_from_outside(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "around", ROUNDS)
    assert "folded_calls" in experiment.facts["stepped_down"]
    epochs = re.findall(r"RMA_REQUEST_LOCK(.*?)RMA_RELEASE_LOCK", experiment.events(), re.DOTALL)
    visits = re.compile(r'^ENTER.*"MPI_Comm_size".*\n(?:.*"tarry:visits" <\d+>; UINT64; (\d+))?', re.MULTILINE)
    assert [sum(int(count or 1) for count in visits.findall(epoch)) for epoch in epochs] == [1000] * 100


def test_a_call_that_is_seldom_long_keeps_that_time_and_marks_no_steps(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "uneven", ROUNDS)
    assert experiment.total("mpi", "uneven/MPI_Group_translate_ranks") > 2 * experiment.total("comp", "uneven")
    assert "one for each MPI_Group" not in " ".join(run(tools.square, "-s", experiment.directory).stdout.split())


def test_a_wait_for_a_rank_that_folds_is_found(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, plain, "progress", ROUNDS, env={"OMPI_MCA_osc": "pt2pt"})
    assert "folded_calls" in experiment.facts["stepped_down"]
    assert sum(experiment.total(f"mpi_rma_{part}_wait_for_progress", rank=0) for part in ("sync", "comm")) == PLANTED


def test_folded_calls_are_no_long_call_that_waits(tools, plain, tmp_path):
    """Only a put with events of its own can seem to wait, as it does when it loses its core."""
    experiment = tools.measure(tmp_path / "e", 2, plain, "bystander", ROUNDS)
    assert "folded_calls" in experiment.facts["stepped_down"]
    events = experiment.events("-L", 0)
    puts = re.findall(r'ENTER +0 +(\d+) +Region: "MPI_Put".*\n(.*)\n(?:.*\n)*?LEAVE +0 +(\d+)', events)
    single = [int(leave) - int(enter) for enter, attributes, leave in puts if "tarry:visits" not in attributes]
    assert 0 < len(single) < len(puts)
    assert experiment.total("mpi_rma_comm_wait_for_progress", "MPI_Put", rank=0) <= sum(single) * 1e-9


def test_untimed_polls_are_counted_and_take_no_work(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "polls", 5 * ROUNDS,
                               env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert "untimed_polls" in experiment.facts["stepped_down"]
    assert experiment.total("visits", "polls/MPI_Test") == 5 * ROUNDS
    assert experiment.facts["overhead_seconds"] > 5 * ROUNDS * 3e-9
    assert experiment.total("comp", "polls/compute(/.*)?") > 0.2
    assert experiment.total("mpi", "compute/.*") == NO_WAIT


def test_the_remedy_for_polls_in_vain_is_to_poll_less(tools, plain, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, plain, "polls", 5 * ROUNDS,
                               env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    listing = " ".join(run(tools.square, "-s", "--all", experiment.directory).stdout.split())
    assert re.search(r"Try calling MPI_Test \(budget.c:\d+\) less often", listing)
    assert "packing" not in listing and "smaller messages" not in listing


def test_polls_that_only_wait_cost_nothing_though_they_lose_their_core(tools, plain, tmp_path):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    experiment = tools.measure(tmp_path / "e", 2, *one_core, plain, "rivals", 0,
                               env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert experiment.total("mpi_polling", rank=0) > 1
    assert experiment.facts["overhead_seconds"] < 0.1


def test_they_still_only_wait_if_they_lose_it_briefly_and_often(tools, plain, tmp_path):
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    experiment = tools.measure(tmp_path / "e", 2, *one_core, plain, "rivals", 3000,
                               env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert experiment.total("mpi_polling", rank=0) > 0.9 * experiment.total("time", "rivals(/.*)?", rank=0)


def test_the_cost_is_measured_and_lies_outside_the_calls(folded):
    """The recorder does nearly all the work of this program. On a busy machine that takes longer than its CPU time."""
    [process] = folded.facts["processes"]
    assert 0.4 * process["cpu_seconds"] < folded.facts["overhead_seconds"] < 1.3 * process["seconds"]
    assert folded.total("time", "MPI_Comm_size") < folded.total("comp", "paths(/.*)?") / 2


def test_the_cost_is_taken_out_of_gains(tools, plain, tmp_path):
    directory = tmp_path / "e"
    folded = tools.measure(directory, 1, plain, "transfers", ROUNDS)
    work = folded.total("comp", "transfers")

    def gain(share):
        """Of code that takes no time, if that share of its time was the recorder's."""
        facts = {**folded.facts, "event_seconds": share * work / (8 * ROUNDS)}
        (directory / "run.json").write_text(json.dumps(facts))
        answer = run(tools.square, "--json", "--what-if", "faster=transfers:1000000", directory).stdout
        return json.loads(answer)["what_if"][0]["gain_seconds"]

    assert [gain(0), gain(0.75)] == pytest.approx([work, work / 4], rel=0.05)
