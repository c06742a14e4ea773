"""The verdict on POSIX threads. Waiting for a flag in memory looks like work, so it must not vouch for the balance."""
import json

import pytest

from support import run

PROGRAM = """
    #include <pthread.h>
    #include <stdatomic.h>
    #include <unistd.h>
    static atomic_int is_done;
    static pthread_barrier_t barrier;
    static void *spin(void *unused) { while (!is_done) continue; return unused; }
    static void *take_part(void *ms) {
        for (int step = 0; step < 2; step++) {
            usleep(step == !ms ? 505000 : 500000);
            pthread_barrier_wait(&barrier);
        }
        return ms;
    }
    int main(int argc, char **argv) {
        pthread_t other;
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&other, NULL, argc > 1 ? spin : take_part, argv);
        if (argc > 1) usleep(1000000); else take_part(NULL);
        is_done = 1;
        return pthread_join(other, NULL);
    }"""


@pytest.mark.parametrize("arguments, verdict", [(["spin"], "If they wait by spinning"), ([], "well balanced")])
def test_verdict_on_evenly_busy_threads(tools, tmp_path, arguments, verdict):
    (tmp_path / "app.c").write_text(PROGRAM)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-pthread", "-s", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, *arguments)
    said = json.loads(run(tools.square, "--json", experiment.directory).stdout)
    assert verdict in said["verdict"]
    assert said["hottest"] and not any(entry.get("called_from") == "THREADS" for entry in said["hottest"])


WORKERS = """
    #include <pthread.h>
    #include <unistd.h>
    static pthread_barrier_t barrier;
    __attribute__((noinline)) static int even(void) { return !usleep(200000); }
    __attribute__((noinline)) static int uneven(long index) { return !usleep(index ? 50000 : 250000); }
    __attribute__((noinline)) static void *work(void *index) {
        for (int step = 0; step < 3 && even() && uneven((long)index); step++)
            pthread_barrier_wait(&barrier);
        return NULL;
    }
    int main(int argc, char **argv) {
        pthread_t threads[2];
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&threads[1], NULL, work, (void *)1);
        if (argc > 1) work(NULL);
        else if (pthread_create(&threads[0], NULL, work, NULL) || pthread_join(threads[0], NULL)) return 1;
        return pthread_join(threads[1], NULL);
    }"""


@pytest.mark.parametrize("arguments", [["takes_part"], []], ids=["first thread works", "first thread joins"])
def test_what_the_first_thread_does_changes_neither_cause_nor_efficiency(tools, tmp_path, arguments):
    (tmp_path / "app.c").write_text(WORKERS)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-pthread", mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, *arguments)
    said = json.loads(run(tools.square, "--json", experiment.directory).stdout)
    assert said["efficiency"]["parallel"] == pytest.approx(0.7 / 0.9, abs=0.07)
    finding = said["findings"][0]
    assert finding["gain_seconds"] == pytest.approx(0.3, rel=0.25)
    assert "/uneven" in "/".join(finding["causes"][0]["callpath"])
    assert ", the other: 0 s" not in finding["causes"][0]["text"]
    if arguments:
        assert experiment.total("delay_other", "even(/.*)?") < 0.15 < experiment.total("delay_other", "uneven(/.*)?")


ROUNDS = """
    #include <future>
    #include <unistd.h>
    __attribute__((noinline)) static int work(int ms) { return !usleep(ms * 1000); }
    int main() {
        for (int round = 0; round < 4; round++) {
            auto one = std::async(std::launch::async, work, round % 2 ? 250 : 50);
            auto other = std::async(std::launch::async, work, round % 2 ? 50 : 250);
            if (!one.get() || !other.get()) return 1;
        }
    }"""


def test_threads_that_are_created_anew_are_evened_out_in_each_round(tools, tmp_path):
    (tmp_path / "app.cpp").write_text(ROUNDS)
    program = tools.compile(tmp_path / "app.cpp", tmp_path / "app", "-pthread", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    finding = json.loads(run(tools.square, "--json", experiment.directory).stdout)["findings"][0]
    assert (finding["kind"], finding["gain_seconds"]) == ("thread_imbalance", pytest.approx(0.4, rel=0.2))


ONE_AFTER_ANOTHER = """
    #include <thread>
    #include <time.h>
    #include <unistd.h>
    __attribute__((noinline)) static void work() {
        for (timespec used{}; used.tv_nsec < 3000000; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
            for (volatile int i = 0; i < 10000; i++) {}
    }
    int main() {
        for (int round = 0; round < 30; round++) {
            std::thread(work).join();
            usleep(20000);
        }
    }"""


def test_the_time_between_two_threads_is_no_work(tools, tmp_path):
    (tmp_path / "app.cpp").write_text(ONE_AFTER_ANOTHER)
    program = tools.compile(tmp_path / "app.cpp", tmp_path / "app", "-pthread", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    alive = experiment.total("time", thread=0) - experiment.total("comp_blocked", thread=0)
    assert 0.05 < experiment.total("comp", thread=1) < alive + 0.1  # the sleeps are 0.6 s
