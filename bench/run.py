"""Runs the benchmarks: all topics, or those named (make bench ROWS="recorder analyzer")."""
import importlib
import sys
import tempfile
from pathlib import Path

from harness import Bench


def main() -> int:
    topics = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"run", "harness"})
    for unknown in set(sys.argv[1:]) - set(topics):
        sys.exit(f"no benchmark topic '{unknown}'; there are: {' '.join(topics)}")
    for topic in sys.argv[1:] or topics:
        print(f"\n== {topic} ==", flush=True)
        with tempfile.TemporaryDirectory(prefix="tarry-bench.") as directory:
            importlib.import_module(topic).run(Bench(Path(directory)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
