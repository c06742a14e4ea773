"""square on real experiments: unanalysed, running, and killed."""
import json
import signal
import time
from pathlib import Path

import pytest

from reports import digest, square
from support import BUILD, DEFAULT, finish, run, start

SOURCE = Path(__file__).with_name("planted.c")


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {mark} */" in line)


@pytest.fixture(scope="module")
def program(tools, tmp_path_factory):
    return tools.compile(SOURCE, tmp_path_factory.mktemp("planted") / "planted")


def test_a_trace_is_analysed_once_and_again_on_request(tools, program, tmp_path):
    experiment = tools.measure(tmp_path / "run", 2, program, env={"SCAN_TRACE_ANALYZER": "none"}).directory
    first = digest(experiment)["findings"][0]
    assert first["metric"] == "mpi_latesender" and first["line"] == line_of("late")
    assert first["causes"][0]["callpath"][-1] == "assemble" and first["causes"][0]["ranks"] == [[0, 0]]
    assert first["gain_seconds"] == pytest.approx(0.6, rel=0.2)

    assert not square("-v", experiment).stderr and (experiment / "report.html").exists()
    written = (experiment / "trace.cubex").stat().st_ino
    square("-s", "-F", experiment)
    assert (experiment / "trace.cubex").stat().st_ino != written

    square("--chrome", tmp_path / "trace.json", "--ranks", "1", experiment)
    names = {event.get("name") for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]}
    assert "MPI_Recv" in names and "MPI_Send" not in names


def test_each_of_two_traces_in_a_folder_gets_its_own_report(tmp_path):
    for name, ranks in ("first", 2), ("second", 3):
        run(BUILD / "bench/generate_trace", tmp_path / name, "ring", ranks, 5)
        for ending in "", ".def", ".otf2":
            (tmp_path / name / f"traces{ending}").rename(tmp_path / f"{name}_trace{ending}")
    run(DEFAULT.scout, tmp_path / "first_trace.otf2")
    scratch = {"TMPDIR": str(tmp_path)}
    assert [digest(tmp_path / f"{name}_trace.otf2", env=scratch)["ranks"] for name in ("second", "first")] == [3, 2]
    assert "several traces" in square("-F", tmp_path, status=1).stderr


def test_a_hang_is_explained_while_it_lasts_and_after_it(tools, program, tmp_path):
    experiment, scratch = tmp_path / "run", {"TMPDIR": str(tmp_path)}
    scan = start(tools.scan, "-e", experiment, *tools.mpirun(2), program, "hang", cwd=tmp_path)
    try:
        deadline, text = time.monotonic() + 60, ""
        while "Deadlock" not in text and time.monotonic() < deadline:
            time.sleep(0.5)
            text = square("-s", experiment, env=scratch, status=None).stdout
        assert (
            "still running" in text.splitlines()[1] and "Deadlock" in text and f"planted.c:{line_of('stuck')}" in text
        )
        assert not (experiment / "trace.cubex").exists() and not (experiment / "report.html").exists()
    finally:
        scan.send_signal(signal.SIGTERM)
        finish(scan)
    after = digest(experiment)
    assert after["ending"]["kind"] == "failed" and "Deadlock" in after["standing"]["verdicts"][0]
    assert after["findings"][0]["causes"][0]["callpath"][-1] == "assemble"
