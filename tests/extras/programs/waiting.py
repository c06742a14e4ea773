"""Planted waits of Python's threads and workers: waiting.py CASE [START METHOD]"""
import concurrent.futures
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time


def job(seconds):
    time.sleep(seconds)
    return seconds


def pool(context):
    with context.Pool(2) as workers:
        workers.map(job, [1.8, 0.3, 0.3], 1)


def job_that_lingers(seconds):
    """After the long one, the worker stays in the call that has delivered the result."""
    job(seconds)
    if seconds > 1:
        lock = multiprocessing.synchronize.SemLock
        release = lock.__exit__
        lock.__exit__ = lambda *arguments: (release(*arguments), time.sleep(10))


def killed_pool(context):
    with context.Pool(2) as workers:
        workers.map(job_that_lingers, [1.8, 0.3, 0.3], 1)


def managed_pool(context):
    with context.Manager() as manager:
        shared = manager.dict()
        pool(context)
        shared[0] = 1


def longest_last(context):
    with concurrent.futures.ProcessPoolExecutor(2, context) as workers:
        list(workers.map(job, [0.2] * 6 + [1.2]))


def unpack(seconds):
    time.sleep(0.01)
    return seconds


class SlowToUnpack(float):
    def __reduce__(self):
        return unpack, (float(self),)


def all_between_tasks(context):
    with concurrent.futures.ProcessPoolExecutor(2, context) as workers:
        list(workers.map(job, map(SlowToUnpack, [0.2] * 6 + [1.2])))


def map_after_map(context):
    with concurrent.futures.ProcessPoolExecutor(2, context) as workers:
        for _ in range(3):
            list(workers.map(job, [0.6, 0.1, 0.1]))


def even_pools(context):
    for _ in range(2):
        with context.Pool(2) as workers:
            workers.map(job, [0.5] * 4, 1)


def thread_pool(context):
    with concurrent.futures.ThreadPoolExecutor(2) as workers:
        list(workers.map(job, [1.8, 0.3, 0.3]))


def mpi_pool(context, batches=1):
    from mpi4py.futures import MPICommExecutor
    with MPICommExecutor() as workers:
        if workers is not None:
            time.sleep(0.5)
            for _ in range(batches):
                list(workers.map(job, [2 / batches] + [0.1 / batches] * 4))


def mpi_batches(context):
    mpi_pool(context, 2)


def uneven(kind):
    members = [kind(target=job, args=[seconds]) for seconds in (1.5, 0.3)]
    for member in members:
        member.start()
    for member in members:
        member.join()


def threads(context):
    uneven(threading.Thread)


def processes(context):
    uneven(context.Process)


def bare_forks(context):
    children = []
    for seconds in 1.5, 0.3:
        children.append(os.fork())
        if not children[-1]:
            job(seconds)
            os._exit(0)
    for child in children:
        os.waitpid(child, 0)


def interrupted_wait(context):
    signal.signal(signal.SIGALRM, lambda *event: os.waitpid(-1, os.WNOHANG))
    signal.alarm(1)
    if not os.fork():
        job(1.5)
        os._exit(0)
    os.wait()
    thread_queue(context)


def produce(channel, method, *arguments):
    job(1)
    getattr(channel, method)(*arguments)


def consume(kind, take, *giving):
    producer = kind(target=produce, args=giving)
    producer.start()
    start = time.monotonic()
    take()
    print(time.monotonic() - start)
    producer.join()


def thread_queue(context):
    items = queue.Queue()
    consume(threading.Thread, items.get, items, "put", 1)


def timeouts(context):
    done = threading.Event()

    def take():
        while not done.wait(0.15):
            pass
    consume(threading.Thread, take, done, "set")


def process_queue(context):
    items = context.Queue()
    consume(context.Process, items.get, items, "put", 1)


def process_event(context):
    done = context.Event()
    consume(context.Process, done.wait, done, "set")


def duplex_pipe(context):
    ours, theirs = context.Pipe()
    consume(context.Process, ours.recv, theirs, "send", 1)


def chatter(one, other):
    while True:
        one.send(0)
        other.recv()
        time.sleep(0.001)


def produce_much(channel):
    produce(channel, "send_bytes", bytes(1 << 23))


def duplex_pipe_beside_another(context):
    """The message takes long enough for many to be sent through the other pipe."""
    talker = context.Process(target=chatter, args=context.Pipe())
    talker.start()
    ours, theirs = context.Pipe()
    consume(lambda **_: context.Process(target=produce_much, args=[theirs]), ours.recv_bytes)
    talker.kill()
    talker.join()


def full_pipe(context):
    theirs, ours = context.Pipe(duplex=False)
    consume(context.Process, lambda: ours.send(bytes(1 << 20)), theirs, "recv")


def locked_job(lock):
    with lock:
        job(1)


def lock(context):
    shared = threading.Lock()
    members = [threading.Thread(target=locked_job, args=[shared]) for _ in range(2)]
    for member in members:
        member.start()
    for member in members:
        member.join()


def count(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:  # a system call, which must stay a small part
        sum(range(30000))


def gil(context):
    with concurrent.futures.ThreadPoolExecutor(2) as workers:
        list(workers.map(count, [0.6, 0.4]))


def beat(stop):
    while not stop.wait(0.1):
        pass


def heartbeat(context):
    stop = threading.Event()
    helper = threading.Thread(target=beat, args=[stop])
    helper.start()
    job(1)
    stop.set()
    helper.join()


if __name__ == "__main__":
    globals()[sys.argv[1]](multiprocessing.get_context(*sys.argv[2:]))
