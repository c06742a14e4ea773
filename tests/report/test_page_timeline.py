"""The page's timeline, and the findings' pictures, in headless Chromium."""
import io
import json
import re
import shlex
import sys
import tarfile

import pytest
from pytest import approx

from pages import Keys
from reports import Sketch, lopsided, square
from support import BUILD, ROOT, run

sys.path.append(str(ROOT / "tests/analyzer"))
from loops import Program, stepping  # noqa: E402
from test_device_waits import uneven_ranks  # noqa: E402

START = 2  # of a hand-made trace, before its time 0


class Plot:
    def __init__(self, page):
        self.page, self.script = page, page.browser.execute_script

    def point(self, time, row):
        return self.script("const {plot, canvas} = timelineView, box = canvas.getBoundingClientRect();"
                           "return [box.left + plot.x(arguments[0]), box.top + plot.y(arguments[1])]", time, row)

    def mouse(self, kind, time, row, **fields):
        x, y = self.point(time, row + 0.5)
        self.page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, **fields})

    def hover(self, time, row):
        self.mouse("mouseMoved", time, row)
        return self.page.text("#tooltip")

    def click(self, time, row):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, time, row, button="left", clickCount=1)

    def colour(self, time, row):
        """The name of the pixel's colour in the style sheet, or its channels."""
        return self.script(
            "const {plot} = timelineView, [x, y] = [plot.x(arguments[0]), plot.y(arguments[1])];"
            "const copy = document.createElement('canvas').getContext('2d', {willReadFrequently: true});"
            "copy.drawImage(plot.canvas, Math.floor(x * plot.ratio), Math.floor(y * plot.ratio), 1, 1, 0, 0, 1, 1);"
            "const pixel = `${copy.getImageData(0, 0, 1, 1).data.slice(0, 3)}`;"
            "return ['work', 'mpi', 'hot', 'cold', 'critical'].find((name) => `${channelsOf(cssColour(`--${name}`))}`"
            " === pixel) || pixel", time, row)

    def picture(self):
        return self.script("return timelineView.canvas.toDataURL()")

    def press(self, *keys):
        self.page.find("#timeline canvas").send_keys(*keys)

    @property
    def rows(self):
        return re.match("Timeline of (.*), from", self.page.find("#timeline canvas").get_attribute("aria-label"))[1]

    @property
    def window(self):
        label = self.page.find("#timeline canvas").get_attribute("aria-label")
        return [float(time) for time in re.findall(r"([\d.]+) s", label)]


@pytest.fixture
def plot(page):
    return Plot(page)


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """After 20 s of set-up, 30 steps of 4 s, in which rank 1 waits from 1 s to 3 s for a message."""
    program = Program().work("read", 20)
    for step in range(30):
        now = 20 + 4 * step
        program.trace[0].call("force", now, now + 3).line(7).send(1, now + 3, now + 4)
        program.trace[1].call("force", now, now + 1).line(9).recv(0, now + 1, now + 4)
    program.now = [140, 140]
    return program.write(tmp_path_factory.mktemp("uneven") / "it's <a> run")


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wide") / "a 'wide' run"
    run(BUILD / "bench/generate_trace", directory, "ring", 1024, 60)
    return directory


def in_step(step, seconds):
    return START + 20 + 4 * step + seconds


def test_it_opens_on_the_main_loop_in_the_colours_of_work_mpi_and_waiting(page, plot, uneven):
    page.open(uneven, view="timeline")
    assert plot.window == approx([in_step(0, 0), in_step(30, 0)], abs=0.1)
    assert [plot.colour(in_step(3, time), 1.2) for time in (0.5, 2, 3.5)] == ["work", "hot", "mpi"]
    assert plot.hover(in_step(3, 2), 0).endswith(": force, 3.00 s")
    page.browser.find_element("link text", "Whole run").click()
    page.until(lambda: plot.window[0] == 0)
    assert "MPI_Init" in plot.hover(1.5, 0)


