import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from harness import report, segue

COSTS = "--costs=1,3,10"
NAMES = np.array(["cat", "dog", "émeu <&>", "fox"])


def make_log(rows=600):
    """Labels, and [rows, models, 3]. The rows are sorted by label."""
    random = np.random.default_rng(0)
    labels = np.sort(random.integers(4, size=rows))[:, None]
    scores = random.normal(size=(rows, 1)) + random.normal(size=(rows, 3)) + [0, 1, 2.5]
    confidences = (1 / (1 + np.exp(-scores))).round(4)
    correct = random.random((rows, 3)) < confidences
    predictions = np.where(correct, labels, (labels + random.integers(1, 4, (rows, 3))) % 4)
    return labels[:, 0], np.stack([predictions, confidences, correct], axis=2)


def columns_of(log, roles=("pred", "conf", "correct"), first=0):
    return {
        f"{role}{model + first}": log[:, model, i]
        for model in range(log.shape[1])
        for i, role in enumerate(roles)
    }


def write_csv(path, columns, separator=",", end="\n", before=""):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_bytes((before + end.join(separator.join(map(str, row)) for row in rows)).encode())
    return path


@pytest.fixture
def log_file(tmp_path):
    return write_csv(tmp_path / "log.csv", columns_of(make_log()[1]))


def make_problem(topology="tree"):
    rows = [[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.3, 0.3, 0.4]]
    return {
        "topology": topology,
        "losses": [0.1, 0.5, 0.9],
        "nodes": [
            {"cost": 0.02, "parent": -1, "transition": [[0.2, 0.3, 0.5]]},
            {"cost": 0.10, "parent": 0, "transition": rows},
        ],
    }


def solve(tmp_path, problem, *arguments, **options):
    (tmp_path / "problem.json").write_text(json.dumps(problem))
    return segue("cascade", "solve", tmp_path / "problem.json", *arguments, **options)


@pytest.mark.parametrize("topology", ["line", "tree", "skip"])
def test_solve_gives_the_objective_and_the_policy(tmp_path, topology):
    problem = make_problem(topology)
    losses, (root, child) = np.array(problem["losses"]), problem["nodes"]
    go_on = 0.1 + (child["transition"] * np.minimum.outer(losses, losses)).sum(axis=1)
    found = json.loads(solve(tmp_path, problem, "--json", "--out", tmp_path / "policy").stdout)
    assert found["objective"] == pytest.approx(0.02 + root["transition"][0] @ go_on.clip(0, losses))
    assert found["first"] == 0
    if topology == "skip":
        assert [row[-1] == 1 for row in found["next"][0]] == list(go_on < losses)
    else:
        gains = child["transition"] * np.subtract.outer(found["indices"][1], losses).clip(0)
        np.testing.assert_allclose(gains.sum(axis=1), 0.1)
    assert f"objective {found['objective']:.10g}" in solve(tmp_path, problem).stdout
    assert (tmp_path / "policy").exists()


def test_solve_takes_edge_costs_and_no_recall(tmp_path):
    problem = make_problem("skip") | {"edge_costs": [[None, 0.3], [None, None]]}
    found = json.loads(solve(tmp_path, problem, "--json", "--no-recall").stdout)
    alone = np.array([0.2, 0.3, 0.5]) @ problem["nodes"][1]["transition"] @ problem["losses"]
    assert (found["first"], found["next"][0]) == (1, [-1, -1, 1])
    assert found["objective"] == pytest.approx(0.1 + alone)


@pytest.mark.parametrize(
    ("node", "change", "words"),
    [
        (0, {"transition": [[0.2, 0.3, 0.4]]}, "no distribution: its sum is 0.9"),
        (0, {"transition": [[0.5, 0.5]]}, "nodes[0].transition[0] is a list of 2"),
        (1, {"transition": [[1, 0, 0]]}, "a row for each of the parent's losses"),
        (0, {"parent": 1}, "cycle"),
        (1, {"cost": -1}, "node 1 is -1, which is negative"),
        (1, {"cost": "1"}, 'nodes[1].cost is "1"; expected a number'),
        (1, {"cost": float("nan")}, "NaN"),
        (None, {"topology": "ring"}, 'topology is "ring"'),
        (None, {"nodes": []}, "nodes is a list of 0"),
        (None, {"nodes": [{}]}, "nodes[0].cost is missing"),
    ],
)
def test_solve_refuses_bad_problems(tmp_path, node, change, words):
    problem = make_problem()
    (problem if node is None else problem["nodes"][node]).update(change)
    message = solve(tmp_path, problem, status=1).stderr
    assert words in message
    assert "problem.json" in message


