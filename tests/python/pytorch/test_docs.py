import re
from pathlib import Path

import torch

PAGE = Path(__file__).parents[3] / "docs" / "torch.md"


def test_the_examples_run_in_order(backend):
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    torch.manual_seed(0)
    exec("".join(examples), {})
