import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support import MPICH, Experiment, finish, needs, run, start

HERE = Path(__file__).parent


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_the_main_job_on_a_binary_that_was_not_rebuilt(each_mpi, tmp_path):
    each_mpi.compile(HERE / "planted.c", tmp_path / "app.x", skin=None)
    result = run(each_mpi.scan, *each_mpi.mpirun(2), "./app.x", 600, cwd=tmp_path, env={"ECHO": "1"}, input="typed\n")
    experiment = Experiment(tmp_path / "epik_app_2_trace")
    assert sorted(line[:6] for line in result.stdout.splitlines()) == ["rank 0", "rank 1", "typed"]
    assert "scan:" not in result.stderr and "epik_app_2_trace" in result.stderr
    assert experiment.total("mpi_barrier_wait", rank=1) == pytest.approx(0.6, rel=0.2)
    assert {path.name for path in experiment.directory.iterdir()} == {
        "traces.otf2", "traces.def", "traces", "trace.cubex", "trace.stat", "report.html", "epik.log", "scout.log",
        "launch.json", "run.json"}


def test_several_programs_with_launcher_options(tools, planted, tmp_path):
    result = run(tools.scan, "mpirun", "-x", "MARK", "-np", 1, planted.name, ":", "-x MARK=two", "-np", 2, "--",
                 planted, cwd=planted.parent, env={"MARK": "one", "EPK_DIRECTORY": str(tmp_path / "e")})
    assert sorted(line.split()[-1] for line in result.stdout.splitlines()) == ["one", "two", "two"]
    assert Experiment(tmp_path / "e").total("visits", "main/MPI_Barrier") == 3


@needs("mpirun.mpich")
def test_hydra_that_passes_no_environment(tmp_path):
    program = MPICH.compile(HERE / "planted.c", tmp_path / "app", skin=None)
    experiment = MPICH.measure(tmp_path / "e", 2, "-genvnone", "-genv", "UCX_TLS", "self,sm", program)
    assert experiment.total("visits", "MPI_Barrier") == 2 and "scan:" not in experiment.result.stderr


def test_a_line_that_cannot_start_the_analyzer(tools, planted, tmp_path):
    (tmp_path / "apps").write_text(f"-np 2 {planted}\n")
    experiment = tools.measure(tmp_path / "e", None, "mpirun", "--app", "apps")
    assert experiment.total("visits", "MPI_Barrier") == 2 and "without a launcher" in experiment.result.stderr


def test_the_users_own_fork_agent(tools, tmp_path):
    program = tools.compile(HERE / "planted.c", tmp_path / "app", skin=None)
    experiment = tools.measure(tmp_path / "e", 2, "--mca", "orte_fork_agent", "nice", program)
    assert experiment.total("visits", "MPI_Barrier") == 2


def test_a_python_script_is_a_program_and_no_wrapper(tools, tmp_path):
    (tmp_path / "app.py").write_text("#!/usr/bin/python3\ndef work():\n    pass\nwork()\n")
    (tmp_path / "app.py").chmod(0o755)
    assert tools.measure(tmp_path / "e", None, "./app.py").total("visits", "[^/]*work") == 1


def test_wrapper_scripts_on_both_sides_of_the_launcher(tools, planted, tmp_path):
    inner = script(tmp_path / "inner", f"ls / >/dev/null; {planted}")
    job = script(tmp_path / "job", f"date >/dev/null; mpirun -np 2 {inner}; exit 7")
    experiment = tools.measure(tmp_path / "e", None, job, status=7)
    assert experiment.facts["ranks"] == 2 and experiment.total("visits", "main/MPI_Barrier") == 2


def test_the_exit_status_passes_through(tools, planted, tmp_path):
    experiment = tools.measure(tmp_path / "e", 1, planted, 0, 5, status=5)
    assert json.loads((experiment.directory / "launch.json").read_text())["status"] == 5
    assert experiment.total("visits", "dawdle") == 1


def test_srun_starts_the_program_and_the_analyzer(tools, serial, tmp_path):
    script(tmp_path / "srun", 'echo "$@" >>calls; while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"')
    run(tools.scan, "./srun", "-n1", "-c4", "--output=out", serial, cwd=tmp_path)
    assert (tmp_path / "calls").read_text().splitlines() == [
        f"-n1 -c4 --output=out {serial}", f"-n1 -c4 {tools.scout} {tmp_path}/epik_serial_1_trace"]
    assert Experiment(tmp_path / "epik_serial_1_trace").total("visits", "step") == 5


