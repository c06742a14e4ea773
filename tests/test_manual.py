"""The manual's links lead somewhere."""
import re

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("doc/*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_has_its_target():
    links = [(page, page.parent / name if name else page, anchor) for page in PAGES
             for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())]
    broken = [f"{page.name}: {target.name}#{anchor}" for page, target, anchor in links
              if not target.exists() or anchor and anchor not in anchors(target)]
    assert len(links) > 100 and broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("doc/*.md") if f"(doc/{page.name}" not in readme] == []
