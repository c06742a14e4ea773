"""terminal.py LINE COMMAND...: types the line into a shell that Slurm starts on a terminal."""
import os
import pty
import signal
import sys


def is_connected():
    """Slurm 22.05 now and then fails to connect its shell, and then hangs before anything has run."""
    before = set(os.listdir())
    pid, terminal = pty.fork()
    if not pid:
        os.execvp(sys.argv[2], sys.argv[2:])
    os.write(terminal, sys.argv[1].encode() + b"\n")
    seen = b""
    try:
        while piece := os.read(terminal, 4096):
            os.write(1, piece)
            seen += piece
            if b"failed reading io init message" in seen and set(os.listdir()) == before:
                os.kill(pid, signal.SIGKILL)
                os.system("scancel --me")
                return False
    except OSError:  # the shell has ended
        pass
    return True


sys.exit(not any(is_connected() for _ in range(3)))
