import importlib.util
import json
import sys
from pathlib import Path

import pytest

from support import BUILD, run

APP = Path(__file__).parent / "programs/app.py"
pytestmark = pytest.mark.skipif(not (BUILD / "lib/tarry/python/_tarry.abi3.so").exists(),
                                reason="built without Python's headers")


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="mpi4py is not installed")
@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_mpi4py_program(tools, tmp_path, mode):
    experiment = tools.measure(tmp_path / "e", 2, sys.executable, APP, scan=[mode])
    assert experiment.result.stdout.count("5000050000") == 2
    assert experiment.total("visits", "app.py/main/risky/fail") == 2 * 2 * 3
    assert experiment.total("visits", "app.py/main/MPI_Barrier") == 2
    assert experiment.total("visits", "in_thread/numbers") == 2 * 4 * 4  # three values and the end
    assert experiment.total("visits", "in_thread/numbers", thread=0) == experiment.total("visits", "main/numbers") == 0
    assert experiment.total("visits", "main/import") == 2
    assert experiment.total("visits", "import/(?!MPI_|TRACE BUFFER).*") == 0

    assert [(entry["name"], entry["processes"]) for entry in experiment.facts["throttled"]] == [("tiny", 2)]
    assert experiment.facts["overhead_seconds"] > 0.02  # the hook goes on costing
    assert 0 < experiment.total("visits", "main/tiny", rank=0) < 100000

    receive = "main/exchange/(Solver.)?step/MPI_Recv"
    assert experiment.total("bytes_rcvd", receive) == 100
    assert experiment.total("mpi_latesender" if mode == "-t" else "time", receive) == pytest.approx(1, rel=0.2)
    line = 1 + ["the line that waits" in text for text in APP.read_text().splitlines()].index(True)
    assert [(node.get("mod"), node.get("line")) for node, names in experiment.report.paths.items()
            if names[-1] == "MPI_Recv"] == [(str(APP), str(line))]


def measure_script(tools, directory, text, **options):
    script = directory / "script.py"
    script.write_text(text)
    return tools.measure(directory / "e", None, sys.executable, script, **options)


def test_serial_script_keeps_its_own_site_module_and_exit_status(tools, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('site')")
    experiment = measure_script(tools, tmp_path, "def work(): pass\nfor _ in range(20000): work()\nraise SystemExit(4)",
                                env={"PYTHONPATH": str(tmp_path), "EPK_THROTTLE": "0"}, status=4)
    assert experiment.result.stdout == "site\n"
    assert experiment.total("visits", "script.py/work") == 20000
    assert {path.split("/")[1] for path in experiment.paths() if "/" in path} <= {"script.py", "import", "_shutdown"}


def test_profiler_that_takes_the_hook_and_gives_it_back(tools, tmp_path):
    experiment = measure_script(tools, tmp_path, """
import sys
def work(): pass
def borrow():
    ours = sys.getprofile()
    sys.setprofile(lambda *event: None)
    work()
    sys.setprofile(ours)
borrow()
work()
work()
""")
    assert experiment.total("visits", "work") == experiment.total("visits", "script.py/work") == 2


def test_module_does_nothing_without_scan(tmp_path):
    text = "import tarry\n@tarry.region('r')\ndef f():\n    yield 5\nprint(*f())"
    result = run(sys.executable, "-c", text, cwd=tmp_path, env={"PYTHONPATH": str(BUILD / "lib/tarry/python")})
    assert (result.stdout, result.stderr, list(tmp_path.iterdir())) == ("5\n", "", [])


def test_decorated_generator_and_coroutine_leave_their_region_when_suspended(tools, tmp_path):
    (tmp_path / "app.py").write_text("""
import asyncio, tarry
@tarry.region("produce")
def numbers():
    yield 1
    yield 2
@tarry.region("answer")
async def answer():
    await asyncio.sleep(0)
    return 42
def after():
    pass
kept = numbers()
print(next(kept), asyncio.run(answer()))
after()
""")
    experiment = tools.measure(tmp_path / "e", None, sys.executable, tmp_path / "app.py")
    assert experiment.result.stdout == "1 42\n"
    assert [path for path in experiment.paths() if path.endswith("/after")] == ["python3/app.py/after"]
    assert experiment.total("visits", "answer/answer") == 2


def test_functions_are_still_seen_after_many_evals(tools, tmp_path):
    (tmp_path / "app.py").write_text("""
def before():
    pass
def after():
    pass
before()
print(sum(eval(str(n)) for n in range(120000)))
before()
after()
""")
    experiment = tools.measure(tmp_path / "e", None, sys.executable, tmp_path / "app.py")
    assert experiment.result.stdout == "7199940000\n"
    assert [experiment.total("visits", f"app.py/{name}") for name in ("before", "after")] == [2, 1]


def test_the_module_counts_references_through_the_interpreter():
    """The macros of one version's headers are wrong for another; those of 3.12 leave None's count alone."""
    imported = run("nm", "-Dju", BUILD / "lib/tarry/python/_tarry.abi3.so").stdout.split()
    assert {"Py_IncRef", "Py_DecRef"} <= set(imported) and "_Py_Dealloc" not in imported
    script = ("import sys, _tarry; before = sys.getrefcount(None)\n"
              "for _ in range(100000): _tarry.set_paused(False)\nprint(abs(sys.getrefcount(None) - before) < 100)")
    assert run(sys.executable, "-c", script, env={"PYTHONPATH": str(BUILD / "lib/tarry/python")}).stdout == "True\n"


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the hook slows only this version so much")
@pytest.mark.parametrize("mode", ["-t", "-s"])
def test_the_slowing_of_a_loop_without_calls_is_stated_and_no_gain(tools, tmp_path, mode):
    (tmp_path / "app.py").write_text(
        "def loop():\n    x = 0\n    for i in range(20000000):\n        x += i * i\nloop()\n")
    experiment = tools.measure(tmp_path / "e", None, sys.executable, tmp_path / "app.py", scan=[mode])
    seconds, slowed = experiment.total("comp", "loop"), experiment.total("comp_recording", "loop")
    assert 0.2 * seconds < slowed < 0.7 * seconds
    assert experiment.facts["overhead_seconds"] == pytest.approx(slowed, rel=0.3)
    if mode == "-t":
        hottest = json.loads(run(tools.square, "--json", experiment.directory).stdout)["hottest"][0]
        assert hottest["gain_seconds"] == pytest.approx((seconds - slowed) / 2, rel=0.1)
