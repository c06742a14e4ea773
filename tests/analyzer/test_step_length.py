"""The length of a step in the listing."""
import json

from loops import digest, stepping


def test_a_hang_does_not_lengthen_the_steps_before_it(tmp_path):
    stepping(lambda step: (1, 101 if step == 49 else 1), count=50).write(tmp_path)
    assert "50 steps of 3.00 s" in digest(tmp_path)["steps"]["text"]
    facts = {"format": 1, "processes": [{"runqueue_seconds": 0}], "ending": {"kind": "failed", "text": "It failed."}}
    (tmp_path / "run.json").write_text(json.dumps(facts))
    assert "50 steps of 1.00 s" in digest(tmp_path, "-F")["steps"]["text"]
