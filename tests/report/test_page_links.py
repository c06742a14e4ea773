"""Every link into Explore lands on the number beside it, or the text there says how the two differ."""
import re
import sys
from pathlib import Path

import pytest

from reports import digest, lopsided, square
from support import BUILD, DEFAULT, ROOT, run

sys.path.append(str(ROOT / "tests/analyzer"))
from loops import Program  # noqa: E402

SOURCE = Path(__file__).with_name("linked.c")
TIME = r"-?[\d.]+ (?:s|ms|us)\b"

# Each link with the text that it belongs to: its entry, or else its row of a table without the entries in that.
LINKS = """
return [...document.querySelectorAll("#findings a[href^='#explore']")].map((link) => {
  const beside = link.closest(".entry, tr").cloneNode(true);
  beside.querySelectorAll(".entry").forEach((entry) => entry.remove());
  beside.querySelectorAll("td, p").forEach((part) => part.prepend(" "));
  const change = beside.querySelector(".good, .bad");
  return {href: link.hash, name: link.textContent, text: beside.textContent, change: change && change.textContent,
          card: link.closest(".card").querySelector("h2 span").textContent};
})"""


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    flags = "-fopenmp", "-fno-ipa-icf", "-fno-ipa-cp"  # keep each function under its own name
    program = DEFAULT.compile(SOURCE, folder / "linked", *flags)

    def experiment(scene, *options):
        directory = folder / "".join([scene, *options])
        if not directory.exists():
            DEFAULT.measure(directory, 3, program, scene, scan=options, status=None if scene == "hang" else 0)
        return directory

    return experiment


def promise(link):
    """The time that a reader expects behind a link."""
    for words in ("is part of the", "Explore shows", "for this, part of"):
        found = re.search(f"{words} ({TIME})", link["text"])
        if found:
            return found[1]
    return link["change"].lstrip("+") if link["change"] else re.search(TIME, link["text"])[0]


def follow_all(page):
    links = page.browser.execute_script(LINKS)
    for link in links:
        page.visit(link["href"])
        _, call, *places = page.selected()
        figures = page.texts("#reading b")
        assert promise(link) in figures, (link, page.text("#reading"))
        is_root = link["card"] == "Kinds of time" or link["name"] == "(outside any recorded function)"
        assert call == "linked" if is_root else call.startswith(link["name"].split(" in ")[0]), link
        if "rank=" not in link["href"]:
            assert page.selected("value")[1] == figures[0], link
        elif len(places) == 1:
            assert page.selected("value")[2] == figures[0], link
        page.go(page.browser.back)
    return links


def names(links, card):
    return {link["name"] for link in links if card in link["card"]}


def exact(links, name):
    return [link for link in links if link["name"] == name and "Explore" not in link["text"]]


@pytest.mark.live
@pytest.mark.parametrize("scene, options", [("mpi", []), ("hybrid", []), ("hybrid", ["-s"])])
def test_links_of_a_run(page, play, scene, options):
    page.open(play(scene, *options))
    links = follow_all(page)
    assert "ocean" in names(links, "Load imbalance") and {"ocean", "air"} <= names(links, "Hottest code")
    assert all(link in exact(links, link["name"]) for link in links if link["card"] == "Hottest code")
    assert any("open_call" in link["href"] and "rank=0" in link["href"] for link in exact(links, "ocean"))
    assert options or {"MPI_Recv", "MPI_Ssend"} <= names(links, "Waits and their causes")
    assert scene == "mpi" or any("thread=" in link["href"] for link in links)


@pytest.mark.live
def test_links_of_a_deadlock(page, play):
    page.open(play("hang"))
    stood = [link["href"] for link in follow_all(page) if "did not finish" in link["card"]]
    assert [re.fullmatch(r"#explore\?metric=mpi_unfinished&cnode=\d+&rank=(\d)", href)[1] for href in stood] == [*"012"]


@pytest.mark.live
def test_links_of_a_comparison(page, play):
    page.open("--diff", play("mpi"), play("even"))
    links = follow_all(page)
    assert all(exact(links, name) for name in ("ocean", "MPI_Recv in exchange", "late sender", "computation"))
    assert len(links) == len(page.texts("#findings .name"))


