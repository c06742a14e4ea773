"""Sketched runs of several sizes, for square --scaling."""
from reports import Sketch


def amdahl(ranks, serial=1.0, shared=8.0, root="main"):
    """Rank 0 spends `serial` in `setup` while the others wait in MPI_Bcast; `shared` is divided."""
    sketch = Sketch(ranks).add(f"{root}|MPI_Init", [0.1 * ranks] * ranks)
    sketch.add(f"{root}|setup", [serial] + [0] * (ranks - 1))
    sketch.add(f"{root}|MPI_Bcast", [0] + [serial] * (ranks - 1))
    return sketch.add(f"{root}|solve", [shared / ranks] * ranks)


def even(ranks, **seconds):
    """Every rank spends the same in each function; '__' separates the names of a call path below main."""
    sketch = Sketch(ranks)
    for path, value in seconds.items():
        sketch.add("main|" + path.replace("__", "|"), [value] * ranks)
    return sketch


def with_facts(sketch, **facts):
    sketch.members["run.json"] = {"format": 1, "ending": {"kind": "normal"}, **facts}
    return sketch


def write(directory, *sketches):
    return [sketch.write(directory / f"r{number}.cubex") for number, sketch in enumerate(sketches)]
