import pytest

from support import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit(name, tmp_path):
    assert "PASSED" in run(BUILD / "tests" / name, cwd=tmp_path).stderr
