"""`insert task` and `insert check`, which need no device, and through them the reading of lines."""

import functools
import random
from collections import Counter
from itertools import pairwise

import pytest
from harness import report, segue

# Paths, the nodes of a path, all nodes, and how far from its end a path's junction is at least.
TIERS = {"easy": (3, {5}, 20, 4), "medium": (3, {3, 4, 5, 6}, 20, 2)}
TIERS["hard"] = (5, set(range(6, 13)), 56, 5)
MAZE = "#####\n#...#\n#.#.#\n#...#\n#####\n"
STAR = "a j j b c j j d a b"


def generate(folder, name, *options):
    segue("insert", "task", name, "--out", folder, "--train", 1000, "--test", 200, *options)
    files = ((folder / f"{part}.txt").read_text().splitlines() for part in ("train", "test"))
    return [[[field.split() for field in line.split("\t")] for line in file] for file in files]


def edges_of(prompt):
    return frozenset(zip(prompt[:-2:2], prompt[1:-2:2], strict=True))


def walk(edges, node):
    """The nodes from this one to a fork or an end."""
    after = [to for source, to in edges if source == node]
    return [node, *walk(edges, after[0])] if len(after) == 1 else [node]


@pytest.mark.parametrize("tier", TIERS)
def test_stars(tmp_path, tier):
    paths, lengths, nodes, margin = TIERS[tier]
    train, test = generate(tmp_path, f"star-{tier}")
    assert (len(train), len(test)) == (1000, 200)
    assert not {edges_of(p) for p, _ in train} & {edges_of(p) for p, _ in test}
    assert {node for prompt, _ in train for node in prompt} == set(map(str, range(nodes)))
    found, first_places = set(), set()
    for prompt, answer in train:
        edges, path = edges_of(prompt), [answer[0], *answer[1::2]]
        assert answer == [node for edge in pairwise(path) for node in edge]
        assert set(pairwise(path)) <= edges
        assert [path[0], path[-1]] == prompt[-2:]
        assert len(set(prompt)) == len(edges) + 1 == len(prompt) // 2
        (junction, ways), (_, next_most) = Counter(source for source, _ in edges).most_common(2)
        assert (ways, next_most) == (paths, 1)
        arms = [walk(edges, to) for source, to in edges if source == junction]
        assert min(map(len, arms)) >= margin
        assert path[path.index(junction) + 1 :] in arms
        found.add((len(path), path.index(junction)))
        first_places.add(list(pairwise(prompt))[::2].index((path[0], path[1])))
    assert found == {(length, at) for length in lengths for at in range(length - margin)}
    assert len(first_places) >= 12
    marks = report(
        "insert", "check", tmp_path / "test.txt", "--data", tmp_path / "test.txt", "--star"
    )
    assert marks["right_paths"] == 1


def neighbours(cells, cell):
    row, column = cell
    around = [(row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)]
    return [other for other in around if other in cells]


@functools.cache
def distances_to(cells, goal):
    distances, queue = {goal: 0}, [goal]
    for cell in queue:
        fresh = [other for other in neighbours(cells, cell) if other not in distances]
        distances |= dict.fromkeys(fresh, distances[cell] + 1)
        queue += fresh
    return distances


