"""The page in headless Chromium."""
import random

from pages import Keys
from reports import Sketch, lopsided
from support import BUILD, ROOT, run


def test_it_opens_on_the_findings_which_lead_into_the_trees(page, tmp_path):
    page.open(lopsided().write(tmp_path / "r.cubex"), view="")
    assert "Load balance 67 %" in page.text(".gauges") and "gain about 1.10 s" in page.text(".finding")
    assert "MPI_Recv" in page.text(".timeline") and page.find(".timeline .message")
    page.go(page.find(".finding a").click)
    assert page.text("#call-tree [aria-selected=true] .label") == "force"
    assert page.rows("system") == {"host": "–", "MPI Rank 0": "3.00 s", "MPI Rank 1": "1.00 s"}


def test_a_hang_is_drawn_as_waiting(page, tools, tmp_path):
    program = tools.compile(ROOT / "tests/threads/programs/stuck.c", tmp_path / "stuck", "-fopenmp", mpi=False)
    page.open(tools.measure(tmp_path / "e", None, program, status=None).directory)
    assert "Waiting that never ended" in page.text("#findings")
    assert "unfinished wait on rank 0" in page.text("#findings")
    assert page.find(".timeline .waiting").size["width"] > page.find(".timeline").size["width"] / 2


def test_a_parallel_region_is_drawn_as_work(page, tmp_path):
    page.open(lopsided(kernel="!$omp parallel").write(tmp_path / "r.cubex"))
    boxes = page.browser.find_elements("css selector", ".timeline rect:not(.waiting)")
    assert [box.get_attribute("class") for box in boxes] == ["work", "runtime", "work", "work"]


def test_folded_is_inclusive_and_open_is_exclusive(page, tmp_path):
    page.open(lopsided().write(tmp_path / "r.cubex"), view="explore")
    assert page.text("#call-tree [aria-selected=true] .label") == "step"
    assert page.rows("metric")["Execution"] == "0 s" and page.rows("call")["step"] == "4.40 s"
    page.click("metric", "Execution", "fold")
    assert page.rows("metric")["Execution"] == "7.60 s" and page.rows("call")["step"] == "6.60 s"
    page.click("call", "step")
    assert page.rows("system")["MPI Rank 1"] == "3.30 s"
    page.click("call", "step", "fold")
    assert (page.rows("call")["step"], page.rows("call")["MPI_Recv"], page.rows("system")["MPI Rank 1"]) == (
        "0 s",
        "2.20 s",
        "0 s",
    )
    page.find("#percent").click()
    assert page.rows("call")["force"] == "53 %"
    assert "without measurement overhead" in page.text("#metric-help")


def test_flat_profile_search_and_keyboard(page, tmp_path):
    page.open(lopsided().add("main|sort", [1, 1]).write(tmp_path / "r.cubex"), view="explore")
    page.find("#call-tree").send_keys("/")
    page.browser.switch_to.active_element.send_keys("SOR")
    assert page.text("#matches") == "2 found" and page.text("#call-tree [aria-selected=true] .value") == "2.00 s"
    page.find("#search").send_keys(Keys.ENTER)
    assert page.text("#call-tree [aria-selected=true] .value") == "0.40 s"
    page.find("#call-tree").send_keys(Keys.HOME, Keys.LEFT)
    assert page.rows("call") == {"main": "6.40 s"}
    page.find("#metric-tree").send_keys(Keys.DOWN)
    assert page.rows("call") == {"main": "3.20 s"}
    page.find("#metric-tree").send_keys(Keys.UP)
    page.find("#flat").click()
    assert list(page.rows("call").items())[:2] == [("force", "4.00 s"), ("sort", "2.40 s")]


def test_heat_maps(page, tmp_path):
    sketch = lopsided(4)
    sketch.topologies = (
        '<cart name="grid" ndims="2"><dim name="x" size="2" periodic="false"/><dim name="y" size="2" periodic="false"/>'
        + "".join(f'<coord locId="{i}">{1 - i % 2} {i // 2}</coord>' for i in range(4))
        + "</cart>"
    )
    page.open(sketch.write(tmp_path / "r.cubex"), view="explore")
    page.click("call", "step")
    assert page.hover("#spread-map canvas", -100, 0) == "MPI Rank 0: 3.30 s"
    page.find("#layout").send_keys(Keys.DOWN)
    assert page.hover("#spread-map canvas", 50, -20) == "MPI Rank 0: 3.30 s"
    page.open(tmp_path / "r.cubex", view="messages")
    assert page.hover("#messages canvas", 40, -150) == "rank 0 to rank 2: 4.00 kB"
    page.find("#quantity").send_keys(Keys.END)
    assert page.hover("#messages canvas", 41, -150) == "rank 0 to rank 2: 2.20 s"


