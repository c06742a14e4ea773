"""Planted waits and known numbers of calls, with what might confuse a call tree."""
import threading
import time

from mpi4py import MPI

import tarry


def tiny(number):
    return number + 1


def fail(depth):
    if not depth:
        raise ValueError
    fail(depth - 1)


def numbers():
    yield from range(3)


def in_thread():
    for _ in range(4):
        list(numbers())


def dawdle():
    time.sleep(1)


class Solver:
    @tarry.region("exchange")
    def step(self, comm):
        if comm.rank == 0:
            dawdle()
            comm.Send(bytearray(100), 1)
        else:
            comm.Recv(bytearray(100), 0)  # the line that waits


def main():
    import json.tool  # noqa: F401
    total = sum(tiny(i) for i in range(100000))
    for _ in range(2):
        try:
            with tarry.region("risky"):
                fail(2)
        except ValueError:
            pass
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    tarry.pause()
    list(numbers())
    tarry.resume()
    MPI.COMM_WORLD.Barrier()
    Solver().step(MPI.COMM_WORLD)
    print(total)


main()
