"""The float64 references, and the shapes, are those of the tool's tests."""

import os
import sys
from functools import cache
from pathlib import Path

import pytest
import segue

sys.path.append(str(Path(__file__).parent.parent / "tool"))
DEVICES = os.environ.get("SEGUE_TEST_DEVICES", "opencl,vulkan").split(",")
collect_ignore = ["pytorch"]  # it needs PyTorch, and is run by name


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only in the suite of slow tests")


@cache
def shared_context(device):
    return segue.Context(device)


def as_default(device):
    segue.set_default_context(shared_context(device))
    yield shared_context(device)
    segue.set_default_context(None)


@pytest.fixture(params=DEVICES)
def any_context(request):
    yield from as_default(request.param)


@pytest.fixture(
    params=[*(pytest.param(d, marks=pytest.mark.slow) for d in DEVICES[:-1]), DEVICES[-1]]
)
def context(request):
    """The package treats all devices alike, and each builds its own kernels, so most are slow."""
    yield from as_default(request.param)


@pytest.fixture
def one_context():
    yield from as_default(DEVICES[-1])
