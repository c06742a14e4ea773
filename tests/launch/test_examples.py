import json
import re
import shutil

import pytest

from support import ROOT, SHARED, needs, needs_shared, run


def test_the_solvers_imbalance_is_found_and_can_be_switched_off(tools, tmp_path):
    solver = tools.compile(ROOT / "examples/solver/solver.c", tmp_path / "solver", "-lm")
    lopsided = tools.measure(tmp_path / "lopsided", 2, solver, 100)
    balanced = tools.measure(tmp_path / "balanced", 3, solver, "--balanced", 100)
    results = [re.findall(r"(\d+) hot cells", experiment.result.stdout) for experiment in (lopsided, balanced)]
    assert results[0] == results[1] and len(set(results[0])) == 4
    first = json.loads(run(tools.square, "--json", lopsided.directory).stdout)["findings"][0]
    assert first["metric"] == "mpi_latesender" and first["causes"][0]["callpath"][-1] == "react"
    assert "react" in lopsided.result.stderr
    assert lopsided.total("time", "react", rank=1) < 0.1 * lopsided.total("time", "react", rank=0)
    assert all(balanced.total("time", "react", rank=rank) > 0.1 * balanced.total("time", "react") for rank in range(3))


@needs("lmp")
@needs_shared
def test_lammps_as_packaged(tools, tmp_path):
    shutil.copy(SHARED / "programs/lopsided.lmp", tmp_path)
    command = ["lmp", "-in", "lopsided.lmp", "-log", "none"]
    bare = run(*tools.mpirun(2), *command, cwd=tmp_path, timeout=300).stdout
    experiment = tools.measure(tmp_path / "e", 2, *command, timeout=300)
    measured = experiment.result.stdout
    thermodynamics = [re.search(r"^ *Step .*?(?=^Loop time)", text, re.M | re.S)[0] for text in (bare, measured)]
    assert thermodynamics[0] == thermodynamics[1]
    largest_comm = float(re.search(r"^Comm +\|[^|]+\|[^|]+\| *([\d.]+)", measured, re.M)[1])
    # On a busy machine, part of that time is spent without a core and not in waiting for rank 0.
    assert experiment.total("time", ".*::(forward_comm|reverse_comm|exchange|borders)(/.*)?",
                            rank=1) == pytest.approx(largest_comm, rel=0.1)
    assert largest_comm / 2 < experiment.total("mpi_latereceiver", rank=1) < largest_comm * 1.05
    first = json.loads(run(tools.square, "--json", experiment.directory).stdout)["findings"][0]
    assert first["causes"][0]["callpath"][-1].startswith("LAMMPS_NS::PairLJCut::compute")
