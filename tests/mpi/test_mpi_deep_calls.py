"""The stated cost follows the samples where the number of events says little."""
from mpi_support import PROGRAMS


def test_the_cost_of_few_dear_calls(tools, tmp_path):
    """The recorder does nearly all the work of this program. Shares do not depend on the machine's speed or load."""
    program = tools.compile(PROGRAMS / "deep_calls.c", tmp_path / "program", skin=None)
    facts = tools.measure(tmp_path / "e", 1, program).facts
    assert 0.4 < facts["overhead_seconds"] / facts["processes"][0]["cpu_seconds"] < 1.3
