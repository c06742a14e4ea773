"""Experiments of every released format still open.

Each archive holds runs of program.c, built with `skin -user` and recorded by that format's release: `trace` and
`summary` as journals, and `finished` after scan. Since format 3 there are also `long` and `long-finished`, with an
argument and EPK_TRACE_LIMIT=1M. Never make one anew; a new format adds an archive.
"""
import json
from pathlib import Path

import pytest

from support import Experiment, run


@pytest.fixture
def stored(version, tmp_path):
    run("tar", "-xzf", Path(__file__).parent / f"format-{version}.tar.gz", "-C", tmp_path)
    return tmp_path


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("name, options", [("trace", []), ("summary", []), ("finished", []), ("finished", ["-F"])])
def test_stored_experiment_opens_whole(tools, stored, version, name, options):
    listing = json.loads(run(tools.square, "--json", *options, stored / name).stdout)
    assert (listing["ranks"], listing["threads"], listing["ending"]["kind"]) == (2, 4, "normal")
    experiment = Experiment(stored / name)
    assert experiment.total("visits", "step/MPI_Barrier") == 6
    assert experiment.total("visits", "MPI_Iprobe") == 2000
    assert experiment.total("bytes_sent", "step/MPI_Send", rank=0) == 300
    planted = experiment.total("omp_ibarrier") - experiment.total("omp_ibarrier", "repeats/.*")
    assert planted == pytest.approx(0.4, rel=0.05)
    if version >= 2:
        assert experiment.total("visits", r"repeats/!\$omp parallel [^/]*") == 400
        # The program is gone, so in journals the region's body is an address, and cannot be hidden by its name.
        body = "" if name == "finished" else r"(program\+0x\w+/)?"
        assert experiment.total("visits", f"repeats/[^/]*/{body}[^/]*barrier[^/]*") == 800
    if version >= 3:
        assert experiment.total("comp_blocked", "step", rank=0) == pytest.approx(0.3, rel=0.05)
    if name != "summary":
        assert experiment.total("mpi_latesender", rank=1) == pytest.approx(0.3, rel=0.05)
        assert "step" in [finding["causes"][0]["callpath"][-1] for finding in listing["findings"]]


@pytest.mark.parametrize("version", [3])
@pytest.mark.parametrize("name, options", [("long", []), ("long-finished", []), ("long-finished", ["-F"])])
def test_stored_long_run_opens_whole(tools, stored, name, options):
    listing = json.loads(run(tools.square, "--json", *options, stored / name).stdout)
    experiment = Experiment(stored / name)
    assert len(experiment.facts["stretches"]) > 4 and not experiment.facts["coverage"]["incomplete_ranks"]
    assert experiment.total("visits", "step/MPI_Sendrecv") == 100000
    assert experiment.total("visits", "step/MPI_Allreduce") == 200
    assert experiment.total("mpi_wait_nxn", rank=0) == pytest.approx(1, rel=0.15)
    assert "step" in [finding["causes"][0]["callpath"][-1] for finding in listing["findings"]]


def test_a_summary_of_format_1_keeps_what_followed_its_last_spill(tools, tmp_path):
    """The stored runs are too short to spill. Format 1 differs in where the head counts the spills."""
    (tmp_path / "app.c").write_text("""__attribute__((noinline)) void f(void) { __asm__ volatile(""); }
        int main(void) { for (int i = 0; i < 500000; i++) f(); return 0; }""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", mpi=False)
    run(program, env={"EPK_DIRECTORY": str(tmp_path / "e"), "EPK_SUMMARY": "1", "EPK_TRACE": "0", "EPK_THROTTLE": "0"})
    [journal] = tmp_path.glob("e/journal/*/0")
    old = bytearray(journal.read_bytes())
    assert any(old[136:144])
    old[8], old[120:144] = 1, old[136:144] + bytes(16)
    journal.write_bytes(old)
    run(tools.scout, tmp_path / "e")
    assert Experiment(tmp_path / "e").total("visits", "main/f") == 500000
