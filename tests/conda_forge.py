"""Compilers, MPI libraries and Pythons from conda-forge, for the tests that are not part of `make check`."""
import os
import shutil

import pytest

from support import BUILD, run

needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")

PACKAGES = {"openmpi": ["openmpi>=5", "mpi4py", "python=3.12"], "mpich": ["mpich>=4.3", "mpi4py", "python=3.14"],
            "python3.12": ["mpich>=4.3", "mpi4py", "python=3.12"],
            "python3.13": ["mpich>=4.3", "mpi4py", "python=3.13"],
            "oldest": ["python=3.9"], "free-threaded": ["python-freethreading"],
            "gcc": ["gcc", "gxx", "gfortran"], "clang": ["clang", "clangxx", "llvm-openmp"], "flang": ["flang"]}
LOOPBACK = {"OMPI_MCA_btl": "self,sm", "OMPI_MCA_btl_sm_single_copy_mechanism": "none", "OMPI_MCA_osc": "sm",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo",
            "OMPI_CC": "cc", "MPICH_CC": "cc"}


def environment(name):
    """Kept in the build tree for the next run."""
    prefix = (BUILD / "conda" / name).resolve()
    if not any(prefix.glob("conda-meta/*.json")):
        run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel",
            "conda-forge", *PACKAGES[name], timeout=900)
    return prefix


def activated(name):
    return {**LOOPBACK, "PATH": f"{environment(name)}/bin:{os.environ['PATH']}"}
