from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def planted(tools, tmp_path_factory):
    return tools.compile(HERE / "planted.c", tmp_path_factory.mktemp("planted") / "planted")


@pytest.fixture(scope="session")
def serial(tools, tmp_path_factory):
    return tools.compile(HERE / "serial.c", tmp_path_factory.mktemp("serial") / "serial", mpi=False)
