"""Calls are slow where ranks lack cores, and the verdict must not blame the program alone."""
import pytest

from test_listing import listing, pipeline


@pytest.mark.parametrize("kind, words", [("message_cost", "cost of messages"), ("one_sided_cost", "cost of one-sided")])
@pytest.mark.parametrize("lost", [0.1, 0.9])
def test_a_steady_cost_on_a_busy_machine_is_put_in_doubt(tmp_path, lost, kind, words):
    sketch = pipeline()
    cnode = sketch.cnode("main|MPI_Recv")
    remedy = {"remedy": "combine_calls", "kind": kind, "cnode": cnode, "gain_seconds": 1}
    cause = {"cnode": cnode, "metric": "mpi_point2point", "gain_seconds": 1}
    sketch.members["analysis.json"] = {"format": 1, "replay": {"judged_seconds": 2, "findings": [
        {"kind": kind, "causes": [cause], "remedies": [remedy], "recurs": True}]}}
    sketch.members["run.json"] = {"processes": [{"rank": 0}, {"rank": 1, "runqueue_seconds": lost}]}
    verdict = listing(sketch, tmp_path).split("1. ")[0]
    assert words in verdict and ("lacked free cores" in verdict) == (lost > 0.5)
    listing(sketch, tmp_path, "--fail-above", "5", status=1 if lost > 0.5 else 3)
    listing(sketch, tmp_path, "--fail-above", "90")