@pytest.mark.parametrize("window", [[1, 60], [100, 143]])
def test_the_page_of_a_part_opens_on_all_of_it(page, plot, uneven, window):
    page.open("--from", str(window[0]), "--to", str(window[1]), uneven, view="timeline")
    assert plot.window == window


def test_functions_messages_steps_and_the_critical_path_are_drawn_on_request(page, plot, uneven):
    page.open(uneven, view=f"timeline?from={in_step(2, 0)}&to={in_step(6, 0)}")
    assert [plot.colour(in_step(3, 2), row + 0.9) for row in (0, 1)] == ["critical", "hot"]
    pictures = {plot.picture()}
    for layer in ("messages", "steps", "critical"):
        page.find(f"#timeline-{layer}").click()
        pictures.add(plot.picture())
    assert len(pictures) == 4 and plot.colour(in_step(3, 2), 0.9) == "work"
    page.find("#timeline-colour").send_keys(Keys.DOWN)
    force, send, receive = (plot.colour(in_step(3, time), row) for time, row in ((2, 0.3), (3.5, 0.3), (3.5, 1.3)))
    assert len({force, send, receive}) == 3 and plot.colour(in_step(3, 0.7), 1.3) == force
    assert page.text("#timeline-legend").startswith("force MPI_Recv MPI_Send")
    before = plot.picture()
    page.browser.refresh()
    assert plot.picture() == before and not page.find("#timeline-steps").is_selected()


def test_a_wait_says_for_whom_and_a_click_goes_to_its_cause(page, plot, uneven):
    page.open(uneven, view="timeline")
    assert plot.hover(in_step(3, 2), 1) == (
        "Late sender: rank 1 waits 2.00 s in MPI_Recv (app.c:9) for rank 0, until that is in MPI_Send (app.c:7) "
        "Click to go to the cause.")
    opening = plot.window
    plot.click(in_step(3, 2), 1)
    assert plot.window == approx([in_step(3, -2), in_step(3, 4)], abs=0.01)
    assert page.text("#timeline-choice").endswith("Meanwhile rank 0 spends 100 % of the time in force.")
    page.browser.refresh()
    page.find("#timeline-choice a").click()
    page.until(lambda: page.find("#explore").is_displayed())
    assert page.text("#call-tree [aria-selected=true] .label") == "force"
    page.browser.back()
    page.browser.back()
    page.until(lambda: plot.window == opening)


def test_the_wheel_the_mouse_and_the_keys_zoom_and_pan(page, plot, uneven):
    page.open(uneven, view="timeline?from=40&to=80")
    plot.press("+")
    assert plot.window == [50, 70]
    plot.press(Keys.RIGHT)
    assert plot.window == [55, 75]
    plot.mouse("mousePressed", 70, 0, button="left", clickCount=1)
    plot.mouse("mouseMoved", 60, 0, button="left")
    plot.mouse("mouseReleased", 70, 0, button="left", clickCount=1)
    assert plot.window == approx([65, 85], abs=0.05)
    plot.mouse("mouseWheel", 65.1, 0, deltaX=0, deltaY=-300)
    page.until(lambda: plot.window[1] < 80)
    assert plot.window[0] == approx(65.06, abs=0.1)
    shown = plot.window
    page.until(lambda: f"to={shown[1]}" in page.browser.current_url)
    plot.press(Keys.HOME)
    assert plot.window == [0, 143]


@pytest.mark.parametrize("address", ["from=x&to=&rows=9-3&wait=-1", "from=1e99&to=1e999&rows=5-5000&hide=%", "rows=-"])
def test_a_wrong_address_shows_the_run(page, plot, uneven, address):
    page.open(uneven, view=f"timeline?{address}")
    assert plot.rows == "ranks 0-1" and plot.window[1] - plot.window[0] > 100


