"""What a rank of scout holds of the processes that it does not analyse."""
import re
from pathlib import Path

import pytest

from random_traces import random_trace
from support import BUILD, DEFAULT, run
from traces import analyse

pytestmark = pytest.mark.live


def test_only_rank_0_reads_the_definitions(tmp_path):
    run(BUILD / "bench/generate_trace", tmp_path / "trace", "ring", 6, 5)
    # Rank 0 starts where the name leads to the whole trace, the others where it lacks the definitions.
    run("cp", "-r", tmp_path / "trace", tmp_path / "partial")
    (tmp_path / "partial/traces.def").unlink()
    scout = [DEFAULT.scout, "-o", tmp_path / "report", "traces.otf2"]
    result = run(*DEFAULT.mpirun(1), "-wdir", tmp_path / "trace", *scout,
                 ":", "-np", 2, "-wdir", tmp_path / "partial", *scout)
    alone = run(DEFAULT.scout, "-o", tmp_path / "alone", tmp_path / "trace")
    assert re.search(r"Analysed \d+ events of 6 processes", alone.stdout)[0] in result.stdout
    assert "warning" not in result.stderr


def test_ranks_that_cannot_share_memory_get_the_same_result(tmp_path):
    shim = tmp_path / "refused_memory.so"
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("refused_memory.c"), "-o", shim)
    alone = random_trace(1).analyse(tmp_path)
    apart = analyse(tmp_path / "trace", tmp_path / "apart", ranks=3, env={"LD_PRELOAD": str(shim)})
    assert "refused" in apart.result.stderr
    assert alone.findings["waits"]
    for metric in alone.report.metrics:
        assert apart.cells(metric) == pytest.approx(alone.cells(metric))
