"""square --source."""
import os
import re

import pytest
from pytest import approx

from reports import Sketch, lopsided, square

PROGRAM = '''\ufeff#include <mpi.h>
#include <unistd.h>
/* </script><img src=x onerror=alert(1)> {{data}} caf\udce9 */
__attribute__((noinline)) void settle(int rank)
{
\tusleep(rank ? 0 : 900000); /* the secret formula */
\tusleep(300000);
\t__asm__ volatile("");
}
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    settle(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}'''.replace("\n", "\r\n")


@pytest.fixture(scope="module")
def measured(tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("source")
    source = directory / "my app.c"
    source.write_bytes(PROGRAM.encode(errors="surrogateescape"))
    os.utime(source, (1e9, 1e9))
    return source, tools.measure(directory / "e", 2, tools.compile(source, directory / "app"))


def line(page, number):
    cells = page.browser.find_elements("css selector", f'#source [data-line="{number}"] td')
    seconds = [float(match[1]) if (match := re.fullmatch(r"(.*) s", cell.text)) else 0 for cell in cells[:2]]
    return (*seconds, cells[3].get_attribute("textContent"))


def test_each_line_has_its_time_and_waiting(page, measured):
    _, experiment = measured
    page.open("--source", experiment.directory, view="source")
    assert page.find("#source tr[aria-current]").get_attribute("data-line") == "6"
    assert line(page, 6) == (approx(0.9, abs=0.15), 0, " " * 8 + "usleep(rank ? 0 : 900000); /* the secret formula */")
    assert line(page, 7)[:2] == (approx(0.6, abs=0.15), 0)
    assert line(page, 16)[:2] == approx(
        (experiment.total("time", "MPI_Barrier"), experiment.total("mpi_barrier_wait")), abs=0.006)
    assert re.search(r"settle: 1\.\d+ s, causes 0\.\d+ s of waiting$", line(page, 4)[2])
    assert line(page, 1)[2] == "#include <mpi.h>" and line(page, 18)[2] == "}"
    assert line(page, 3)[2] == "/* </script><img src=x onerror=alert(1)> {{data}} caf? */"


def test_a_finding_leads_to_its_line(page, measured):
    page.open("--source", measured[1].directory)
    page.browser.get(page.browser.find_element("link text", "my app.c:16").get_attribute("href"))
    assert "MPI_Barrier(" in page.text("#source tr[aria-current]")


def test_without_the_option_the_page_holds_no_source_text(measured):
    directory = measured[1].directory
    for options, is_there in ((["--source"], True), ([], False)):
        square("-s", *options, directory)
        assert ("secret formula" in (directory / "report.html").read_text()) == is_there


def test_a_changed_file_is_left_out_with_the_reason(page, measured):
    source, experiment = measured
    source.touch()
    try:
        assert "has changed since the run began" in square("-s", "--source", experiment.directory).stderr
        page.open("--source", experiment.directory, view="source")
    finally:
        os.utime(source, (1e9, 1e9))
    assert page.text("#source .text").endswith("my app.c has changed since the run began.")


def sampled_in(tmp_path, source, number):
    sketch = lopsided()
    sketch.members["run.json"].update(started=2e9, lines=[
        {"function": "force", "function_file": "/src/app.c", "file": str(source), "line": number, "seconds": 4}])
    return sketch.write(tmp_path / "r.cubex")


def test_a_huge_file_gives_the_lines_near_its_time(page, tmp_path):
    (tmp_path / "big.f").write_text("".join(f"      x = {number}\n" for number in range(1, 500_001)))
    file = page.open("--source", sampled_in(tmp_path, tmp_path / "big.f", 400_000), view="source")
    assert line(page, 400_000) == (4, 0, "      x = 400000") and file.stat().st_size < 1e6
    assert "left out of a large file" in page.text("#source .text") and "app.c" in page.text("#source aside")


def test_it_opens_on_the_work_and_not_on_mpi_init(page, tmp_path):
    source = tmp_path / "app.c"
    source.write_text("x\n" * 50)
    sketch = Sketch(2).add("main|MPI_Init", [9, 9]).add("main|solve", [1, 1])
    anchor, init = sketch.anchor, f'<cnode id="{sketch.cnode("main|MPI_Init")}"'
    sketch.anchor = lambda *options: anchor(*options).decode().replace("/src/app.c", str(source)).replace(
        init, f'{init} mod="{source}" line="12"').encode()
    page.open("--source", sketch.write(tmp_path / "r.cubex"), view="source")
    assert line(page, 12)[0] == 18 and page.text("#source tr[aria-current] .function") == "solve: 2.00 s"
    assert "Only a trace tells the waiting apart" in page.text("#source aside")


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    result = square("-s", "--source", sampled_in(tmp_path, tmp_path / "pipe.c", 1))
    assert "which is not on this machine" in result.stderr and "is no source file" in (
        tmp_path / "r.report.html").read_text()


@pytest.mark.parametrize("option", ["--json", "--flat", "--what-if=network=ideal"])
def test_it_needs_a_page(tmp_path, option):
    assert "--source belongs to the page" in square("--source", option, tmp_path, status=2).stderr
