"""square --scaling on sketched profiles, whose right answers are exact."""
import math

import pytest
from pytest import approx

from reports import Sketch, digest, square
from studies import amdahl, even, with_facts, write
from support import SHARED


@pytest.fixture
def study(tmp_path):
    def of(*sketches, options=()):
        found = digest("--scaling", *options, *write(tmp_path, *sketches))
        parts = [entry["seconds"] for key in ("limits", "gains", "noise") for entry in found[key]]
        assert sum(parts) + found["other_seconds"] == approx(found["lost_seconds"], abs=1e-6)
        return found

    return of


def losses(found, key="limits"):
    return {entry["callpath"][-1]: (entry["kind"], round(entry["seconds"], 6)) for entry in found[key]}


def grave(found):
    return {caveat["kind"]: caveat["text"] for caveat in found["caveats"] if caveat["grave"]}


def test_serial_code_is_named_and_not_the_call_that_waits_for_it(study):
    found = study(*map(amdahl, (4, 1, 8, 2)))
    assert [(run["ranks"], run["threads"]) for run in found["runs"]] == [(1, 1), (2, 2), (4, 4), (8, 8)]
    assert [run["seconds"] for run in found["runs"]] == approx([9, 5, 3, 2])
    assert [run["speedup"] for run in found["runs"]] == approx([1, 1.8, 3, 4.5])
    assert found["runs"][-1]["run_seconds"] == approx(2.8)
    assert losses(found) == {"setup": ("serial", 0.875)}
    (limit,) = found["limits"]
    assert (limit["callpath"], limit["file"], limit["line"]) == (["main", "setup"], "/src/app.c", 30)
    assert limit["lost_by_run"] == approx([0, 0.5, 0.75, 0.875])
    assert "The main limit is setup" in found["verdict"] and not grave(found)


def test_the_smallest_run_need_not_have_one_rank(study):
    found = study(amdahl(4), amdahl(16))
    assert [(run["speedup"], run["ideal_speedup"]) for run in found["runs"]] == [(1, 1), (2, 4)]
    assert losses(found) == {"setup": ("serial", 0.75)}
    assert "model" not in found


def test_each_reason_and_the_efficiencies(study):
    large = even(4, copy=1, halo=1, MPI_Allreduce=0.25)
    large.add("main|push", [2.5, 0.5, 0.5, 0.5]).add("main|MPI_Barrier", [0, 2, 2, 2])
    found = study(even(1, copy=1, halo=2, push=4), large)
    assert list(losses(found).items()) == [
        ("push", ("imbalance", 1.5)),
        ("copy", ("replicated", 0.75)),
        ("halo", ("more_work", 0.5)),
        ("MPI_Allreduce", ("communication", 0.25)),
    ]
    assert "may be waiting" in found["limits"][-1]["advice"]
    efficiency = found["runs"][1]["efficiency"]
    assert efficiency["computation"] == approx(7 / 12) and efficiency["load_balance"] == approx(3 / 4.5)
    assert efficiency["global"] == approx(found["runs"][1]["speedup"] / 4)


def test_imbalances_on_different_ranks_are_both_named(study):
    large = Sketch(2).add("main|a", [3, 1]).add("main|b", [1, 3])
    large.add("main|a|MPI_Barrier", [0, 2]).add("main|b|MPI_Barrier", [2, 0])
    assert losses(study(even(1, a=4, b=4), large)) == {"a": ("imbalance", 1), "b": ("imbalance", 1)}


def test_imbalances_that_make_up_for_each_other_are_no_limit(study):
    found = study(even(1, a=4, b=4), Sketch(2).add("main|a", [3, 1]).add("main|b", [1, 3]))
    assert not found["limits"] and "nearly ideal" in found["verdict"]


