"""How text and signals are read, as `segment check` shows it. Nothing here needs a device."""

import gzip

import pytest
from harness import report, segue

TOKENS = ["Ann", "Bob", "Lee", "saw", "New", "York", "City", "", "#", "Rome"]
SCHEMES = {
    "BIO": "B-p B-p I-p O B-l I-l I-l . O B-l",
    "IOB1": "I-p B-p I-p O I-l I-l I-l . O I-l",
    "BIOES": "S-p B-p E-p O B-l I-l E-l . O S-l",
    "BILOU": "U-p B-p L-p O B-l I-l L-l . O U-l",
    "BMES": "S-p B-p E-p O B-l M-l E-l . O S-l",
}


def conll(tags, form="{token}\t{tag}", gap=""):
    pairs = zip(TOKENS, tags.split(), strict=True)
    lines = (
        form.format(token=token, tag=tag, number=at % 8 + 1) if token else gap
        for at, (token, tag) in enumerate(pairs)
    )
    return "\n".join(lines) + "\n"


TEXT = conll(SCHEMES["BIO"])
LABELS = ["a"] * 8 + ["b"] * 8 + ["a"] * 8


def signal(labels=LABELS, header="time,x,label", form="{time},{x},{label}"):
    rows = (form.format(time=t, x=t % 3 / 2, label=label) for t, label in enumerate(labels))
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def check(tmp_path):
    def run(truth, predicted, *options, suffix=".conll", status=0):
        paths = tmp_path / f"predicted{suffix}", tmp_path / f"truth{suffix}"
        for path, text in zip(paths, (predicted, truth), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        words = "segment", "check", paths[0], "--input", paths[1], *options
        return segue(*words, status=status).stderr if status else report(*words)

    return run


def test_scores_of_a_worked_example(check):
    scores = check(TEXT, conll("B-p I-p I-p O B-l I-l I-l . B-p B-l"))
    assert scores["accuracy"] == pytest.approx(8 / 9)
    assert scores["boundary_f1"] == pytest.approx(2 * 3 / (3 + 4))
    assert (scores["segment_precision"], scores["segment_recall"]) == (0.5, 0.5)
    assert [scores["by_label"][label]["segment_f1"] for label in "pl"] == [0, 1]
    assert (scores["records"], scores["positions"], scores["background"]) == (2, 9, "O")


SAME_TEXTS = {
    **{name: conll(tags) for name, tags in SCHEMES.items()},
    "spaces": conll(SCHEMES["BIO"], "{token}  NN B-NP {tag} "),
    "numbered": "# id = 1\n" + conll(SCHEMES["BIO"], "{number}\t{token}\t{tag}\t-", "\n# id = 2"),
    "lone tabs": conll(SCHEMES["BIO"], gap="\t\n \n"),
    "documents": "-DOCSTART- O\n\n" + conll(SCHEMES["BIO"], "{token} {tag}", "-DOCSTART- O"),
    "header": "Token\tTag\n" + TEXT,
    "spaced token": TEXT.replace("saw", "s a w"),
    "lower case": TEXT.replace("B-", "b-").replace("\tO", "\to"),
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n").rstrip(),
    "utf-16": TEXT.encode("utf-16"),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "latin-1": TEXT.replace("Ann", "Änn").encode("latin-1"),
}


@pytest.mark.parametrize("name", SAME_TEXTS)
def test_text_is_the_same_however_it_is_saved(check, name):
    scores = check(SAME_TEXTS[name], TEXT, suffix=".txt")
    assert (scores["accuracy"], scores["segment_f1"], scores["known_positions"]) == (1, 1, 9)
    assert [scores["by_label"][label]["segments"] for label in "pl"] == [2, 2]


@pytest.mark.parametrize("mark", ["_", "?", ""])
def test_unknown_tags_are_left_out(check, mark):
    scores = check(TEXT.replace("saw\tO", f"saw\t{mark}"), TEXT.replace("saw\tO", "saw\tB-l"))
    assert (scores["known_positions"], scores["accuracy"], scores["segment_f1"]) == (8, 1, 1)


def test_a_second_column_of_tags_is_mentioned(tmp_path):
    data = tmp_path / "nested.conll"
    data.write_text(conll(SCHEMES["BIO"], "{token} {tag} {tag}"))
    notes = segue("segment", "check", data, "--input", data).stderr
    assert "taken from column 3; for those in column 2" in notes


def test_predictions_may_be_empty_or_beside_the_truth(check):
    nothing = conll(SCHEMES["BIO"], "{token} {tag} O")
    scores = check(nothing, nothing, "--label-column", 2)
    assert (scores["segment_f1"], scores["segment_precision"]) == (0, None)
    both = signal(header="time,x,label,predicted", form="{time},{x},{label},b")
    assert check(both, both, suffix=".csv")["accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (TEXT.replace("B-l", "LOC", 1), [], "line 5, column 2: 'LOC' is no tag"),
        (TEXT.replace("saw\tO", "saw"), [], "line 4: 'saw' has 1 column, but most lines have 2"),
        ("Ann\nBob\n", [], "has one column"),
        ("\n\n", [], "truth.conll"),
        (TEXT + "too\tO\n", [], "sentence 2 has 3 tokens in"),
        (TEXT + "\nmore\tO\n", [], "has 3 sentences, but"),
        (TEXT, ["--records", "1,3"], "--records lists '3', but no sentence"),
        (TEXT, ["--label-column", 3], "has 2 columns"),
        (TEXT, ["--columns", "1,2"], "column 2 holds the tags"),
        ("".join(f"a\tB-{i}\n" for i in range(300)), [], "line 256: with '255' there are more"),
    ],
    ids=range(10),
)
def test_bad_text_is_named(check, truth, options, message):
    assert message in check(truth, TEXT, *options, status=1)


