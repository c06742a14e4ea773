"""A trace that is larger than memory is analysed all the same, with the same result."""
import re

import pytest

from random_traces import random_trace
from support import BUILD, DEFAULT, run
from traces import Analysis, analyse

PAGED = "were kept on disk"
NO_MEMORY = {"EPK_ANALYSIS_MEMORY": "1"}


def generate(directory, *shape):
    run(BUILD / "bench/generate_trace", directory / "trace", *shape)
    return directory / "trace"


def assert_same_but_paged(paged, plain):
    assert PAGED in paged.result.stderr and PAGED not in plain.result.stderr
    assert paged.report.files == plain.report.files
    assert sorted(path.name for path in paged.directory.iterdir()) == ["trace.cubex", "trace.stat"]


def with_mounts(mounts):
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("no right to mount")
    return "unshare", "-m", "sh", "-c", f'{mounts} && exec "$@"', "sh"


@pytest.mark.parametrize("ranks", [1, 3])
def test_all_data_can_lie_in_the_file(tmp_path, ranks):
    anchor = random_trace(1).write(tmp_path / "trace")
    assert_same_but_paged(analyse(anchor, tmp_path / "paged", ranks=ranks, env=NO_MEMORY),
                          analyse(anchor, tmp_path / "plain", ranks=ranks))


@pytest.mark.live
@pytest.mark.parametrize("ranks, steps", [(4, 15000), (300, 200)])
def test_a_trace_beyond_the_data_limit(tmp_path, ranks, steps):
    trace = generate(tmp_path, "ring", ranks, steps)
    limited = run("sh", "-c", 'ulimit -d 18000 && exec "$@"', "sh", DEFAULT.scout, "-o", tmp_path / "paged", trace,
                  env={"OMP_NUM_THREADS": "64"})
    assert_same_but_paged(Analysis(tmp_path / "paged", limited), analyse(trace, tmp_path / "plain"))


@pytest.mark.live
@pytest.mark.parametrize("line, limit", [("0::/slurm/job_7/step_0/task_0", "slurm/job_7/memory.max"),
                                         ("4:memory:/slurm/job_7/step_0", "memory/slurm/job_7/memory.limit_in_bytes")])
def test_the_jobs_limit_is_known(tmp_path, line, limit):
    in_job = with_mounts("mount --bind groups /sys/fs/cgroup && mount --bind cgroup /proc/$$/cgroup")
    generate(tmp_path, "ring", 2, 3000)
    (tmp_path / "cgroup").write_text(f"5:cpu:/other\n{line}\n")
    (tmp_path / "groups" / limit).parent.mkdir(parents=True)
    (tmp_path / "groups" / limit).write_text("1048576\n")
    assert PAGED in run(*in_job, DEFAULT.scout, "trace", cwd=tmp_path).stderr
    (tmp_path / "groups" / limit).write_text("max\n")
    assert PAGED not in run(*in_job, DEFAULT.scout, "trace", cwd=tmp_path).stderr


@pytest.mark.live
def test_the_file_is_not_put_into_memory(tmp_path):
    generate(tmp_path, "ring", 2, 3000)
    (tmp_path / "out").mkdir()
    in_memory = "mount -t tmpfs -o size=2m none out"  # for the report; the file takes 7 MB
    scout = DEFAULT.scout, "-o", "out", "trace"
    env = {**NO_MEMORY, "TMPDIR": "out"}
    assert PAGED in run(*with_mounts(in_memory), *scout, cwd=tmp_path, env=env).stderr
    nowhere = with_mounts(f"{in_memory} && mount -t tmpfs none /var/tmp")
    assert "out is itself in memory" in run(*nowhere, *scout, cwd=tmp_path, env=env, status=1).stderr


@pytest.mark.live
def test_a_limit_on_addresses_is_named(tmp_path):
    trace = generate(tmp_path, "ring", 2, 60000)
    script = 'ulimit -v "$1" && shift && exec "$@"'
    least = next(limit for limit in range(20000, 400000, 4000)
                 if run("sh", "-c", script, "sh", limit, DEFAULT.scout, "--version", status=None).returncode == 0)
    result = run("sh", "-c", script, "sh", least + 20000, DEFAULT.scout, trace, env={"OMP_NUM_THREADS": "1"}, status=1)
    assert "`ulimit -v` allows" in result.stderr


@pytest.mark.live
def test_a_full_disk_is_named(tmp_path):
    generate(tmp_path, "ring", 2, 10000)
    (tmp_path / "out").mkdir()
    if run("sh", "-c", "mkfs.ext4 -q disk 2M && unshare -m mount disk out", cwd=tmp_path, status=None).returncode:
        pytest.skip("no loop device")
    result = run(*with_mounts("mount disk out"), DEFAULT.scout, "-o", "out", "trace", cwd=tmp_path, env=NO_MEMORY,
                 status=3)
    assert re.fullmatch(r"scout: out of memory.* in a file in out: No space left on device\n", result.stderr)
