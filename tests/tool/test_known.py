"""Constraints from --known, against enumeration."""

import numpy as np
import pytest
from enumeration import partial_loss, solve
from harness import B, C, T, assert_matches, make_problem


def make_known():
    labels, boundaries = np.full((B, T), -1), np.zeros((B, T), "i1")
    allowed = np.ones((B, T, C), bool)
    labels[0, 1], labels[2, :2] = 2, 0
    boundaries[0, 2], boundaries[0, 3], boundaries[2, 1] = 1, -1, 1
    allowed[0, 4, :2] = allowed[2, 3, 1] = False
    return {"labels": labels, "allowed": allowed, "boundaries": boundaries}


def test_every_operation_is_constrained(space):
    problem, known = make_problem(full=True), make_known()
    space.check_every_operation(problem, solve(problem, known), *space.save_known(known))


@pytest.mark.parametrize("name", make_known())
def test_each_array_alone(space, name):
    problem, known = make_problem(full=True), {name: make_known()[name]}
    found = space.save(problem).results("logz", *space.save_known(known))
    assert_matches(found, solve(problem, known)["logz"])


def test_loss_on_partial_labels(space):
    problem, known = make_problem(full=True), make_known()
    expected = partial_loss(problem, known)
    known["labels"][1] = 2**40  # padding
    assert_matches(space.save(problem).results("loss", *space.save_known(known)), expected)


def test_contradiction_spares_the_other_sequences(space):
    known = make_known()
    known["allowed"][0, 1, 2] = False
    result = space.save(make_problem(full=True)).run("loss", *space.save_known(known))
    assert result.stderr == "segue: sequence 0 has no valid segmentation that fits what is known\n"
    assert np.isinf(space.load()["loss"]).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ({"truth": np.zeros((B, T))}, "has none of labels.npy"),
        ({"labels": np.zeros((B, T + 1), int)}, "labels"),
        ({"allowed": np.ones((B, T), bool)}, "allowed"),
        ({"labels": np.full((B, T), C)}, "labels[0, 0]"),
        ({"boundaries": np.full((B, T), 0.5)}, "boundaries.npy: element [0, 0] is 0.5"),
    ],
)
def test_bad_constraints(space, known, words):
    assert words in space.save(make_problem(full=True)).complaint("logz", *space.save_known(known))
