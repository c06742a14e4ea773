"""The time and the cost of quick polls stay apart from the program's own."""
import json

import pytest

from mpi_support import PROGRAMS
from support import run

QUICK = {"OMPI_MCA_mpi_yield_when_idle": "0"}


@pytest.fixture(scope="module")
def program(tools, tmp_path_factory):
    return tools.compile(PROGRAMS / "between_polls.c", tmp_path_factory.mktemp("polls") / "program", skin=None)


def test_blocking_before_an_untimed_poll_is_not_its_time(tools, program, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, program, "blocks", env=QUICK)
    assert "untimed_polls" in experiment.facts["stepped_down"]
    assert experiment.total("comp", "blocks(/.*)?") > 0.24


def test_polls_that_only_wait_take_nothing_out_of_gains(tools, program, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, program, "waits", env=QUICK)
    work = experiment.total("time", "afterwards(/.*)?")
    facts = {**experiment.facts, "event_seconds": work / (2 * experiment.total("visits", "waits/MPI_Test"))}
    (experiment.directory / "run.json").write_text(json.dumps(facts))
    answer = run(tools.square, "--json", "--what-if", "faster=afterwards:1000000", experiment.directory).stdout
    assert json.loads(answer)["what_if"][0]["gain_seconds"] > work / 2


def test_the_first_millisecond_of_a_wait_is_no_cost_either(tools, program, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, program, "often", env=QUICK)
    assert experiment.facts["overhead_seconds"] < experiment.total("time", "waits(/.*)?") / 15
