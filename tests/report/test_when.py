"""A recorded run says when its imbalance happens."""
import json
from pathlib import Path

import pytest

from support import DEFAULT, run


@pytest.mark.parametrize("mode, skin, expected", [
    ("grow", (), {"pattern": "growing"}),
    ("window", None, {"pattern": "window", "first_step": pytest.approx(20, abs=2),
                      "last_step": pytest.approx(39, abs=2)})])
def test_growth_and_a_window_are_told_apart(tmp_path, mode, skin, expected):
    program = DEFAULT.compile(Path(__file__).with_name("stepping.c"), tmp_path / "stepping", skin=skin)
    experiment = DEFAULT.measure(tmp_path / "e", 2, program, mode)
    digest = json.loads(run(DEFAULT.square, "--json", experiment.directory).stdout)
    when = next(finding["when"] for finding in digest["findings"] if finding["kind"] == "load_imbalance")
    assert digest["steps"]["count"] == 60 and {key: when[key] for key in expected} == expected
