"""The same as planted.c."""
import time

from mpi4py import MPI


def react(rank):
    time.sleep(0.001 if rank else 0.5)
    return rank + 1


world = MPI.COMM_WORLD
world.Barrier()
total = sum(world.allreduce(react(world.rank)) for _ in range(4))
if world.rank == 0:
    print(total)
