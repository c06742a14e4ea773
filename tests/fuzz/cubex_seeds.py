"""cubex_seeds.py DIRECTORY: writes small reports, one for each way of storing, for the fuzzer to start from."""
import itertools
import sys
from pathlib import Path

sys.dont_write_bytecode = True
TESTS = Path(__file__).resolve().parent.parent
sys.path += [str(TESTS), str(TESTS / "report")]
from reports import Sketch  # noqa: E402

directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
sketch = Sketch(2, threads=2).add("main|MPI_Recv", [1, 0, 2, 0]).add("main|!$omp parallel", [1, 2, 3, 4])
sketch.topologies = '<cart ndims="1"><dim name="x" size="2" periodic="true"/><coord locId="2">1</coord></cart>'
sketch.attributes["Tarry format"] = "1"
(directory / "anchor").write_bytes(sketch.anchor(inclusive=True))
for number, way in enumerate(itertools.product("<>", (False, True), (False, True))):
    sketch.write(directory / f"report{number}", *way)
