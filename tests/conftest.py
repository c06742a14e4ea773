import shutil
import signal
import sys

import pytest

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.dont_write_bytecode = True
pytest.register_assert_rewrite("support")
import support  # noqa: E402


@pytest.fixture(scope="session")
def tools():
    """The default build."""
    return support.DEFAULT


@pytest.fixture(scope="session", params=["openmpi", "mpich"])
def each_mpi(request):
    """The build with each MPI in turn."""
    if request.param == "openmpi":
        return support.DEFAULT
    if not shutil.which("mpicc.mpich"):
        pytest.skip("MPICH is not installed")
    return support.MPICH
