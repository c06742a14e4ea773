"""No verdict rests on what was not recorded."""
import json
import shutil
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

from support import DEFAULT, run


@pytest.fixture(scope="module")
def play(tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("partial")
    program = tools.compile(Path(__file__).parent / "partial.c", directory / "partial", "-fopenmp")

    def measure(scene, ranks=2, stops=False, scan=()):
        place = directory / "-".join([scene, str(ranks), str(stops), *scan])
        quota = ["prlimit", "--fsize=4300000"] if stops else []  # Open MPI's shared memory takes 4 MiB
        return place if place.exists() else tools.measure(place, ranks, *quota, program, scene, scan=scan).directory
    return measure


def square(*words, **options):
    return run(DEFAULT.square, *words, **options)


def digest(*words):
    return json.loads(square("--json", *words).stdout)


@pytest.mark.parametrize("scene", ["late", "late-one", "late-one-even"])
def test_a_run_is_judged_only_up_to_the_first_stop(play, scene):
    directory = play(scene, stops=True)
    found = digest(directory)
    coverage = found["coverage"]
    assert not coverage["whole"] and coverage["run_seconds"] > (2 if "even" in scene else 3)
    assert coverage["seconds"] < coverage["run_seconds"] - 0.9 and found["efficiency"]["load_balance"] > 0.8
    assert not found["balanced"] and "well balanced" not in found["verdict"]
    assert square("-s", directory).stdout.splitlines()[1].startswith("Recording stopped early: all below covers only")
    assert coverage["text"] in (directory / "report.html").read_text()


@pytest.mark.parametrize("lost", ["2.evt", f"{(1 << 32) + 2}.evt"], ids=["master", "worker"])
def test_a_missing_rank_is_given_no_work(play, tmp_path, lost):
    directory = shutil.copytree(play("threads", 3), tmp_path / "e")
    (directory / "traces" / lost).unlink()
    found = digest("-F", directory)
    [finding] = [each for each in found["findings"] if each["gain_seconds"] > 0.3]
    assert finding["kind"] == digest(play("threads", 3))["findings"][0]["kind"] and finding["ranks"] == [[0, 1]]
    assert finding["gain_seconds"] == pytest.approx(1, rel=0.2)
    assert found["efficiency"]["mpi"]["load_balance"] > 0.9 and "transfer" not in found["efficiency"]
    assert (found["ranks"], found["coverage"]["ranks"], found["coverage"]["incomplete_ranks"]) == (3, 2, [[2, 2]])
    assert "Events of rank 2 are missing" in square("-s", directory).stdout.splitlines()[1]


def test_a_summary_leaves_a_missing_rank_out_too(tools, play, tmp_path):
    program = play("after").parent / "partial"
    run(*tools.mpirun(3), program, "after", cwd=tmp_path, env={"EPK_DIRECTORY": "e", "EPK_SUMMARY": "1"})
    shutil.rmtree(sorted(tmp_path.glob("e/journal/[!.]*"))[-1])
    found = digest(tmp_path / "e")
    assert found["coverage"]["ranks"] == 2 and found["efficiency"]["load_balance"] > 0.9 and not found["findings"]


def test_work_after_mpi_is_judged_as_well(play):
    found = digest(play("after"))
    assert "well balanced" in found["verdict"] and found["efficiency"]["parallel"] > 0.9 and found["coverage"]["whole"]


def test_a_partial_run_is_not_compared_or_passed(play):
    whole, partial = play("late"), play("late", stops=True)
    compared = digest("--diff", whole, partial)
    assert (compared["comparable"], compared["change"], compared["regions"]) == (False, None, [])
    assert compared["verdict"] == "B was recorded only in part, so the runs cannot be compared."
    for inputs in (["--diff", whole, partial], ["--diff", partial, whole], [partial]):
        assert "cannot judge" in square("-s", "--fail-above", "5", *inputs, status=1).stderr
    assert digest("--diff", whole, whole, "--fail-above", "5")["comparable"]


def test_runs_of_different_size_are_compared_but_not_passed(play):
    runs = play("after"), play("after", 3)
    assert digest("--diff", *runs)["verdict"].startswith("The runs are not alike: A ran with 2 ranks, and B with 3")
    assert "cannot judge" in square("-s", "--fail-above", "50", "--diff", *runs, status=1).stderr


def test_an_earlier_releases_report_shows_no_secret_and_no_verdict_on_a_gap(play, tmp_path):
    with tarfile.open(play("late", stops=True) / "trace.cubex") as source, \
            tarfile.open(tmp_path / "old.cubex", "w", format=tarfile.USTAR_FORMAT) as copy:
        for member in source:
            data = source.extractfile(member).read()
            if member.name == "run.json":
                facts = {key: value for key, value in json.loads(data).items() if key not in ("coverage", "missing")}
                data = json.dumps({**facts, "command": ["app", "--token", "hunter2"]}).encode()
            member.size = len(data)
            copy.addfile(member, BytesIO(data))
    found = digest(tmp_path / "old.cubex")
    assert "efficiency" not in found and not found["findings"] and not found["coverage"]["whole"]
    assert found["command"] == "app --token ***"


def test_a_missing_rank_is_noticed_without_mpi(tools, tmp_path):
    program = tools.compile(Path(__file__).parent.parent / "launch/serial.c", tmp_path / "serial", mpi=False)
    run(*tools.mpirun(3), "sh", "-c", f"echo $$ >pid.$OMPI_COMM_WORLD_RANK; exec {program}", cwd=tmp_path,
        env={"EPK_DIRECTORY": "e"})
    shutil.rmtree(next(tmp_path.glob(f"e/journal/*.{(tmp_path / 'pid.1').read_text().strip()}.*")))
    found = digest(tmp_path / "e")
    assert (found["ranks"], found["coverage"]["incomplete_ranks"]) == (3, [[1, 1]])
    assert (tmp_path / "e/journal").exists()


def test_the_trace_alone_knows_where_recording_stopped(play, tmp_path):
    original = play("late-one", stops=True)
    directory = shutil.copytree(original, tmp_path / "e")
    (directory / "run.json").unlink()
    coverage = digest("-F", directory)["coverage"]
    assert not coverage["whole"] and coverage["seconds"] == digest(original)["coverage"]["seconds"]


def test_calculating_does_not_make_a_partial_run_whole(play, tmp_path):
    whole, partial = play("late"), play("late", stops=True)
    square("--algebra", "mean", whole, partial, "-o", tmp_path / "once.cubex")
    square("--algebra", "mean", whole, tmp_path / "once.cubex", "-o", tmp_path / "twice.cubex")
    square("--algebra", "mean", whole, whole, "-o", tmp_path / "whole.cubex")
    assert [digest("--diff", whole, tmp_path / f"{name}.cubex")["comparable"] for name in ("twice", "whole")] == [
        False, True]


def test_another_program_is_not_alike_but_another_build_is(tools, play, tmp_path):
    other = tools.compile(Path(__file__).parent.parent / "launch/planted.c", tmp_path / "other")
    renamed = shutil.copy(play("after").parent / "partial", tmp_path / "renamed")
    runs = [tools.measure(tmp_path / "a", 2, other), tools.measure(tmp_path / "b", 2, renamed, "late")]
    assert [digest("--diff", play("late"), each.directory)["comparable"] for each in runs] == [False, True]
