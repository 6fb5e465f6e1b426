"""The kernels as the build has embedded them."""

import os
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["SEGUE_BUILD"])
LIBRARY_KERNELS = sorted(path.stem for path in ROOT.glob("src/**/*.kernel"))


@cache
def generated(name):
    """The newest, since a build folder keeps what earlier versions left."""
    folders = [*BUILD.glob("libsegue.*.p"), BUILD / "tests/compilers/ask_recipes.p"]
    found = (folder / name for folder in folders if (folder / name).exists())
    return max(found, key=lambda path: path.stat().st_mtime)


def opencl_file(kernel):
    return generated(f"{kernel}.kernel.cl")


@cache
def spirv_variants(kernel):
    """Each variant's words, by the features that it needs, the most demanding first."""
    source = generated(f"{kernel}.kernel.c").read_text()
    words = dict(re.findall(r"(words_\d+)\[\] = \{([^}]*)\}", source))
    return {
        frozenset(re.findall(r"SEGUE_FEATURE_(\w+)", mask)): list(map(int, words[name].split(",")))
        for mask, name in re.findall(r"\{([\w |]+), (words_\d+), \d+\}", source)
    }