def test_fit_says_what_it_kept_and_keeps_to_the_budget(tmp_path, log_file):
    policy = tmp_path / "policy"
    fit = ["cascade", "fit", log_file, COSTS, "--budget=5", "--out", policy]
    found = report(*fit)
    trials = found["cross_validation"]
    assert len(trials) == 6
    assert trials[found["policy"]]["accuracy"] == max(t["accuracy"] for t in trials.values())
    assert f"the {found['policy']} policy" in segue(*fit).stdout
    served = report("cascade", "replay", log_file, "--policy", policy)
    assert 4 < served["cost"] <= 5
    assert served["cost"] == pytest.approx(np.dot(served["runs"], [1, 3, 10]))


@pytest.mark.parametrize(
    ("graph", "costs"),
    [
        ([], [1, 3, 10]),
        (["--topology=line"], [1, 4, 14]),
        (["--parents=-1,0,0"], [1, 4, 11]),
        (["--edge=1,2,2"], [1, 3, 5]),
    ],
)
def test_eval_holds_out_the_rows_that_it_says(log_file, graph, costs):
    found = report("cascade", "eval", log_file, COSTS, "--no-shuffle", "--hold-out=0.25", *graph)
    assert (found["fitted"], found["held_out"]) == (450, 150)
    singles = found["frontiers"]["single"]["points"]
    correct = make_log()[1][450:, :, 2]
    np.testing.assert_allclose([point["accuracy"] for point in singles], correct.mean(axis=0))
    np.testing.assert_allclose([point["cost"] for point in singles], costs)
    oracle = found["frontiers"]["oracle"]["points"]
    assert oracle[-1]["accuracy"] == pytest.approx(correct.max(axis=1).mean())


def test_eval_shuffles_and_interpolates(tmp_path):
    log = make_log()[1]
    log[:, 0, 2] = np.arange(len(log)) < 300
    path = write_csv(tmp_path / "log.csv", columns_of(log))
    found = report("cascade", "eval", path, COSTS, "--at=0.5", "--at=4.2")
    assert 0.4 < found["frontiers"].pop("single")["points"][0]["accuracy"] < 0.6
    for frontier in found["frontiers"].values():
        costs, accuracies = np.array([(p["cost"], p["accuracy"]) for p in frontier["points"]]).T
        expected = pytest.approx(np.interp(4.2, costs, accuracies))
        assert frontier["accuracy_at_budgets"] == [None, expected]
    assert report("cascade", "eval", path, COSTS) != report(
        "cascade", "eval", path, COSTS, "--seed=1"
    )


def test_eval_draws_names_as_text(tmp_path, log_file):
    plot = tmp_path / "frontier.svg"
    table = segue("cascade", "eval", log_file, COSTS, "--plot", plot, "--names=<a>,b&c,d").stdout
    texts = {text.text for text in ET.parse(plot).iter("{http://www.w3.org/2000/svg}text")}
    assert {"<a>", "b&c", "index", "thresholds", "oracle"} <= texts
    assert "b&c" in table


def test_every_form_of_a_log_gives_the_same_frontiers(tmp_path, log_file):
    labels, log = make_log()
    expected = report("cascade", "eval", log_file, COSTS)
    with_costs = np.concatenate([log, np.broadcast_to([[1], [3], [10]], log.shape)[..., :1]], 2)
    np.save(tmp_path / "log.npy", np.asfortranarray(with_costs))
    assert report("cascade", "eval", tmp_path / "log.npy") == expected

    columns = columns_of(with_costs, ("Prediction_", "CONF ", "correct", "cost"), first=1)
    columns |= {f"correct{m + 1}": log[:, m, 2] == 1 for m in range(3)}
    spreadsheet = write_csv(tmp_path / "a.csv", columns, ";", "\r\n", "\ufeffMy log\r\n\r\n")
    assert report("cascade", "eval", spreadsheet) == expected

    labelled = {"label": labels} | columns_of(log, ("pred", "conf"))
    assert report("cascade", "eval", write_csv(tmp_path / "b.csv", labelled), COSTS) == expected


