"""The threads on which OpenCL's runtime calls a program back are not the program's; and a window that cuts kernels."""
import json

import pytest

from support import run
from test_opencl import POCL, PROGRAMS, pytestmark  # noqa: F401


@pytest.fixture(scope="module")
def measure(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("callbacks")
    env = {"POCL_CACHE_DIR": str(folder / "cache"), "POCL_MAX_PTHREAD_COUNT": "2", "OCL_ICD_VENDORS": str(POCL)}

    def measured(name, *arguments, skin=None, scan=()):
        program = tools.compile(PROGRAMS / "callbacks.c", folder / "program", "-lOpenCL", skin=skin, mpi=False)
        experiment = tools.measure(folder / name, None, program, *arguments, scan=scan, env=env)
        return experiment, json.loads(run(tools.square, "--json", experiment.directory).stdout)

    return measured


def test_the_time_between_callbacks_is_not_theirs(measure):
    experiment, _ = measure("enqueuing", "enqueue")
    assert experiment.total("visits", "fill") == 8
    assert experiment.total("comp", "when_done") < experiment.total("time", "spin") / 10


def test_the_runtimes_threads_are_left_out_of_a_summarys_efficiency(measure):
    _, digest = measure("summary", skin=(), scan=["-s"])
    assert digest["threads"] > 1 and digest["efficiency"]["load_balance"] == pytest.approx(1, abs=0.02)


def test_a_window_that_cuts_off_an_operation_does_not_blame_the_limit(measure):
    experiment, _ = measure("window", "late", scan=["--to", "2"])
    [warning] = [text for text in experiment.facts["warnings"] if "idler" in text]
    assert "widen it" in warning and "EPK_TRACE_LIMIT" not in warning


def test_the_runtimes_threads_are_left_out_of_a_traces_efficiency(measure):
    _, digest = measure("trace", skin=())
    assert digest["threads"] > 1 and digest["efficiency"]["load_balance"] == pytest.approx(1, abs=0.02)
