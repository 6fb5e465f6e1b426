import pytest
from harness import DEVICES, Workspace


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only in the suite of slow tests")


@pytest.fixture(params=DEVICES)
def any_device(request):
    return request.param


@pytest.fixture(
    params=[*(pytest.param(d, marks=pytest.mark.slow) for d in DEVICES[:-1]), DEVICES[-1]]
)
def device(request):
    """The tool treats all devices alike, and each builds its own kernels, so most are slow."""
    return request.param


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)
