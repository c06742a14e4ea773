"""What MPI 4.1 and 5 add, in MPICH's own ABI and in the standard one."""
import sys

import pytest
from pytest import approx

from conda_forge import needs_micromamba
from support import ROOT, run
from toolchains import PROGRAMS, Toolchain

sys.path.append(str(ROOT / "tests/mpi"))
from mpi_support import PROGRAMS as OLDER_PROGRAMS, problems  # noqa: E402
from test_mpi_counts import COLLECTIVES, TOTALS  # noqa: E402

pytestmark = [needs_micromamba, pytest.mark.parametrize("suffix", ["", "_abi"], ids=["mpich", "standard"])]


def test_asking_for_statuses_is_polling(tmp_path, suffix):
    tools = Toolchain("gcc", suffix=suffix)
    experiment = tools.measure(tmp_path / "e", 2, tools.compile(PROGRAMS / "statuses.c", tmp_path / "app"))
    assert experiment.result.stdout == "7 8 1\n" * 3
    assert problems(experiment) == []
    for scene in "all", "any", "some":
        call = f"{scene}/MPI_Request_get_status_{scene}"
        assert experiment.total("mpi_polling", f"{call}|some/MPI_Iprobe" if scene == "some" else call,
                                rank=0) == approx(0.5, rel=0.2), scene
        assert experiment.total("comms_recv", call) == 2
        assert experiment.total("visits", call) > 1000
    assert experiment.total("comms_recv") == experiment.total("comms_send") == 6
    assert experiment.events().count("ENTER") < 1000
    assert [path for path in experiment.paths() if path.endswith(("_toint", "_fromint"))] == []


def test_random_programs_behave_alike_and_match(tmp_path, suffix):
    tools = Toolchain("gcc", suffix=suffix)
    program = tools.compile(OLDER_PROGRAMS / "random.c", tmp_path / "app", skin=None)
    expected = run(*tools.mpirun(2), program, 1, 200, env=tools.env).stdout
    experiment = tools.measure(tmp_path / "e", 2, program, 1, 200)
    assert experiment.result.stdout == expected
    assert problems(experiment) == []
    assert experiment.total("bytes_sent") == experiment.total("bytes_rcvd") == int(expected.split()[2])


def test_bytes_operations_and_error_codes(tmp_path, suffix):
    """The standard ABI has other values for every constant."""
    tools = Toolchain("gcc", suffix=suffix)
    program = tools.compile(OLDER_PROGRAMS / "counts.c", tmp_path / "app")
    experiment = tools.measure(tmp_path / "e", 3, program)
    assert problems(experiment) == []
    assert {path: tuple([experiment.total(metric, path, rank=rank) for rank in range(3)]
                        for metric in ("bytes_cout", "bytes_cin")) for path in COLLECTIVES} == COLLECTIVES
    assert {key: experiment.total(*key) for key in TOTALS} == TOTALS
    bare = tools.compile(OLDER_PROGRAMS / "counts.c", tmp_path / "bare", skin=None)
    assert experiment.result.stdout == run(*tools.mpirun(3), bare, cwd=tmp_path, env=tools.env).stdout
