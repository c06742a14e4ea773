"""The findings and their wording, on reports whose answer is worked out by hand."""
import csv
import io
import json
import os
import pty
import subprocess

import pytest

from reports import OWN_NAMES, SYSTEM_NAMES, Sketch, digest, lopsided, square
from support import DEFAULT, ENVIRONMENT


def listing(sketch, tmp_path, *options, status=0):
    """The text with its line breaks and alignment taken out. It must fit the screen."""
    lines = square("-s", *options, sketch.write(tmp_path / "r.cubex"), status=status).stdout.splitlines()
    assert max(map(len, lines)) <= 100 and ("--all" in options or len(lines) <= 40)
    return " ".join(" ".join(lines).split())


def findings(sketch, tmp_path):
    return digest(sketch.write(tmp_path / "r.cubex"))["findings"]


def test_functions_that_overload_the_same_rank_are_one_finding(tmp_path):
    (finding,) = findings(lopsided(), tmp_path)
    assert (finding["kind"], finding["metric"]) == ("load_imbalance", "mpi_latesender")
    assert finding["gain_seconds"] == pytest.approx(1.1) and finding["seconds"] == pytest.approx(2.2)
    assert finding["callpath"] == ["main", "step", "MPI_Recv"] and finding["ranks"] == [[1, 1]]
    assert [(cause["callpath"][-1], cause["seconds"], cause["ranks"]) for cause in finding["causes"]] == [
        ("force", 2, [[0, 0]]),
        ("sort", 0.2, [[0, 0]]),
    ]


def test_the_listing_gives_gain_cause_symptom_and_advice(tmp_path):
    text = listing(lopsided(4), tmp_path)
    for part in (
        "./app -n 20 4 ranks 3.80 s (MPI_Init 0.50 s, not ranked)",
        "Parallel efficiency 67 % = load balance 67 % x serialisation 100 % x transfer 100 %",
        "Ranks 1-3 wait 58 % of the run for rank 0. Even work would save about 1.65 s (43 %).",
        "Cause main > step > force (app.c:40) rank 0: 3.00 s, the other 3 on average: 1.00 s",
        "late sender: ranks 1-3 wait 2.20 s each (58 % of the run), 11 of 60 calls",
        "Try moving work in force (app.c:40) from rank 0 to ranks 1-3",
    ):
        assert part in text


def test_all_links_each_wait_to_its_causes(tmp_path):
    assert "from main > step > force (app.c:40) on rank 0: 2.00 s, 0.50 s of it through other waits" in listing(
        lopsided(), tmp_path, "--all"
    )


def test_findings_are_ranked_by_gain_and_not_by_waiting(tmp_path):
    sketch = Sketch(4).add("main|most", [0, 4, 4, 4]).add("main|MPI_Allreduce", [2, 2, 2, 2])
    sketch.add("main|MPI_Barrier", [4, 0, 0, 0], mpi_barrier_wait=[4, 0, 0, 0])
    assert [(f["kind"], f["gain_seconds"]) for f in findings(sketch, tmp_path)] == [
        ("collective_cost", 2),
        ("load_imbalance", 1),
    ]


@pytest.mark.parametrize("shortest, size, gains", [
    (1e-6, 8, {"serialisation": 1.9, "collective_cost": 0.1}), (1e-3, 8, {"collective_cost": 2}),
    (1e-6, 1 << 20, {"collective_cost": 2})], ids=["small", "always slow", "large"])
def test_a_summary_knows_waiting_that_moves_by_the_length_of_small_collectives(tmp_path, shortest, size, gains):
    sketch = Sketch(2).add("main|work", [2, 2])
    sketch.types["min_time"] = "MINDOUBLE"
    sketch.add("main|MPI_Allreduce", [2, 2], visits=[1000] * 2, min_time=[shortest] * 2, bytes_cout=[1000 * size] * 2)
    assert {f["kind"]: f["gain_seconds"] for f in findings(sketch, tmp_path)} == pytest.approx(gains)


def test_different_work_of_equal_length_is_no_imbalance(tmp_path):
    sketch = Sketch(2).add("main|ocean", [5, 0], critical_path=[5, 0]).add("main|air", [0, 4.99])
    sketch.add("main|MPI_Barrier", [0, 0.01], mpi_barrier_wait=[0, 0.01])
    assert findings(sketch, tmp_path) == []
    assert "well balanced" in listing(sketch, tmp_path) and "Hottest code" in listing(sketch, tmp_path)


