"""How much slower real programs run with default settings."""
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness import (DEFAULT_LIMIT, ENVIRONMENT, PROGRAMS, TIME_LIMIT, Bench, Word, number_after, paired,
                     percent_slower, repeated)

MOST_PERCENT = 5
RESOLUTION = 0.5  # per cent; several programs lie within one of the target
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
CAVITY = Path("/usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity")
OPENFOAM = {"WM_PROJECT_DIR": "/usr/share/openfoam"}


def not_rebuilt(bench: Bench, name: str, command: list[Word], own_time: Callable[[str], float] | None = None,
                env: dict[str, str] | None = None) -> None:
    """`own_time` reads the program's timer from its output. Without one, the time is that of the whole launch."""
    launch: list[Word] = ["mpirun", "-np", 2, *command]
    times, stated = [], []

    def bare() -> float:
        times.append(own_time(bench.run(*launch, env=env)) if own_time else bench.seconds(*launch, env=env))
        return times[-1]

    def recorded() -> float:
        output = bench.record(*launch, env={**DEFAULT_LIMIT, **(env or {})})
        run, launched = (json.loads((bench.directory / "experiment" / name).read_text())
                         for name in ("run.json", "launch.json"))
        stated.append(100 * run["overhead_seconds"] / run["coverage"]["run_seconds"])
        return own_time(output) if own_time else float(launched["ended"] - launched["started"])

    interval = paired(bare, recorded, percent_slower, RESOLUTION)
    size = sum(path.stat().st_size for path in (bench.directory / "experiment/traces").iterdir())
    bench.interval_row(f"{name} on 2 ranks, not rebuilt",
                       f"bare {median(times):.2f} s; trace {size / 1e6:.1f} MB; stated cost {median(stated):.2g} %",
                       interval, "% slower", MOST_PERCENT)


def edit(path: Path, pattern: str, replacement: str) -> None:
    path.write_text(re.sub(pattern, replacement, path.read_text(), flags=re.MULTILINE))


def lammps(bench: Bench) -> None:
    not_rebuilt(bench, "LAMMPS", ["lmp", "-in", PROGRAMS / "balanced.lmp"],
                lambda output: number_after("Loop time of", output))


def gromacs(bench: Bench) -> None:
    env = {"GMX_MAXBACKUP": "-1"}
    shutil.copy(PROGRAMS / "water.top", bench.directory)
    box = ["3.72412"] * 3  # twice that of the stock of water, so that no molecules overlap at the faces
    bench.run("gmx_mpi", "solvate", "-cs", "spc216", "-box", *box, "-o", "water.gro", "-p", "water.top", env=env)
    bench.run("gmx_mpi", "grompp", "-f", PROGRAMS / "water.mdp", "-c", "water.gro", "-p", "water.top", env=env)
    not_rebuilt(bench, "GROMACS", ["gmx_mpi", "mdrun", "-ntomp", 1, "-notunepme"],
                lambda _: float(re.findall(r"Time: +\S+ +(\S+)", (bench.directory / "md.log").read_text())[-1]), env)


def nwchem(bench: Bench) -> None:
    shutil.copy(PROGRAMS / "water.nw", bench.directory)
    not_rebuilt(bench, "NWChem", ["nwchem.openmpi", "water.nw"])


def openfoam(bench: Bench) -> None:
    case = shutil.copytree(CAVITY, bench.directory / "cavity")
    edit(case / "system/blockMeshDict", r"\(20 20 1\)", "(60 60 1)")
    for key, value in ("deltaT", 0.001), ("endTime", 0.1), ("writeInterval", 1000):
        edit(case / "system/controlDict", f"^{key} .*", f"{key} {value};")
    (case / "system/decomposeParDict").write_text(
        "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }\n"
        "numberOfSubdomains 2; method simple; coeffs { n (2 1 1); }\n")
    for tool in "blockMesh", "decomposePar":
        bench.run(tool, "-case", case, env=OPENFOAM)
    not_rebuilt(bench, "OpenFOAM", ["icoFoam", "-case", case, "-parallel"], env=OPENFOAM)


def hpcc(bench: Bench) -> None:
    shutil.copy(HPCC_INPUT, bench.directory / "hpccinf.txt")
    edit(bench.directory / "hpccinf.txt", r"^\d+ +Ps$", "1 Ps")
    not_rebuilt(bench, "hpcc", ["hpcc"])
    if set(re.findall(r"Success=(\d)", (bench.directory / "hpccoutf.txt").read_text())) != {"1"}:
        raise RuntimeError("hpcc does not report success")


def through_skin(bench: Bench, name: str, plain: Path, built: Path, arguments: list[str]) -> None:
    """Both builds run at once on one core, so that they meet the same load, and their CPU times are compared."""
    times = []

    def start(program: Path) -> int:
        command = [*TIME_LIMIT, "taskset", "-c", str(min(os.sched_getaffinity(0))), "mpirun", "--bind-to", "none",
                   "-np", "1", "time", "-o", f"{program.name}.time", "-f", "%U %S", str(program), *arguments]
        return subprocess.Popen(command, cwd=bench.directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                env={**ENVIRONMENT, **DEFAULT_LIMIT, "EPK_DIRECTORY": "journals"}).pid

    def pair() -> float:
        bench.remove("journals")
        for pid in [start(plain), start(built)]:
            if os.waitpid(pid, 0)[1]:
                raise RuntimeError(f"{name} has failed")
        floor, ours = (sum(map(float, (bench.directory / f"{program.name}.time").read_text().split()))
                       for program in (plain, built))
        times.append(floor)
        return percent_slower(floor, ours)

    interval = repeated(pair, MOST_PERCENT)
    bench.interval_row(f"{name} on 1 rank, through skin", f"bare {median(times):.2f} s of CPU time", interval,
                       "% slower", MOST_PERCENT)


def run(bench: Bench) -> None:
    for measure, program, data in ((lammps, "lmp", PROGRAMS), (gromacs, "gmx_mpi", PROGRAMS),
                                   (nwchem, "nwchem.openmpi", PROGRAMS), (openfoam, "icoFoam", CAVITY),
                                   (hpcc, "hpcc", HPCC_INPUT)):
        if shutil.which(program) and data.exists():
            measure(bench)
        else:
            bench.skip(program, "Debian's package is not installed")
    builds = os.environ.get("BENCH_BUILDS")
    if not builds:
        bench.skip("LULESH and NAS BT", "BENCH_BUILDS is not set; see doc/performance.md")
    for built in sorted(Path(builds).resolve().glob("*-skin")) if builds else ():
        name = built.name.removesuffix("-skin")
        through_skin(bench, name, built.with_name(name), built, ["-s", "30", "-i", "100"] * name.startswith("lulesh"))
