"""Gains and verdicts for real runs with planted losses."""
from pathlib import Path

import pytest

from reports import digest, square
from support import DEFAULT

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("scenes") / "scenes"
    flags = "-fopenmp", "-fno-ipa-icf", "-fno-ipa-cp"  # keep each function under its own name
    return DEFAULT.compile(Path(__file__).with_name("scenes.c"), output, *flags)


@pytest.fixture
def play(program, tmp_path):
    return lambda scene, ranks: DEFAULT.measure(tmp_path / scene, ranks, program, scene).directory


def first(experiment):
    finding = digest(experiment)["findings"][0]
    return finding, finding["causes"][0]["callpath"][-1]


def text(experiment):
    return " ".join(square("-s", experiment).stdout.split())


@pytest.mark.parametrize("scene, function", [("before", "prepare"), ("after", "save")])
def test_uneven_work_outside_mpi_is_found(play, scene, function):
    experiment = play(scene, 2)
    finding, cause = first(experiment)
    assert (finding["kind"], cause, finding["ranks"]) == ("imbalance_outside_mpi", function, [[1, 1]])
    assert finding["gain_seconds"] == pytest.approx(1, rel=0.2)
    assert digest(experiment)["init_seconds"] < digest(experiment)["seconds"] - 1.8
    assert "Rank 1 has more work before" in text(experiment)
    assert f"moving {function} (scenes.c:" in text(experiment) and "of rank 1 between MPI_Init and" in text(experiment)


def test_a_gain_ends_where_another_rank_becomes_the_slowest(play):
    experiment = play("limit", 4)
    finding, cause = first(experiment)
    assert cause == "ocean" and finding["gain_seconds"] == pytest.approx(1.5 - 3 / 4, abs=0.12)
    limit = "Limit evening out just ocean, with all that is uneven like it, would gain next to nothing"
    assert limit in text(experiment)
    gains = {each["name"]: each["gain_seconds"] for each in digest(experiment)["hottest"]}
    assert (gains["ocean"], gains["air"]) == pytest.approx((0.2, 0), abs=0.12)


def test_a_wait_with_more_causes_than_links_is_shown_whole(play):
    finding, _ = first(play("scattered", 2))
    assert finding["seconds"] == pytest.approx(2 * finding["gain_seconds"], rel=0.2)
    assert finding["seconds"] > 0.9 and finding["cause_count"] >= 60


@pytest.mark.parametrize("scene, code", [("single", "ocean"), ("inlined", "take_single")])
def test_work_in_a_single_construct(play, scene, code):
    finding, _ = first(play(scene, 1))
    assert finding["kind"] == "single_thread" and code in " ".join(finding["causes"][0]["callpath"][-3:])
    assert finding["gain_seconds"] == pytest.approx(0.6, rel=0.2)


def test_posix_threads_that_end_early(play):
    experiment = play("pthreads", 2)
    finding, _ = first(experiment)
    assert finding["kind"] == "thread_imbalance" and finding["gain_seconds"] == pytest.approx(0.6, rel=0.2)
    assert "OpenMP" not in text(experiment) and "schedule" not in text(experiment)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_cause_is_the_users_function_whatever_its_name_and_never_the_maths_librarys(tools, tmp_path, debug):
    (tmp_path / "app.c").write_text("""#include <mpi.h>
        double exp(double), pow(double, double);
        volatile double x = 0.5;
        __attribute__((noinline)) void compress(void) { for (long i = 0; i < 150000000; i++) x = 1 - x; }
        __attribute__((noinline)) void _gamma(void) { for (long i = 0; i < 20000000; i++) x = pow(exp(-x), 1.1); }
        int main(int argc, char **argv) { int rank; MPI_Init(&argc, &argv); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            if (rank) { compress(); _gamma(); }
            MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", debug, "-lm", skin=None)
    for mode in "-t", "-s":
        experiment = tools.measure(tmp_path / mode[1], 2, program, scan=[mode])
        assert experiment.total("time", "main/_gamma/.+") > 0
        causes = {tuple(cause["callpath"][-2:]) for finding in digest(experiment.directory)["findings"]
                  for cause in finding["causes"] if cause["gain_seconds"] > 0.03}
        assert causes == {("main", "compress"), ("main", "_gamma")}


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=" ".join)
def test_the_linkers_stubs_count_as_their_caller(tools, tmp_path, flags):
    (tmp_path / "app.c").write_text("""#include <stdlib.h>
        volatile long x;
        int main(void) { for (long i = 0; i < 300000000; i++) x = labs(i); }""")
    program = tools.compile(tmp_path / "app.c", tmp_path / "app", "-fno-builtin", *flags, skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "run", None, program)
    assert experiment.total("time", "main") > 0 and experiment.total("time", "main/app.0x.*") == 0