def test_start_up_is_not_ranked(tmp_path):
    sketch = Sketch(2).add("main|MPI_Init", [9, 1], critical_path=[9, 0]).add("main|work", [2, 2], critical_path=[2, 0])
    assert findings(sketch, tmp_path) == []


def test_a_rank_that_starts_late_is_named(tmp_path):
    sketch = Sketch(2).add("main|MPI_Init", [9, 1], critical_path=[9, 0]).add("main|work", [2, 2], critical_path=[2, 0])
    assert "once it has started, but rank 1 reaches MPI_Init 8.00 s late" in listing(sketch, tmp_path)


def pipeline():
    sketch = Sketch(2).add("main|stage", [1, 1], critical_path=[1, 1])
    return sketch.add("main|MPI_Recv", [1, 1], mpi_latesender=[1, 1])


def test_ranks_that_take_turns(tmp_path):
    (finding,) = findings(pipeline(), tmp_path)
    assert (finding["kind"], finding["gain_seconds"], finding["noise"]) == ("serialisation", 1, False)


def test_turns_on_a_busy_machine_may_be_noise_and_fail_no_threshold(tmp_path):
    sketch = pipeline()
    sketch.members["run.json"] = {"processes": [{"rank": 0}, {"rank": 1, "runqueue_seconds": 0.9}]}
    text = listing(sketch, tmp_path, "--fail-above", "1")
    assert "(may be noise)" in text and "lacked free cores" in text and "Rank 1 had no core for up to 0.90 s" in text


@pytest.mark.parametrize("recurs", [True, False])
def test_a_busy_machine_never_hides_a_loss_that_recurs(tmp_path, recurs):
    sketch = pipeline()
    remedy = {"remedy": "wait_later", "kind": "serialisation", "cnode": sketch.cnode("main|MPI_Recv"),
              "gain_seconds": 1}
    sketch.members["analysis.json"] = {"format": 1, "replay": {"judged_seconds": 2, "findings": [
        {"kind": "serialisation", "remedies": [remedy], "recurs": recurs}]}}
    sketch.members["run.json"] = {"processes": [{"rank": 0}, {"rank": 1, "runqueue_seconds": 0.9}]}
    assert [finding["noise"] for finding in findings(sketch, tmp_path)] == [not recurs]


def test_serial_code_is_named(tmp_path):
    sketch = Sketch(1, threads=4).add("main|setup", [2, 0, 0, 0]).add("main|!$omp parallel|loop", [1, 1, 1, 1])
    (finding,) = findings(sketch, tmp_path)
    assert (finding["kind"], finding["gain_seconds"], finding["seconds"]) == ("serial_code", 1.5, 6)
    assert "Cause main > setup" in listing(sketch, tmp_path)


def test_the_verdict_on_serial_code_covers_all_its_call_paths(tmp_path):
    sketch = Sketch(1, threads=2).add("main|!$omp parallel|loop", [1, 1])
    for name in "abc":
        sketch.add(f"main|{name}", [1, 0])
    text = listing(sketch, tmp_path)
    assert "idle for 75 % of the run. Threading it would save about 1.50 s" in text
    assert "In all thread 1 idles 3.00 s (75 % of the run), in 3 call paths" in text


def test_threading_gains_on_the_rank_with_the_most_serial_code(tmp_path):
    sketch = Sketch(2, threads=2).add("main|setup", [4, 0, 0, 0], critical_path=[4, 0, 0, 0])
    sketch.add("main|!$omp parallel|loop", [1, 1, 1, 1], critical_path=[1, 0, 0, 0])
    sketch.add("main|MPI_Barrier", [0, 0, 4, 0], mpi_barrier_wait=[0, 0, 4, 0])
    assert {f["kind"]: f["gain_seconds"] for f in findings(sketch, tmp_path)}["serial_code"] == 2


def test_work_goes_to_the_rank_whose_threads_have_less(tmp_path):
    sketch = Sketch(2, threads=[4, 2])
    sketch.add("main|!$omp parallel|loop", [2, 2, 2, 2, 3.5, 3.5], critical_path=[0, 0, 0, 0, 3.5, 0])
    wait = [1.5, 0, 0, 0, 0, 0]
    text = listing(sketch.add("main|MPI_Barrier", wait, mpi_barrier_wait=wait), tmp_path)
    assert "2 ranks, 6 threads" in text and "about 1.00 s" in text
    assert "moving work in loop (app.c:30) from rank 1 to rank 0" in text


