"""Runs beyond EPK_TRACE_LIMIT: their totals are exact, their stretches whole, and their findings those of all the run.

The scenes' journals take 7 to 14 MB for each rank, so the limit is about a twentieth of them.
"""
import json
import os
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from support import DEFAULT, ROOT, Experiment, finish, run, start

LIMITED = {"EPK_TRACE_LIMIT": "400K"}
BUILDS = {"skin": (), "plain": None}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    directory = tmp_path_factory.mktemp("long")

    def built(way="skin"):
        if not (directory / way).exists():
            DEFAULT.compile(Path(__file__).parent / "long.c", directory / way, "-fopenmp", "-fno-ipa-icf",
                            skin=BUILDS[way])
        return directory / way
    return built


def digest(experiment, *options):
    return json.loads(run(DEFAULT.square, "--json", *options, experiment.directory).stdout)


def assert_whole_stretches(experiment):
    analysis = json.loads(experiment.report.files["analysis.json"])
    assert len(experiment.facts["stretches"]) >= 6
    assert (analysis["problems"], analysis["clocks"]["violations"], experiment.facts["warnings"]) == ([], 0, [])
    assert experiment.events("--silent")


def gain_of(found, function):
    return max(finding["gain_seconds"] for finding in found["findings"]
               if function in [cause["callpath"][-1] for cause in finding["causes"]])


def journals(program, directory, *words, ranks=2, env=LIMITED):
    run(*DEFAULT.mpirun(ranks), program, *words, env={"EPK_DIRECTORY": str(directory), **env})
    return directory


@pytest.mark.parametrize("scene, way", [("late", "skin"), ("late", "plain"), ("one", "skin")])
def test_the_gain_is_that_of_the_whole_run(tools, build, tmp_path, scene, way):
    experiment = tools.measure(tmp_path / "e", 2, build(way), scene, env=LIMITED)
    assert_whole_stretches(experiment)
    found = digest(experiment)
    assert found["seconds"] > 3 and found["coverage"]["scaled"] and found["coverage"]["traced_share"] < 0.9
    alone = experiment.total("time", "bottleneck(/.*)?", rank=1)
    assert alone > 2 and gain_of(found, "bottleneck") == pytest.approx(alone / 2, rel=0.25)
    assert experiment.total("visits", "MPI_Sendrecv", rank=0) == 440000
    assert experiment.total("bytes_sent", rank=0) == 4 * 440000
    assert "of the run was traced" in run(tools.square, "-s", experiment.directory).stdout.splitlines()[1]
    assert not [path for path in experiment.paths() if "MEASUREMENT OFF" in path or "epk_" in path]


def test_steps_are_counted_by_the_totals_and_a_part_has_only_its_stretches(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "growing", env=LIMITED)
    whole = digest(experiment)
    assert whole["steps"]["count"] == pytest.approx(200, abs=2)
    finding = whole["findings"][0]
    assert finding["when"]["pattern"] == "growing"
    assert finding["when"]["to_seconds"] == pytest.approx(0.024, rel=0.25)
    assert finding["when"]["share_of_steps"] == pytest.approx(finding["gain_seconds"] / whole["seconds"], rel=0.2)
    part = digest(experiment, "--from", "1")
    stretches = experiment.facts["stretches"]
    traced = sum(max(0, end - max(begin, stretches[0][0] + 1e9)) for begin, end in stretches) * 1e-9
    assert part["seconds"] == pytest.approx(traced, rel=0.05) and not part["coverage"]["whole"]
    assert part["findings"][0]["causes"][0]["callpath"][-1] == "bottleneck"
    refusal = run(tools.square, "--steps", "9000-9001", experiment.directory, status=1).stderr
    assert f"steps 0 to {whole['steps']['count'] - 1}" in refusal


def test_a_hybrid_run(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "hybrid", env=LIMITED)
    assert_whole_stretches(experiment)
    master, worker = (experiment.total("time", "bottleneck(/.*)?", thread=thread) / 2 for thread in (0, 1))
    assert worker > 2.4 and gain_of(digest(experiment), "bottleneck") == pytest.approx((worker - master) / 2, rel=0.25)


def test_a_checkpoint_between_stretches_is_not_lost(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "checkpoint", env=LIMITED)
    assert experiment.total("time", "write_checkpoint(/.*)?", rank=0) == pytest.approx(1.6, rel=0.15)
    assert gain_of(digest(experiment), "write_checkpoint") == pytest.approx(0.8, rel=0.25)