SAME_SIGNALS = {
    "semicolons": signal().replace(",", ";").replace(".", ","),
    "title": "Logged today\n\n" + signal().replace("\n", "\n\n"),
    "label first": signal(header="Activity\tx", form="{label}\t{x}"),
    "no header": signal(header=""),
    "unnamed labels": signal(header="time,x,what"),
    "numbered columns": signal(header=",0,label"),
    "dates": signal(form="2024-01-02 10:00:{time:02},{x},{label}"),
    "missing values": signal().replace(",0.5,", ",NA,").replace("\n3,0.0", "\n3,"),
    "missing at first": signal(header="x,label\n,a", form="{x},{label}", labels=LABELS[1:]),
    "missing for long": signal(
        header="time,x,label" + "\nearly,,a" * 4, form="later,{x},{label}", labels=LABELS[4:]
    ),
    "gzip": gzip.compress(signal().encode()),
    "state of charge": signal(header="x,state_of_charge,mode", form="{x},90,{label}"),
    "units": signal(header="time,x,label\ns,m,"),
    "no units": signal(header="time,x,label\n-,-,-"),
}


@pytest.mark.parametrize("name", SAME_SIGNALS)
def test_a_signal_is_the_same_however_it_is_saved(check, name):
    scores = check(SAME_SIGNALS[name], signal(["a"] * 9 + LABELS[9:]), suffix=".csv")
    assert scores["accuracy"] == pytest.approx(23 / 24)
    assert (scores["boundary_f1"], scores["segment_f1"]) == (0.5, pytest.approx(1 / 3))


def test_labels_are_unknown_or_alike_as_people_write_them(check):
    truth = ["", "1.0", "1", "NA", "Walk", "walk", "None", "A", "a"]
    predicted = ["2", "1", "1", "1", "walk", "WALK", "None", "A", "a"]
    scores = check(signal(truth, "time,x,label\ns,m,"), signal(predicted), suffix=".csv")
    assert (scores["known_positions"], scores["segment_f1"]) == (7, 1)
    assert list(scores["by_label"]) == ["1", "Walk", "None", "A", "a", "2"]


def test_rows_are_grouped_by_their_record(check):
    rows = [f"{name},{t % 3},{label}" for t, label in enumerate(LABELS) for name in "uv"]
    mixed, apart = (
        "\n".join(["unit,x,label", *order]) for order in (rows, rows[0::2] + rows[1::2])
    )
    scores = check(mixed, apart, "--record-column", "unit", "--background", "a", suffix=".csv")
    assert (scores["records"], scores["accuracy"], scores["by_label"]["a"]["segments"]) == (2, 1, 4)
    named = apart.replace("unit", "subject_id")
    assert check(named, named, "--records", "v", suffix=".csv")["positions"] == len(LABELS)


def test_records_are_named_by_all_their_columns_and_matched_by_name(check):
    def trials(*order):
        rows = (
            f"{subject},{trial},{t % 3},{label}{subject}"
            for subject, trial in order
            for t, label in enumerate(LABELS)
        )
        return "\n".join(["User,trial no.,x,label", *rows])

    truth = trials("u1", "u2", "v1")
    scores = check(truth, trials("v1", "u1", "u2"), suffix=".csv")
    assert (scores["records"], scores["accuracy"]) == (3, 1)
    assert check(truth, truth, "--records", "u/2", suffix=".csv")["records"] == 1
    assert check(truth, truth, "--record-column", "user", suffix=".csv")["records"] == 2
    assert "the record 'v/1', but" in check(
        truth, trials("u1", "u2", "w1"), suffix=".csv", status=1
    )