@pytest.mark.parametrize("line, env, analysis", [
    ("mpirun -np 4 --mca a b -x V ./bt.W.x -n 9", {}, "mpirun -np 4 --mca a b -x V scout epik_bt_4_trace"),
    ("mpiexec -n 2 --output-filename o ./a : -n 3 ./b", {"OMP_NUM_THREADS": "8,2"},
     "mpiexec -n 2 scout epik_a_5x8_trace : -n 3 scout epik_a_5x8_trace"),
    ("-s timeout 9 mpirun -x OMP_NUM_THREADS=2 env A=b true", {},
     "mpirun -x OMP_NUM_THREADS=2 scout epik_true_Ox2_sum"),
    ("srun -c 2 --cpu-bind cores ./a", {"SLURM_NTASKS": "64"}, "srun -c 2 --cpu-bind cores scout epik_a_64_trace"),
    ("mpirun --app file", {}, "scout epik_run_O_trace"),
    ("go -n 3 ./a", {"SCAN_MPI_LAUNCHER": "go", "SCAN_ANALYZE_OPTS": "-v"}, "go -n 3 scout -v epik_a_3_trace"),
    ("./a", {"SCOREP_EXPERIMENT_DIRECTORY": "theirs"}, "scout theirs"),
    ("-e option ./a", {"SCOREP_EXPERIMENT_DIRECTORY": "theirs", "EPK_DIRECTORY": "ours"}, "scout option"),
    ("./a", {"SCOREP_ENABLE_TRACING": "false"}, "scout epik_a_1_sum"),
    ("./a", {"SCOREP_ENABLE_TRACING": "true", "SCOREP_ENABLE_PROFILING": "true"}, "scout epik_a_1_trace"),
    ("bash job.sh", {}, "scout epik_bash_O_trace"),
    ("-q -t ./a", {}, "scout epik_a_1_trace"),
])
def test_what_a_line_means(tools, tmp_path, line, env, analysis):
    result = run(tools.scan, "-n", *line.split(), cwd=tmp_path, env={"OMP_NUM_THREADS": "", **env})
    assert " ".join(map(os.path.basename, shlex.split(result.stdout.splitlines()[1]))) == analysis
    assert not result.stderr and not list(tmp_path.iterdir())


def test_only_ranks_get_the_libraries(tools, tmp_path):
    show = 'echo "$LD_PRELOAD"; tr "\\0" "\\n" </proc/$PPID/environ | grep ^LD_PRELOAD'
    result = tools.measure(tmp_path / "e", 1, "sh", "-c", show, env={"LD_PRELOAD": "libm.so.6", "EPK_IO": "1"}).result
    in_rank, in_launcher = result.stdout.splitlines()
    assert list(map(os.path.basename, in_rank.split(":"))) == [
        "libtarry-io.so", "libtarry-mpi.so", "libtarry-threads.so", "libtarry.so", "libm.so.6"]
    assert in_launcher == "LD_PRELOAD=libm.so.6"
    assert "nothing was recorded" in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("line, env, named", [
    ("", {}, "no program"), ("./absent", {}, "./absent"), ("nolauncher -np 2 true", {}, "nolauncher"),
    ("mpirun -np 2 ./absent", {}, "./absent"), ("mpirun -np 1 true : -np 1 absent", {}, "absent"),
    ("./data", {}, "./data"), ("-z true", {}, "-z"), ("--zap true", {}, "--zap"), ("-e", {}, "-e"),
    ("-e data/e true", {}, "data"), ("-e /proc/e true", {}, "/proc/e"), ("-e . true", {}, "not an experiment"),
    ("-a -e absent", {}, "absent"), ("-a -e .", {}, "no trace"), ("-f absent true", {}, "absent"),
    ("-f data true", {}, "data:2"), ("-m NO_SUCH_COUNTER true", {}, "NO_SUCH_COUNTER"),
    ("true", {"OMPI_COMM_WORLD_SIZE": "2"}, "in front of the launcher"),
    ("true", {"SCAN_ANALYZE_OPTS": "--bogus"}, "--bogus"),
    ("true", {"EPK_THROTTLE": "maybe"}, "EPK_THROTTLE"), ("true", {"SCAN_CLEAN": "maybe"}, "SCAN_CLEAN"),
])
def test_bad_input_gets_one_message_and_leaves_nothing(tools, tmp_path, line, env, named):
    (tmp_path / "data").write_text("SCOREP_REGION_NAMES_BEGIN\nOMIT main\nSCOREP_REGION_NAMES_END\n")
    result = run(tools.scan, *line.split(), cwd=tmp_path, env=env, status=None)
    assert result.returncode and named in result.stderr and result.stderr.count("\n") == 1
    assert not result.stdout and os.listdir(tmp_path) == ["data"]


def test_variables_without_effect_are_named_once(tools, serial, tmp_path):
    env = {"EPK_TROTTLE": "0", "SCOREP_TOTAL_MEMORY": "1G", "SCAN_WAIT": "3"}
    experiment = tools.measure(tmp_path / "e", None, serial, env=env)
    assert [experiment.result.stderr.count(name) for name in env] == [1, 1, 1]
    assert experiment.total("visits", "step") == 5


