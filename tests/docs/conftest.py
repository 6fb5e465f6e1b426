"""The generated files, and their shapes, are those of the tool's tests."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tool"))


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: in the tool's tests, whose helpers are imported")
