"""`segment train`, `predict`, `eval` and `demo`, on text and signals. The models have the same
sizes, so that they share most kernels."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import report, segue
from test_insert import with_notes

SMALL = ["--width", 16, "--layers", 1, "--durations", 4, "--batch", 256, "--rate", 0.03]
LEVELS = {"low": -2, 'a,"<b>&': 0, "=high": 2}
# It was made as text_model is. Its lexicon fits only the same features and hashes.
SAVED_MODEL = Path(__file__).with_name("text_segmenter_v1.safetensors")
NAMES = {"person": ["Ann", "Bob Lee", "Éva"], "place": ["Rome", "New York City"]}


def write_signal(path, seed, columns=("session", "time", "x", "y", "label"), records="uv"):
    """Some labels are unknown, and some values missing."""
    random = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for name in records:
            labels = np.repeat(list(LEVELS) * 10, random.integers(5, 15, 30))
            for at, label in enumerate(labels):
                x, y = random.normal([LEVELS[label], 500], [0.3, 100])
                row = {"session": name, "time": f"{at / 10:.1f}", "x": x, "y": y if at % 7 else ""}
                writer.writerow(row | {"label": "" if 40 <= at < 60 else label})
    return path


def write_text(path, seed, sentences=60):
    random = np.random.default_rng(seed)
    lines = []
    for _ in range(sentences):
        for label in random.choice(list(NAMES), 2):
            lines += [f"{word}\tO" for word in random.choice(["to", "<&>"], random.integers(1, 4))]
            words = random.choice(NAMES[label]).split()
            letters = "S" if len(words) == 1 else "B" + "I" * (len(words) - 2) + "E"
            lines += [f"{w}\t{letter}-{label}" for w, letter in zip(words, letters, strict=True)]
        lines.append("")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def train(data, *options):
    model = data.with_suffix(".safetensors")
    return model, report("segment", "train", "--input", data, "--out", model, *options)


@pytest.fixture(scope="module")
def signal_training(tmp_path_factory):
    data = write_signal(tmp_path_factory.mktemp("signal") / "train.csv", 0)
    return train(data, *SMALL, "--steps", 40)


@pytest.fixture
def signal_model(signal_training):
    return signal_training[0]


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    data = write_text(tmp_path_factory.mktemp("text") / "train.conll", 0)
    return train(data, *SMALL, "--steps", 40)[0]


def predict(model, data, out, *options):
    segue("segment", "predict", model, "--input", data, "--out", out, *options)
    return out.read_text(encoding="utf-8")


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def texts_of(picture):
    return [e.text for e in ElementTree.parse(picture).iter("{http://www.w3.org/2000/svg}text")]


def test_a_signal_is_learned_without_its_clock(signal_training, tmp_path):
    model, summary = signal_training
    assert (summary["details"]["values"], summary["labels"]) == (["x", "y"], list(LEVELS))
    assert summary["positions"] - summary["known_positions"] == 40
    inputs = [word for i in (1, 2) for word in ("--input", write_signal(tmp_path / f"{i}.csv", i))]
    scores = report("segment", "eval", model, *inputs)
    assert min(scores[key] for key in ("accuracy", "boundary_f1", "segment_f1")) > 0.9
    assert scores["records"] == 4
    assert sum(row["segments"] for row in scores["calibration"]) > 100


def test_a_model_without_the_tools_note_takes_columns_in_order(signal_model, tmp_path):
    data, out = write_signal(tmp_path / "new.csv", 1), tmp_path / "out.csv"
    named = rows_of(predict(signal_model, data, out))
    bare = with_notes(signal_model, tmp_path / "bare", files=None)
    numbers = {"low": "0", 'a,"<b>&': "1", "'=high": "2"}
    assert rows_of(predict(bare, data, out)) == [r | {"label": numbers[r["label"]]} for r in named]
    write_signal(data, 1, ("time", "x"))
    words = "segment", "predict", bare, "--input", data, "--out", out
    assert "takes 2; choose them with --columns" in segue(*words, status=1).stderr


def test_segments_track_and_picture_agree(signal_model, tmp_path):
    data = write_signal(tmp_path / "new.csv", 1)
    track, picture = tmp_path / "track.csv", tmp_path / "region.svg"
    options = "--track", track, "--plot", picture, "--region", "v:11-110"
    segments = rows_of(predict(signal_model, data, tmp_path / "out.csv", *options))
    assert {row["label"] for row in segments} == {"low", 'a,"<b>&', "'=high"}
    segments = [row for row in segments if row["record"] == "v"]
    assert [row["begin"] for row in segments] == ["0"] + [row["end"] for row in segments[:-1]]
    assert int(segments[-1]["end"]) == data.read_text().count("\nv,")
    assert all(float(row["last_time"]) == (int(row["end"]) - 1) / 10 for row in segments)
    marginals = rows_of(track.read_text())
    assert [(row["record"], int(row["position"])) for row in marginals] == [
        ("v", at) for at in range(10, 110)
    ]
    for row in marginals:
        around = next(s for s in segments if int(s["end"]) > int(row["position"]))
        assert 0 < float(around["posterior"]) <= float(row[around["label"]]) + 1e-3
        assert sum(map(float, list(row.values())[3:])) == pytest.approx(1, abs=1e-3)
    assert {"record v, rows 11 to 110", "truth", "uncertainty", *LEVELS} <= set(texts_of(picture))


def test_columns_are_found_by_name(signal_model, tmp_path):
    out = tmp_path / "out.tsv"
    usual = predict(signal_model, write_signal(tmp_path / "a.csv", 1), out)
    other = write_signal(tmp_path / "b.csv", 1, ("y", "extra", "x", "time", "session"))
    assert predict(signal_model, other, out) == usual


@pytest.mark.slow
def test_tags_are_added_to_the_input_in_its_scheme(text_model, tmp_path):
    data, out = write_text(tmp_path / "new.conll", 1, 10), tmp_path / "out.conll"
    data.write_text("-DOCSTART-\tO\n\n# a remark\n" + data.read_text("utf-8"), "utf-8")
    rows = [line.split("\t") for line in predict(text_model, data, out).splitlines()]
    assert ["\t".join(row[:2]) for row in rows] == data.read_text("utf-8").splitlines()
    assert all(row[3] == row[1] and 0.5 < float(row[2]) <= 1 for row in rows if len(row) > 1)

    data.write_text("to O\nNew I-place\nYork I-place\nCity I-place\n")
    tagged = "to O O\nNew I-place I-place\nYork I-place I-place\nCity I-place I-place\n"
    assert predict(text_model, data, out, "--no-posteriors") == tagged
    data.write_text("to\nAnn\n\n<&>\nRome\n")
    picture = tmp_path / "sentence.svg"
    found = predict(text_model, data, out, "--no-posteriors", "--plot", picture, "--region", 2)
    assert found == "to\tO\nAnn\tS-person\n\n<&>\tO\nRome\tS-place\n"
    assert {"<&>", "Rome"} <= set(texts_of(picture)) and "truth" not in texts_of(picture)


def test_a_model_that_forbids_everything_is_refused(tmp_path):
    data = bytearray(SAVED_MODEL.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    begin, end = json.loads(data[8:start])["prior.durations"]["data_offsets"]
    data[start + begin : start + end] = np.full((end - begin) // 4, -np.inf, "f4").tobytes()
    (tmp_path / "model").write_bytes(data)
    words = (
        "predict",
        "model",
        "--input",
        write_text(tmp_path / "a.conll", 1, 10),
        "--out",
        "b.conll",
    )
    assert "weights are damaged" in segue("segment", *words, status=1, cwd=tmp_path).stderr


def test_check_reads_the_table_that_predict_writes(signal_model, tmp_path):
    data, out = write_signal(tmp_path / "new.csv", 1), tmp_path / "out.csv"
    scores = report("segment", "eval", signal_model, "--input", data, "--out", out)
    checked = report("segment", "check", out, "--input", data)
    assert all(checked[key] == scores[key] for key in ("accuracy", "boundary_f1", "segment_f1"))


def test_eval_and_check_agree_on_a_label_that_the_model_lacks(tmp_path):
    data, out = write_text(tmp_path / "new.conll", 1, 10), tmp_path / "out.conll"
    data.write_text(data.read_text("utf-8") + "to\tO\nUnseen\tS-thing\n", "utf-8")
    result = segue("segment", "eval", SAVED_MODEL, "--input", data, "--out", out, "--json")
    assert "'thing' is none of the model's" in result.stderr
    scores, checked = json.loads(result.stdout), report("segment", "check", out, "--input", data)
    assert 0.9 < scores["segment_f1"] < 1
    assert checked.items() <= scores.items()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--region w --plot a.svg", 1, "--region is 'w'"),
        ("--region 900-999 --track t.csv", 1, "from 1 to"),
        ("--track t.csv --track-label none", 1, 'the labels are ["low"'),
        ("--track t.bedgraph", 2, "expected one of the extensions .csv, .tsv"),
        ("--track new.csv", 1, "would overwrite an input"),
        ("--columns x", 1, "the model takes 2"),
        ("--format text", 1, "the model's is 'signal'"),
        ("--plot a.svg.gz", 2, "are not compressed"),
        ("--plot a.png", 2, "expected the extension .svg"),
    ],
)
def test_a_refusal_writes_nothing(signal_model, tmp_path, options, status, message):
    data = write_signal(tmp_path / "new.csv", 1)
    words = "segment", "predict", signal_model, "--input", data, "--out", "out.csv"
    assert message in segue(*words, *options.split(), status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(
    ("note", "message"),
    [(None, "did not make it"), ('{"version": 1}', "damaged"), ('{"version": 2}', "newer version")],
)
def test_a_model_must_say_how_to_read_files(tmp_path, note, message):
    model = with_notes(SAVED_MODEL, tmp_path / "model", files=note)
    data = write_text(tmp_path / "new.conll", 1, 1)
    assert message in segue("segment", "eval", model, "--input", data, status=1).stderr


def test_chunks_are_not_taken_for_names_that_are_absent(tmp_path):
    data = tmp_path / "new.conll"
    data.write_text("to TO B-PP O\nto TO B-PP O\n")
    scores = report("segment", "eval", SAVED_MODEL, "--input", data)
    assert scores["by_label"]["O"]["positions"] == 2


def test_a_model_of_version_1_still_reads_text(tmp_path):
    data = write_text(tmp_path / "new.conll", 1, 10)
    assert report("segment", "eval", SAVED_MODEL, "--input", data)["segment_f1"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--encoder attention --centre", "--encoder pal"])
def test_other_encoders_learn_from_chosen_records(tmp_path, options):
    data = write_signal(tmp_path / "all.csv", 0, records="uvw")
    model, summary = train(data, *SMALL, "--steps", 60, "--records", "u,v", *options.split())
    assert (summary["records"], summary["model"]["encoder"]) == (2, options.split()[1])
    assert report("segment", "eval", model, "--input", data, "--records", "w")["accuracy"] > 0.9


@pytest.mark.slow
def test_trials_of_one_label_each_teach_it_to_cut_a_recording(tmp_path):
    random = np.random.default_rng(0)

    def write(name, trials):
        rows = [
            f"t{trial},{random.normal(3 * label, 0.3)},{random.normal()},state{label}\n"
            for trial, label in zip(trials, [0, 1, 2] * 3, strict=True)
            for _ in range(40)
        ]
        (tmp_path / name).write_text("trial,x,y,label\n" + "".join(rows))
        return tmp_path / name

    model, _ = train(write("trials.csv", range(9)), *SMALL, "--steps", 40)
    scores = report("segment", "eval", model, "--input", write("joined.csv", [0] * 9))
    assert scores["accuracy"] > 0.9


@pytest.mark.slow
def test_the_demo_learns(tmp_path):
    scores = report("segment", "demo", "--steps", 30, "--plot", tmp_path / "demo.svg")
    assert scores["accuracy"] > 0.95
    assert "stumble" in texts_of(tmp_path / "demo.svg")


@pytest.mark.slow
def test_a_checkpoint_is_resumed_only_with_its_data(tmp_path):
    data = write_signal(tmp_path / "train.csv", 0)
    options = *SMALL, "--steps", 3, "--checkpoint", tmp_path / "checkpoint"
    model, _ = train(data, *options)
    first = model.read_bytes()
    assert train(data, *options)[1]["first_step"] == 3
    assert model.read_bytes() == first
    words = "segment", "train", "--input", write_signal(data, 1), "--out", model, *options
    assert "to start afresh" in segue(*words, status=1).stderr
