"""In a batch job scan passes on scout's progress while it works, and keeps its other messages for the log."""
from support import BUILD, finish, run, start

LAUNCHER = """#!/bin/sh
shift 2
case $1 in */scout)
    echo 'scout: warning: for the log' >&2
    printf '0: scout: still reading the trace,' >&2
    echo ' 40 % (10 s so far)' >&2
    read -r _ <seen
esac
exec "$@"
"""


def test_progress_is_passed_on_at_once(tools, tmp_path):
    (tmp_path / "go").write_text(LAUNCHER)
    (tmp_path / "go").chmod(0o755)
    run("mkfifo", tmp_path / "seen")
    run(BUILD / "bench/generate_trace", tmp_path / "e", "ring", 2, 10)
    scan = start("timeout", 60, tools.scan, "-a", "-e", "e", "./go", "-n", 1, "true", cwd=tmp_path,
                 env={"SCAN_MPI_LAUNCHER": "go"})
    assert scan.stderr.readline() == "0: scout: still reading the trace, 40 % (10 s so far)\n"
    (tmp_path / "seen").write_text("\n")
    result = finish(scan, 60)
    assert result.returncode == 0 and "scout: " not in result.stderr
    assert "for the log" in (tmp_path / "e/scout.log").read_text()
