"""The recorder under ThreadSanitizer, on a runtime whose synchronisation the sanitizer can see."""
from pathlib import Path

import pytest

from support import BUILD, run

PROGRAMS = Path(__file__).parent / "programs"
LIBRARIES = BUILD / "tsan/lib"


@pytest.mark.skipif(not LIBRARIES.is_dir(), reason="needs `make tsan-build`")
def test_recorder_has_no_races(tmp_path):
    gcc = ["gcc", "-O1", "-g", "-fsanitize=thread"]
    run(*gcc, "-fPIC", "-shared", PROGRAMS / "plain_runtime.c", "-o", "libgomp-plain.so", cwd=tmp_path)
    run(*gcc, "-fopenmp", "-finstrument-functions", "-c", PROGRAMS / "races.c", cwd=tmp_path)
    run(*gcc, "races.o", "-o", "races", "-Wl,--no-as-needed", LIBRARIES / "libtarry-threads.so",
        "-Wl,-u,epk_built_with_skin", BUILD / "lib/libtarry-hooks.a", LIBRARIES / "libtarry.so",
        tmp_path / "libgomp-plain.so", f"-Wl,-rpath,{LIBRARIES}", cwd=tmp_path)
    # The sanitizer's memory layout does not allow for all of the kernel's address randomisation.
    # Our pthread functions come first, as under scan, and call the sanitizer's.
    result = run("setarch", "-R", "env", f"LD_PRELOAD={LIBRARIES / 'libtarry-threads.so'}", "./races", cwd=tmp_path,
                 env={"EPK_DIRECTORY": "experiment"})
    assert "ThreadSanitizer" not in result.stderr
    assert result.stdout == "60 300 146\n"
    sizes = sorted(path.stat().st_size for path in (tmp_path / "experiment/journal").glob("*/[0-9]*"))
    assert len(sizes) > 6 and sizes[-1] > 1 << 20, "the threads were recorded, and a buffer was spilled"
