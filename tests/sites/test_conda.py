"""One installation with conda-forge's MPI libraries and Pythons beside the system's."""
import re

import pytest

from conda_forge import activated, environment, needs_micromamba
from support import BUILD, ROOT, Experiment, Toolset, run

pytestmark = needs_micromamba

PLANTED = ROOT / "tests/mpi/programs/planted_barrier.c"
SCRIPT = """import time
from mpi4py import MPI
world = MPI.COMM_WORLD
def dawdle():
    time.sleep(1.5 * (world.rank == 0))  # must outweigh the imports, which are sampled too
world.Barrier()
dawdle()
world.Barrier()
total = world.allreduce(world.rank + 1)
if world.rank == 0:
    print(total, world.size, MPI.Get_library_version().splitlines()[0])
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Its Python module is built against the headers of 3.12."""
    prefix = tmp_path_factory.mktemp("installed")
    wrappers = " ".join(str(environment(name) / "bin/mpicc") for name in ("openmpi", "mpich"))
    run("make", "-j2", f"BUILD={BUILD / 'conda/build'}", f"MORE_MPICC={wrappers}", "CFLAGS=-O1 -g", "FOUND_MPICC=",
        f"PYTHON={environment('openmpi')}/bin/python", "install", f"PREFIX={prefix}", cwd=ROOT, timeout=900)
    return Toolset(prefix)


def assert_main_job(tools, tmp_path, env, *program, waiting=0.5):
    bare = run("mpirun", "-np", 2, *program, cwd=tmp_path, env=env).stdout
    result = run(tools.scan, "-v", "-e", "e", "mpirun", "-np", 2, *program, cwd=tmp_path, env=env)
    assert sorted(result.stdout) == sorted(bare)  # the ranks' lines may mix
    assert Experiment(tmp_path / "e").total("mpi_barrier_wait", rank=1) == pytest.approx(waiting, rel=0.3)
    assert "1. Load imbalance" in result.stderr
    assert not re.search("^(tarry|scan|scout):", result.stderr, re.M)
    assert re.search(rf"^mpirun -np 2 \S+/scout --mpi {re.escape(env['PATH'].split('/bin:')[0])}/", result.stderr, re.M)
    return bare


@pytest.mark.parametrize("name", ["openmpi", "mpich"])
@pytest.mark.parametrize("flags", [[], ["-DSESSION"]], ids=["world", "sessions"])
@pytest.mark.parametrize("rebuilt", [False, True], ids=["plain", "skin"])
def test_c(installed, tmp_path, name, flags, rebuilt):
    run(*[installed.skin] * rebuilt, "mpicc", "-O2", "-g", *flags, PLANTED, "-o", "app",
        f"-Wl,-rpath,{environment(name)}/lib", cwd=tmp_path, env=activated(name))
    assert assert_main_job(installed, tmp_path, activated(name), "./app").count("value 42") == 2


@pytest.mark.parametrize("name, version", [("openmpi", r"Open MPI v[5-9]"),
                                           ("mpich", r"MPICH Version:\s+(4\.[3-9]|[5-9])")])
@pytest.mark.parametrize("knows_it", [True, False], ids=["its adapter", "an adapter of its ABI"])
def test_mpi4py(tools, installed, tmp_path, name, version, knows_it):
    (tmp_path / "app.py").write_text(SCRIPT)
    output = assert_main_job(installed if knows_it else tools, tmp_path, activated(name), "python", "app.py",
                             waiting=1.5)
    assert re.match(f"3 2 {version}", output)
    assert Experiment(tmp_path / "e").total("time", "app.py/dawdle", rank=0) > 1.4


@pytest.mark.parametrize("name", ["openmpi", "mpich"])
def test_scout_by_hand(tools, installed, tmp_path, name):
    tools.measure(tmp_path / "e", 2, tools.compile(PLANTED, tmp_path / "app"))
    result = run("mpirun", "-np", 2, installed.scout, "e", cwd=tmp_path, env=activated(name))
    assert "one rank does all" not in result.stderr and (result.stdout + result.stderr).count("Analysed") == 1


@pytest.mark.parametrize("name, visits", [("oldest", 50000), ("mpich", 50000), ("free-threaded", 0)])
def test_one_module_is_safe_in_every_python(installed, tmp_path, name, visits):
    (tmp_path / "app.py").write_text("""import sys, tarry
before = sys.getrefcount(None)
for _ in range(50000):
    with tarry.region("step"):
        pass
print(abs(sys.getrefcount(None) - before) < 1000, "_tarry" in sys.modules)
""")
    result = run(installed.scan, "-e", "e", environment(name) / "bin/python", "app.py", cwd=tmp_path)
    assert result.stdout == f"True {visits > 0}\n"
    assert not visits or Experiment(tmp_path / "e").total("visits", "step") == visits


@pytest.mark.parametrize("name", ["oldest", "openmpi", "mpich"])
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pools_in_every_python(installed, tmp_path, name, method):
    result = run(installed.scan, "-e", "e", environment(name) / "bin/python", ROOT / "tests/extras/programs/waiting.py",
                 "pool", method, cwd=tmp_path, timeout=60)
    assert "There are 3 tasks for 2 workers" in result.stderr
