"""What recording adds to the launch of an OpenCL kernel."""
from pathlib import Path

from harness import BUILD, PROGRAMS, Bench, medians, number_after

LAUNCHES = 50000


def measure(bench: Bench, work: str, batch: int) -> None:
    env = {"POCL_CACHE_DIR": str(bench.directory / "cache"), "POCL_MAX_PTHREAD_COUNT": "1"}
    command = ("./launches", LAUNCHES, batch)
    ns = medians({"bare": lambda: number_after("ns each", bench.run(*command, env=env)),
                  "recorded": lambda: number_after("ns each", bench.record(*command, env=env))})
    bench.row(work, f"bare {ns['bare']:.0f} ns, recorded {ns['recorded']:.0f} ns", ns["recorded"] / ns["bare"],
              "times bare")


def run(bench: Bench) -> None:
    if not (BUILD / "lib/tarry/libtarry-opencl.so").exists() or not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        bench.skip("An OpenCL launch", "OpenCL's headers or a driver are not installed")
        return
    bench.run("gcc", "-O2", PROGRAMS / "launches.c", "-o", "launches", "-lOpenCL")
    measure(bench, "An OpenCL launch of an empty kernel, 100 to a clFinish", 100)
    measure(bench, "An OpenCL launch with its own clFinish", 1)