def test_ranks_without_a_name_get_their_number(page, tmp_path):
    sketch = lopsided()
    sketch.rank_name = ""
    page.open(sketch.write(tmp_path / "r.cubex"), view="explore")
    assert page.rows("system") == {"host": "–", "Rank 0": "3.30 s", "Rank 1": "1.10 s"}


def test_names_stay_text_on_the_page(page, tmp_path):
    name = "</script><img src=x onerror=alert(1)><!--{{data}}"
    page.open(lopsided(kernel=name).write(tmp_path / "r.cubex"))
    assert page.text(".finding a") == name and not page.browser.find_elements("tag name", "img")


def test_a_finding_shows_its_limit_and_all_its_waiting(page, tmp_path):
    sketch = Sketch(4).add("main|air", [0, 9, 0, 0])
    costs = {name: [21, 0, 0, 0] for name in ("delay", "delay_mpi", "delay_barrier_aggregate")}
    sketch.add("main|ocean", [10, 0, 0, 0], critical_path=[10, 0, 0, 0], **costs)
    for step in range(10):
        sketch.add(f"main|step{step}|MPI_Barrier", [0, 0.1, 1, 1], mpi_barrier_wait=[0, 0.1, 1, 1])
    causes = [{"cnode": sketch.cnode(f"main|{name}"), "metric": "comp", "gain_seconds": gain}
              for name, gain in (("ocean", 4), ("air", 1.25))]
    remedy = {"remedy": "balance", "kind": "load_imbalance", "cnode": causes[0]["cnode"], "gain_seconds": 5.25,
              "gain_alone_seconds": 1}
    sketch.members["analysis.json"] = {"format": 1, "replay": {"judged_seconds": 10, "findings": [
        {"kind": "load_imbalance", "causes": causes, "remedies": [remedy]}]}}
    page.open(sketch.write(tmp_path / "r.cubex"))
    assert "5 of 7 smaller In all ranks 2-3 wait 10.0 s each" in page.text(".finding")
    limit = "Limit evening out just ocean, with all that is uneven like it, would gain only 1.00 s"
    assert limit in page.text(".finding")


def test_a_comparison(page, tmp_path):
    after = Sketch(2).add("main|MPI_Init", [0.5, 0.5]).add("main|step|force", [1.5, 1.5]).write(tmp_path / "b.cubex")
    page.open("--diff", lopsided().write(tmp_path / "a.cubex"), after)
    assert "force 2.00 s 1.50 s -0.50 s" in page.text("#findings")
    page.open("--diff", tmp_path / "a.cubex", after, view="explore")
    assert page.rows("call")["step"] == "-1.40 s"


def test_16384_ranks_stay_under_20_mb_with_exact_totals(page, tmp_path):
    ranks, chance = 16384, random.Random(1)
    sketch = lopsided(ranks)
    noise = [chance.random() for _ in range(ranks)]
    for number in range(60):
        sketch.add(f"main|more|f{number}", noise[number:] + noise[:number])
    assert page.open(sketch.write(tmp_path / "r.cubex"), view="explore").stat().st_size < 20e6
    assert page.rows("call")["more"] == f"{60 * sum(noise):.0f} s"
    page.click("call", "step")
    assert "averaged over neighbouring ranks" in page.text("#spread")
    page.find("#search").send_keys("force")
    assert page.text("#spread") == "least 1.00 s, mean 1.00 s, most 3.00 s on MPI Rank 0"


def test_a_finding_says_when_it_happens(page, tmp_path):
    run(BUILD / "bench/generate_trace", tmp_path / "trace", "ring", 4, 500)
    page.open(tmp_path / "trace")
    assert "When throughout" in page.text(".finding") and "Main loop: 500 steps" in page.text("#findings")
