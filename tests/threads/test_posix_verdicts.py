"""Waiting for a flag in memory looks like work, so the verdict must not vouch for the balance."""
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