def test_no_rank_is_named_as_both_busy_and_waiting(tmp_path):
    work = [1, 1, 1, 1, 1, 7, 8.5, 10]
    wait = [10 - seconds for seconds in work]
    sketch = Sketch(8).add("main|work", work, critical_path=[0] * 7 + [10])
    text = listing(sketch.add("main|MPI_Barrier", wait, mpi_barrier_wait=wait), tmp_path)
    assert "Ranks 0-4 wait 90 % of the run for ranks 5-7" in text and "barrier: ranks 0-4 wait 9.00 s each" in text


def test_ranks_that_are_overloaded_in_different_code_are_not_called_balanced(tmp_path):
    sketch = Sketch(4).add("main|ocean", [10, 0, 0, 0], critical_path=[10, 0, 0, 0]).add("main|air", [0, 9.9, 0, 0])
    sketch.add("main|MPI_Barrier", [0, 0.1, 10, 10], mpi_barrier_wait=[0, 0.1, 10, 10])
    (finding,) = findings(sketch, tmp_path)
    assert (finding["kind"], finding["gain_seconds"]) == ("load_imbalance", pytest.approx(10 - 19.9 / 4))


def test_waiting_without_links_is_found_by_its_delay_costs(tmp_path):
    sketch = Sketch(2)
    for step in range(20):
        costs = {"delay": [1, 0], "delay_mpi": [1, 0], "delay_barrier_aggregate": [1, 0]}
        sketch.add(f"main|step{step}|work", [2, 1], critical_path=[2, 0], **costs)
        sketch.add(f"main|step{step}|MPI_Barrier", [0, 1], mpi_barrier_wait=[0, 1])
    text = listing(sketch, tmp_path)
    assert "Rank 1 waits 50 % of the run for rank 0" in text and "20.0 s (50 % of the run), in 20 call paths" in text


@pytest.mark.parametrize("call", ["MPI_File_open", "MPI_File_write_all", "MPI_Init", "MPI_Finalize"])
def test_in_a_profile_a_long_joint_call_is_waiting(tmp_path, call):
    sketch = Sketch(2).add("main|work", [5, 1]).add(f"main|{call}", [0.01, 4.01])
    (finding,) = findings(sketch.add("main|MPI_Barrier", [0.001, 0.001]), tmp_path)
    assert [symptom["callpath"][-1] for symptom in finding["symptoms"]] == [call] * ("File" in call)
    assert finding["kind"] == "load_imbalance" and finding["gain_seconds"] == pytest.approx(2)


def test_opening_files_gets_advice_of_its_own(tmp_path):
    assert "keep files open" in listing(Sketch(2).add("main|MPI_File_open", [2, 2]), tmp_path)


def test_imbalance_among_threads(tmp_path):
    sketch = Sketch(1, threads=2).add("main|!$omp parallel|loop", [1, 3])
    (finding,) = findings(sketch.add("main|!$omp parallel|!$omp implicit barrier", [2, 0]), tmp_path)
    assert (finding["kind"], finding["gain_seconds"], finding["causes"][0]["threads"]) == (
        "thread_imbalance",
        1,
        [[1, 1]],
    )


def test_work_under_a_lock_is_known_without_a_link(tmp_path):
    sketch = Sketch(1, threads=2).add("main|!$omp parallel|update", [2, 2], critical_path=[2, 2], delay_other=[2, 2])
    sketch.add("main|!$omp parallel|!$omp critical", [2, 2], omp_lock_contention_critical=[2, 2])
    assert [(f["kind"], f["seconds"]) for f in findings(sketch, tmp_path)] == [("lock_contention", 4)]


def test_io_of_one_rank_and_the_cost_of_collectives(tmp_path):
    sketch = Sketch(2).add("main|save|fwrite", [4, 0]).add("main|MPI_Allreduce", [1, 5])
    assert [(f["kind"], f["gain_seconds"], f["gain_is_bound"]) for f in findings(sketch, tmp_path)] == [
        ("io_imbalance", 2, False),
        ("collective_cost", 1, True),
    ]


def test_time_sampled_in_system_libraries_is_laid_on_the_caller(tmp_path):
    sketch = Sketch(2).add("main|react", [2, 1]).add("main|react|exp", [2, 1]).add("main|react|exp|__exp_fma", [4, 2])
    (cause,) = findings(sketch.add("main|MPI_Barrier", [0, 4]), tmp_path)[0]["causes"]
    assert (cause["callpath"], cause["gain_seconds"], cause["own_seconds"]) == (["main", "react"], 2, 12)


