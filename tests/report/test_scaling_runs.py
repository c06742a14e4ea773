"""square --scaling on measured runs of a program that sleeps."""
import functools
from pathlib import Path

import pytest
from pytest import approx

from reports import digest, square

SOURCE = Path(__file__).with_name("amdahl.c")


@pytest.fixture(scope="module")
def measure(tools, tmp_path_factory):
    directory = tmp_path_factory.mktemp("scaling")
    program = tools.compile(SOURCE, directory / "amdahl", "-fopenmp")

    @functools.cache
    def once(mode, ranks, threads=1, scan="-t", status=0):
        name = directory / f"{mode.replace(' ', '')}-{ranks}x{threads}{scan}"
        env = {"OMP_NUM_THREADS": str(threads)}
        return tools.measure(name, ranks, program, *mode.split(), scan=[scan], env=env, status=status).directory

    return once


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def check(found, sizes, function, kind, steps=1):
    assert [run["threads"] for run in found["runs"]] == sizes
    assert [run["speedup"] for run in found["runs"]] == approx([1 / (0.2 + 0.8 / size) for size in sizes], rel=0.1)
    first = found["limits"][0]
    assert (first["callpath"][-1], first["kind"], Path(first["file"]).name) == (function, kind, SOURCE.name)
    assert first["seconds"] == approx(0.4 * steps * (1 - 1 / sizes[-1]), rel=0.1)
    return first


def test_a_known_serial_share_on_1_to_8_ranks(measure):
    found = digest("--scaling", *(measure("serial", ranks) for ranks in (8, 1, 4, 2)))
    first = check(found, [1, 2, 4, 8], "serial", "serial", steps=2)
    assert found["attribution"] == "critical_path" and "The main limit is serial" in found["verdict"]
    assert (first["symptom"]["callpath"][-1], first["symptom"]["line"]) == ("MPI_Bcast", line_of("MPI_Bcast(&"))
    assert found["model"]["pays_until"] == approx(4, abs=1)


def test_replicated_work_is_named(measure):
    runs = [measure("replicated", ranks) for ranks in (1, 2)]
    found = digest("--scaling", *runs)
    assert check(found, [1, 2], "replicated", "replicated")["line"] in (line_of("void replicated") + i for i in (0, 1))
    assert found["runs"][1]["efficiency"]["computation"] == approx(5 / 6, rel=0.05)
    listing = square("-s", "--scaling", *runs).stdout
    assert "1. amdahl > main > replicated (amdahl.c:" in listing and f"Page      {runs[1]}/scaling.html" in listing


def test_summaries_go_with_traces_and_failed_runs_do_not(measure):
    runs = measure("serial", 1), measure("serial", 2), measure("serial", 4, scan="-s"), measure("abort", 8, status=None)
    found = digest("--scaling", *runs)
    check(found, [1, 2, 4], "serial", "serial", steps=2)
    assert found["attribution"] == "estimate" and "did not end normally" in found["caveats"][0]["text"]


def test_openmp_and_hybrid_runs(measure):
    found = digest("--scaling", measure("openmp", 1), measure("openmp", 1, 2), measure("openmp", 2, 2))
    check(found, [1, 2, 4], "serial", "serial")


def test_a_master_that_only_joins_its_threads_does_not_count(measure):
    found = digest("--scaling", measure("posix 1", 1), measure("posix 4", 1))
    check(found, [1, 4], "serial", "serial")
    assert [run["efficiency"]["parallel"] for run in found["runs"]] == approx([1, 0.625], rel=0.1)