def named_columns(spell=lambda names, _: names):
    labels, log = make_log()
    names = np.array(["cat", "dog", "émeu", "average"])
    answers = {f"pred{m}": spell(names, m)[log[:, m, 0].astype(int)] for m in range(3)}
    return {"label": names[labels]} | columns_of(log, ("pred", "conf")) | answers


def test_classes_are_the_same_however_each_model_spells_them(tmp_path):
    def evaluate(columns, **options):
        path = write_csv(tmp_path / "log.csv", columns)
        return segue("cascade", "eval", path, COSTS, "--json", **options)

    expected = evaluate(named_columns()).stdout
    singles = json.loads(expected)["frontiers"]["single"]["points"]
    assert all(point["accuracy"] > 0.4 for point in singles)
    shouted = named_columns(lambda n, m: np.array(["CAT", "Dog", "éMEU", "Average"]) if m else n)
    assert evaluate(shouted).stdout == expected
    letters = {"cat": "a", "dog": "A", "émeu": "b", "average": "B"}
    cased = {name: [letters.get(v, v) for v in column] for name, column in named_columns().items()}
    assert evaluate(cased).stdout == expected
    numbered = named_columns(lambda names, m: np.arange(4) if m == 1 else names)
    assert "line 2, column 4" in evaluate(numbered, status=1).stderr


def test_a_request_may_begin_with_a_hash(tmp_path, log_file):
    columns = {"text": ["#1 fan", "#tag", "plain"] * 200} | columns_of(make_log()[1])
    path = write_csv(tmp_path / "text.csv", columns, before="# exported 2 of 3\n")
    path.write_text(path.read_text() + "\n# the end\n")
    assert report("cascade", "eval", path, COSTS) == report("cascade", "eval", log_file, COSTS)


def test_what_makes_a_result_worse_is_pointed_out(tmp_path, log_file):
    in_order = ["--costs=9,3,1", "--topology=skip"]
    assert "cheapest first" in segue("cascade", "eval", log_file, *in_order).stderr
    np.save(tmp_path / "log.npy", make_log()[1] + [5000, 0, 0])
    assert "0 to 1023" in segue("cascade", "eval", tmp_path / "log.npy", COSTS).stderr
    assert "'edge_cost' is ignored" in solve(tmp_path, make_problem() | {"edge_cost": 1}).stderr
    assert not solve(tmp_path, make_problem()).stderr


@pytest.mark.parametrize("costs", [[1, 3, 10], [1, 3, 3]])
def test_the_order_of_the_columns_does_not_matter(tmp_path, costs):
    def results(order, *options):
        path, policy = tmp_path / "log.npy", tmp_path / "policy"
        np.save(path, make_log()[1][:, order])
        given = [path, "--costs=" + ",".join(str(costs[model]) for model in order), *options]
        fitted = report("cascade", "fit", *given, "--budget=2.5", "--out", policy)
        served = report("cascade", "replay", path, "--policy", policy)
        frontiers = report("cascade", "eval", *given)["frontiers"]
        return {
            "order": [order[model] for model in fitted["order"]],
            "first": order[fitted["first"]],
            "runs": dict(zip(order, served.pop("runs"), strict=True)),
            "served": served,
            "frontiers": [
                frontiers[kind] for kind in fitted["cross_validation"] if kind != "single"
            ],
        }

    assert results([0, 1, 2]) == results([2, 1, 0]) == results([1, 2, 0])
    assert results([2, 1, 0], "--topology=skip")["order"] == [2, 1, 0]


def test_each_row_pays_its_own_costs(tmp_path):
    log = make_log()[1]
    costs = np.arange(600)[:, None, None] * np.array([[1], [3], [10]])
    np.save(tmp_path / "log.npy", np.concatenate([log, costs], axis=2))
    found = report("cascade", "eval", tmp_path / "log.npy", "--no-shuffle")
    assert found["frontiers"]["index"]["points"][0]["cost"] == costs[300:, 0].mean()