@pytest.mark.parametrize("name", SYSTEM_NAMES + OWN_NAMES)
def test_where_a_report_does_not_say_whose_a_function_is_its_name_decides(tmp_path, name):
    sketch = Sketch(2).add(f"main|react|{name}", [8, 4]).add("main|MPI_Barrier", [0, 4])
    (cause,) = findings(sketch, tmp_path)[0]["causes"]
    assert cause["callpath"][-1] == (name if name in OWN_NAMES else "react")


def crowded():
    """Has more of everything than a screen holds."""
    sketch = Sketch(12)
    for rank in range(12):
        row = [1.0 * (rank == each) for each in range(12)]
        sketch.add(
            f"main|solver::Grid<std::vector<double, std::allocator<double> >, 3>::{'very' * 30}{rank}",
            row,
            critical_path=row,
        )
    sketch.add("main|MPI_Barrier", [11] * 12, mpi_barrier_wait=[11] * 12)
    remedies = [{"remedy": "balance", "kind": "load_imbalance", "cnode": 1 + rank, "gain_seconds": 0.9}
                for rank in range(12)]
    sketch.members["analysis.json"] = {"format": 1, "replay": {"judged_seconds": 12, "findings": [
        {"kind": "load_imbalance", "causes": [{**remedy, "metric": "comp"}], "remedies": [remedy]}
        for remedy in remedies]}}
    sketch.members["run.json"] = {"warnings": [f"Warning {number} " + "long " * 40 for number in range(20)]}
    return sketch


def test_the_screen_holds_any_report_and_options_show_more(tmp_path):
    assert "more findings (--all)" in listing(crowded(), tmp_path)
    assert listing(crowded(), tmp_path, "--all").count("Try ") == 12
    assert square("-s", "--findings", "7", tmp_path / "r.cubex").stdout.count("Try ") == 7
    assert listing(crowded(), tmp_path, "--top").count("Try ") == 1


def test_a_failed_run_opens_with_where_each_rank_stood(tmp_path):
    sketch = crowded()
    groups = [
        {
            "ranks": [[rank, rank + 1]],
            "callpath": ["main", "MPI_Recv"],
            "file": "/src/ring.c",
            "line": 17,
            "seconds": 9,
            "waits_for": "rank 3, tag 7",
        }
        for rank in range(0, 60, 2)
    ]
    sketch.members["run.json"].update(
        ending={"kind": "failed", "text": "The run was killed."},
        standing={"verdicts": ["Deadlock: 0 -> 1 -> 0."], "groups": groups},
    )
    assert (
        "The run was killed. Deadlock: 0 -> 1 -> 0. Ranks 0-1: for 9.00 s in MPI_Recv, waiting for rank 3, tag 7 "
        "main > MPI_Recv (ring.c:17)"
    ) in listing(sketch, tmp_path)[:220]


def test_the_overloaded_are_not_said_to_wait_for_themselves(tmp_path):
    sketch = lopsided().add("main|step|MPI_Recv", [3, 2.2], mpi_latesender=[3, 2.2])
    (finding,) = [each for each in findings(sketch, tmp_path) if each["kind"] == "load_imbalance"]
    assert finding["symptoms"][0]["ranks"] == [[1, 1]]


def test_what_limits_trust_comes_last(tmp_path):
    sketch = lopsided()
    sketch.members["run.json"].update(
        overhead_seconds=0.38,
        throttled=[{"name": "dot", "from_seconds": 0.25}],
        processes=[{"rank": 0, "minor_faults": 900000}],
    )
    sketch.members["analysis.json"].update(
        clocks={"violations": 3, "worst_seconds": 0.002, "corrected": True},
        problems=[{"kind": "unmatched_sends", "text": "2 sends found no receive."}],
    )
    trust = listing(sketch, tmp_path).partition("Trust")[2]
    for part in (
        "2 sends found no receive",
        "900000 page faults",
        "Clocks were corrected: 3 violations",
        "0.38 s (10 % of the run)",
        "dot from 0.25 s",
    ):
        assert part in trust


def test_counters_files_memory_and_user_patterns(tmp_path):
    sketch = lopsided().add("main|step|force", PAPI_TOT_INS=[400, 200], PAPI_TOT_CYC=[300, 100])
    sketch.add(
        "main|step|sort",
        io_bytes_written=[2000, 0],
        memory_allocations=[3, 4],
        memory_bytes_allocated=[70, 70],
        mine=[0.25, 0],
    )
    sketch.members["run.json"].update(
        files=[{"path": "/out/a.dat", "bytes_written": 2000, "seconds": 0.5}],
        expected_trace_bytes=5e6,
        processes=[{"rank": 0, "peak_memory_bytes": 1e6}, {"rank": 1, "peak_memory_bytes": 3e6}],
    )
    sketch.members["analysis.json"]["patterns"].append(
        {"metric": "mine", "title": "Tiny sends", "user": True, "instances": 4}
    )
    text = listing(sketch, tmp_path)
    for part in (
        "1.50 instructions per cycle",
        "IPC 1.50",
        "2.00 kB written, most in sort",
        "a.dat (2.00 kB, 0.50 s)",
        "peak 3.00 MB on rank 1",
        "7 allocations of 140 B",
        "about 5.00 MB",
        "Tiny sends (your pattern mine) 0.25 s",
    ):
        assert part in text


