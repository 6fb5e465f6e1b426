import sys
from pathlib import Path

import pytest
import segue
import torch

sys.path.append(str(Path(__file__).parents[2] / "docs"))
from manual import PAGES, TORCH_PAGES, examples_of


def readme_variables():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    emission, labels = torch.randn(2, 6, 9, device=device), torch.randint(9, (2, 6), device=device)
    return {"segue": segue, "emission": emission, "labels": labels, "lengths": [6, 3]}


@pytest.mark.parametrize("name", TORCH_PAGES)
def test_the_examples_run_in_order(backend, name, monkeypatch):
    if not torch.cuda.is_available():
        monkeypatch.setattr(torch.nn.Module, "cuda", torch.nn.Module.cpu)
    examples = [example for example in examples_of(PAGES[name]) if example.language == "python"]
    assert examples
    torch.manual_seed(0)
    variables = readme_variables() if name == "README.md" else {}
    for example in examples:
        exec(example.python(), variables)
