"""A profile worked out from what otf2-print shows, to compare reports with."""
import re
from collections import Counter

import pytest

from support import run


def printed_profile(anchor):
    """Visits and exclusive seconds by region, from otf2-print. Regions left open end with their location."""
    resolution = int(re.search(r"Ticks per Seconds: (\d+)", run("otf2-print", "-G", anchor).stdout)[1])
    visits, seconds, stacks, times = Counter(), Counter(), {}, {}
    events = re.findall(r'^([A-Z_]+) +(\d+) +(\d+) +(?:Region: "(.*)" <|Mode: (ON|OFF)\b)?',
                        run("otf2-print", anchor).stdout, re.M)
    for kind, location, time, region, mode in events:
        stack = stacks.setdefault(location, [])
        if stack:
            seconds[stack[-1]] += (int(time) - times[location]) / resolution
        times[location] = int(time)
        if kind == "ENTER" or mode == "OFF":
            stack.append(region or "MEASUREMENT OFF")
            visits[stack[-1]] += 1
        elif (kind == "LEAVE" or mode == "ON") and (region or "MEASUREMENT OFF") in stack:
            while stack.pop() != (region or "MEASUREMENT OFF"):
                pass
    return visits, seconds


def assert_profile_is_as_printed(result, anchor):
    visits, seconds = printed_profile(anchor)
    assert visits
    for expected, metric in ((visits, "visits"), (seconds, "time")):
        ours = Counter()
        for (path, _), value in result.report.values(metric).items():
            ours[path[-1]] += value
        assert {region: ours[region] for region in expected} == pytest.approx(dict(expected), rel=1e-6, abs=1e-8)
