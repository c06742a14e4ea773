"""The page of square --scaling."""
from urllib.parse import parse_qs

from pytest import approx

from studies import amdahl, even, with_facts, write


def every(page, selector):
    return page.browser.find_elements("css selector", selector)


def hover(page, node):
    import pages  # only once the fixture has found Selenium

    page.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", node)
    pages.webdriver.ActionChains(page.browser, duration=0).move_to_element(node).perform()
    return page.text("#tooltip")


def test_plots_and_tables(page, tmp_path):
    page.open("--scaling", *write(tmp_path, *map(amdahl, (1, 2, 4, 16)), amdahl(4, serial=1.02)))
    assert "The main limit is setup" in page.text(".verdict")
    assert "Model: Adding ranks stops paying at about 8" in page.text("#scaling-speedup")
    assert "stops paying (model)" in page.text("#scaling-speedup svg") and every(page, "#scaling-speedup .model")
    heights = [float(dot.get_attribute("cy")) for dot in every(page, "#scaling-speedup circle")]
    assert (heights[0] - heights[3]) / (heights[0] - heights[1]) == approx(3.048, rel=0.01)  # log 6 / log 1.8
    bands = every(page, "#scaling-speedup .band")
    assert hover(page, bands[2]) == "4 ranks: 2.99 of an ideal 4, in 3.01 s (2 runs, 3.00 s to 3.02 s)"
    assert "global 90 %, computational scaling 100 %" in hover(page, every(page, "#scaling-efficiency .band")[1])
    assert hover(page, every(page, "#scaling-sizes .block.series-1")[1]) == "2 ranks: setup 0.50 s, 10 % of the run"
    assert "main › setup app.c:30 Serial: one rank" in page.text("#scaling-limits")
    assert "16 ranks 1.50 s 6.00 38 %" in page.text("#scaling-runs")


def test_a_limit_links_to_the_largest_run(page, tmp_path):
    large = amdahl(4)
    page.open("--scaling", *write(tmp_path, large, amdahl(1)))
    assert "whole time there, and not its loss" in page.text("#scaling-limits")
    link = page.find("#scaling-limits a")
    view, query = link.get_attribute("href").split("#")[1].split("?")
    assert (view, parse_qs(query)) == ("explore", {"metric": ["time"], "cnode": [str(large.cnode("main|setup"))]})
    page.browser.get(page.browser.current_url.split("#")[0] + "#explore")
    assert page.rows("metric")["MPI"] == "4.60 s"


def test_doubts_come_first_and_names_stay_text(page, tmp_path):
    name = "<img src=x>"
    failed = with_facts(amdahl(8), ending={"kind": "failed"})
    page.open("--scaling", *write(tmp_path, even(1, solve=16, **{name: 1}), even(4, solve=2, **{name: 1}), failed))
    assert "did not end normally" in page.text("#findings > :first-child")
    assert name in page.text("#scaling-limits") and name in page.text("#scaling-sizes") and not every(page, "img")
    assert "Scales better than ideally. -2.00 s" in page.text("#scaling-limits")
    assert "model" not in page.text("#scaling-speedup").lower()
