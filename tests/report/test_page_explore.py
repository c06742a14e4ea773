"""Explore's address, percentages, search and keys."""
import pytest

from pages import Keys, webdriver
from reports import Sketch, lopsided, square


@pytest.fixture
def report(tmp_path):
    return lopsided(4).write(tmp_path / "r.cubex")


def switches(page):
    return page.browser.execute_script("return [...document.querySelectorAll(':checked[id]')].map((box) => box.id)")


def state(page):
    return page.selected(), page.selected("value"), switches(page), page.texts("#reading")


def search(page, text):
    page.find("#search").send_keys(Keys.CONTROL, "a")
    page.find("#search").send_keys(text)
    return page.selected()


def test_the_selection_survives_reload_a_new_tab_and_back(page, report):
    page.open(report, view="explore")
    steps = [state(page)]
    for action in (
        lambda: page.click("metric", "MPI"),
        lambda: page.click("call", "MPI_Init"),
        lambda: page.click("system", "MPI Rank 2"),
        page.find("#percent").click,
        page.find("#flat").click,
        page.find("#empty").click,
    ):
        action()
        steps.append(state(page))
    assert steps[-1][:3] == (["MPI", "MPI_Init", "MPI Rank 2"], ["57 %", "23 %", "25 %"], ["flat", "percent", "empty"])
    page.browser.refresh()
    assert state(page) == steps[-1]
    page.go(page.find("#findings-tab").click)
    page.go(page.find("#explore-tab").click)
    assert state(page) == steps[-1]
    address, first = page.browser.current_url, page.browser.current_window_handle
    page.browser.switch_to.new_window()
    page.browser.get(address)
    elsewhere = state(page)
    page.browser.close()
    page.browser.switch_to.window(first)
    assert elsewhere == steps[-1]
    page.go(page.browser.back)
    for step in reversed(steps):
        page.go(page.browser.back)
        assert state(page) == step


def test_the_checkboxes_agree_with_the_view_after_leaving_the_page(page, report):
    page.open(report, view="explore")
    page.find("#flat").click()
    page.find("#percent").click()
    page.browser.get("about:blank")
    page.browser.back()
    assert switches(page) == ["flat", "percent"] and page.rows("call") == {"force": "91 %", "sort": "9.1 %"}


def test_open_entries_and_threads_are_in_the_address(page, tmp_path):
    sketch = Sketch(2, threads=2).add("main", [1, 2, 3, 4]).add("main|work", [5, 5, 5, 5])
    page.open(sketch.write(tmp_path / "r.cubex"), view="explore?metric=time&cnode=0&rank=1&thread=1")
    assert page.selected() == ["time", "main", "Thread 1"] and page.selected("value") == ["30.0 s", "30.0 s", "9.00 s"]
    page.click("call", "main", "fold")
    page.find("#system-tree").send_keys(Keys.UP)
    page.browser.refresh()
    assert page.selected()[2] == "Thread 0" and page.selected("value") == ["30.0 s", "10.0 s", "3.00 s"]


def test_garbage_in_an_address_falls_back(page, report):
    page.open(report, view="explore")
    usual = state(page)
    for query in ("metric=nope&cnode=999&rank=77&thread=9", "cnode=-1&rank=3-1&node=8&layout=5", "cnode=1e0&rank=,",
                  "metric=__proto__&cnode=&rank=%&flat=no", "?&&=?%E0%A4%A", "cnode=1.5&thread=NaN&open_call=1"):
        page.visit(f"#explore?{query}")
        assert state(page) == usual, query
    page.visit("#messages?quantity=constructor")
    assert page.texts("#quantity :checked") == ["Bytes"]
    page.visit("#no%20such?view")
    assert page.texts("nav [aria-current=page]") == ["Findings"]


def test_a_link_opens_in_a_new_tab_and_leaves_the_first_alone(page, report):
    page.open(report)
    [first] = page.browser.window_handles
    chain = webdriver.ActionChains(page.browser, duration=0)
    chain.key_down(Keys.CONTROL).click(page.find(".finding a")).key_up(Keys.CONTROL).perform()
    page.until(lambda: len(page.browser.window_handles) == 2)
    assert page.find("#findings").is_displayed() and page.browser.current_url.endswith("#findings")
    page.browser.switch_to.window(page.browser.window_handles[1])
    selected = page.until(page.selected)
    page.browser.close()
    page.browser.switch_to.window(first)
    assert selected == ["Computation", "force", "MPI Rank 0"]


def test_percentages_of_4096_ranks_are_not_zero_and_say_of_what(page, tmp_path):
    page.open(lopsided(4096).write(tmp_path / "r.cubex"), view="explore?percent=1")
    assert [page.rows("system")[f"MPI Rank {rank}"] for rank in (0, 1)] == ["0.0732 %", "0.0244 %"]
    assert page.texts(".caption") == ["% of its top-level metric", "% of 4508 s: Computation", "% of 4508 s: step"]


