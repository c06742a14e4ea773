"""Seeded random traces of valid programs: no operation ends before those that it depends on have begun.

No draw depends on a time. So the same seed with other `speeds` is the same program run again, with some functions
faster, and its run time is what a replay should predict."""
import collections
import random

from traces import NONE, OPENMP, PTHREAD, WORLD, Trace, fence, lock_window, record, sync_with, unlock_window

LATENCY = 3e-6
MODELLED = ["MPI_Barrier", "MPI_Allreduce", "MPI_Bcast", "MPI_Reduce"]
MESSAGES = "compute", "compute", "message", "message", "halo", "collective"
THREADS = "team", "posix_thread"
WINDOWS = "fence", "exposure"
EVERYTHING = *MESSAGES, *THREADS, *WINDOWS, "tasks", "window_lock"
PARALLEL, CLOSING, TASK = "!$omp parallel", "!$omp implicit barrier", "!$omp task"
TASK_BARRIER = "!$omp barrier with tasks"


class Simulation:
    """A place is a rank, which stands for its master thread, or a rank and another thread."""

    def __init__(self, seed, collectives, speeds):
        self.chance, self.collectives, self.speeds = random.Random(seed), collectives, speeds
        self.size = self.chance.randint(2, 7)
        self.trace = Trace(self.size, end=None)
        self.now = collections.defaultdict(float)
        self.counts = collections.Counter()
        self.released = {}  # by lock of threads: the start of its last release
        self.unlocking = {}  # by target: when the last holder of its window began to unlock
        self.trace.work = collections.Counter()  # by place and function
        self.trace.needs = []  # (place, start of a call, place, end of a call that cannot end before that)
        self.comms = {WORLD: list(range(self.size))}
        for _ in range(2):
            members = self.chance.sample(range(self.size), self.chance.randint(2, self.size))
            self.comms[self.trace.comm(members)] = members

    def pass_time(self, place, after=0.0, most=2e-5, speed=1):
        self.now[place] = max(self.now[place], after) + self.chance.uniform(LATENCY, most) / speed
        return self.now[place]

    def next_number(self, *key):
        self.counts[key] += 1
        return self.counts[key]

    def work(self, place, most=2e-3):
        name, enter = self.chance.choice("abc"), self.pass_time(place)
        self.trace[place].call(name, enter, self.pass_time(place, most=most, speed=self.speeds.get(name, 1)))
        self.trace.work[place, name] += self.now[place] - enter

    def call(self, place, name, first=(), last=(), needs=(), enter=None):
        """`needs` holds places and times of starts, and so does the result for this call."""
        enter = enter or self.pass_time(place)
        leave = self.pass_time(place, max((time for _, time in needs), default=0))
        self.trace[place].call(name, enter, leave, first, last)
        self.trace.needs += [(*need, place, leave) for need in needs]
        return place, enter

    def meet(self, places, name, *records):
        starts = [(place, self.pass_time(place)) for place in places]
        for place, enter in starts:
            self.call(place, name, *records, needs=starts, enter=enter)

    def compute(self):
        for rank in self.chance.sample(range(self.size), self.chance.randint(1, self.size)):
            self.work(rank)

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
            self.trace[rank].irecv(1, source, posted[rank], 1, 4096).isend(2, to, sent[rank], 1, 4096)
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

    def fork(self):
        rank, size = self.chance.randrange(self.size), self.chance.randint(2, 4)
        places, team = [rank, *((rank, thread) for thread in range(1, size))], self.trace.team(*range(size), rank=rank)
        forked = self.pass_time(rank)
        self.trace[rank].at(forked, record("ThreadFork", OPENMP, size))
        for place in places:
            begun = self.pass_time(place, forked)
            self.trace[place].at(begun, record("ThreadTeamBegin", team)).enter(PARALLEL, begun)
        return places, team

    def join(self, places, team):
        self.meet(places, CLOSING)
        for place in places:
            self.trace[place].leave(PARALLEL, self.now[place]).at(self.now[place], record("ThreadTeamEnd", team))
        self.now[places[0]] += 2e-5  # by when all have left the barrier
        self.trace[places[0]].at(self.now[places[0]], record("ThreadJoin", OPENMP))

    def take_turns(self, places, paradigm, lock, unlock):
        key = lock, places[0]
        for place in self.chance.sample(places, len(places)):
            turn = paradigm, int(paradigm == OPENMP), self.next_number(*key)
            self.call(place, lock, last=[record("ThreadAcquireLock", *turn)], needs=self.released.get(key, []))
            self.work(place, 5e-4)
            self.released[key] = [self.call(place, unlock, [record("ThreadReleaseLock", *turn)])]

    def team(self):
        places, team = self.fork()
        for _ in range(self.chance.randint(1, 3)):
            for place in places:
                self.work(place)
            if self.chance.random() < 0.5:
                self.take_turns(places, OPENMP, "omp_set_lock", "omp_unset_lock")
            else:
                self.meet(places, "!$omp barrier")
        self.join(places, team)

    def tasks(self):
        """The master creates them and waits; the workers run them in a barrier."""
        places, team = self.fork()
        master, ends = places[0], []
        for place in places[1:]:
            self.trace[place].enter(TASK_BARRIER, self.pass_time(place))
        for _ in range(self.chance.randint(1, 6)):
            self.work(master, 3e-4)
            task, thread = (team, 0, self.next_number("task", master)), self.chance.randrange(1, len(places))
            created, place = self.call(master, "spawn", [record("ThreadTaskCreate", *task)]), places[thread]
            begun = self.pass_time(place, created[1])
            self.trace[place].at(begun, record("ThreadTaskSwitch", *task)).enter(TASK, begun)
            self.call(place, "unpack", needs=[created])
            self.work(place)
            ends.append(self.call(place, "pack"))
            self.trace[place].leave(TASK, self.now[place])
            self.trace[place].at(self.now[place], record("ThreadTaskComplete", *task),
                                 record("ThreadTaskSwitch", team, thread, 0))
        enter, done = self.pass_time(master), max(self.now[place] for place, _ in ends)
        self.trace[master].call("!$omp taskwait", enter, self.pass_time(master, done))
        self.trace.needs += [(*end, master, self.now[master]) for end in ends]
        self.trace[master].enter(TASK_BARRIER, self.pass_time(master))
        last = max(self.now[place] for place in places)
        for place in places:
            self.trace[place].leave(TASK_BARRIER, self.pass_time(place, last))
        self.join(places, team)

    def posix_thread(self):
        rank = self.chance.randrange(self.size)
        number, place = self.next_number("thread", rank), (rank, 4)
        thread = self.trace.team(0, 4, paradigm=PTHREAD, rank=rank), number
        _, created = self.call(rank, "pthread_create", [record("ThreadCreate", *thread)])
        self.trace[place].at(self.pass_time(place, created), record("ThreadBegin", *thread))
        self.work(rank)
        self.work(place)
        self.take_turns([rank, place], PTHREAD, "pthread_mutex_lock", "pthread_mutex_unlock")
        self.work(place)
        ended = self.pass_time(place)
        self.trace[place].at(ended, record("ThreadEnd", *thread))
        self.trace[rank].call("pthread_join", self.pass_time(rank), self.pass_time(rank, ended),
                              last=[record("ThreadWait", *thread)])

    def put(self, origin, target):
        """It takes no time, like MPI_Win_start: a call during which the target posts is taken to have awaited that."""
        time = self.pass_time(origin)
        self.trace[origin].call("MPI_Put", time, time, [record("RmaPut", 0, target, 64, self.next_number("put"))])

    def fence(self):
        self.put(*self.chance.sample(range(self.size), 2))
        certain = len(self.trace.needs)
        self.meet(range(self.size), "MPI_Win_fence", *fence())
        del self.trace.needs[certain:]  # MPI does not promise that a fence holds up anyone

    def exposure(self):
        target, *origins = self.chance.sample(range(self.size), self.chance.randint(2, min(self.size, 4)))
        posted, completed = self.call(target, "MPI_Win_post", last=sync_with(self.trace, *origins)), []
        for origin in origins:
            time = self.pass_time(origin)
            self.trace[origin].call("MPI_Win_start", time, time, last=sync_with(self.trace, target))
            self.put(origin, target)
            self.work(origin)
            enter = self.pass_time(origin)  # which needs the post, but no clock is corrected by that
            self.trace[origin].call("MPI_Win_complete", enter, self.pass_time(origin, posted[1]),
                                    last=sync_with(self.trace, target))
            completed.append((origin, enter))
        self.call(target, "MPI_Win_wait", last=sync_with(self.trace, *origins), needs=completed)

    def window_lock(self):
        target = self.chance.randrange(self.size)
        for origin in self.chance.sample(range(self.size), self.chance.randint(2, self.size)):
            enter = self.pass_time(origin)
            self.trace[origin].call("MPI_Win_lock", enter, self.pass_time(origin, self.unlocking.get(target, 0)),
                                    lock_window(target))
            self.put(origin, target)
            self.work(origin, 5e-4)
            _, self.unlocking[target] = self.call(origin, "MPI_Win_unlock", last=unlock_window(target))

    def run(self, kinds, steps):
        for _ in range(steps):
            getattr(self, self.chance.choice(kinds))()
        enters = [self.pass_time(rank) for rank in range(self.size)]
        for rank, enter in enumerate(enters):
            self.trace[rank].call("MPI_Finalize", enter, self.pass_time(rank, max(enters)))
            self.trace[rank].leave("main", self.pass_time(rank))
        self.trace.seconds = 2 + max(self.now[rank] for rank in range(self.size))  # main begins at -2
        return self.trace


def random_trace(seed, collectives=(*MODELLED, "MPI_Scan", "MPI_Alltoallv"), steps=120, kinds=MESSAGES, speeds=None):
    return Simulation(seed, collectives, speeds or {}).run(kinds, steps)


def skewed(seed, most, **options):
    """Each rank's clock has an offset and a drift."""
    trace, chance = random_trace(seed, **options), random.Random(seed)
    errors = [(most * (rank % 2 - chance.random() / 2), chance.uniform(-most, most)) for rank in range(trace.ranks)]
    trace.clock = lambda rank, seconds: round((seconds * (1 + errors[rank][1]) + errors[rank][0] + 10) * 1e9)
    return trace
