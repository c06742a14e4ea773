"""The recorder as it is built for a processor without a port."""
from support import ROOT, Experiment, run


def test_functions_are_named_and_the_listing_says_what_is_lacking(tools, tmp_path):
    build = tmp_path / "build"
    libraries = [build / "lib" / name for name in ("libtarry.so", "libtarry-hooks.a")]
    run("make", "-C", ROOT, f"BUILD={build}", "CPPFLAGS=-DARCH_PORTABLE", "CFLAGS=-O1 -Werror", "FOUND_MPICC=",
        *libraries, timeout=600)
    run("gcc", "-O2", "-g", "-finstrument-functions", ROOT / "tests/recorder/programs/hot.c", "-o", tmp_path / "hot",
        *reversed(libraries), f"-Wl,-rpath,{build / 'lib'}")
    run(tmp_path / "hot", 7, 0, cwd=tmp_path, env={"EPK_DIRECTORY": "e"})
    listing = " ".join(run(tools.square, "-s", tmp_path / "e").stdout.split())
    assert "no port for this processor, so there are no samples, call stacks or blocked time" in listing
    assert Experiment(tmp_path / "e").total("visits", "main/loop/tiny") == 7