def test_a_finding_shows_its_step_as_recorded_and_as_replayed(page, plot, tmp_path):
    page.open(stepping(lambda step: (3, 1), 30).write(tmp_path / "e"))
    scene = page.find(".finding .scene")
    assert scene.get_attribute("aria-label") == "Step 1 as recorded: 3.00 s. Replayed with the remedy: 2.00 s"
    page.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", scene)
    recorded, replayed = (page.hover(".finding .scene", 50, int(scene.size["height"] * y)) for y in (-0.1, 0.4))
    assert (recorded, replayed) == ("rank 1 in MPI_Allreduce: waiting 100 %", "rank 1 in work: work 100 %")
    page.browser.find_element("link text", "Show it in the timeline").click()
    page.until(lambda: page.find("#timeline").is_displayed())
    assert plot.window == approx([START + 2.4, START + 6.6], abs=0.01)


def test_many_ranks_zoom_to_single_rows_and_the_command_gives_single_calls(page, plot, wide):
    page.open(wide, view="timeline")
    assert plot.rows == "ranks 0-1023" and "detail.html" not in page.text("#timeline-detail")
    time = next(time for time in (4e-4 + 1e-6 * i for i in range(20)) if "Click" in plot.hover(time, 700))
    waiter, cause = map(int, re.search(r"^ranks \d+-\d+ at .* rank (\d+) waits .* for rank (\d+)",
                                       page.text("#tooltip")).groups())
    plot.click(time, 700)
    first, last = map(int, re.findall(r"\d+", plot.rows))
    assert first <= min(waiter, cause) and max(waiter, cause) <= last < first + 30
    window, wait = plot.window, page.text("#timeline-choice")
    command = shlex.split(page.text("#timeline-detail .command"))
    assert command[0] == "square" and "Sums over" in page.text("#timeline-detail")
    square("-s", *command[1:], cwd=wide.parent)
    page.browser.get((wide.parent / "detail.html").as_uri() + "#timeline")
    assert (plot.rows, plot.window) == (f"ranks {first}-{last}", approx(window, abs=2e-9))
    assert "square" not in page.text("#timeline-detail")
    assert plot.hover(window[0] + 2 / 3 * (window[1] - window[0]), waiter).startswith(wait.split(". ")[0])


def test_a_finding_among_many_ranks_leads_to_single_calls(page, plot, wide):
    page.open(wide)
    page.browser.find_element("link text", "Show it in the timeline").click()
    page.until(lambda: page.find("#timeline").is_displayed())
    first = int(re.search(r"\d+", plot.rows)[0])
    assert re.search(r"(compute|MPI_\w+), [\d.]+ us$|^Late sender", plot.hover(sum(plot.window) / 2, first + 5))
    assert "Sums over" not in page.text("#timeline-detail")


def test_a_gap_says_that_it_was_not_traced(page, plot, tmp_path):
    page.open(stepping(lambda step: (3, 1), 110, is_traced=lambda step: step % 50 < 10).write(tmp_path / "e"),
              view="timeline")
    assert plot.hover(90, 1).endswith("not traced") and "not traced" in page.text("#timeline-legend")
    assert [plot.colour(time, 0.9) == "critical" for time in (20, 90, 170)] == [True, False, True]
    assert plot.colour(90, 1.9) != "critical"
    labels = plot.script("const texts = []; timelineView.plot.write = (text) => texts.push(text);"
                         "timelineView.draw(); return texts.filter((text) => text.startsWith('step'))")
    assert labels and all(label.startswith("step ~") for label in labels)
    page.visit("#findings")
    assert page.find(".scene").get_attribute("aria-label").startswith("Step ~1 ")


def test_a_hang_is_shown_to_its_end(page, plot, tools, tmp_path):
    program = tools.compile(ROOT / "tests/threads/programs/stuck.c", tmp_path / "stuck", "-fopenmp", mpi=False)
    page.open(tools.measure(tmp_path / "e", None, program, status=None).directory, view="timeline")
    begin, end = plot.window
    assert any(plot.hover(begin + 0.9 * (end - begin), row).endswith("until the run ends") for row in (0, 1))


