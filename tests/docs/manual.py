"""The manual's pages, as prose and fenced examples."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```\n", re.MULTILINE)
# Their Python needs PyTorch, so tests/python/pytorch/test_docs.py runs it.
TORCH_PAGES = ("torch.md", "README.md")


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str  # empty for output and formulas
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    def python(self):
        """Its code, with the page's own line numbers for a traceback."""
        return compile("\n" * (self.line - 1) + self.text, self.page, "exec")


PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def examples_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Example(page, text.count("\n", 0, found.start(2)) + 1, *found.groups())
        for found in FENCE.finditer(text)
    ]


def examples_in(*languages):
    found = (example for page in PAGES.values() for example in examples_of(page))
    return [example for example in found if example.language in languages]
