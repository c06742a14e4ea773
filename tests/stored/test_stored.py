"""Experiments of every released format still open.

Each archive holds runs of program.c, built with `skin -user` and recorded by that format's release: `trace` and
`summary` as journals, and `finished` after scan. Never make one anew; a new format adds an archive.
"""
import json
from pathlib import Path

import pytest

from support import Experiment, run


@pytest.fixture(params=["format-1"])
def stored(request, tmp_path):
    run("tar", "-xzf", Path(__file__).parent / f"{request.param}.tar.gz", "-C", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name, options", [("trace", []), ("summary", []), ("finished", []), ("finished", ["-F"])])
def test_stored_experiment_opens_whole(tools, stored, name, options):
    listing = json.loads(run(tools.square, "--json", *options, stored / name).stdout)
    assert (listing["ranks"], listing["threads"], listing["ending"]["kind"]) == (2, 4, "normal")
    experiment = Experiment(stored / name)
    assert experiment.total("visits", "step/MPI_Barrier") == 6
    assert experiment.total("visits", "MPI_Iprobe") == 2000
    assert experiment.total("bytes_sent", "step/MPI_Send", rank=0) == 300
    assert experiment.total("omp_ibarrier") == pytest.approx(0.4, rel=0.05)
    if name != "summary":
        assert experiment.total("mpi_latesender", rank=1) == pytest.approx(0.3, rel=0.05)
        assert "step" in [finding["causes"][0]["callpath"][-1] for finding in listing["findings"]]
