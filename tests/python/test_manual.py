import re
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_examples_run(one_context):
    text = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
