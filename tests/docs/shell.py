"""Checks a shell command against the program that it names, without doing its work."""

import argparse
import importlib
import re
import runpy
import shlex
import subprocess
import sys
from unittest import mock

import pytest
from harness import segue
from manual import ROOT


def commands_of(example):
    lines = example.text.replace("\\\n", " ").splitlines()
    return [line for line in lines if shlex.split(line, comments=True)]


def words_of(command):
    """Of the last program in a pipe, without variables and redirections."""
    command = re.sub(r"\$\(.*\)", "", command)
    words = shlex.split(command.rpartition(" | ")[2].partition(" > ")[0], comments=True)
    while re.match(r"[A-Z_]+=", words[0]):
        words.pop(0)
    assert not {"&&", "||", ";"} & set(words), "one command a line, so that each is checked"
    return words


def is_tool(words):
    return words[0] in ("segue", "tools/run")


def check_tool(arguments):
    """The tool reads the options before --help, and refuses any that is wrong."""
    usage = segue(*arguments, "--help").stdout
    options = {word.partition("=")[0] for word in arguments if word.startswith("--")}
    assert options <= set(re.findall(r"--[\w-]+", usage)), "an option is abbreviated"
    assert options >= set(re.findall(r"--[\w-]+", usage.splitlines()[0])), "one is missing"


class ParsedError(Exception):
    """Ends a script once it has accepted its arguments."""


def check_script(script, arguments):
    def stopping_after(name):
        parse = getattr(argparse.ArgumentParser, name)

        def parse_and_stop(parser):
            parse(parser, arguments)
            raise ParsedError

        return mock.patch.object(argparse.ArgumentParser, name, parse_and_stop)

    with (
        stopping_after("parse_args"),
        stopping_after("parse_intermixed_args"),
        mock.patch.object(importlib, "import_module"),  # of the peers, such as PyTorch
        mock.patch.object(sys, "path", [str(script.parent), *sys.path]),
        pytest.raises(ParsedError),
    ):
        runpy.run_path(str(script), run_name="__main__")


def check_test_steps(arguments):
    usage = subprocess.check_output([ROOT / "tools" / "test", "--help"], text=True)
    assert set(arguments) <= set(re.findall(r"[\w-]+", usage))


def check_build_options(arguments):
    options = (ROOT / "meson_options.txt").read_text()
    for name in re.findall(r"-D(\w+)=", " ".join(arguments)):
        assert f"option('{name}'" in options


def check_built_program(path):
    assert (ROOT / f"{'/'.join(path.split('/')[-2:])}.c").exists()


def check(command):
    words = words_of(command)
    program, *arguments = words[1:] if words[0] == "python3" else words
    if is_tool(words):
        check_tool(arguments)
    elif program.endswith(".py"):
        check_script(ROOT / program, arguments)
    elif program == "tools/test":
        check_test_steps(arguments)
    elif program in ("meson", "pip"):  # tests/install/ does their work
        check_build_options(arguments)
    elif program == "ninja" or program.startswith("build/"):
        check_built_program(arguments[-1] if program == "ninja" else program)
    else:
        # tests/install/check_installed runs the first from its page. The second needs a network.
        assert command.startswith(("cc program.c", "hf download")), f"nothing checks {program}"