@pytest.mark.parametrize(("family", "size"), [("perfect", 41), ("imperfect", 15), ("braided", 9)])
def test_mazes(tmp_path, family, size):
    train, test = generate(tmp_path, f"maze-{family}", *["--size", size] * (size != 15))
    rows = (tmp_path / "maze.txt").read_text().splitlines()
    assert list(map(len, rows)) == [size] * size
    cells = frozenset((r, c) for r in range(size) for c in range(size) if rows[r][c] == ".")
    assert distances_to(cells, (1, 1)).keys() == cells
    rooms = size // 2
    loops = len(cells) - (2 * rooms**2 - 1)
    if family == "braided":
        assert min(len(neighbours(cells, cell)) for cell in cells) == 2
    else:
        assert loops == (round(0.3 * (rooms - 1) ** 2) if family == "imperfect" else 0)
    assert not {tuple(p) for p, _ in train} & {tuple(p) for p, _ in test}
    assert {len(prompt) for prompt, _ in train} == {2, 3, 4, 5, 6}
    assert max(len(path) for _, path in train) <= 400
    for prompt, path in test[:40]:
        subgoals = [tuple(map(int, token.split(","))) for token in prompt]
        expected = subgoals[:1]
        for goal in subgoals[1:]:
            while expected[-1] != goal:
                ways = neighbours(cells, expected[-1])
                expected.append(min(ways, key=distances_to(cells, goal).get))
        assert path == [f"{row},{column}" for row, column in expected]
    data, maze = tmp_path / "test.txt", tmp_path / "maze.txt"
    assert report("insert", "check", data, "--data", data, "--maze", maze)["right_paths"] == 1


def test_the_seed_decides(tmp_path):
    first, again, other = (generate(tmp_path, "star-easy", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_small_maze_still_keeps_its_test_apart(tmp_path):
    train, test = generate(tmp_path, "maze-perfect", "--size", 5, "--max-subgoals", 2)
    assert not {tuple(p) for p, _ in train} & {tuple(p) for p, _ in test}


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("star", 2, "expected star-easy"),
        ("star-easy --size 9", 2, "only for a maze"),
        ("maze-perfect --size 14", 2, "expected an odd number"),
        ("maze-perfect --size 5 --max-subgoals 8", 2, "--max-subgoals is 8; expected 2 to 7"),
        ("maze-perfect --max-length 3 --min-subgoals 4", 1, "raise --max-length"),
    ],
)
def test_impossible_tasks(tmp_path, line, status, words):
    result = segue("insert", "task", *line.split(), "--out", tmp_path / "out", status=status)
    assert words in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def check(tmp_path):
    """Gives the marks, or the complaint if it `fails`."""
    (tmp_path / "maze").write_text(MAZE)

    def run(data, answers, *options, name="data", fails=False):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        (tmp_path / "answers").write_bytes(answers.encode() + b"\n")
        words = ("insert", "check", "answers", "--data", name, *options)
        return (
            segue(*words, cwd=tmp_path, status=1).stderr if fails else report(*words, cwd=tmp_path)
        )

    return run


@pytest.mark.parametrize(
    "answer", ["", "a j", "a j j d", "c j j b", "a b", "a j b", "a j j b b", "a j c j j b"]
)
def test_wrong_star_paths(check, answer):
    assert check(f"{STAR}\ta j j b", answer, "--star")["right_paths"] == 0


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ("1,1 1,2 1,3 2,3 3,3 3,2", True),
        ("1,1 2,1 1,1 1,2 1,3 1,2 1,1 2,1 3,1 3,2", True),
        ("1,1 2,1 3,1 3,2", False),  # misses a subgoal
        ("1,1 2,1 3,1 3,2 3,3 2,3 1,3", False),  # in another order
        ("1,1 1,2 1,3 1,2 2,2 3,2", False),  # through a wall
        ("1,1 1,3 2,3 3,3 3,2", False),  # jumps
        ("1,1 1,2 1,3 2,3 3,2", False),  # cuts a corner
        ("1,1 1,1 1,2 1,3 2,3 3,3 3,2", False),  # stands still
        ("2,1 1,1 1,2 1,3 2,3 3,3 3,2", False),  # begins elsewhere
        ("1,1 1,2 1,3 2,3 3,3 3,2 3,1", False),  # goes on
        ("1,1 1,2 1,3 1,8 3,3 3,2", False),  # outside
        ("1,1 1,2 1,3 x 3,3 3,2", False),
        ("", False),
    ],
)
def test_maze_paths(check, answer, is_right):
    marks = check("1,1 1,3 3,2\t1,1 1,2 1,3 2,3 3,3 3,2", answer, "--maze", "maze")
    assert marks["right_paths"] == is_right


