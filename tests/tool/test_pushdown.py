import itertools
import os
import re
import subprocess

import pytest

KINDS = ["heads", "vector"]


def judge(kind, device, words):
    """Returns the depth that the example measured, and its verdicts."""
    lines = subprocess.check_output(
        [os.environ["SEGUE_PUSHDOWN_EXAMPLE"], kind, device],
        input="".join(f"{word}\n" for word in words),
        text=True,
        timeout=300,
    ).splitlines()
    return int(re.fullmatch(r"a stack holds (\d+) symbols", lines[0])[1]), lines[1:]


def word_of(*counts):
    return "".join(letter * count for letter, count in zip("abc", counts, strict=True))


def truth(word):
    return "accepted" if word == word_of(*[len(word) // 3] * 3) else "rejected"


@pytest.mark.parametrize("kind", KINDS)
def test_every_short_word_and_the_deepest(kind, device):
    words = ["".join(w) for length in range(8) for w in itertools.product("abc", repeat=length)]
    words += [word_of(*counts) for counts in itertools.product(range(2, 6), repeat=3)]
    depth, verdicts = judge(kind, device, words)
    assert verdicts == list(map(truth, words))
    assert depth > 300

    deepest = [word_of(depth, depth, depth), word_of(depth, depth, depth - 1)]
    _, verdicts = judge(kind, device, [*deepest, word_of(*[depth + 1] * 3), "abc"])
    assert verdicts == ["accepted", "rejected", "refused: too deep for float32", "accepted"]
