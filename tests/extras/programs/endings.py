"""Workers that end in every way. The output says what their parent saw: endings.py START METHOD | daemon FIFO"""
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time


def step():
    pass


def returns():
    step()


def raises():
    step()
    raise SystemExit(3)


def exits():
    step()
    os._exit(4)


def kills_itself():
    step()
    os.kill(os.getpid(), signal.SIGKILL)


def replaces_itself():
    step()
    os.execv("/bin/sh", ["sh", "-c", "sleep 1; exit 5"])


def fails_to_replace_itself():
    try:
        os.execv("/nonexistent", ["nothing"])
    except OSError:
        step()


def grandchild():
    step()


def forks_again():
    child = multiprocessing.get_context("fork").Process(target=grandchild)
    child.start()
    child.join()
    step()


def in_thread():
    step()


def has_thread():
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    step()


def runs_program():
    print(subprocess.run(["echo", "echoed"], preexec_fn=os.setsid, capture_output=True).stdout, flush=True)
    step()


def is_terminated(ready):
    step()
    ready.set()
    time.sleep(60)


def end_in_every_way(context):
    for target in (returns, raises, exits, kills_itself, replaces_itself, fails_to_replace_itself, forks_again,
                   has_thread, runs_program):
        worker = context.Process(target=target)
        worker.start()
        worker.join()
        print(target.__name__, worker.exitcode, flush=True)
    ready = context.Event()
    worker = context.Process(target=is_terminated, args=[ready])
    worker.start()
    ready.wait()
    time.sleep(1)
    worker.terminate()
    time.sleep(1)
    worker.join()
    print("is_terminated", worker.exitcode)


def daemon(fifo):
    if os.fork():
        return
    os.setsid()
    os.closerange(0, 3)
    signal.alarm(60)
    with open(fifo) as orders:
        orders.read()
    step()
    os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "daemon":
        daemon(sys.argv[2])
    else:
        end_in_every_way(multiprocessing.get_context(sys.argv[1]))
