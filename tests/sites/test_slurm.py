"""A real Slurm of one node. Its commands run only inside the rig."""
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from support import BUILD, ROOT, Experiment, needs, run

HERE = Path(__file__).parent
pytestmark = [needs("slurmctld"), pytest.mark.skipif(os.geteuid() != 0, reason="the Slurm rig needs root")]
PRELUDE = f"""
export PATH={BUILD}/bin:$PATH
await_queue() {{ while [ -n "$(squeue -h)" ]; do sleep 0.2; done; }}
await_file() {{ until [ -s "$1" ]; do sleep 0.1; done; }}
"""


@pytest.fixture(scope="module")
def built(tools, tmp_path_factory):
    return tools.compile(HERE.parent / "recorder/programs/ending.c", tmp_path_factory.mktemp("app") / "app", skin=None)


@pytest.fixture
def cluster(built, tmp_path):
    """Runs a shell script beside Slurm, in a directory that holds ./app, which was not rebuilt, and the job script."""
    (tmp_path / "app").symlink_to(built)

    def run_there(script, job="", seconds=100):
        (tmp_path / "job.sh").write_text(f"#!/bin/bash\n{job}\n")
        (tmp_path / "job.sh").chmod(0o755)
        result = run(HERE / "slurm.bash", "bash", "-c", PRELUDE + script, cwd=tmp_path,
                     env={"RIG_SECONDS": str(seconds)}, timeout=seconds + 20)
        print(result.stdout, result.stderr, *(path.read_text() for path in tmp_path.glob("slurm-*.out")))
        return result
    return run_there


def barriers(directory):
    """Of all ranks together, without the two that follow the program's loop."""
    experiment = Experiment(directory)
    return experiment.total("visits", "MPI_Barrier") - 2 * experiment.facts["ranks"]


def launch_of(directory):
    return json.loads((directory / "launch.json").read_text())


