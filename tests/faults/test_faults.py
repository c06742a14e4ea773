"""Programs with a known fault: the first finding offers the fix, with the gain that the fix really has."""
import json
import re
from pathlib import Path

import pytest

from support import DEFAULT, run

pytestmark = pytest.mark.live
HERE = Path(__file__).parent

# The case, its ranks, the remedy that its fix applies, the code that the remedy names, and words of the listing.
CASES = [
    ("mpi chain", 4, "wait_later", "MPI_Recv", "Ranks 0 > 1 > 2 > 3 take turns"),
    ("mpi barrier", 4, "remove_barrier", "MPI_Barrier", "Removing the barrier would save about"),
    ("mpi moving", 4, "balance_each_step", "particles", "Another rank is the slowest each time"),
    ("mpi wavefront", 4, "wait_later", "MPI_Recv", "if it does, sending smaller pieces"),
    ("mpi wavefront_2d", 9, "wait_later", "MPI_Recv", "take turns"),
    ("mpi ring", 4, "balance", "compute", "from rank 2 to"),
    ("mpi coarse", 4, "smaller_tasks", "do_task", "4 tasks for 3 workers"),
    ("mpi slow_master", 4, "relieve_master", "prepare_task", "Rank 0 cannot hand out work"),
    ("mpi longest_last", 4, "longest_task_first", "do_task", "13 tasks for 3 workers"),
    ("mpi coupled", 8, "balance", "atmosphere", "more ranks"),
    ("mpi blocking", 2, "wait_later", "MPI_Sendrecv", "MPI_Irecv and MPI_Isend in place of"),
    ("mpi early_wait", 4, "wait_later", "MPI_Waitall", "behind the work that follows"),
    ("mpi checkpoint", 4, "balance", "write_file", "one rank works alone"),
    ("mpi reader", 4, "balance", "read_file", "one rank works alone"),
    ("mpi halo", 6, "balance", "compute", "from rank 3 to"),
    ("mpi episode", 4, "balance_each_step", "compute", "its load moves"),
    ("mpi hidden", 4, "balance", "chemistry", "and evening out radiation"),
    ("mpi inorder", 4, "receive_any_order", "MPI_Recv", "MPI_ANY_SOURCE in MPI_Recv"),
    ("mpi wait_in_order", 3, "receive_any_order", "MPI_Wait", "MPI_Waitany in place of"),
    ("mpi progress", 2, "make_progress", "interior", "while the partner is in interior"),
    ("mpi window_lock", 3, "lock_less", "MPI_Win_(lock|flush)", "window lock"),
    ("threads serialpack", 2, "use_threads", "pack", "leaves threads idle"),
    ("threads critical", 1, "lock_less", r"!\$omp critical.*", "moving update_table"),
    ("threads mutex", 1, "lock_less", "pthread_mutex_lock", "moving update_table"),
    ("threads bigtask", 1, "longest_task_first", "leaf", "25 tasks for 4 threads"),
    ("threads triangle", 1, "balance_threads", r"!\$omp parallel.*", "schedule(dynamic)"),
    ("threads nowait", 1, "remove_barrier", r"!\$omp implicit barrier.*", "nowait"),
]


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    directory = tmp_path_factory.mktemp("faults")

    def measure(case, ranks, *words):
        """Returns the experiment, and how long its main part took."""
        name, fault = case.split()
        if not (directory / name).exists():
            DEFAULT.compile(HERE / f"{name}.c", directory / name, "-fopenmp", "-rdynamic", "-fno-ipa-icf",
                            "-fno-ipa-cp")
        place = tmp_path_factory.mktemp(fault) / "e"
        output = DEFAULT.measure(place, ranks, directory / name, fault, *words).result.stdout
        return place, float(re.search(r"elapsed (\S+)", output)[1])
    return measure


def digest(*words):
    return json.loads(run(DEFAULT.square, "--json", *words).stdout)


def listing(*words):
    return " ".join(run(DEFAULT.square, "-s", *words).stdout.split())


@pytest.mark.parametrize("case, ranks, remedy, code, words", CASES, ids=[case[0] for case in CASES])
def test_the_first_finding_offers_the_fix_with_its_gain(play, case, ranks, remedy, code, words):
    experiment, before = play(case, ranks)
    measured = before - play(case, ranks, "fixed")[1]
    finding = digest(experiment)["findings"][0]
    [offered] = [each for each in finding["remedies"] if each["remedy"] == remedy]
    gain = offered["gain_seconds"]
    assert gain == pytest.approx(measured, rel=0.15) or offered["gain_is_bound"] and measured <= gain < 2 * measured
    assert re.fullmatch(code, offered["callpath"][-1]) and offered["file"].endswith(".c") and offered["line"] > 0
    assert finding["gain_seconds"] == finding["remedies"][0]["gain_seconds"] and not finding["noise"]
    assert words in listing(experiment)


def test_even_slow_code_has_its_gain_among_the_hottest(play):
    experiment, before = play("mpi evenslow", 4)
    hottest = digest(experiment)["hottest"][0]
    assert hottest["name"] == "slow_kernel"
    assert hottest["gain_seconds"] == pytest.approx(before - play("mpi evenslow", 4, "fixed")[1], rel=0.15)
    assert "gain if twice as fast" in listing(experiment)


@pytest.mark.parametrize("case, ranks, words, verdict", [
    ("mpi healthy", 8, [], "well balanced"), ("mpi coarse", 4, ["fixed"], "Rank 0 keeps its 3 workers busy")])
def test_a_healthy_run_gets_no_advice(play, case, ranks, words, verdict):
    found = digest(play(case, ranks, *words)[0])
    assert not found["has_bottleneck"] and verdict in found["verdict"]
    assert not [each for each in found["findings"] if not each["noise"] and each["kind"] != "collective_cost"]


def test_what_if_takes_a_line_of_the_source(play):
    experiment, _ = play("mpi barrier", 4)
    line = 1 + next(i for i, text in enumerate((HERE / "mpi.c").read_text().splitlines()) if "/* needless */" in text)
    report = (experiment / "trace.cubex").read_bytes()
    answers = digest("--what-if", f"remove_barrier=faults/mpi.c:{line}", "--what-if", f"wait_later=mpi.c:{line}",
                     experiment)["what_if"]
    assert [answer["gain_seconds"] for answer in answers] == pytest.approx([0.9, 0.9], rel=0.15)
    assert "no barrier" in run(DEFAULT.square, "--what-if", f"remove_barrier=pi.c:{line}", experiment, status=1).stderr
    assert (experiment / "trace.cubex").read_bytes() == report
