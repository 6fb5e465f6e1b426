"""The page of limits has every limit that the headers define, with its value."""

import re

from manual import ROOT

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"


def stated(text):
    """Of a cell such as 16,384, 4·10⁹ or a power of two less one."""
    text = re.sub(f"[{SUPERSCRIPTS}]+", r"**\g<0>", text)
    return eval(text.translate(str.maketrans(SUPERSCRIPTS + "·\u2212", "0123456789*-", ",")))


def test_the_page_agrees_with_the_headers():
    headers = "".join(path.read_text() for path in ROOT.glob("include/segue/*.h"))
    macros = dict(re.findall(r"^#define SEGUE_(\w*MAX_\w+) (.*?)(?: +/\*.*)?$", headers, re.M))
    aliases = {f"SEGUE_{name}": text for name, text in macros.items()} | {"INT32_MAX": "2**31 - 1"}
    defined = {name: eval(aliases.get(text, text)) for name, text in macros.items()}
    page = (ROOT / "docs/limits.md").read_text()
    rows = re.findall(r"\| ([^|]+) \| `(\w+)` \|$", page, re.M)
    assert {name: stated(text) for text, name in rows} == defined