def test_ranks_are_measured_whatever_srun_exports(cluster, tmp_path):
    (tmp_path / "prolog").write_text("#!/bin/sh\necho export FROM_PROLOG=yes\necho export LD_PRELOAD=libm.so.6\n")
    (tmp_path / "prolog").chmod(0o755)
    # Into a file: Slurm 22.05 now and then fails to connect a step's output to srun.
    show = "/bin/sh -c 'echo ${PRIVATE-nothing} ${FROM_PROLOG-nothing} ${LISTED-nothing} >>seen; exec ./app well 3'"
    cluster(f"""
        export PRIVATE=1
        scan -e none srun -n2 --exp=NONE {show}
        scan -e list srun -v -n2 --export LISTED=hunter2 --task-prolog $PWD/prolog {show}
        scan -e script ./job.sh""", "srun -n2 --export=NONE ./app well 3")
    assert [barriers(tmp_path / name) for name in ("none", "list", "script")] == [6, 6, 6]
    assert (tmp_path / "seen").read_text().splitlines() == 2 * ["nothing nothing nothing"] + 2 * ["nothing yes hunter2"]
    assert not [path for path in (tmp_path / "list").rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_export_none_is_inherited_from_sbatch(cluster, tmp_path):
    cluster("sbatch -W -n2 --export=NONE job.sh", f"{BUILD}/bin/scan srun ./app well 3")
    directory = tmp_path / "epik_app_2_trace"
    assert barriers(directory) == 6
    assert Experiment(directory).facts["slurm"] == {"job_id": 1, "step_id": 0}
    assert launch_of(directory)["slurm"] == {"job_id": 1}


@pytest.mark.parametrize("shell", ["salloc -n2", "srun -n2 --overlap --pty bash"])
def test_the_commands_work_in_an_interactive_shell(cluster, tmp_path, shell):
    typed = "scan -e e srun --overlap -n2 ./app well 3 </dev/null && rm e/trace.cubex && scout e && square -s -F e"
    (tmp_path / "typed").write_text(f"{typed} && echo $SLURM_STEP_ID >worked; exit\n")
    cluster(f"SHELL=/bin/bash HOME=$PWD python3 {HERE / 'terminal.py'} '. ./typed' {shell}")
    assert (tmp_path / "worked").read_text().strip() and barriers(tmp_path / "e") == 6


@pytest.mark.parametrize("end", ["scancel 1", "scontrol update job 1 EndTime=now"], ids=["cancelled", "timed out"])
def test_a_job_that_is_ended_says_what_to_run(cluster, tools, tmp_path, end):
    result = cluster(f"""
        sbatch -n2 job.sh; await_file progress.0; await_file progress.1
        {end}; await_queue
        grep -c "StepId=1.1" "$(dirname $SLURM_CONF)/slurmd.log"; true""", "scan srun ./app hang 3", seconds=150)
    directory, output = tmp_path / "epik_app_2_trace", (tmp_path / "slurm-1.out").read_text()
    assert result.stdout.split()[-1] == "0" and not (directory / "scout.log").exists()
    command = shlex.split(re.search("^scan: .*: (square .*)$", output, re.M)[1])
    assert command == ["square", str(directory)]
    at_once = run(tools.square, "-s", directory, env={"TMPDIR": str(tmp_path)})
    assert "The program is still running." not in at_once.stdout
    for heartbeat in directory.glob("running"):  # the rig's node is another host, whose silence takes minutes to tell
        os.utime(heartbeat, (0, heartbeat.stat().st_mtime - 120))
    run(tools.square, "-s", directory)
    assert Experiment(directory).total("visits", "MPI_Barrier") >= 6
    assert Experiment(directory).facts["ending"]["kind"] == "failed"


def test_scan_in_the_wrong_place_is_refused_with_the_right_line(cluster, tmp_path):
    result = cluster("srun -n2 -e said.%t scan ./app well 1; echo $?; scan sbatch -n2 job.sh; echo $?;"
                     "squeue -h -t all -o %j", "srun ./app well 1")
    assert result.stdout.split() == ["2", "2", "scan"]
    assert "as in: scan srun -n 2 ./app well 1\n" in (tmp_path / "said.0").read_text()
    assert "in the job script" in result.stderr
    assert not list(tmp_path.glob("epik*")) and not list(tmp_path.glob("progress*"))


def test_one_task_may_run_scan(cluster, tmp_path):
    cluster("srun -n1 scan -e e ./app well 3")
    assert barriers(tmp_path / "e") == 3


def test_array_tasks_keep_their_own_experiments(cluster, tmp_path):
    cluster("SCAN_OVERWRITE=1 sbatch -W -n2 --array=1-2%1 job.sh",
            "scan srun ./app well $SLURM_ARRAY_TASK_ID; scan -e named srun ./app well $SLURM_ARRAY_TASK_ID")
    names = ["epik_app_2_trace_1_1", "epik_app_2_trace_1_2", "named", "named_1_2"]
    assert [barriers(tmp_path / name) for name in names] == [2, 4, 2, 4]
    assert launch_of(tmp_path / names[1])["slurm"] == {"job_id": 1, "array_job_id": 1, "array_task_id": 2}


def test_a_job_leaves_the_experiment_of_a_running_one_alone(cluster, tmp_path):
    cluster("""
        sbatch -n2 job.sh 1; await_file done.1
        sbatch -W -n2 job.sh 2; await_queue
        square --json epik_app_2_trace >first.json
        sbatch -W -n2 job.sh 3""", "scan srun ./app well $1; echo >done.$1; until [ -e done.2 ]; do sleep 0.1; done")
    assert json.loads((tmp_path / "first.json").read_text())["slurm"]["job_id"] == 1
    [earlier] = tmp_path.glob("epik_app_2_trace.*")
    assert [barriers(path) for path in (earlier, tmp_path / "epik_app_2_trace_2", tmp_path / "epik_app_2_trace")] == [
        2, 4, 6]


def test_every_step_of_a_script_is_analysed(cluster, tmp_path):
    result = cluster("salloc -n3 scan -e e ./job.sh",
                     "srun -n2 ./app well 1; srun -n3 ./app well 2; srun -n1 ./app well 4")
    directories = [tmp_path / "e", tmp_path / "e/job-2", tmp_path / "e/job-3"]
    assert {Experiment(path).facts["slurm"]["step_id"]: barriers(path) for path in directories} == {0: 2, 1: 6, 2: 4}
    assert len(re.findall("^More +square e", result.stderr, re.M)) == 3


def test_unusual_lines_run_and_are_analysed(cluster, tmp_path):
    result = cluster("""
        scan srun -un 2 ./app well 1
        scan -e prolog srun -n2 --task-prolog /bin/true ./app well 1
        salloc -n2 scan -e copied srun --bcast=$PWD/copy ./app well 1
        salloc -n2 scan -e later srun --task-prolog=$PWD/job.sh ./arrives well 1""", "cp -n app arrives; sleep 1")
    assert [barriers(tmp_path / name) for name in ("epik_app_2_trace", "prolog", "copied", "later")] == [2, 2, 2, 2]
    assert "without a launcher" not in result.stderr and not Experiment(tmp_path / "copied").facts["warnings"]


def test_the_model_job_script_works(cluster, tmp_path):
    cluster(f"sbatch -W {ROOT}/examples/slurm/job.sh ./app well 3")
    assert barriers(tmp_path / "epik_1") == 12
    assert "Parallel efficiency" in (tmp_path / "slurm-1.out").read_text()
