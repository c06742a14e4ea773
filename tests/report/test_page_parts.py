"""The page's cards, its notes on what was cut down, its topologies, and printing and scrolling it."""
import base64
import re

from pages import Keys, webdriver
from reports import Sketch, lopsided


def long_report(folder):
    sketch = lopsided()
    for number in range(300):
        sketch.add(f"main|f{number}", [0.001, 0.001])
    sketch.members["run.json"]["throttled"] = [
        {"name": f"tiny{number}", "file": "/src/app.c", "line": 7, "from_seconds": 0.25, "processes": 2}
        for number in range(150)
    ]
    return sketch.write(folder / "r.cubex")


def printed_pages(page):
    return len(re.findall(rb"/Type /Page\b", base64.b64decode(page.browser.print_page())))


def test_printing_gives_all_of_the_view(page, tmp_path):
    page.open(long_report(tmp_path))
    assert printed_pages(page) >= 4  # only with the throttled functions
    assert not page.browser.find_elements("css selector", "details[open]")
    page.visit("#explore")
    page.browser.execute_script("addEventListener('beforeprint', () => window.last = "
                                "document.querySelector('#call-tree .row:last-child .label').textContent)")
    assert printed_pages(page) >= 6 and page.browser.execute_script("return last") == "f299"
    assert len(page.rows("call")) < 100


def test_findings_scroll_by_key_and_stay_as_they_were_left(page, tmp_path):
    def scrolled():
        return page.browser.execute_script("return scrollY")

    page.open(long_report(tmp_path))
    page.browser.execute_script("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    page.find("h1").click()
    page.browser.execute_script("window.ended = new Promise((done) => addEventListener('scrollend', () => done()))")
    webdriver.ActionChains(page.browser).send_keys(Keys.PAGE_DOWN).perform()
    page.browser.execute_async_script("ended.then(arguments[0])")
    left_at = scrolled()
    assert left_at > 400
    page.go(page.find("#explore-tab").click)
    page.go(page.browser.back)
    assert scrolled() == left_at and "tiny149" in page.text("#findings")


def test_cards_for_files_throttling_and_users_patterns(page, tmp_path):
    sketch = lopsided().add("main|step|sort", io_bytes_written=[2000, 0], mine=[0.25, 0])
    sketch.add("main|step", mine=[0.1, 0])
    sketch.members["run.json"].update(
        files=[{"path": "/out/<a>.dat", "bytes_read": 10, "bytes_written": 2000, "operations": 3, "seconds": 0.5}],
        throttled=[{"name": "tiny", "file": "/src/app.c", "line": 7, "from_seconds": 0.25, "processes": 2}],
    )
    sketch.members["analysis.json"]["patterns"].append(
        {"metric": "mine", "title": "Tiny sends", "user": True, "instances": 4, "advice": "Pack <them>."}
    )
    page.open(sketch.write(tmp_path / "r.cubex"))
    page.browser.find_element("xpath", "//summary[.='1 throttled function']").click()
    for words in (
        "File I/O 0 B read, 2.00 kB written, most in sort",
        "File Read Written Operations Time /out/<a>.dat 10 B 2.00 kB 3 0.50 s",
        "Function From Processes tiny app.c:7 0.25 s 2",
        "Tiny sends 0.35 s in 4 instances Most, 0.25 s, in main › step › sort app.c:50 Pack <them>.",
    ):
        assert words in page.text("#findings")
    page.go(page.find("a[href*=mine]").click)
    assert page.selected()[:2] == ["mine", "sort"] and page.selected("value")[1] == "0.25 s"


def test_a_cut_down_tree_says_so_and_keeps_what_findings_name(page, tmp_path):
    sketch = lopsided().add("main|light|named", [1e-6, 0], mine=[5, 0]).add("main|step|gone|too", [1e-6, 1e-6])
    for number in range(12000):
        sketch.add(f"main|g{number // 110}|f{number % 110}", [1e-5, 1e-5])
    sketch.members["analysis.json"]["patterns"].append({"metric": "mine", "title": "Mine", "user": True})
    page.open(sketch.write(tmp_path / "r.cubex"))
    page.go(page.find("a[href*=mine]").click)
    assert page.selected()[1] == "named" and page.selected("value")[1] == "5.00 s"
    folded = len(sketch.depth_first()) - 12000 - len(["light", "named"])
    assert f"The {folded} lightest call paths are counted in their callers" in page.text("#path-help")
    page.visit(f"#explore?metric=time&cnode={sketch.cnode('main|step|gone|too')}")
    assert page.selected()[1] == "step"


def test_a_large_matrix_says_what_a_cell_sums_and_an_old_one_what_it_lacks(page, tmp_path):
    page.open(lopsided(1024).write(tmp_path / "r.cubex"), view="messages?quantity=waiting")
    assert page.texts("#quantity option") == ["Bytes", "Messages", "Either waits"]
    assert "adds late senders and late receivers" in page.text("#messages")
    assert "A cell sums 4 senders and 4 receivers" in page.text("#messages")


def test_a_topology_of_three_dimensions_is_chosen_by_the_address(page, tmp_path):
    sketch = Sketch(8).add("main", [1, 2, 3, 4, 5, 6, 7, 8])
    sketch.topologies = (
        '<cart name="cube" ndims="3">'
        + "".join(f'<dim name="{name}" size="2" periodic="false"/>' for name in "xyz")
        + "".join(f'<coord locId="{i}">{i // 4} {i // 2 % 2} {i % 2}</coord>' for i in range(8))
        + "</cart>"
    )
    page.open(sketch.write(tmp_path / "r.cubex"), view="explore")
    page.find("#layout").send_keys(Keys.DOWN)
    page.browser.refresh()
    assert page.texts("#layout :checked") == ["cube (2 × 2 × 2)"] and "x across, in 2 planes" in page.text(".map")
    step = page.find(".map canvas").size["width"] // 5
    cells = [page.hover(".map canvas", x * step, -10) for x in range(-2, 3)]
    assert cells == ["MPI Rank 0: 1.00 s", "MPI Rank 4: 5.00 s", "", "MPI Rank 1: 2.00 s", "MPI Rank 5: 6.00 s"]
    page.go(webdriver.ActionChains(page.browser).click().perform)
    assert page.selected()[2] == "MPI Rank 5"
    page.go(page.find("#spread a").click)
    assert page.selected()[2] == "MPI Rank 7" and page.selected("value")[2] == "8.00 s"
    assert page.texts("#layout :checked") == ["cube (2 × 2 × 2)"]