def test_counters_split_computational_scaling(study):
    def counted(ranks, seconds, instructions, cycles):
        row = [1] * ranks
        sketch = Sketch(ranks).add("main|MPI_Barrier", row, PAPI_TOT_INS=[999] * ranks, PAPI_TOT_CYC=[999] * ranks)
        counts = {"PAPI_TOT_INS": [instructions] * ranks, "PAPI_TOT_CYC": [cycles] * ranks}
        return sketch.add("main|solve", [seconds] * ranks, **counts)

    efficiency = study(counted(1, 8, 800, 800), counted(2, 8, 500, 800))["runs"][1]["efficiency"]
    assert [efficiency[key] for key in ("computation", "instructions", "ipc")] == approx([0.5, 0.8, 0.625])


def test_weak_scaling(study):
    runs = [even(ranks, solve=4, MPI_Allreduce=math.log2(ranks)) for ranks in (1, 2, 16)]
    found = study(*runs, options=["--weak"])
    assert [run["speedup"] for run in found["runs"]] == approx([1, 1.6, 8])
    assert found["runs"][2]["efficiency"]["computation"] == approx(1)
    assert losses(found) == {"MPI_Allreduce": ("communication", 4)} and not grave(found)
    assert "use --weak" in grave(study(*runs))["problem"]
    assert "leave out --weak" in grave(study(amdahl(1), amdahl(4), options=["--weak"]))["problem"]


@pytest.mark.parametrize("blocked, kind", [(0, "lost_core"), (4, "problem")])
def test_work_that_does_not_shrink_is_laid_on_the_cores_or_on_the_problem(study, blocked, kind):
    large = Sketch(4).add("main|solve", [4] * 4, comp_blocked=[blocked] * 4)
    with_facts(large, processes=[{"rank": 0, "runqueue_seconds": 2}])
    assert list(grave(study(even(1, solve=4), large))) == [kind]


def test_repeats_are_pooled_and_their_noise_is_no_limit(study):
    small = [even(1, solve=8, copy=copy, output=1) for copy in (1, 1.01, 0.99)]
    large = [even(2, solve=4, copy=copy, output=output) for copy, output in ((1, 0.5), (1.01, 0.5), (0.99, 3.5))]
    found = study(*large, *small)
    run = found["runs"][1]
    assert [run[key] for key in ("repeats", "seconds", "least_seconds", "most_seconds")] == approx([3, 6.5, 5.5, 8.49])
    assert list(losses(found)) == ["copy"] and list(losses(found, "noise")) == ["output"]
    assert "repeats differ too much" in found["verdict"] and "copy loses 0.50 s" in found["verdict"]


def test_superlinear_speed_up_hides_no_limit(study):
    found = study(even(1, solve=16, copy=1), even(4, solve=2, copy=1))
    assert found["runs"][1]["speedup"] == approx(17 / 3)
    assert losses(found, "gains") == {"solve": ("superlinear", -2)} and list(losses(found)) == ["copy"]
    assert "better than ideal" in found["verdict"] and "copy loses" in found["verdict"]


@pytest.mark.parametrize(
    "small, large, expected",
    [
        (dict(step=8), dict(step=2, step__pack=1), {"pack": ("more_work", 1)}),
        (dict(step=8), dict(step__kernel=2), {}),
        (dict(step__lapack=8), dict(step__scalapack=3), {"step": ("unmatched", 1)}),
        (dict(solve=8, copy=1), dict(step__solve=2, step__copy=1), {"copy": ("replicated", 0.75)}),
    ],
    ids=["new", "split off", "replaced", "inlined caller"],
)
def test_call_paths_that_only_some_runs_have(study, small, large, expected):
    found = study(with_facts(even(1, **small), program="app"), with_facts(even(4, **large), program="app"))
    assert losses(found) == expected and not found["gains"]


def test_many_small_losses_count_for_their_caller(study):
    parts = {f"step__f{number}": 0.02 for number in range(50)}
    runs = even(1, solve=8, **parts), even(2, solve=4, **parts)
    assert losses(study(*runs)) == {"step": ("callees", 0.5)}
    assert len(study(*runs, options=["--all"])["limits"]) == 50


def test_roots_may_differ(study):
    def below(program, ranks):
        sketch = amdahl(ranks, root=f"{program}|main")
        plain = sketch.anchor
        sketch.anchor = lambda inclusive: plain(inclusive).replace(b">function<", b">artificial<", 1)
        return sketch

    for runs in (amdahl(1), below("app", 4)), (below("app", 1), amdahl(4)), (below("a", 1), below("b", 4)):
        assert losses(study(*runs)) == {"setup": ("serial", 0.75)}


