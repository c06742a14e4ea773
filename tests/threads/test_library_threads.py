"""The program cannot give work to a library's threads, so their idling is no loss."""
import json
import sys
from pathlib import Path

import pytest

from support import BUILD, run

PROGRAM = """
    #include <pthread.h>
    #include <unistd.h>
    void start_pool(void);
    __attribute__((noinline)) static void *job(void *ms) { usleep((long)ms * 1000); return ms; }
    int main(int argc, char **argv) {
        pthread_t other;
        start_pool();
        if (argc > 1) pthread_create(&other, NULL, job, (void *)1000);
        job((void *)(argc > 1 ? 200L : 1000L));
        return argc > 1 && pthread_join(other, NULL);
    }"""


def digest(tools, experiment):
    return json.loads(run(tools.square, "--json", experiment.directory).stdout)


@pytest.mark.parametrize("skin", [(), None])
@pytest.mark.parametrize("arguments, efficiency, gains", [([], 1, []), (["uneven"], 0.6, [0.4])])
def test_an_idle_pool(tools, tmp_path, skin, arguments, efficiency, gains):
    library = tools.compile(Path(__file__).parent / "programs/pool_library.c", tmp_path / "libpool.so", "-shared",
                            "-fPIC", "-pthread", skin=None, mpi=False)
    (tmp_path / "app.c").write_text(PROGRAM)
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", library, "-pthread", skin=skin, mpi=False)
    said = digest(tools, tools.measure(tmp_path / "e", None, program, *arguments))
    assert said["threads"] == 4 + len(arguments)
    assert said["efficiency"]["parallel"] == pytest.approx(efficiency, abs=0.1)
    assert [finding["gain_seconds"] for finding in said["findings"]] == pytest.approx(gains, rel=0.25)
    assert [caveat["text"] for caveat in said["caveats"] if caveat["kind"] == "helper_threads"] == [
        "The efficiency leaves out 3 threads of libraries that hardly ran."]


def test_a_program_in_a_library_keeps_its_idle_threads(tools, tmp_path):
    (tmp_path / "solver.c").write_text("""
        #include <pthread.h>
        #include <time.h>
        static void *job(void *ms) {
            struct timespec used = {0};
            while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < (long)ms) {
                for (volatile int i = 0; i < 100000; i++) {}
                clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
            }
            return ms;
        }
        void solve(void) {
            pthread_t threads[3];
            for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, job, (void *)(i ? 20L : 1000L));
            for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
        }""")
    library = tools.compile(tmp_path / "solver.c", tmp_path / "libsolver.so", "-shared", "-fPIC", "-pthread", skin=None,
                            mpi=False)
    (tmp_path / "app.c").write_text("void solve(void); int main(void) { solve(); return 0; }")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", library, skin=None, mpi=False)
    said = digest(tools, tools.measure(tmp_path / "e", None, program))
    assert said["efficiency"]["parallel"] < 0.4 and said["findings"][0]["kind"] == "thread_imbalance"
    assert "helper_threads" not in [caveat["kind"] for caveat in said["caveats"]]


@pytest.mark.skipif(not (BUILD / "lib/tarry/python/_tarry.abi3.so").exists(), reason="built without Python's headers")
def test_only_compiled_code_is_proposed_for_a_librarys_team(tools, tmp_path):
    (tmp_path / "team.c").write_text("""
        #include <unistd.h>
        int alone(void) { return usleep(600000) + 1; }
        void together(void) {
            #pragma omp parallel num_threads(2)
            usleep(100000);
        }""")
    library = tools.compile(tmp_path / "team.c", tmp_path / "libteam.so", "-shared", "-fPIC", "-fopenmp", skin=None,
                            mpi=False)
    (tmp_path / "slow.py").write_text(f"import ctypes, time\nteam = ctypes.CDLL('{library}')\ntime.sleep(0.8)")
    (tmp_path / "app.py").write_text("import time\nfrom slow import team\n"
                                     "team.together()\ntime.sleep(0.8)\nteam.alone()")
    said = digest(tools, tools.measure(tmp_path / "e", None, sys.executable, tmp_path / "app.py"))
    [finding] = [each for each in said["findings"] if each["kind"] == "serial_code"]
    assert "alone" in finding["callpath"] and finding["gain_seconds"] == pytest.approx(0.3, rel=0.25)