def test_a_report_without_a_timeline_shows_its_waiting_and_how_to_get_more(page, plot, tmp_path):
    page.open(lopsided(4).write(tmp_path / "r.cubex"), view="timeline")
    assert re.fullmatch(r"rank 2 at 1\.[89]\d* s: waiting 60 %", plot.hover(1.9, 2))
    assert page.text("#timeline-detail .command") == "square -F EXPERIMENT"


def test_the_waiting_of_a_rank_is_not_laid_on_one_of_its_threads(page, plot, tmp_path):
    sketch = Sketch(2, threads=2).add("main", [4] * 4)
    waiting = {"begin": 0, "end": 4, "bin": 1, "rows": [[0] * 100, [0.5] * 100]}
    sketch.members["analysis.json"] = {"format": 1, "seconds": 4, "waiting_over_time": waiting}
    page.open(sketch.write(tmp_path / "r.cubex"), view="timeline")
    assert all(re.fullmatch(r"rank 1, threads 0-1 at .*: waiting 50 %", plot.hover(2, row)) for row in (2, 3))


def test_a_damaged_timeline_costs_only_itself(page, tmp_path):
    sketch = lopsided()
    sketch.members["timeline.json"] = {"format": 2}
    assert "needs a newer Tarry" in square("-s", sketch.write(tmp_path / "r.cubex")).stderr
    page.open(tmp_path / "r.cubex")
    assert "gain about 1.10 s" in page.text(".finding")


@pytest.fixture(scope="module")
def small_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small") / "e"
    square("-s", stepping(lambda step: (3, 1), 30).write(directory))
    return directory / "trace.cubex"


def damaged(report, copy, keys, value):
    """Copies a report with another value in its timeline."""
    with tarfile.open(report) as old, tarfile.open(copy, "w", format=tarfile.USTAR_FORMAT) as new:
        for member in old:
            content = old.extractfile(member).read()
            if member.name == "timeline.json":
                timeline = inner = json.loads(content)
                for key in keys[:-1]:
                    inner = inner[key]
                inner[keys[-1]] = value
                content = json.dumps(timeline).encode()
                member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return copy


@pytest.mark.parametrize("keys, value", [
    (["ticks_per_second"], 0), (["locations"], [0, 99]), (["metrics"], None), (["sheets", 0], None),
    (["sheets", 0, "bin"], 0), (["scenes", 0, "replayed"], None), (["scenes", 0, "location"], -1)])
def test_a_timeline_with_a_wrong_value_is_left_out(page, plot, small_report, tmp_path, keys, value):
    report = damaged(small_report, tmp_path / "r.cubex", keys, value)
    assert "timeline.json is damaged" in square("-s", report).stderr
    page.open(report)
    assert "Load imbalance" in page.text(".finding") and not page.texts(".scene")
    page.visit("#timeline")
    assert "only the share of waiting" in page.text("#timeline-detail")


@pytest.mark.parametrize("keys, value", [(["scenes", 0, "recorded", "spans"], "zzz9AAAB//é"), (["metrics"], [])])
def test_a_damaged_list_costs_only_its_entries(page, plot, small_report, tmp_path, keys, value):
    page.open(damaged(small_report, tmp_path / "r.cubex", keys, value))
    assert "Load imbalance" in page.text(".finding")
    page.visit("#timeline")
    assert "MPI_Allreduce" in plot.hover(START + 5, 1)


def test_a_stream_is_a_row_and_the_wait_for_it_leads_there(page, plot, tmp_path):
    directory = tmp_path / "run"
    uneven_ranks(True).write(directory)
    page.open(directory, view="timeline")
    assert re.fullmatch(r"rank 0, CUDA\[0:0] at \S+ s: uneven_gpu, 6.00 s", plot.hover(START + 28, 1))
    assert "rank 0, CUDA[0:0]" in plot.hover(START + 28, 0) and "cuCtxSynchronize" in plot.hover(START + 28, 0)
    assert [plot.colour(START + 30, row + 0.2) for row in (1, 2)] == ["work", "hot"]
    page.visit("findings")
    assert "Device efficiency 86 %" in page.text("#findings") and "uneven_gpu" in page.text("#findings")
