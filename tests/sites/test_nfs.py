"""A real NFS: /mnt/b and /mnt/a are two mounts with caches of their own, as a compute node and a login node have."""
import random
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, Experiment, needs, run

HERE = Path(__file__).parent
# In the guest, each clock_gettime is a slow system call.
PRELUDE = f"""
export PATH={BUILD}/bin:$PATH EPK_THROTTLE=0 EPK_TSC=1
steps_in() {{ square --csv --metric visits "$1" | awk -F, '/,"step",/ {{ sum += $NF }} END {{ print sum + 0 }}'; }}
"""


@pytest.fixture(scope="module")
def steps(tools, tmp_path_factory):
    return tools.compile(HERE / "steps.c", tmp_path_factory.mktemp("steps") / "steps", "-pthread", mpi=False)


def on_nfs(tmp_path, script):
    """The words of each line of the output that starts with '='."""
    (tmp_path / "script").write_text(PRELUDE + script + "\necho finished\n")
    output = run(HERE / "nfs.bash", tmp_path / "script", env={"RIG_SECONDS": "280"}, timeout=300).stdout
    assert re.search("^finished$", output, re.M), output
    print(output)
    return [line.split()[1:] for line in output.splitlines() if line.startswith("= ")]


@needs("linux.uml")
def test_every_call_reaches_the_other_host_after_any_ending(steps, tmp_path):
    endings = ["return", "_exit", "segv", "daemon"]
    lines = on_nfs(tmp_path, f"""
        for how in {" ".join(endings)}; do
            EPK_DIRECTORY=/mnt/b/$how {steps} $how 300000 >/dev/null 2>&1
            echo = $how $(steps_in /mnt/a/$how) $(ls /mnt/a/$how | grep -c journal)
        done
        kill $(jobs -p) 2>/dev/null""")
    assert lines == [[how, "600000", "0"] for how in endings]


@needs("linux.uml")
def test_twenty_kills_at_random_moments_lose_no_finished_call(steps, tmp_path):
    chance = random.Random(0)
    lines = on_nfs(tmp_path, f"""
        for delay in {" ".join(f"{chance.uniform(0, 0.12):.3f}" for _ in range(20))}; do
            rm -rf /run/finished /mnt/a/e*
            trial=$((trial + 1))
            EPK_DIRECTORY=/mnt/b/e$trial {steps} return 2000000 /run/finished >/dev/null 2>&1 &
            until [ "$(od -An -td8 -N8 /run/finished 2>/dev/null)" -gt 0 ] 2>/dev/null; do :; done
            sleep $delay
            kill -KILL $!
            wait $! 2>/dev/null
            echo = $? $(od -An -td8 /run/finished) $(steps_in /mnt/a/e$trial)
        done""")
    assert len(lines) == 20 and sum(status == "137" for status, *_ in lines) > 10
    for _, first, second, recorded in lines:
        assert 0 <= int(recorded) - int(first) - int(second) <= 2


@needs("linux.uml")
def test_scan_analyses_ranks_that_wrote_through_another_mount(tools, tmp_path):
    program = tools.compile(HERE.parent / "recorder/programs/ending.c", tmp_path / "ending")
    lines = on_nfs(tmp_path, f"""
        scan -e /mnt/a/e mpirun -np 2 env EPK_DIRECTORY=/mnt/b/e {program} well 10 30000
        visits=$(square --csv --metric visits /mnt/a/e | grep ',"work",' | sed 's/.*,//')
        echo = $visits $(ls /mnt/a/e | grep -c journal)""")
    assert lines == [["300000", "300000", "0"]]


@needs("linux.uml")
def test_two_hosts_may_analyse_at_once(steps, tmp_path):
    lines = on_nfs(tmp_path, f"""
        for delay in 0 0.01 0.03 0.06 0.1; do
            EPK_DIRECTORY=/mnt/a/e$delay {steps} return 100000 2>/dev/null
            scout /mnt/a/e$delay & sleep $delay
            scout /mnt/b/e$delay; second=$?
            wait $!
            echo = $? $second $(steps_in /mnt/a/e$delay)
        done""")
    assert lines == 5 * [["0", "0", "200000"]]


@needs("bindfs")
@pytest.mark.parametrize("how, status", [("return", 0), ("segv", 139)])
def test_journals_are_brought_over_where_files_cannot_be_mapped(tools, steps, tmp_path, how, status):
    for name in ("disk", "mount", "node"):
        (tmp_path / name).mkdir()
    # FUSE refuses shared mappings of files that bypass the page cache. The daemon ends with its namespace.
    inside = ["unshare", "-m", "-p", "-f", "--mount-proc", "--kill-child", "sh", "-c",
              'bindfs -o direct_io disk mount && "$@"', "sh"]
    if run(*inside, "true", cwd=tmp_path, status=None).returncode:
        pytest.skip("no right to mount with FUSE")
    launch = ["env", "EPK_DIRECTORY=mount/e"] if how == "return" else [tools.scan, "-e", "mount/e"]
    run(*inside, *launch, steps, how, 300000, cwd=tmp_path, status=status,
        env={"TMPDIR": str(tmp_path / "node"), "EPK_THROTTLE": "0"})
    assert not list((tmp_path / "node").iterdir())
    shutil.rmtree(tmp_path / "node")
    run(tools.square, "-s", tmp_path / "disk/e")
    assert Experiment(tmp_path / "disk/e").total("visits", "step") == 600000


@needs("linux.uml")
def test_no_sleep_is_interrupted_on_a_kernel_whose_timers_would(tools, tmp_path):
    (tmp_path / "sleeper.c").write_text("""#include <poll.h>
        #include <stdio.h>
        int main(void) { static struct pollfd none[500]; int interrupted = 0;
            for (int i = 0; i < 500; i++) none[i].fd = -1;
            for (int i = 0; i < 200; i++) { for (volatile int j = 0; j < 500000; j++);
                interrupted += poll(none, 500, 1) < 0; }
            printf("= %d\\n", interrupted); }""")
    program = tools.compile(tmp_path / "sleeper.c", tmp_path / "sleeper", skin=None, mpi=False)
    lines = on_nfs(tmp_path, f"""
        scan -e /run/e {program} 2>/dev/null
        echo = $(square -s /run/e | tr -s ' \\n' ' ' | grep -ci "computation was not sampled")""")
    assert lines == [["0"], ["1"]]
