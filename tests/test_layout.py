"""The tree is as doc/architecture.md says, and its tables refuse what is wrong."""
import re
import shutil
from collections import defaultdict

import pytest

from support import ROOT, run

ARCHITECTURE = (ROOT / "doc/architecture.md").read_text()
ROWS = re.findall(r"^\| `(\w+)/` \|[^|]*\|([^|]*)\|$", ARCHITECTURE, re.M)
# Each is a folder or one header, perhaps "from" one file only.
MAY_INCLUDE = {folder: re.findall(r"`([\w/.]+)`(?: from `([\w.]+)`)?", cell) for folder, cell in ROWS}
NOT_PRODUCT = {"bench", "build", "doc", "examples", "include", "mk", "tests"}
SOURCES = sorted(path.relative_to(ROOT) for folder in MAY_INCLUDE for path in (ROOT / folder).rglob("*")
                 if path.suffix in {".c", ".h", ".S", ".def"})


def test_the_manual_shows_every_folder():
    with_code = {path.parent.relative_to(ROOT) for top in ROOT.iterdir() if top.name not in NOT_PRODUCT
                 for path in top.rglob("*.[ch]")}
    assert {folder.parts[0] for folder in with_code} == set(MAY_INCLUDE)
    tree = re.search(r"^```\n(common/.*?)```", ARCHITECTURE, re.M | re.S)[1]
    shown, above = set(), []
    for indent, folder in re.findall(r"^( *)([\w/]+)/", tree, re.M):
        above[len(indent) // 2:] = [folder]
        shown.add("/".join(above))
    assert set(map(str, with_code)) <= shown
    assert [folder for folder in shown if not (ROOT / folder).is_dir()] == []


def test_each_folder_includes_only_what_it_may():
    wrong = [f"{source} includes {header}" for source in SOURCES
             for header in re.findall(r'^#\s*include "([^"]*)"', (ROOT / source).read_text(), re.M)
             if not header.startswith(f"{source.parts[0]}/")
             and not any(header.startswith(allowed) and only in ("", source.name)
                         for allowed, only in MAY_INCLUDE[source.parts[0]])]
    assert len(SOURCES) > 100 and wrong == []


def test_no_two_types_share_a_name():
    places = defaultdict(set)
    for source in SOURCES:
        text = re.sub(r"/\*.*?\*/", "", (ROOT / source).read_text(), flags=re.S)
        for pattern in (r"\b(?:struct|union|enum) (\w+) \{", r"^typedef [^;{(]*?(?:ARRAY\([^;]*\) )?(\w+);",
                        r"^typedef (?!ARRAY)[^;{(]*?\(?\*?(\w+)\)?\(", r"^\} (\w+_array);"):
            for name in re.findall(pattern, text, re.M):
                places[name].add(str(source))
    assert len(places) > 100 and {name: sorted(files) for name, files in places.items() if len(files) > 1} == {}


def test_the_documents_name_only_files_that_exist():
    names = {name for document in [ROOT / "README.md", *ROOT.glob("doc/*.md")]
             for name in re.findall(rf"`((?:{'|'.join(MAY_INCLUDE)})/[\w/.-]*)`", document.read_text())}
    assert len(names) > 10 and sorted(name for name in names if not (ROOT / name).exists()) == []


@pytest.mark.parametrize("row, complaint", [
    ('METRIC(late, mpi, "Late", GIVEN, "")', None),
    ('METRIC(late, mpi_pointtopoint, "Late", GIVEN, "")', "METRIC_mpi_pointtopoint"),
    ('METRIC(late, later, "Late", GIVEN, "") METRIC(later, late, "Later", GIVEN, "")', "must stand above"),
    ('METRIC(late, mpi, "Late", DIFFERENCE(METRIC_mpi, METRIC_mip), "")', "METRIC_mip"),
    ('METRIC(mpi_latesender, mpi, "Late", GIVEN, "")', "METRIC_mpi_latesender")])
def test_a_wrong_metric_fails_the_build(tmp_path, row, complaint):
    shutil.copytree(ROOT / "cube_writer", tmp_path / "cube_writer")
    table = tmp_path / "cube_writer/metrics.def"
    table.write_text(table.read_text().removesuffix("#undef GROUP\n") + row + "\n#undef GROUP\n")
    result = run("cc", "-fsyntax-only", "-I.", f"-I{ROOT}", "cube_writer/metrics.c", cwd=tmp_path,
                 status=1 if complaint else 0)
    assert (complaint or "") in result.stderr