def hybrid(ranks, threads):
    sketch = Sketch(ranks, threads).add("main|pack", ([1] + [0] * (threads - 1)) * ranks)
    return sketch.add("main|!$omp parallel|solve", [16 / ranks / threads] * ranks * threads)


def test_hybrid_shapes_are_not_pooled(study):
    found = study(hybrid(4, 1), hybrid(2, 1), hybrid(2, 2), hybrid(2, 8))
    sizes = [run["size"] for run in found["runs"]]
    assert sizes == ["2 ranks", "2 ranks x 2 threads", "4 ranks", "2 ranks x 8 threads"]
    assert losses(found) == {"pack": ("serial", 0.875)} and "model" not in found


@pytest.mark.parametrize(
    "time, sizes, options, until, words",
    [
        (lambda p: 1 + 8 / p, (1, 2, 4, 16), [], 8, "stops paying at about 8:"),
        (lambda p: 1 + 20 / p, (1, 2, 4, 8), [], 20, "about 20, beyond the measured runs"),
        (lambda p: 1 + 500 / p, (1, 2, 4, 8), [], None, "runs on up to 8 say nothing beyond"),
        (lambda p: 100 / p + 0.2 * (p - 1), (1, 4, 16, 64), [], 10, "stops paying at about 10:"),
        (lambda p: 1 + 533 / p, (64, 128, 256, 1024), [], 533, "stops paying at about 530:"),
        (lambda p: 5 + 1 / p, (2, 4, 8, 16), [], 2, "does not pay even at 2"),
        (lambda p: 8 + p, (1, 2, 4, 16), ["--weak"], 8, "doubling them and the problem"),
    ],
)
def test_model(study, time, sizes, options, until, words):
    model = study(*(even(ranks, solve=time(ranks)) for ranks in sizes), options=options)["model"]
    assert model["pays_until"] == until and words in model["text"]


def test_model_counts_ranks_if_only_they_are_added(study):
    model = study(*(hybrid(ranks, 4) for ranks in (1, 2, 4, 8)))["model"]
    assert model["pays_until"] == 16 and "Adding ranks stops paying at about 4:" in model["text"]


def test_a_model_that_does_not_fit_predicts_nothing(study):
    model = study(*(even(ranks, solve=time) for ranks, time in ((1, 8), (2, 3), (4, 6), (8, 1))))["model"]
    assert set(model) == {"fits", "text"} and not model["fits"] and "misses" in model["text"]


@pytest.mark.parametrize("starved", [1, 8])
def test_runs_that_lacked_cores_blame_no_code(study, starved):
    runs = {ranks: amdahl(ranks) for ranks in (1, 2, 4, 8)}
    with_facts(runs[starved], processes=[{"rank": 0, "runqueue_seconds": 1.5}])
    found = study(*runs.values())
    assert "Too few cores" in found["verdict"] and "setup" not in found["verdict"]
    assert f"on {starved} rank" in grave(found)["lost_core"] and not found["model"]["fits"]


def test_a_lack_of_cores_that_explains_little_of_the_loss_only_warns(study):
    found = study(amdahl(1), with_facts(amdahl(8), processes=[{"rank": 0, "runqueue_seconds": 0.3}]))
    assert "The main limit is setup" in found["verdict"] and "distorts the speed-up" in grave(found)["lost_core"]


@pytest.mark.parametrize(
    "facts, reason",
    [
        ({"ending": {"kind": "failed"}}, "did not end normally"),
        ({"ending": {"kind": "running"}}, "is still running"),
        ({"coverage": {"incomplete_ranks": [3]}}, "was recorded only in part"),
    ],
)
def test_a_run_that_is_not_whole_is_left_out(tmp_path, facts, reason):
    *whole, broken = write(tmp_path, amdahl(1), amdahl(2), with_facts(amdahl(4, shared=1), **facts))
    assert [run["ranks"] for run in digest("--scaling", broken, *whole)["runs"]] == [1, 2]
    assert f"Left out: r2.cubex {reason}." == square("--scaling", broken.name, *whole).stdout.splitlines()[1]
    assert f"r2.cubex {reason}" in square("--scaling", whole[0], broken, status=1).stderr


