"""What the tests of sampling share."""
import json
from pathlib import Path

import pytest

from support import run

PROGRAMS = Path(__file__).parent / "programs"
MODES = pytest.mark.parametrize("mode", ["-t", "-s"], ids=["trace", "summary"])


def about(value):
    return pytest.approx(value, rel=0.15)


def line_of(source, mark):
    """The line of a program that ends in this comment."""
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    [number] = [number for number, line in lines if line.endswith((f"/* {mark} */", f"# {mark}"))]
    return number


def place(entry):
    return Path(entry["file"]).name, entry["line"]


def digest(tools, experiment):
    return json.loads(run(tools.square, "--json", experiment.directory).stdout)


def listing(tools, experiment, *options):
    return run(tools.square, "-s", *options, experiment.directory).stdout


def finding(tools, experiment, *kinds):
    [first, *_] = [entry for entry in digest(tools, experiment)["findings"] if entry["kind"] in kinds]
    return first
