"""Seeded random traces of valid MPI programs: no operation ends before those that it depends on have begun."""
import random

from traces import NONE, WORLD, Trace

LATENCY = 3e-6
MODELLED = ["MPI_Barrier", "MPI_Allreduce", "MPI_Bcast", "MPI_Reduce"]


class Simulation:
    def __init__(self, seed, collectives):
        self.chance, self.collectives = random.Random(seed), collectives
        self.size = self.chance.randint(2, 7)
        self.trace = Trace(self.size, end=None)
        self.now = [0.0] * self.size
        self.trace.needs = []  # (rank, start of a call, rank, end of a call that cannot end before that)
        self.comms = {WORLD: list(range(self.size))}
        for _ in range(2):
            members = self.chance.sample(range(self.size), self.chance.randint(2, self.size))
            self.comms[self.trace.comm(members)] = members

    def pass_time(self, rank, after=0.0, most=2e-5):
        self.now[rank] = max(self.now[rank], after) + self.chance.uniform(LATENCY, most)
        return self.now[rank]

    def compute(self):
        for rank in self.chance.sample(range(self.size), self.chance.randint(1, self.size)):
            self.trace[rank].call(self.chance.choice("abc"), self.pass_time(rank), self.pass_time(rank, most=2e-3))

    def message(self):
        source, to = self.chance.sample(range(self.size), 2)
        sent, posted, size = self.pass_time(source), self.pass_time(to), self.chance.choice([0, 8, 4096])
        self.trace[source].send(to, sent, self.pass_time(source, posted if size > 8 else 0), size=size)
        self.trace[to].recv(source, posted, self.pass_time(to, sent), size=size)
        self.trace.needs.append((source, sent, to, self.now[to]))

    def halo(self):
        shift, ranks = self.chance.randrange(1, self.size), range(self.size)
        posted, sent = [self.pass_time(rank) for rank in ranks], [self.pass_time(rank) for rank in ranks]
        for rank in ranks:
            source, to = (rank - shift) % self.size, (rank + shift) % self.size
            self.trace[rank].irecv(1, source, posted[rank], tag=1).isend(2, to, sent[rank], tag=1)
            self.trace[rank].wait([1, 2], self.pass_time(rank), self.pass_time(rank, max(sent[source], posted[to])))
            self.trace.needs.append((source, sent[source], rank, self.now[rank]))

    def collective(self):
        (comm, members), name = self.chance.choice(list(self.comms.items())), self.chance.choice(self.collectives)
        root = self.chance.randrange(len(members)) if name in ("MPI_Bcast", "MPI_Reduce") else NONE
        enters = [self.pass_time(rank) for rank in members]
        for index, rank in enumerate(members):
            sends = name != "MPI_Barrier" and (name != "MPI_Bcast" or index == root)
            receives = name != "MPI_Barrier" and (name != "MPI_Reduce" or index == root)
            needed = ([root] if name == "MPI_Bcast" else [] if name == "MPI_Reduce" and index != root
                      else range(index + 1 if name == "MPI_Scan" else len(members)))
            leave = self.pass_time(rank, max((enters[other] for other in needed), default=0))
            self.trace[rank].collective(name, enters[index], leave, 8 * sends, 8 * receives, root, comm)
            if name != "MPI_Alltoallv":
                self.trace.needs += [(members[other], enters[other], rank, leave) for other in needed]

    def run(self, steps):
        for _ in range(steps):
            self.chance.choice([self.compute, self.compute, self.message, self.message, self.halo, self.collective])()
        enters = [self.pass_time(rank) for rank in range(self.size)]
        for rank, enter in enumerate(enters):
            self.trace[rank].call("MPI_Finalize", enter, self.pass_time(rank, max(enters)))
            self.trace[rank].leave("main", self.pass_time(rank))
        return self.trace


def random_trace(seed, collectives=(*MODELLED, "MPI_Scan", "MPI_Alltoallv"), steps=120):
    return Simulation(seed, collectives).run(steps)
