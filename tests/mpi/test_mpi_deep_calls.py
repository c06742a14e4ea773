"""The stated cost follows the samples where the number of events says little."""
from mpi_support import PROGRAMS


def test_the_cost_of_few_dear_calls(tools, tmp_path):
    """The recorder does nearly all the work of this program. On a busy machine that takes longer than its CPU time."""
    program = tools.compile(PROGRAMS / "deep_calls.c", tmp_path / "program", skin=None)
    facts = tools.measure(tmp_path / "e", 1, program).facts
    [process] = facts["processes"]
    assert 0.4 * process["cpu_seconds"] < facts["overhead_seconds"] < 1.3 * process["seconds"]
