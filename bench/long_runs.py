"""What a run costs once it has reached EPK_TRACE_LIMIT."""
import csv
import json
import os
import shutil

from harness import DEFAULT_LIMIT, PROGRAMS, Bench, number_after

STEPS = 1_000_000


def level(bench: Bench) -> None:
    bench.run("skin", "mpicc", "-O2", PROGRAMS / "stencil.c", "-o", "stencil")

    def measure(steps: int) -> dict[str, float]:
        bench.remove("long")
        bench.run("mpirun", "-np", 2, "./stencil", steps,
                  env={"EPK_DIRECTORY": "long", "EPK_THROTTLE": "0", **DEFAULT_LIMIT})
        if len(list(bench.directory.glob("long/journal/*/0.totals"))) != 2:
            raise RuntimeError(f"stencil {steps} has not reached the limit")
        disk = sum(512 * path.stat().st_blocks for path in bench.directory.glob("long/journal/*/*"))
        bench.run("time", "-o", "used", "-f", "seconds %e kilobytes %M", "scout", "long")
        used = (bench.directory / "used").read_text()
        stretches = json.loads((bench.directory / "long/run.json").read_text())["stretches"]
        return {"stretches": len(stretches), "MB of journals": disk / 1e6,
                "MB of memory": number_after("kilobytes", used) / 1e3,
                "s of conversion and analysis": number_after("seconds", used)}

    short, long = measure(STEPS), measure(10 * STEPS)
    for what in short:  # a run has 32 to 64 stretches, depending on where it ends
        bench.row(f"Ten times the length beyond the limit, stencil {STEPS} on 2 ranks: {what}",
                  f"{long[what]:.3g} against {short[what]:.3g}", long[what] / short[what], "x", 2)


def thinning(bench: Bench, name: str, *program: str) -> None:
    """Runs differ by more than the target, so the run's own record of its spills is taken. Each may hold up all."""
    seconds = number_after("Loop time of", bench.record("mpirun", "-np", 2, *program, env={"EPK_TRACE_LIMIT": "4M"}))
    rows = csv.DictReader(bench.run("square", "--csv", "experiment/summary.cubex").splitlines())
    spills = sum(float(row["value"]) for row in rows
                 if (row["metric"], row["region"]) == ("time", "TRACE BUFFER FLUSH"))
    bench.row(f"Reaching a limit of 4M and going on, {name}",
              f"spills and thinning take {spills:.3f} s on both ranks together, in a loop of {seconds:.1f} s",
              100 * spills / seconds, "% slower", 2)


def run(bench: Bench) -> None:
    level(bench)
    lammps = os.environ.get("BENCH_LAMMPS") or shutil.which("lmp")
    if lammps:
        # 900 atoms, so that a step takes a fraction of a millisecond and the limit comes within seconds
        script = (PROGRAMS / "balanced.lmp").read_text().replace("0 12 0 12", "0 3 0 3").replace(" 600", " 60000")
        (bench.directory / "long.lmp").write_text(script)
        thinning(bench, "LAMMPS", lammps, "-in", "long.lmp")
    else:
        bench.skip("Reaching the limit, LAMMPS", "lmp is not installed")