def test_percentages_of_a_comparison_are_shares_of_a(page, tmp_path):
    a = Sketch(2).add("main|work", [10, 10]).write(tmp_path / "a.cubex")
    b = Sketch(2).add("main|work", [10, 8.6]).write(tmp_path / "b.cubex")
    page.open("--diff", a, b, view="explore?percent=1&rank=1")
    assert page.selected("value") == ["-7.0 %"] * 3 and page.text("#call-caption") == "% of 20.0 s: A's time"
    square("--algebra", "diff", b, a, "-o", tmp_path / "d.cubex")
    page.open(tmp_path / "d.cubex", view="explore?percent=1")
    assert page.selected("value")[:2] == ["-1.40 s"] * 2 and not page.find("#percent").is_enabled()


def test_search_finds_ranks_metrics_and_wildcards_and_starts_on_a_value(page, tmp_path):
    sketch = lopsided(200).add("main|operator[]", [1] * 200).add("main|setup|force", visits=[1] * 200)
    page.open(sketch.write(tmp_path / "r.cubex"), view="explore")
    assert search(page, "rank 17") == ["Computation", "step", "MPI Rank 17"]
    assert search(page, "latesender") == ["mpi_latesender", "step", "host"]
    assert search(page, "nowhere") == ["Computation", "step", "host"] and page.text("#matches") == "0 found"
    assert search(page, "mpi_*v")[:2] == ["time", "MPI_Recv"] and page.selected("value")[1] == "438 s"
    assert search(page, "f?r[a-c]e")[:2] == ["Computation", "force"] and page.selected("value")[1] == "202 s"
    assert search(page, "operator[]")[1] == "operator[]" and search(page, "app.c:50")[1] == "sort"
    assert search(page, "[z-a](") == ["Computation", "step", "host"]
    search(page, "sort")
    page.browser.refresh()
    assert page.selected()[1] == "sort"


def test_no_choice_shows_only_zeros(page, tmp_path):
    sketch = lopsided()
    for number in range(100):
        sketch.add(f"main|f{number}", [0.01, 0.01])
    page.open(sketch.add("main|last|MPI_Barrier", [0, 9]).write(tmp_path / "r.cubex"), view="explore?cnode=9")
    page.click("metric", "MPI")
    assert page.selected()[1] == "last" and list(page.rows("call")) == ["main", "MPI_Init", "step", "last"]
    page.click("metric", "Computation")
    assert page.selected()[1] == "f3"
    page.click("metric", "Execution")
    assert page.rows("call")["step"] == "6.60 s" and "leave nothing over" in page.text("#metric-help")
    page.find("#call-tree").send_keys(Keys.HOME)
    page.find("#flat").click()
    assert page.selected()[1] == "MPI_Barrier" and "0 s" not in page.rows("call").values()
    page.find("#call-tree").send_keys(Keys.END)
    page.click("metric", "MPI")
    assert page.rows("call") == {"MPI_Barrier": "9.00 s", "MPI_Recv": "2.20 s", "MPI_Init": "1.00 s"}
    page.find("#empty").click()
    assert page.rows("call")["force"] == "0 s"


def test_a_tree_leaves_the_browser_its_keys(page, report):
    page.open(report, view="explore")
    press = """const event = new KeyboardEvent("keydown", {key: "ArrowLeft", cancelable: true, ...arguments[0]});
               return !document.activeElement.dispatchEvent(event)"""
    assert not any(page.browser.execute_script(press, {key: True}) for key in ("altKey", "metaKey", "ctrlKey"))
    assert page.selected()[1] == "step"
    assert page.browser.execute_script(press, {}) and page.selected()[1] == "main"


def test_a_held_key_changes_the_address_when_it_is_released(page, report):
    page.open(report, view="explore")
    key = "document.activeElement.dispatchEvent(new KeyboardEvent(arguments[0], {key: 'ArrowUp', repeat: true}))"
    page.browser.execute_script(key, "keydown")
    assert page.selected()[1] == "main" and page.browser.current_url.endswith("#explore")
    page.browser.execute_script(key, "keyup")
    assert page.browser.current_url.endswith("#explore?metric=comp&cnode=0&open_call=1")


def test_a_long_name_has_a_tooltip_and_can_be_copied(page, tmp_path):
    name = f"solve<{', '.join(f'Type{number}' for number in range(100))}>"
    sketch = lopsided(kernel=name)
    sketch.members["run.json"]["command"] = ["./app", "x" * 300]
    page.open(sketch.write(tmp_path / "r.cubex"))
    assert page.find("h1").get_attribute("title") == "./app " + "x" * 300
    assert page.find(".entry code").get_attribute("title") == f"main › step › {name}"
    page.go(page.find(".entry a").click)
    assert page.find("#call-tree [aria-selected=true]").get_attribute("title") == name == page.text("#path-help h2")
    page.find("#call-tree").send_keys(Keys.CONTROL, "c")
    page.find("#search").send_keys(Keys.CONTROL, "v")
    assert page.find("#search").get_attribute("value") == name


def test_a_page_of_a_scaling_digest_has_its_trees(page, report):
    file = page.open(report)
    text = file.read_text().replace('{"digest":', '{"digest":{"command":"app","runs":[]},"unused":', 1)
    file.with_name("scaling.html").write_text(text)
    page.browser.get(f"{file.with_name('scaling.html').as_uri()}#explore?percent=1&rank=0")
    assert page.texts("nav a")[0] == "Scaling" and page.selected("value") == ["43 %", "100 %", "50 %"]
