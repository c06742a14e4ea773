import csv
import json
from pathlib import Path

import pytest

from support import run

SOURCE = Path(__file__).parent / "programs/files.c"


@pytest.fixture(scope="module", params=["-t skin", "-s skin", "-t preloaded", "-s preloaded"])
def experiment(request, tools, tmp_path_factory):
    mode, build = request.param.split()
    directory = tmp_path_factory.mktemp("files")
    flags = [] if build == "skin" else ["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-fno-optimize-sibling-calls"]
    program = tools.compile(SOURCE, directory / "files", *flags, skin=() if build == "skin" else None)
    return tools.measure(directory / "e", 2, program, scan=[mode], env={"EPK_IO": "1", "EPK_MEMORY": "1"})


def test_bytes_and_operations_by_call_path(experiment):
    assert experiment.total("io_bytes_written", "main/with_posix/write") == 10000
    assert experiment.total("io_operations", "main/with_posix/write") == 10
    assert experiment.total("io_bytes_read", "main/with_posix/.*") == 1000
    assert experiment.total("io_bytes_written", "main/with_stdio/.*") == 312
    assert experiment.total("io_bytes_read", "main/with_stdio/.*") == 12


def test_fortified_calls_have_their_bytes_and_the_programs_line(tools, tmp_path):
    (tmp_path / "echo.c").write_text("""#include <stdio.h>
int main(int count, char **words)
{
    char line[64];
    char *read = fgets(line, count * 20, stdin);
    return dprintf(1, "%s %s", words[1], read) < 0;
}
""")
    program = tools.compile(tmp_path / "echo.c", tmp_path / "echo", "-D_FORTIFY_SOURCE=2", mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, "two", env={"EPK_IO": "1"}, input="words")
    assert experiment.total("io_bytes_written", "main/dprintf") == 9
    rows = csv.DictReader(run(tools.square, "--csv", experiment.directory).stdout.splitlines())
    assert {(Path(row["file"]).name, row["line"]) for row in rows if row["region"] == "fgets"} == {("echo.c", "5")}


def test_nothing_of_mpi_or_the_recorder_is_counted(experiment):
    assert not [path for path in experiment.paths() if "MPI_" in path and path.endswith(("write", "open", "read"))
                and "MPI_" not in path.split("/")[-1]]
    assert experiment.total("io_bytes_written") == 10000 + 312 + 777


def test_busiest_files(experiment):
    files = {Path(file["path"]).name: (file["bytes_read"], file["bytes_written"], file["operations"])
             for file in experiment.facts["files"]}
    assert files == {"(pipes and sockets)": (1, 0, 1), "posix.dat": (1000, 10000, 11), "stdio.txt": (12, 312, 4)}
    assert experiment.facts["files"][0]["seconds"] == pytest.approx(1, rel=0.2)
    assert experiment.total("io_time", "slow_input/read") == pytest.approx(1, rel=0.2)


def test_wait_for_io_has_it_as_its_cause(tools, experiment):
    findings = json.loads(run(tools.square, "--json", experiment.directory).stdout)["findings"]
    if (experiment.directory / "traces.otf2").exists():
        experiment.events()
        assert findings[0]["causes"][0]["callpath"][-2:] == ["slow_input", "read"]
        assert findings[0]["seconds"] == pytest.approx(1, rel=0.2)
    else:
        assert experiment.total("time", "MPI_Barrier", rank=1) >= 0.8


def test_allocations_by_call_path(experiment):
    assert experiment.total("memory_allocations", "main/many_small") == 2 * 100
    assert experiment.total("memory_bytes_allocated", "main/many_small") == 2 * 5000
    assert experiment.total("memory_allocations", "main/one_large") == 2 * 3
    assert experiment.total("memory_bytes_allocated", "main/one_large") == 2 * (1000000 + 50000000 + 3000)
    assert experiment.total("memory_allocations", "MPI_.*") == 0
    peak, after = (experiment.total("memory_high_water", path, rank=1) for path in ("one_large", "many_small"))
    assert peak - after == pytest.approx(50003000, abs=100000)


def test_both_are_off_by_default_but_the_peak_is_known(tools, tmp_path):
    experiment = tools.measure(tmp_path / "e", 2, tools.compile(SOURCE, tmp_path / "files"), scan=["-s"])
    assert "memory_allocations" not in experiment.report.metrics and "io_time" not in experiment.report.metrics
    assert [process["peak_memory_bytes"] > 1000000 for process in experiment.facts["processes"]] == [True, True]
