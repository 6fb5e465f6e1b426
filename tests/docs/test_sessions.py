"""A page's Python and shell examples run in order, in one folder, as a reader would run them."""

import os
import re
import subprocess

import pytest
import segue
from harness import DEVICES
from inputs import INPUTS
from manual import PAGES, TORCH_PAGES, examples_in, examples_of
from shell import check, commands_of, is_tool, words_of

# These pages' commands need outside data or a GPU, and these commands have tests of their own that
# take no files. Both are only checked against their programs.
MEASUREMENTS = ("performance.md", "results.md")
SELF_CONTAINED = ("bench", "demo", "selftest")

# Options that are added to make a command brief. The sizes are those of the tool's tests.
BRIEF = {
    "segment train": "--steps 2 --width 16 --layers 1 --durations 4 --batch 256",
    "insert train": "--steps 2 --width 16 --layers 1 --batch 4 --order uniform",
    "insert task": "--train 20 --test 4 --size 7 --max-subgoals 2",
    "exit train": "--steps 2 --frozen",
    "exit fit": "--rule confidence",
    "exit eval": "--rule confidence",
}
SHELL = """
set -eo pipefail
segue() { "$SEGUE_TOOL" "$@" $BRIEF; }
tools/run() { segue "$@"; }
"""


def is_run(words):
    if is_tool(words):
        return len(words) > 1 and words[1] not in SELF_CONTAINED
    return words[0].startswith("build/test/examples/")


def run(command):
    brief = BRIEF.get(" ".join(words_of(command)[1:3]), "")
    command = re.sub(r" --seconds \d+", "", command)  # in place of which there are --steps
    env = os.environ | {"BRIEF": brief, "SEGUE_DEVICE": DEVICES[-1]}
    assert subprocess.call(["bash", "-c", SHELL + command], env=env) == 0, command


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "test").symlink_to(os.environ["SEGUE_BUILD"])
    monkeypatch.chdir(tmp_path)
    segue.set_default_context(DEVICES[-1])
    return tmp_path


@pytest.mark.parametrize("example", examples_in("sh"), ids=str)
def test_commands_fit_their_programs(example):
    for command in commands_of(example):
        check(command)


RUNNABLE = {example.page.name for example in examples_in("python", "sh", "json", "csv")}


@pytest.mark.parametrize("name", sorted(RUNNABLE))
def test_the_examples_run(name, folder):
    variables, unread = INPUTS.get(name, dict)() or {}, set()
    for example in examples_of(PAGES[name]):
        if example.language == "python" and name not in TORCH_PAGES:
            exec(example.python(), variables)
        elif example.language in ("json", "csv"):
            unread.add(path := f"example.{example.language}")
            (folder / path).write_text(example.text, encoding="utf-8")
        elif example.language == "sh" and name not in MEASUREMENTS:
            for command in commands_of(example):
                if is_run(words := words_of(command)):
                    run(command)
                    unread -= set(words)
    assert not unread, "no command on the page reads it"