@pytest.mark.parametrize("name", ["sequence", "file_size", "device_status"])
def test_not_every_column_that_recurs_names_records(check, name):
    rows = (f"{t % 4},{t % 3},{label}" for t, label in enumerate(LABELS))
    table = "\n".join([f"{name},x,label", *rows])
    assert check(table, table, suffix=".csv")["records"] == 1


@pytest.mark.parametrize(
    ("name", "field", "remark"),
    [
        ("activity_id", lambda t: int(LABELS[t] == "a"), "gives the labels away"),
        ("state", lambda t: t % 2, None),
        ("index_x", lambda t: t % 3, None),
        ("Time (s)", lambda t: -t, "the time goes back"),
        ("date", lambda t: f"2024-01-{30 - t:02}", "the time goes back"),
    ],
)
def test_what_is_no_value_is_told_apart(tmp_path, name, field, remark):
    rows = (f"{field(t)},{t % 3},{label}" for t, label in enumerate(LABELS))
    data = tmp_path / "a.csv"
    data.write_text("\n".join([f"{name},x,label", *rows]))
    notes = segue("segment", "check", data, "--input", data).stderr
    assert remark in notes if remark else not notes


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (signal().replace("\n4,0.5", "\n4,0.5V"), "line 6, column 2: '0.5V' is not a finite"),
        (signal().replace("\n4,0.5", "\n4,1e39"), "is too large"),
        (signal() + "end of log\n", "line 26, column 1: 'end of log' is no row"),
        (signal([""] * 24), "has a label"),
        (signal(header="time,x", form="{time},{x}"), "which column holds the labels"),
        (signal(header="n,label", form="{time},{label}"), "no column holds a signal's values"),
    ],
    ids=range(6),
)
def test_a_bad_signal_is_named(check, truth, message):
    assert message in check(truth, signal(), suffix=".csv", status=1)


def test_options_must_suit_the_format(check):
    assert "are for genomes" in check(TEXT, TEXT, "--annotation", "a.bed", status=2)
    assert "are for signals" in check(TEXT, TEXT, "--time-column", 1, status=2)
    assert "cannot tell the format" in check(TEXT, TEXT, suffix=".data", status=1)
    assert check(TEXT, TEXT, "--format", "text", suffix=".data")["accuracy"] == 1


SEGMENTS = "record,begin,end,label\n1,0,9,a\n1,9,16,b\n1,16,24,a\n"


@pytest.mark.parametrize(
    "table",
    [SEGMENTS, "Run 2\n\nLabel;End;Begin\na;24;16\na;9;0\nb;16.0;9\n"],
    ids=["as written", "rearranged"],
)
def test_a_table_of_segments_scores_as_its_rows_do(check, table):
    by_rows = check(signal(), signal(["a"] * 9 + LABELS[9:]), suffix=".csv")
    assert check(signal(), table, suffix=".csv") == by_rows
    assert by_rows["accuracy"] == pytest.approx(23 / 24)


def test_a_table_of_segments_keeps_touching_ones_apart_and_drops_apostrophes(check):
    table = "record,begin,end,label\n1,0,1,'=p\n1,1,3,'=p\n1,3,4,O\n1,4,7,l\n2,0,1,O\n2,1,2,l\n"
    assert check(TEXT.replace("-p", "-=p"), table, suffix=".tsv")["segment_f1"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,0,9", "1,1,9", "line 2: the segment begins at 1; expected 0"),
        ("1,9,16", "1,8,16", "line 3: the segment begins at 8; expected 9"),
        ("16,24", "16,23", "has 24 rows in"),
        ("16,24", "16,16", "line 4, column 3: '16' is not past"),
        ("9,16", "9,1e30", "line 3, column 3: '1e30' is not a position"),
        (",b\n", ",\n", "line 3, column 4: '' is empty"),
    ],
    ids=range(6),
)
def test_a_bad_table_of_segments_is_named(check, old, new, message):
    assert message in check(signal(), SEGMENTS.replace(old, new), suffix=".csv", status=1)


def test_a_remark_below_dated_rows_is_no_row(check):
    dated = signal(form="2024-01-02T10:{time:02},{x},{label}")
    assert (
        check(dated + "2024-01-02T10:24\n", signal([*LABELS, "a"]), suffix=".csv")["accuracy"] == 1
    )
    message = check(dated + "End of export\n", dated, suffix=".csv", status=1)
    assert "line 26, column 1: 'End of export' is no row of data" in message
