"""The time and the cost of quick polls stay apart from the program's own."""
import pytest

from mpi_support import PROGRAMS

QUICK = {"OMPI_MCA_mpi_yield_when_idle": "0"}


@pytest.fixture(scope="module")
def program(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "between_polls.c", tmp_path_factory.mktemp("polls") / "program", skin=None)


def test_blocking_before_an_untimed_poll_is_not_its_time(tools, program, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, program, "blocks", env=QUICK)
    assert "untimed_polls" in experiment.facts["stepped_down"]
    assert experiment.total("comp", "blocks(/.*)?") > 0.24