@functools.cache
def edit_distance(one, other):
    if not one or not other:
        return len(one + other)
    replaced = edit_distance(one[1:], other[1:]) + (one[0] != other[0])
    return min(replaced, 1 + edit_distance(one[1:], other), 1 + edit_distance(one, other[1:]))


def test_blank_lines_after_the_last_answer_are_ignored(check):
    assert check("a\nb", "a\n\n\n ")["exact_match"] == 0.5


def test_marks(check):
    draw = random.Random(0)
    data, answers = (
        ["".join(draw.choices("aé", k=draw.randrange(6))) for _ in range(200)] for _ in range(2)
    )
    pairs = list(zip(data, answers, strict=True))
    matches = sum(a == b for pair in pairs for a, b in zip(*pair, strict=False))
    expected = {
        "lines": 200,
        "exact_match": sum(one == other for one, other in pairs) / 200,
        "token_accuracy": matches / sum(max(map(len, pair)) for pair in pairs),
        "edit_distance": sum(edit_distance(*pair) for pair in pairs) / 200,
        "right_paths": None,
    }
    marks = check("\n".join(data) + "\n", "\n".join(answers), "--tokens", "characters")
    assert marks == pytest.approx(expected)


@pytest.mark.parametrize(
    "data",
    [
        "p\ta é\nq\tb",
        "p\ta é\r\nq\tb\r\n",
        "p\ta é\rq\tb\r",
        "\ufeffp\ta é\nq\tb\n",
        "p\ta é\nq\tb\n".encode("utf-16"),
        " p \t a  é \t\t\n\nq\tb\n \n\n",
    ],
)
def test_files_as_people_save_them(check, data):
    assert check(data, "a é\nb")["exact_match"] == 1


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("a.smi", "SMILES Name\nCCl\tchloromethane\n\n C[NH3+] an ion\n", []),
        ("a.SMILES", "canonical_smiles\tid\r\nCCl\t1\r\nC[NH3+]\t2\r\n", []),
        ("a.txt", "N\tCCl chloromethane\nC[NH3+]\n\n", ["--tokens", "smiles"]),
    ],
)
def test_molecules_with_names(check, name, data, options):
    assert check(data, "CCl\nC[NH3+]", *options, name=name)["exact_match"] == 1


def test_smiles_tokens(check):
    assert check("Br[13CH2]%12Cl*", "N", name="a.smi")["edit_distance"] == 5


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ("", [], "data, line 1: the file is empty"),
        ("\ufeff", [], "data, line 1: the file is empty"),
        ("\n \n", [], "data, line 1: every line is empty"),
        ("a\nb\tc\td", [], "data, line 2: a second tab"),
        (b"a\ncaf\xe9", [], "data, line 2: 'caf?' is not UTF-8"),
        (b"a\n\xa9", ["--tokens", "characters"], "data, line 2: '?' is not UTF-8"),
        ("a\n" + "a " * 1025, [], "data, line 2: the sequence is too long, at 1025 tokens"),
        ("C\nC[N", ["--tokens", "smiles"], "data, line 2: a '[' is never closed"),
        ("C\nC,ethane", ["--tokens", "smiles"], "data, line 2: ',' is not SMILES"),
        ("a\nb", [], "answers has 1 answers; expected one for each of the 2"),
        ("a b c\ta b", ["--star"], "data, line 1: the prompt is not pairs of nodes"),
        (f"{STAR}\ta j j d", ["--star"], "data, line 1: the file's own path is wrong"),
        ("1,1 2,2\t1,1", ["--maze", "maze"], "data, line 1: the subgoal '2,2' is no open cell"),
        ("1,1", ["--maze", "maze"], "data, line 1: there is no prompt"),
        ("###\n#.#\n", ["--maze", "data"], "data, line 3: expected 3 of"),
    ],
)
def test_bad_files(check, data, options, words):
    assert words in check(data, "C", *options, fails=True)
