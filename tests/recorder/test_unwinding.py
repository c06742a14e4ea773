"""Call sites, and the call paths of programs that were not rebuilt."""
import re
from pathlib import Path

import pytest

from support import run

PROGRAMS = Path(__file__).parent / "programs"
SPLIT = PROGRAMS / "split.c"
BARRIER_LINES = {number for number, line in enumerate(SPLIT.read_text().splitlines(), 1) if "MPI_Barrier" in line}


@pytest.fixture(scope="module")
def plain(tools, tmp_path_factory):
    return tools.compile(SPLIT, tmp_path_factory.mktemp("plain") / "split", skin=None)


def barrier_sites(experiment):
    return {(Path(node.get("mod")).name, int(node.get("line", 0))) for node, path in experiment.report.paths.items()
            if path[-1] == "MPI_Barrier"}


@pytest.mark.parametrize("skin", [(), None], ids=["skin", "preloaded"])
def test_two_calls_in_an_inlined_function_have_their_lines(tools, tmp_path, skin):
    experiment = tools.measure(tmp_path / "e", 2, tools.compile(SPLIT, tmp_path / "split", skin=skin), 3, 1)
    assert barrier_sites(experiment) == {("split.c", line) for line in BARRIER_LINES}
    assert experiment.total("visits", f"split/main/step/{'inlined/' * (skin is None)}MPI_Barrier") == 12


def test_separate_debug_file_gives_names_and_without_it_there_are_addresses(tools, plain, tmp_path):
    run("objcopy", "--only-keep-debug", plain, tmp_path / "split.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=split.debug", plain, "split", cwd=tmp_path)
    named = tools.measure(tmp_path / "named", 1, tmp_path / "split", 1, 1)
    assert "split/main/step/inlined/MPI_Barrier" in named.paths()
    assert barrier_sites(named) == {("split.c", line) for line in BARRIER_LINES}

    (tmp_path / "split.debug").unlink()
    bare = tools.measure(tmp_path / "bare", 1, tmp_path / "split", 1, 1)
    assert bare.total("visits", r"split/split\+0x\w+/split\+0x\w+/MPI_Barrier") == 2
    assert [bool(re.fullmatch(r"split\+0x\w+", file)) for file, _ in barrier_sites(bare)] == [True, True]


@pytest.mark.parametrize("rounds, work", [(40, 11000000), (9000, 50000)], ids=["long", "shorter than the period"])
def test_sampling_splits_three_to_one(tools, plain, tmp_path, rounds, work):
    experiment = tools.measure(tmp_path / "e", 1, plain, rounds, work)
    heavy, light = (experiment.total("time", f"main/step/{name}") for name in ("heavy", "light"))
    assert heavy / (heavy + light) == pytest.approx(0.75, rel=0.1)
    assert heavy + light > 0.7 * experiment.total("comp")


def test_sampling_can_be_switched_off(tools, plain, tmp_path):
    off = tools.measure(tmp_path / "off", 1, plain, 1, 20000000, env={"EPK_SAMPLING": "0"})
    assert "split/main/step/inlined/MPI_Barrier" in off.paths() and off.total("time", "heavy") == 0
    program = tools.compile(SPLIT, tmp_path / "split", skin=["-comp=none"])
    off = tools.measure(tmp_path / "skin", 1, program, 1, 20000000, env={"EPK_SAMPLING": "0"})
    assert off.total("time", "heavy") == 0
    on = tools.measure(tmp_path / "on", 1, program, 1, 20000000)
    assert on.total("time", "main/step/heavy") > 0


def test_sampling_harms_no_allocator_loader_sleep_or_assembler(tools, tmp_path):
    program = tools.compile(PROGRAMS / "hostile.c", tmp_path / "hostile", "-pthread", "-ldl", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program)
    assert experiment.result.stdout == "interrupted 0\n"
    assert experiment.total("time", "churn/.*") > 0.1
    assert experiment.events()


def test_a_library_at_the_addresses_of_an_unloaded_one_has_its_own_names(tools, tmp_path):
    for name in "early", "later":
        (tmp_path / f"{name}.c").write_text(f"""volatile long sum;
            __attribute__((noinline)) void {name}(void) {{ for (long i = 0; i < 100000000; i++) sum += i; }}
            void run(void) {{ {name}(); sum = 0; }}""")
        tools.compile(tmp_path / f"{name}.c", tmp_path / f"{name}.so", "-shared", "-fPIC", skin=None, mpi=False)
    program = tools.compile(PROGRAMS / "reloads.c", tmp_path / "reloads", "-ldl", skin=None, mpi=False)
    experiment = tools.measure(tmp_path / "e", None, program, "./early.so", "./later.so", "./early.so", "./later.so")
    places = experiment.result.stdout.split()
    assert any(places[i] == places[i + 1] for i in range(3))
    early, later = (experiment.total("time", f"main/run/{name}") for name in ("early", "later"))
    assert early / (early + later) == pytest.approx(0.5, abs=0.2)
    assert [path for path in experiment.paths() if "0x" in path] == []