def test_messages_under_way_at_an_edge_shift_no_others(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "ahead", env=LIMITED)
    assert_whole_stretches(experiment)
    lengths = {"MPI_SEND": [], "MPI_RECV": []}
    for words in map(str.split, experiment.events().splitlines()):
        if words and words[0] in lengths and '"MPI_COMM_WORLD"' in words:
            lengths[words[0]].append(words[-1])
    assert len(lengths["MPI_SEND"]) > 500 and len(set(lengths["MPI_SEND"])) > 5
    assert lengths["MPI_SEND"] == lengths["MPI_RECV"]


def test_nor_do_those_that_overtake_others_with_other_tags(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "blocks", env={"EPK_TRACE_LIMIT": "2M"})
    assert_whole_stretches(experiment)
    sent, received = {}, {}
    for kind, tag, length in re.findall(r"\nMPI_(ISEND|RECV) .*Tag: (\d+), Length: (\d+)", experiment.events()):
        (received if kind == "RECV" else sent).setdefault(tag, []).append(length)
    assert len(sent) == 400 and len(sent["0"]) > 10 and sent == received


def count_partners(experiment):
    """By call, rank and partner."""
    groups = {number: [int(rank) for rank in re.findall(r"(\d+) \(", members)] for number, members in
              re.findall(r"^GROUP +(\d+) .*COMM_GROUP.* Members?: (.*)", experiment.events("-G"), re.MULTILINE)}
    counts, calls = Counter(), {}
    for line in experiment.events().splitlines():
        if line.startswith("ENTER"):
            calls[line.split()[1]] = line.split('"')[1]
        elif line.startswith("RMA_GROUP_SYNC"):
            rank = line.split()[1]
            counts.update((calls[rank], int(rank), partner) for partner in groups[re.findall(r"<(\d+)>", line)[-1]])
    return counts


def test_epochs_with_groups_are_matched_in_each_stretch(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 3, build(), "epochs", env={"EPK_TRACE_LIMIT": "800K"})
    assert_whole_stretches(experiment)
    counts = count_partners(experiment)
    for origin, target in (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1):
        assert (counts["MPI_Win_start", origin, target] == counts["MPI_Win_complete", origin, target] ==
                counts["MPI_Win_post", target, origin] == counts["MPI_Win_wait", target, origin] > 10)
    alone = experiment.total("time", "bottleneck(/.*)?", rank=1)
    assert alone > 3 and gain_of(digest(experiment), "bottleneck") == pytest.approx(alone * 2 / 3, rel=0.25)


@pytest.mark.parametrize("way", BUILDS)
def test_totals_of_threads_are_exact_and_below_their_callers(tools, build, tmp_path, way):
    experiment = tools.measure(tmp_path / "e", 1, build(way), "threads", env={"EPK_TRACE_LIMIT": "200K"})
    assert_whole_stretches(experiment)
    for thread in 0, 1:
        often, seldom = (experiment.total("visits", f"{caller}/small_teams/!\\$omp parallel[^/]*", thread=thread)
                         for caller in ("often", "seldom"))
        assert often + seldom == 60000 and seldom == pytest.approx(15000, abs=2 * thread)  # a worker's are shared out
        assert experiment.total("visits", r"one_team/[^/]*/[^/]*barrier[^/]*", thread=thread) == 30000 + 1
    assert experiment.total("visits", "MPI_Sendrecv") == 400000
    assert experiment.total("time", "small_teams", thread=0) < experiment.total("time", "small_teams/.*", thread=0) / 4


def test_all_kinds_of_operation_are_matched_alike_on_any_number_of_ranks(tools, tmp_path):
    program = tools.compile(ROOT / "tests/mpi/programs/random.c", tmp_path / "random")
    directory = journals(program, tmp_path / "e", 5, 25000, ranks=3)
    run(*tools.mpirun(2), tools.scout, "-o", tmp_path / "two", directory)
    run(tools.scout, directory)
    one, two = Experiment(directory), Experiment(tmp_path / "two")
    assert_whole_stretches(one)
    assert one.total("mpi_latesender") > 0
    assert one.report.values("mpi_latesender") == two.report.values("mpi_latesender")


def test_disk_use_stays_level(build, tmp_path):
    def used(steps):
        directory = journals(build(), tmp_path / str(steps), "chatter", steps, ranks=1)
        return sum(512 * path.stat().st_blocks for path in directory.glob("journal/*/*"))
    assert used(4000) < 1.25 * used(400) < 3e6


