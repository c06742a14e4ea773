"""What the tests of the MPI adapter share."""
import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"

# The programs plant waits of a quarter of a second.
PLANTED = pytest.approx(0.25, rel=0.2)
NO_WAIT = pytest.approx(0, abs=0.05)


def record(toolset, folder, source, ranks, *arguments, flags=(), **options):
    program = toolset.compile(PROGRAMS / source, folder / Path(source).stem, *flags)
    return toolset.measure(folder / "experiment", ranks, program, *arguments, **options)


def yielding(toolset, folder):
    """The settings with which more ranks than cores, of the program and of scout, take turns briskly."""
    if toolset.suffix != ".mpich":
        return {}
    return {"LD_PRELOAD": str(toolset.compile(PROGRAMS / "yielding.c", folder / "yielding.so", "-shared", "-fPIC",
                                              "-ldl", skin=None, mpi=False))}


def analysis(experiment):
    return json.loads(experiment.report.files["analysis.json"])


def problems(experiment):
    return analysis(experiment)["problems"]


def line_of(source, text):
    """The number of the only line that holds the text."""
    [number] = [number for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if text in line]
    return number
