import pytest

pytest.register_assert_rewrite("sampled")
from sampled import PROGRAMS  # noqa: E402


@pytest.fixture(scope="session", params=[None, ()], ids=["plain", "skin"])
def build(request, tools, tmp_path_factory):
    """Gives the program of that name, built in one of the two ways."""
    directory = tmp_path_factory.mktemp("built")

    def built(name, *flags, mpi=True):
        if not (directory / name).exists():
            tools.compile(PROGRAMS / f"{name}.c", directory / name, *flags, skin=request.param, mpi=mpi)
        return directory / name
    return built