def test_a_hang_at_the_end_is_explained_also_while_it_lasts(tools, build, tmp_path):
    verdict = "Deadlock: rank 0 waits in MPI_Recv for rank 1, rank 1 waits in MPI_Barrier for rank 0."
    scan = start(tools.scan, "-e", tmp_path / "e", "timeout", "--kill-after=10", 100, *tools.mpirun(2), build(), "hang",
                 env=LIMITED)
    try:
        assert [scan.stdout.readline(), scan.stdout.readline()] == ["stuck\n"] * 2
        time.sleep(0.5)
        assert verdict in " ".join(run(tools.square, "-s", tmp_path / "e").stdout.split())
    finally:
        os.kill(scan.pid, signal.SIGTERM)
        finish(scan)
    experiment = Experiment(tmp_path / "e")
    found = digest(experiment)
    assert experiment.facts["standing"]["verdicts"] == [verdict] and len(experiment.facts["stretches"]) >= 6
    alone = experiment.total("time", "bottleneck(/.*)?", rank=1)
    assert gain_of(found, "bottleneck") == pytest.approx(alone / 2, rel=0.25)


def test_a_crash_is_explained_though_others_went_on(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "crash", env=LIMITED, status=139)
    assert experiment.facts["ending"]["first_failure"]["function"] == "broken"
    assert [group["callpath"] for group in experiment.facts["standing"]["groups"] if group["ranks"] == [[1, 1]]] == [
        ["main", "broken"]]
    assert experiment.total("visits", "MPI_Sendrecv", rank=1) == 440000


@pytest.mark.parametrize("suffix", [".totals", ".stretches"])
def test_damaged_files_are_named_and_kept(tools, build, tmp_path, suffix):
    directory = journals(build(), tmp_path / "e", "chatter", 200, ranks=1)
    [damaged] = directory.glob(f"journal/*/0{suffix}")
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:5000] if suffix == ".totals" else whole[:6000] + bytes(3000) + whole[9000:])
    assert "damaged" in run(tools.scout, directory).stderr
    assert Experiment(directory).facts["coverage"]["incomplete_ranks"] == [0] and damaged.exists()


def test_a_window_is_traced_and_totals_cover_the_run(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, build(), "late", scan=["--from", "1", "--to", "2.5"])
    [(begin, end)] = experiment.facts["stretches"]
    assert (end - begin) * 1e-9 == pytest.approx(1.5, abs=0.3)
    assert experiment.total("visits", "MPI_Sendrecv") == 880000
    assert experiment.events().count("MPI_SEND") < 700000
    assert json.loads(experiment.report.files["analysis.json"])["problems"] == []


def assert_gains_half(experiment):
    [answer] = digest(experiment, "--what-if", "faster=bottleneck:2")["what_if"]
    assert answer["gain_seconds"] == pytest.approx(experiment.total("time", "bottleneck(/.*)?") / 2, rel=0.25)


@pytest.mark.parametrize("scene", ["joins", "semaphore"])
def test_threads_gain_though_their_join_lies_outside_the_window(tools, build, tmp_path, scene):
    assert_gains_half(tools.measure(tmp_path / "e", 1, build(), scene, scan=["--from", "1", "--to", "1.8"]))


@pytest.mark.parametrize("scene", ["joins", "semaphore"])
def test_threads_gain_though_they_are_killed_before_their_join(tools, build, tmp_path, scene):
    scan = start(tools.scan, "-e", tmp_path / "e", build(), scene)
    try:
        assert scan.stdout.readline() == "started\n"
        time.sleep(1)
    finally:
        os.kill(scan.pid, signal.SIGTERM)
        finish(scan)
    assert_gains_half(Experiment(tmp_path / "e"))


def test_a_window_after_the_end_leaves_the_totals(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, build(), "chatter", 10, scan=["--from", "1000"])
    assert "there are only totals" in experiment.facts["warnings"][0] and not (tmp_path / "e/traces.otf2").exists()
    assert experiment.total("visits", "MPI_Sendrecv") == 20000 and digest(experiment)["ranks"] == 1


def test_a_window_ends_at_the_limit(tools, build, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, build(), "chatter", 200, scan=["--to", "1000"], env=LIMITED)
    assert "where EPK_TRACE_LIMIT was reached" in experiment.facts["warnings"][0]
    assert experiment.total("visits", "MPI_Sendrecv") == 400000


@pytest.mark.parametrize("options, complaint", [
    (["--from", "soon"], "--from is 'soon', but must be seconds"), (["--to", "1,5"], "--to is '1,5', but must be"),
    (["--from", "5", "--to", "2"], "--to must be later than --from"), (["--to", "0"], "--to must be later"),
    (["-s", "--from", "1"], "a summary has no trace")])
def test_a_bad_window_is_refused(tools, tmp_path, options, complaint):
    assert complaint in run(tools.scan, *options, "true", cwd=tmp_path, status=2).stderr