def test_what_is_no_run_of_its_own_is_left_out(tmp_path):
    one, two, empty = write(tmp_path, amdahl(1), amdahl(2), Sketch(4).add("main", visits=[1] * 4))
    square("--algebra", "diff", two, one, "-o", tmp_path / "diff.cubex")
    found = digest("--scaling", one, two, two, empty, tmp_path / "diff.cubex")
    assert [run["repeats"] for run in found["runs"]] == [1, 1]
    texts = " ".join(caveat["text"] for caveat in found["caveats"] if caveat["kind"] == "left_out")
    assert all(words in texts for words in ("named twice", "holds no times", "holds differences"))


def test_other_arguments_are_pointed_out(study):
    runs = [with_facts(amdahl(ranks), command=["./app", f"-n{size}"]) for ranks, size in ((1, 10), (2, 20), (2, 30))]
    assert "If it grows, use --weak" in grave(study(*runs[:2]))["commands"]
    assert "commands" not in grave(study(*runs[:2], options=["--weak"]))
    assert "Pooled as repeats" in grave(study(*runs, options=["--weak"]))["commands"]


@pytest.mark.parametrize(
    "sketches, words",
    [
        ((amdahl(2), amdahl(2)), "all have 2 ranks"),
        ((hybrid(4, 1), hybrid(2, 2)), "all have 4 threads in all"),
        ((amdahl(1), even(2, force=1, sort=1)), "runs of one program"),
    ],
)
def test_runs_that_make_no_study(tmp_path, sketches, words):
    result = square("--scaling", *write(tmp_path, *sketches), status=1)
    assert words in result.stderr and not result.stdout


@pytest.mark.skipif(not (SHARED / "reports").exists(), reason="no reference reports")
def test_score_p_profiles_of_two_programs(tmp_path):
    reports = (SHARED / "reports" / name for name in ("kripke-8.cubex", "blast-64.cubex"))
    assert "runs of one program" in square("--scaling", *reports, status=1, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ("--weak a b", "--weak belongs to --scaling"),
        ("--scaling a", "two or more"),
        ("--scaling --json -o p.html a b", "--json writes neither"),
        *[
            (f"--scaling {option} a b", f"--scaling and {option.split()[0]} do not go together")
            for option in "--diff,--flat,--csv,--metric time,--region f,--steps 1-2,--from 1,--what-if x,--source,"
            "--fail-above 5,--algebra mean,--compress,--chrome f,--cube,--ranks 0".split(",")
        ],
    ],
)
def test_wrong_command_lines(words, message):
    assert message in square(*words.split(), status=2).stderr


def test_listing_fits_the_screen(tmp_path):
    parts = {f"a_caller_with_a_long_name__{'a_kernel_with_a_long_name' * 3}{number}": 1 for number in range(20)}
    files = write(tmp_path, *(even(ranks, solve=50 / ranks, **parts) for ranks in (1, 2, 2, 4, 8, 16, 32)))
    short, full, top, some = (
        square("--scaling", *options, *files).stdout.splitlines()
        for options in ([], ["--all"], ["--top"], ["--findings", "6"])
    )
    assert len(short) <= 40 and all(len(line) <= 100 for line in short[:-1] + full[:-1])
    assert [sum(line.startswith("   Why") for line in lines) for lines in (full, top, some)] == [20, 1, 6]
    assert any("smaller limits" in line for line in short) and any(line.startswith("Model ") for line in short)
    assert short[-1] == "Page      ./r6.scaling.html" and (tmp_path / "r6.scaling.html").exists()


def test_listing_comes_without_the_page(tmp_path):
    files = write(tmp_path, amdahl(1), amdahl(2))
    result = square("--scaling", "-o", "absent/page.html", *files, status=1)
    assert "The main limit is setup" in result.stdout and "absent/page.html" in result.stderr