def test_named_classes_keep_their_numbers_in_another_log(tmp_path, log_file):
    log, policy = make_log()[1], tmp_path / "policy"
    columns = columns_of(log) | {f"pred{m}": NAMES[log[:, m, 0].astype(int)] for m in range(3)}
    named = write_csv(tmp_path / "named.csv", columns)
    backwards = write_csv(tmp_path / "back.csv", {name: c[::-1] for name, c in columns.items()})
    fit = ["cascade", "fit", COSTS, "--lambda=0.97", "--policy=agreement", "--out", policy]
    replay = ["cascade", "replay", "--policy", policy]
    report(*fit, log_file)
    expected = report(*replay, log_file)
    assert "fitted to numbers" in segue(*replay, named, status=1).stderr
    assert set(report(*fit, named)["classes"]) == set(NAMES)
    assert report(*replay, backwards) == expected


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("conf1", None, "line 1: the column conf1 is missing"),
        ("correct2", None, "the column correct2 is missing"),
        ("conf1", "NaN", "line 9, column 5: 'NaN' is not a finite number"),
        ("pred0", "nan", "line 9, column 1: 'nan' is no class"),
        ("conf0", "", "line 9, column 2"),
        ("correct0", "2", "line 9, column 3: '2' does not say"),
        ("cost1", "-3", "line 9, column 11: '-3' is a negative cost"),
    ],
)
def test_bad_logs_are_refused_with_the_place(tmp_path, column, value, words):
    columns = columns_of(make_log()[1]) | {f"cost{m}": np.ones(600) for m in range(3)}
    if value is None:
        del columns[column]
    else:
        columns[column] = [*columns[column][:7], value, *columns[column][8:]]
    path, policy = write_csv(tmp_path / "log.csv", columns), tmp_path / "policy"
    policy.write_text("old")
    assert words in segue("cascade", "fit", path, "--lambda=1", "--out", policy, status=1).stderr
    assert policy.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [path, policy]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--budget=5"], 1, "the costs are missing"),
        (["--budget=5", "--costs=1,2"], 2, "expected 3, one for each model"),
        (["--budget=5", "--costs=1,-2,3"], 1, "negative"),
        (["--budget=5", COSTS, "--parents=2,0,1"], 1, "cycle"),
        (["--budget=5", COSTS, "--topology=tree"], 2, "--parents"),
        (["--budget=0.5", COSTS], 1, "the cheapest policy costs 1"),
        (["--accuracy=1", COSTS], 1, "the best policy cross-validates at 0."),
        (["--accuracy=90", COSTS], 2, "from 0 to 1"),
        ([COSTS], 2, "give one of"),
    ],
)
def test_bad_goals_and_graphs_are_refused(tmp_path, log_file, arguments, status, words):
    fit = ["cascade", "fit", log_file, "--out", tmp_path / "policy"]
    assert words in segue(*fit, *arguments, status=status).stderr
    assert list(tmp_path.iterdir()) == [log_file]


def test_bad_arrays_are_refused(tmp_path):
    log = make_log()[1]
    log[100, 2, 1] = np.nan
    for array, words in [
        (log, "element [100, 2, 1]: nan is not a finite number"),
        (log[:60], "too few samples"),
        (log[:0], "too few samples"),
        (log[..., 0], "[rows, models, 3]"),
    ]:
        np.save(tmp_path / "log.npy", array)
        assert words in segue("cascade", "eval", tmp_path / "log.npy", COSTS, status=1).stderr


def test_bench_needs_no_device():
    rows = report(
        "bench", "cascade", "--shape=3,5", "--budget=0", env={"SEGUE_DEVICE": "opencl:99"}
    )
    assert [row["topology"] for row in rows if row["op"] == "solve"] == ["line", "tree", "skip"]
    assert all(row["shape"] == [3, 5] and row["ms"] > 0 for row in rows)
    assert all(row["decisions"] > 0 for row in rows if row["op"] == "decide")