def test_region_flat_and_tree(tmp_path):
    report = lopsided().write(tmp_path / "r.cubex")
    assert digest("--region", "so*", report)["findings"][0]["gain_seconds"] == pytest.approx(0.1)
    assert square("--flat", report).stdout.splitlines()[2].split() == "4.00 s 53 % 3.00 s 2 force app.c:40".split()
    assert (
        square("--tree", "--metric", "mpi", "--region", "step", report).stdout.splitlines()[2].split()
        == "2.20 s 100 % 0 s step".split()
    )


def test_the_threshold_sets_the_exit_status(tmp_path):
    report = lopsided().write(tmp_path / "r.cubex")
    square("-s", "--fail-above", "30", report)
    assert "29 %" in square("--json", "--fail-above", "28%", report, status=3).stderr


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(tmp_path, env, coloured):
    report = lopsided().write(tmp_path / "r.cubex")
    reader, terminal = pty.openpty()
    subprocess.run(
        [DEFAULT.square, "-s", report],
        stdout=terminal,
        cwd=tmp_path,
        check=True,
        timeout=60,
        env={**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "", **env},
    )
    assert (b"\033[" in os.read(reader, 4096)) == coloured
    assert "\033" not in square("-s", report).stdout


def test_names_stay_text(tmp_path):
    report = lopsided(kernel='=operator<"x"\x1b[2J\udcff%s').write(tmp_path / "r.cubex")
    name = '=operator<"x"?[2J?%s'
    assert name in square("-s", report).stdout
    assert json.loads(square("--json", report).stdout)["hottest"][0]["name"] == name
    assert "'" + name in [row["region"] for row in csv.DictReader(io.StringIO(square("--csv", report).stdout))]
    square("--compress", "-o", tmp_path / "copy.cubex", report)
    assert digest(tmp_path / "copy.cubex")["hottest"][0]["name"] == name


@pytest.mark.parametrize(
    "words, status, named",
    [
        (["--bogus", "r.cubex"], 2, "--bogus"),
        (["--findings", "x", "r.cubex"], 2, "'x'"),
        (["--json", "--csv", "r.cubex"], 2, "--csv"),
        (["--diff", "r.cubex"], 2, "two"),
        (["--algebra", "mean", "r.cubex"], 2, "-o"),
        ([], 2, "--help"),
        (["-o", "r.cubex", "r.cubex"], 2, "--algebra"),
        (["absent"], 1, "absent"),
        (["."], 1, "no report"),
        (["--metric", "nope", "r.cubex"], 1, "nope"),
        (["--region", "nope", "r.cubex"], 1, "nope"),
        (["-o", "no/page.html", "r.cubex"], 1, "no/page.html"),
        (["--cube", "r.cubex"], 1, "not on PATH"),
    ],
)
def test_a_bad_request_gets_one_message(tmp_path, words, status, named):
    lopsided().write(tmp_path / "r.cubex")
    message = square(*words, status=status, cwd=tmp_path, env={"PATH": str(tmp_path)}).stderr
    assert named in message and message.count("\n") == 1


def test_scalascas_other_options_get_a_line_each(tmp_path):
    result = square("-s", "-f", "a.filt", "-n", lopsided().write(tmp_path / "r.cubex"))
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "ignoring Scalasca's -f",
        "ignoring Scalasca's -n",
    ]
    assert "Load imbalance" in result.stdout


def test_a_viewer_starts_only_with_a_display_and_without_s(tmp_path):
    report = lopsided().write(tmp_path / "r.cubex")
    for name in ("xdg-open", "cube"):
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": str(tmp_path), "DISPLAY": ":99"}
    assert square("-v", report, env=env).stderr == f"xdg-open {tmp_path}/r.report.html\n"
    assert square("-v", "--cube", report, env=env).stderr == f"cube {report}\n"
    assert not square("-v", "-s", report, env=env).stderr and not square("-v", report).stderr
