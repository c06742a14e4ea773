import json
from pathlib import Path

import pytest

from support import needs, run

PROGRAMS = Path(__file__).parent / "programs"
USER = ["-user", "-comp=none"]
each_mode = pytest.mark.parametrize("mode", ["-t", "-s"])


@pytest.fixture(scope="module")
def annotated(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "annotated.c", tmp_path_factory.mktemp("c") / "annotated", "-Wall", "-Werror",
                         skin=USER)


@each_mode
def test_c_regions_and_a_pause_on_one_rank(tools, tmp_path, annotated, mode):
    experiment = tools.measure(tmp_path / "e", 2, annotated, scan=[mode])
    assert experiment.total("visits", "whole/time loop") == 2
    assert experiment.total("visits", "whole/time loop/step/inner") == 2 * 15
    assert experiment.total("visits", "overlap") == 2
    assert [experiment.total("visits", "annotated/step", rank) for rank in (0, 1)] == [0, 1]
    assert [experiment.total("visits", "MPI_Send|MPI_Recv", rank) for rank in (0, 1)] == [1, 2]
    assert experiment.total("bytes_sent") == 4
    assert "rank 0 records: 0" in experiment.result.stdout and "rank 1 records: 1" in experiment.result.stdout
    if mode == "-t":
        assert experiment.total("mpi_latesender") < 0.25
        experiment.events()


@each_mode
def test_a_pause_leaves_no_thread_idle(tools, tmp_path, mode):
    program = tools.compile(PROGRAMS / "paused_team.c", tmp_path / "paused", "-fopenmp", skin=["-user"], mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, scan=[mode])
    assert experiment.total("time", "MEASUREMENT OFF") == pytest.approx(0.6, rel=0.2)
    assert experiment.total("omp_idle_threads") < 0.3
    findings = json.loads(run(tools.square, "--json", experiment.directory).stdout)["findings"]
    assert not [finding for finding in findings if finding["gain_seconds"] > 0.2]


def test_filter_leaves_out_a_region(tools, tmp_path, annotated):
    (tmp_path / "filter").write_text("step\n")
    experiment = tools.measure(tmp_path / "e", 2, annotated, scan=["-f", tmp_path / "filter"])
    assert experiment.total("visits", "time loop/inner") == 2 * 15


@each_mode
def test_cpp_scopes_end_with_an_exception(tools, tmp_path, mode):
    program = tools.compile(PROGRAMS / "scoped.cpp", tmp_path / "scoped", "-O0", skin=["-user"], mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, scan=[mode])
    assert experiment.total("visits", "main/work/outer/inner") == 6
    assert experiment.total("visits", "main/handler") == 3
    assert not [path for path in experiment.paths() if "tarry" in path]


@needs("gfortran")
@pytest.mark.parametrize("form", ["-ffixed-form", "-ffree-form"])
def test_fortran(tools, tmp_path, form):
    program = tools.compile(PROGRAMS / "annotated.F", tmp_path / "annotated", form, "-std=f2008", skin=USER, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.total("visits", "time loop/step/by name") == 5


@pytest.mark.parametrize("source", ["annotated.c", "scoped.cpp", pytest.param("annotated.F", marks=needs("gfortran"))])
def test_without_the_option_nothing_of_tarry_is_needed(tools, tmp_path, source):
    program = tools.compile(PROGRAMS / source, tmp_path / "plain", f"-I{tools.build}/include", skin=None)
    assert "tarry" not in run("nm", program).stdout
