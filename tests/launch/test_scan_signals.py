import json
import os
import pty
import re
import select
import signal
import time

import pytest

from support import ENVIRONMENT, Experiment, finish, run, start


def start_hung(tools, planted, directory):
    """Returns scan and the pids of its two ranks, once both have started."""
    process = start(tools.scan, "-e", directory, *tools.mpirun(2), planted, 100000)
    return process, [int(re.search(r"pid (\d+)", process.stdout.readline())[1]) for _ in range(2)]


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as status:
        return int(status.read().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("target, number", [("scan", signal.SIGTERM), ("group", signal.SIGINT),
                                            ("launcher", signal.SIGKILL)])
def test_an_interrupted_run_is_analysed_and_leaves_no_process(tools, planted, tmp_path, target, number):
    process, ranks = start_hung(tools, planted, tmp_path / "e")
    os.kill({"scan": process.pid, "group": -process.pid, "launcher": parent_of(ranks[0])}[target], number)
    result = finish(process)
    launch = json.loads((tmp_path / "e/launch.json").read_text())
    assert result.returncode == launch["status"] != 0 and launch["signal"] == number
    assert not any(map(is_alive, ranks))
    assert Experiment(tmp_path / "e").total("visits", "MPI_Init") == 2


def test_killing_scan_ends_the_run_and_square_finishes_it(tools, planted, tmp_path):
    process, ranks = start_hung(tools, planted, tmp_path / "e")
    process.kill()
    finish(process)
    deadline = time.monotonic() + 30
    while any(map(is_alive, ranks)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    run(tools.square, "-s", tmp_path / "e")
    assert Experiment(tmp_path / "e").total("visits", "MPI_Init") == 2


def test_a_program_that_handles_signals_keeps_its_status(tools, tmp_path):
    program = "trap 'echo checkpoint' USR1; trap 'exit 42' TERM; echo ready; while :; do sleep 0.05; done"
    process = start(tools.scan, "sh", "-c", program, cwd=tmp_path)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "checkpoint\n"
    process.terminate()
    assert finish(process).returncode == 42


@pytest.mark.parametrize("first", ["pass", "os.setpgrp()"])
def test_ctrl_c_arrives_once(tools, tmp_path, first):
    program = f"""if True:
        import os, signal
        {first}
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("ready", flush=True)
        signal.sigwait([signal.SIGINT])
        raise SystemExit(21 if signal.sigtimedwait([signal.SIGINT], 0.3) is None else 22)"""
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(tools.scan, ["scan", "-e", tmp_path / "e", "/usr/bin/python3", "-c", program], ENVIRONMENT)
    shown = b""
    while b"ready" not in shown:
        assert select.select([terminal], [], [], 60)[0]
        shown += os.read(terminal, 1000)
    os.write(terminal, b"\x03")
    with pytest.raises(OSError):  # the terminal's end
        while select.select([terminal], [], [], 60)[0]:
            os.read(terminal, 1000)
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 21