@pytest.mark.live
def test_messages_say_who_waits(page, play):
    page.open(play("mpi"), view="messages?quantity=late_sender")
    assert page.hover("#messages canvas", 0, -100).startswith("rank 1 waits for rank 0 to send: 0.")
    page.find("#quantity").send_keys("Sender")
    page.browser.refresh()
    words, waited = page.hover("#messages canvas", 100, -100).split(": ")
    assert words == "rank 0 waits for rank 2 to receive"
    assert page.texts("#messages th")[-2:] == ["Receiver waits", "Sender waits"]
    assert page.texts("#messages td")[:2] == ["rank 0", "rank 2"] and page.texts("#messages td")[5] == waited
    page.visit("#explore?metric=mpi_latereceiver")
    assert page.selected("value")[0] == waited


@pytest.mark.live
def test_search_finds_a_call_site(page, play):
    line = 1 + ["MPI_Ssend(" in text for text in SOURCE.read_text().splitlines()].index(True)
    page.open(play("mpi"), view="explore")
    page.find("#search").send_keys(f"linked.c:{line}")
    assert page.selected()[:2] == ["Time", "MPI_Ssend"] and f"{SOURCE}:{line}" in page.text("#path-help")


def test_links_of_a_cost_among_many_ranks(page, tmp_path):
    run(BUILD / "bench/generate_trace", tmp_path / "trace", "ring", 256, 20)
    page.open(tmp_path / "trace")
    assert any("apart from waiting" in link["text"] for link in exact(follow_all(page), "MPI_Waitall"))


def test_the_cost_of_a_collective_lands_on_its_completion(page, tmp_path):
    """The ranks take turns to leave a call at once, and to wait in the next for those that stay in it for 4 s."""
    program = Program(3)
    for step in range(30):
        for rank, now in enumerate(program.now):
            program.now[rank] = 5 * step + (1 + 1e-6 if rank == step % 3 else 5)
            program.trace[rank].call("work", now, now + 1).collective("MPI_Allreduce", now + 1, program.now[rank])
    page.open(program.write(tmp_path / "e"))
    [link] = [link for link in follow_all(page) if "apart from waiting" in link["text"]]
    assert "Explore" not in link["text"] and "mpi_nxn_completion" in link["href"]


def test_one_cause_s_share_of_a_wait_is_called_a_part(page, tmp_path):
    sketch = lopsided(3)
    force = sketch.cnode("main|step|force")
    sketch.members["analysis.json"]["replay"] = {"judged_seconds": 3.3, "findings": [{
        "kind": "load_imbalance", "causes": [{"cnode": force, "metric": "comp", "gain_seconds": 1.3}],
        "remedies": [{"remedy": "balance", "kind": "load_imbalance", "cnode": force, "gain_seconds": 1.3}]}]}
    report = sketch.write(tmp_path / "r.cubex")
    verdict = "Ranks 1-2 wait 53 % of the run for rank 0, part of 58 % in the same calls."
    words = "ranks 1-2 wait 2.00 s each (53 % of the run) for this, part of 2.20 s (58 %)"
    listing = " ".join(square("-s", report).stdout.split())
    assert verdict in listing and words in listing
    [symptom] = digest(report)["findings"][0]["symptoms"]
    assert [symptom[key] for key in ("seconds", "each_seconds", "part_of_seconds")] == pytest.approx([4, 2, 2.2])
    page.open(report)
    assert verdict in page.text(".verdict") and words in exact(follow_all(page), "MPI_Recv")[0]["text"]
    page.go(page.browser.find_element("link text", "MPI_Recv").click)
    assert page.texts("#reading") == ["mpi_latesender in MPI_Recv, ranks 1-2: 4.40 s, 2.20 s per rank"]
    assert page.selected() == ["mpi_latesender", "MPI_Recv", "MPI Rank 1", "MPI Rank 2"]


def test_places_are_offered_with_their_full_path(page, tmp_path):
    page.open(lopsided().write(tmp_path / "r.cubex"), view="explore")
    page.browser.execute_script("placeLink = (file, line) => `[${file} ${line}]`")
    page.visit("#findings")
    assert "force [/src/app.c 40]" in page.text(".entry") and "force ([/src/app.c 40])" in page.text(".finding")
    assert not re.search(r"app\.c:\d", page.text("#findings"))
    page.go(page.find(".entry a").click)
    assert "[/src/app.c 40]" in page.text("#path-help")