def test_an_earlier_experiment_is_moved_aside(tools, serial, tmp_path):
    (tmp_path / "e").mkdir()
    for earlier in range(3):
        stderr = tools.measure(tmp_path / "e", None, serial).result.stderr
        assert ("moved the earlier experiment" in stderr) == bool(earlier)
    assert [Experiment(path).total("visits", "step") for path in tmp_path.iterdir()] == [5, 5, 5]
    tools.measure(tmp_path / "e", None, serial, env={"SCAN_OVERWRITE": "yes", "SCAN_CLEAN": "1"})
    assert len(os.listdir(tmp_path)) == 3
    assert (tmp_path / "e/trace.cubex").exists() and not list((tmp_path / "e").glob("traces*"))


def test_runs_that_start_together_get_a_directory_each(tools, serial, tmp_path):
    runs = [start(tools.scan, serial, cwd=tmp_path, stdin=subprocess.PIPE) for _ in range(4)]
    assert [process.stdout.readline() for process in runs] == ["01234\n"] * 4
    assert "in use" in run(tools.scan, "-e", "epik_serial_1_trace", serial, cwd=tmp_path, status=1).stderr
    assert [finish(process, input="").returncode for process in runs] == [0] * 4
    assert [Experiment(path).total("visits", "step") for path in tmp_path.iterdir()] == [5] * 4


def test_analysis_can_be_put_off(tools, serial, tmp_path):
    experiment = tools.measure(tmp_path / "e", None, serial, env={"SCAN_TRACE_ANALYZER": "none"})
    assert "step" in experiment.events() and not (tmp_path / "e/trace.cubex").exists()
    assert run(tools.build / "bin/scalasca", "-analyze", "-a", "-e", tmp_path / "e", serial).stdout == ""
    assert experiment.total("visits", "step") == 5


def test_a_summary_with_a_filter_and_counters(tools, serial, tmp_path):
    (tmp_path / "filter").write_text("step\n")
    experiment = tools.measure(tmp_path / "e", None, serial, scan=["-s", "-f", "filter", "-m", "ru_minflt"])
    assert (tmp_path / "e/summary.cubex").exists() and not (tmp_path / "e/traces.otf2").exists()
    assert experiment.total("visits", "main") == 1 and experiment.total("visits", "step") == 0
    assert experiment.total("ru_minflt") > 0 and (tmp_path / "e/epik.filt").read_text() == "step\n"


def test_score_ps_variables_give_the_filter_and_counters(tools, serial, tmp_path):
    (tmp_path / "filter").write_text("step\n")
    experiment = tools.measure(tmp_path / "e", None, serial, env={
        "SCOREP_FILTERING_FILE": "filter", "SCOREP_METRIC_RUSAGE": "ru_minflt"})
    assert experiment.total("visits", "main") == 1 and experiment.total("visits", "step") == 0
    assert experiment.total("ru_minflt") > 0


def test_score_ps_papi_variable_is_checked_before_the_launch(tools, serial, tmp_path):
    env = {"SCOREP_METRIC_PAPI": "NO_SUCH_COUNTER", "SCOREP_METRIC_RUSAGE": "ru_minflt"}
    result = run(tools.scan, serial, cwd=tmp_path, env=env, status=None)
    assert result.returncode and "NO_SUCH_COUNTER" in result.stderr and not result.stdout


def test_the_main_job_in_scalascas_spelling(tools, tmp_path):
    scalasca = tools.build / "bin/scalasca"
    run(scalasca, "-instrument", "gcc", "-O2", HERE / "serial.c", "-o", "app", cwd=tmp_path)
    assert run(scalasca, "-analyze", "-e", "e", "./app", cwd=tmp_path).stdout == "01234\n"
    assert Experiment(tmp_path / "e").total("visits", "step") == 5
    listing = run(scalasca, "-examine", "-s", "e", cwd=tmp_path).stdout
    assert listing.startswith("./app") and listing == run(tools.square, "-s", "e", cwd=tmp_path).stdout


def test_quiet_records_nothing(tools, serial, tmp_path):
    result = run(tools.scan, "-q", serial, cwd=tmp_path)
    assert (result.stdout, result.stderr, os.listdir(tmp_path)) == ("01234\n", "", [])


def test_names_meet_no_shell_and_the_environment_is_not_kept(tools, planted, tmp_path):
    name = "a b;$(touch x)`touch y`'\"*"
    (tmp_path / name).symlink_to(planted)
    run(tools.scan, *tools.mpirun(2), f"./{name}", 0, 0, os.fsdecode(b"\xff"), cwd=tmp_path,
        env={"PRIVATE": "not-for-the-files", "OMP_NUM_THREADS": ""})
    experiment = Experiment(tmp_path / f"epik_{name}_2_trace")
    assert experiment.total("visits", "MPI_Barrier") == 2 and len(os.listdir(tmp_path)) == 2
    files = [path for path in experiment.directory.rglob("*") if path.is_file()]
    assert not any(b"not-for-the-files" in path.read_bytes() for path in files)
