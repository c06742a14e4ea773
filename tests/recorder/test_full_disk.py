"""Disks that fill up, during the run and during its analysis."""
import struct

import pytest

from endings import PROGRAMS, UNTHROTTLED, assert_stopped_once
from support import Experiment, run

LEAKING = {"ASAN_OPTIONS": "detect_leaks=0"}  # an archive that failed is left open on purpose


@pytest.fixture
def on_small_disk(tmp_path):
    """The start of a command line on which `disk` has this size. What is left on it is copied to `left`."""
    (tmp_path / "disk").mkdir()

    def prefix(size, keep=True):
        copy = "cp -a disk left" if keep else ":"
        return ["unshare", "-m", "sh", "-c",
                f'mount -t tmpfs -o size={size} none disk || exit; "$@"; status=$?; {copy}; exit $status', "sh"]
    if run(*prefix("1m", keep=False), "true", cwd=tmp_path, status=None).returncode:
        pytest.skip("no right to mount a small disk")
    return prefix


def write_journals(experiment, calls):
    """One process that calls one function, in the layout of journal/format.h."""
    def head(spilled):
        return b"TARRYJNL" + struct.pack("<IiQQQQ", 2, 0, 0, 0, spilled, 1000)
    directory = experiment / "journal/host.1.18d0000000000000"
    directory.mkdir(parents=True)
    facts = struct.pack("<72sQiiii8B9Q", b"host", 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, *3 * [1000, 1000, 10 ** 18])
    (directory / "process").write_bytes((head(0) + facts).ljust(4096, b"\0"))
    body = bytes([3 << 2 | 3, 1, 1, 0, 16]) + calls * struct.pack("<IH", 9 << 16 | 1 << 2 | 1, 9 << 1)
    (directory / "0").write_bytes(head(len(body)).ljust(4096 + (1 << 20), b"\0") + body)


@pytest.mark.live
@pytest.mark.parametrize("holds", ["journals", "experiment"])
def test_full_disk_stops_the_recording_only(tools, ending, on_small_disk, tmp_path, holds):
    place, env = ("e", {"EPK_LDIR": "disk"}) if holds == "journals" else ("disk/e", {})
    result = run(*on_small_disk("6m", keep=False), tools.scan, "-e", place, *tools.mpirun(2), ending, "well", 100,
                 20000, cwd=tmp_path, env={"TMPDIR": str(tmp_path), **env, **UNTHROTTLED})
    [report] = tmp_path.glob("**/trace.cubex")
    experiment = Experiment(report.parent, result)
    assert_stopped_once(experiment, "No space left")
    assert 5 < experiment.total("visits", "iteration", rank=0) < 100


@pytest.mark.live
def test_the_output_and_the_report_find_room(tools, on_small_disk, tmp_path):
    program = tools.compile(PROGRAMS / "messages.c", tmp_path / "messages", skin=None)
    run(*on_small_disk("12m"), "env", "-C", "disk", tools.scan, "-e", "e", *tools.mpirun(2), program, 1000000,
        cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert [path.stat().st_size for path in tmp_path.glob("left/output.*")] == [100000, 100000]
    assert Experiment(tmp_path / "left/e").total("visits", "MPI_Sendrecv") > 50000
    assert (tmp_path / "left/e/report.html").exists() and (tmp_path / "left/e/journal").exists()


# libotf2 writes in pieces of 4 MB, and the rest as it closes a file; the last sizes fail in the definitions.
@pytest.mark.parametrize("calls, size", [(500000, "3m"), (500000, "6m"), (500000, "10m"), (100000, "1m"), (1, "4k"),
                                         (1, "8k"), (1, "12k"), (1, "16k")])
def test_a_failed_write_ends_the_conversion_cleanly(tools, on_small_disk, tmp_path, calls, size):
    write_journals(tmp_path / "e", calls)
    (tmp_path / "e/epik.filt").write_text("absent")  # with a filter, the size of the trace cannot be foreseen
    result = run(*on_small_disk(size), tools.scout, "-o", "disk", "e", cwd=tmp_path, status=3, env=LEAKING)
    assert "No space left" in result.stderr and "Sanitizer" not in result.stderr
    assert not list((tmp_path / "left").iterdir())


def test_square_makes_the_trace_elsewhere_and_keeps_the_report(tools, on_small_disk, tmp_path):
    write_journals(tmp_path / "e", 500000)
    (tmp_path / "temporary").mkdir()
    script = f"cp -r e disk && {tools.square} -s disk/e && {tools.square} -s -v disk/e 2>again"
    run(*on_small_disk("8m"), "sh", "-c", script, cwd=tmp_path, env={"TMPDIR": str(tmp_path / "temporary")})
    assert Experiment(tmp_path / "left/e").total("visits", r"unknown\+0x10") == 500000
    assert "scout" not in (tmp_path / "again").read_text() and not list((tmp_path / "temporary").iterdir())
