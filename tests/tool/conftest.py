import pytest
from harness import DEVICES, Workspace


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)
