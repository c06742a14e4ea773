import shutil
import signal
import sys

import pytest

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.dont_write_bytecode = True
pytest.register_assert_rewrite("support")
import support  # noqa: E402


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    import lanes
    return lanes.Lanes(config, log) if config.getvalue("dist") == "load" else None


@pytest.fixture(scope="session")
def tools():
    """The default build."""
    return support.DEFAULT


@pytest.fixture(scope="session", params=["openmpi", "mpich"])
def each_mpi(request):
    """The build with each MPI in turn."""
    if request.param == "openmpi":
        return support.DEFAULT
    if not shutil.which("mpicc.mpich"):
        pytest.skip("MPICH is not installed")
    return support.MPICH


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("Chromium or its driver is not installed")
    import pages  # which skips the test without Selenium
    driver = pages.start_browser()
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    """A page that must log no error."""
    import pages
    yield pages.Page(browser)
    assert browser.get_log("browser") == []
