"""--from, --to and --steps: the analysis of a part of a trace."""
import pytest

from loops import digest, stepping, window
from random_traces import EVERYTHING, random_trace, skewed
from support import DEFAULT, run
from traces import Trace, analyse

START = 2  # seconds from the start of a hand-made trace to its time 0


def part(begin, end):
    return "--from", begin + START, "--to", end + START


def test_a_wait_across_an_edge_keeps_its_time_inside(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 1, 1).call("work", 2, 20).send(1, 20, 20).call("work", 21, 50).barrier(50, 51)
    trace[1].irecv(1, 0, 2).wait([1], 3, 3).recv(0, 5, 20).call("work", 21, 30).barrier(30, 51)
    result = trace.analyse(tmp_path, *part(10, 40))
    assert not result.problems and result.findings["seconds"] == 30
    assert result.cells("mpi_latesender") == {("MPI_Recv", 1): 10}
    assert result.cells("mpi_barrier_wait") == {("MPI_Barrier", 1): 10}
    assert result.cells("visits") == {("MPI_Send", 0): 1, ("work", 0): 1, ("work", 1): 1, ("MPI_Barrier", 1): 1}
    assert result.total("bytes_sent") == 8


def test_messages_under_way_at_an_edge_keep_their_partners(tmp_path):
    trace = Trace(2)
    trace[0].send(1, 1, 1).send(1, 30, 30).send(1, 60, 60)
    trace[1].recv(0, 12, 13).irecv(1, 0, 29).irecv(2, 0, 29).wait([1], 31, 32).wait([2], 50, 60)
    result = trace.analyse(tmp_path, *part(10, 40))
    assert not result.problems and not result.findings["clocks"]["violations"] and not result.findings["waits"]


@pytest.mark.parametrize("seed", range(3))
def test_parts_add_up_to_the_whole(tmp_path, seed):
    trace = random_trace(seed, kinds=EVERYTHING)
    anchor = trace.write(tmp_path / "trace")
    edges = [0, *(START + (trace.seconds - START) * share for share in (0.31, 0.67)), 100]
    whole = analyse(anchor, tmp_path / "whole")
    parts = [analyse(anchor, tmp_path / str(begin), "--from", begin, "--to", end)
             for begin, end in zip(edges, edges[1:])]
    assert not any(each.problems or each.findings["clocks"]["violations"] for each in parts)
    for metric in ("time", "visits", "mpi_latesender", "mpi_wait_nxn", "mpi_barrier_wait", "omp_ibarrier_wait",
                   "omp_ebarrier_wait", "omp_lock_contention_api", "mpi_rma_wait_at_fence"):
        assert sum(each.total(metric) for each in parts) == pytest.approx(whole.total(metric), abs=1e-7), metric


def test_clocks_are_corrected_before_the_cut(tmp_path):
    trace = skewed(1, 2e-3)
    anchor, middle = trace.write(tmp_path / "trace"), (trace.seconds + START) / 2
    whole = analyse(anchor, tmp_path / "whole")
    parts = [analyse(anchor, tmp_path / option, option, middle) for option in ("--to", "--from")]
    assert all(each.findings["clocks"]["corrected"] for each in parts)
    assert sum(each.total("mpi_latesender") for each in parts) == pytest.approx(whole.total("mpi_latesender"))


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    directory = stepping(window).write(tmp_path_factory.mktemp("window"))
    run(DEFAULT.square, "-s", directory)
    return directory


def test_steps_are_judged_alone_and_the_report_stays(experiment):
    before = {path: path.read_bytes() for path in experiment.iterdir() if path.is_file()}
    slow, even = digest(experiment, "--steps", "100-199"), digest(experiment, "--steps", "200-")
    assert slow["findings"][0]["gain_seconds"] == pytest.approx(100, rel=1e-3)
    assert slow["findings"][0]["when"]["text"] == "throughout" and not slow["coverage"]["whole"]
    assert not even["findings"] and not even["balanced"]
    lines = run(DEFAULT.square, "-s", "--steps", "100-199", experiment).stdout.splitlines()
    assert lines[1] == "All below covers only the 300 s from 102 s to 402 s (steps 100 to 199)."
    assert before == {path: path.read_bytes() for path in experiment.iterdir() if path.is_file()}


def test_a_part_keeps_the_numbers_of_its_steps_and_answers_questions(experiment):
    assert digest(experiment, "--from", 251.5)["findings"][0]["when"]["text"] == "in steps 150 to 199"
    answer, = digest(experiment, "--steps", "150-159", "--what-if", "faster=work:2")["what_if"]
    assert answer["gain_seconds"] == pytest.approx(15, rel=1e-3)


@pytest.mark.parametrize("options, complaint", [
    (("--from", "soon"), "takes seconds"), (("--from", "-1"), "takes seconds"), (("--to", "0"), "nothing lies"),
    (("--from", "5", "--to", "4"), "nothing lies"), (("--from", "9000"), "s long"), (("--steps", "9-3"), "such as"),
    (("--steps", "-3"), "such as"), (("--steps", "400-"), "steps 0 to 399"),
    (("--steps", "1", "--to", "9"), "neither")])
def test_a_bad_part_is_refused(experiment, options, complaint):
    assert complaint in run(DEFAULT.square, *options, experiment, status=1).stderr


def test_a_part_needs_what_it_names(experiment, tmp_path):
    assert "-o DIR" in run(DEFAULT.scout, "--from", 1, experiment, status=1).stderr
    assert "is a report" in run(DEFAULT.square, "--from", 1, experiment / "trace.cubex", status=1).stderr
    assert "main loop" in run(DEFAULT.square, "--steps", "1-2", Trace(2).write(tmp_path / "none"), status=1).stderr
    gaps = stepping(window, is_traced=lambda step: not 50 <= step < 90).write(tmp_path / "gaps")
    assert "next stretch is from 92" in run(DEFAULT.square, "--from", 60, "--to", 70, gaps, status=1).stderr
    assert "none of these steps" in run(DEFAULT.square, "--steps", "60-70", gaps, status=1).stderr
