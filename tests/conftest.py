from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-display", action="store_true", help="fail where napari or a browser is missing")


@pytest.fixture(scope="session")
def unavailable(request):
    """Ends a test that needs napari, a display or a browser."""
    return pytest.fail if request.config.getoption("--require-display") else pytest.skip


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder
