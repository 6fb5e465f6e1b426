"""segue pal fit and pal predict, on the curves of 4,000 explicit relays."""

import json
import resource
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import report, segue

OFF, ON = np.sort(np.random.default_rng(0).normal(scale=3e4, size=(2, 4000)), axis=0)
SVG = "{http://www.w3.org/2000/svg}"


def respond(fields, saturated):
    on = np.full(ON.shape, saturated)
    moments = []
    for field in fields:
        on = (on | (field >= ON)) & (field > OFF)
        moments.append(1e-9 * (2 * on.mean() - 1))
    return np.array(moments)


def reversal_curves():
    fields = np.linspace(-9e4, 9e4, 41)
    return [(fields[first:], respond(fields[first:], True)) for first in range(40, -1, -1)]


def forc_text(curves):
    lines = ["MicroMag 2900/3900 Data File (Series 0015)", "First-order reversal curves", '""', ""]
    lines += ["HSat           = +3.000000E+05", ""]
    for curve in curves:
        lines += ["+2.000000E+05,+7.000000E-09", ""]  # far off, should it be fitted
        lines += [f"{field:+E},{moment:+E}" for field, moment in zip(*curve, strict=True)] + [""]
    return "\r\n".join([*lines, "MicroMag 2900/3900 Data File ends", ""])


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def fit(folder, text, *arguments, **options):
    data = write(folder / "data.csv", text)
    return segue("pal", "fit", "--data", data, "--out", folder / "model", *arguments, **options)


def predict(folder, text, *arguments):
    data, out = write(folder / "new.csv", text), folder / "predicted.csv"
    summary = report("pal", "predict", folder / "model", "--data", data, "--out", out, *arguments)
    return summary, np.genfromtxt(out, delimiter=",", names=True)


def test_reversal_curves_predict_other_histories(tmp_path, device):
    curves = reversal_curves()
    options = ["--hold-out", "--non-negative", "--json", "--device", device]
    summary = json.loads(fit(tmp_path, forc_text(curves), *options).stdout)
    assert (summary["curves"], summary["samples"]) == (41, 861)
    assert summary["fitted"]["rms_share"] < summary["held_out"]["rms_share"] < 0.005

    _, table = predict(tmp_path, forc_text(curves))
    held = table[table["curve"] % 2 == 0]
    rms = np.sqrt(np.mean((held["predicted"] - held["measured"]) ** 2))
    assert summary["held_out"]["samples"] == len(held)
    assert summary["held_out"]["rms_share"] == pytest.approx(rms / np.ptp(table["measured"]), 1e-3)

    fields = 8e4 * np.cos(np.arange(200) / 5) * np.exp(-np.arange(200) / 90)
    summary, table = predict(tmp_path, "".join(f"{field}\n" for field in fields))
    assert "measured" not in summary
    np.testing.assert_allclose(table["predicted"], respond(fields, True), atol=4e-11)


def test_saturation_is_not_lost_where_the_curves_are_few(tmp_path):
    """As on an instrument, the curves cover a diamond in the plane, and part of the moment has no
    hysteresis. The descent from saturation lies partly outside it."""
    fields = np.linspace(-9e4, 9e4, 121)
    curves = [fields[first : min(121, first + 75, 181 - first)] for first in range(90, -1, -2)]

    def moments(curve):
        return respond(curve, True) + 3e-9 * np.tanh(curve / 5e4)

    fit(tmp_path, forc_text([(curve, moments(curve)) for curve in curves]))
    _, table = predict(tmp_path, "".join(f"{field}\n" for field in fields[::-1]))
    np.testing.assert_allclose(table["predicted"], moments(fields[::-1]), atol=1.5e-10)


def test_a_table_of_the_same_curves_gives_the_same_model(tmp_path):
    curves = reversal_curves()[::4]
    fit(tmp_path, forc_text(curves))
    expected = (tmp_path / "model").read_bytes()[-800:]
    rows = [f"{m:E},{i},0,{h:E}\n" for i, c in enumerate(curves) for h, m in zip(*c, strict=True)]
    text = "M,run,time,H\n" + "".join(rows)
    fit(tmp_path, text, "--x", "h", "--y", 1, "--curve", "RUN", "--start", "high")
    assert (tmp_path / "model").read_bytes()[-800:] == expected
    summary, _ = predict(tmp_path, text)  # the model remembers the columns and the start
    assert summary["curves"] == len(curves)
    assert summary["measured"]["rms_share"] < 0.005


CLEAN = "H,M\n-1.5,0.25\n0.5,1.25\n2.5,4.5\n0.25,3.5\n-1.25,0.5\n"
SAVED = [
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r").lower().rstrip(),
    CLEAN.replace(",", "\t").encode("utf-16"),
    "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("-", "\u2212"),
    CLEAN.replace(",", " ").replace(".", ","),
    "# " + CLEAN.replace(",", "   ") + "# the end\n",
    'Run 3, "cold",\nTemperature,300,\n,,\n' + CLEAN.replace("\n", ",\n\n"),
    CLEAN.replace("M\n", "M,note\n\xb5T,emu,-\n").replace("4.5", '"4.5","a,\nb"').encode("latin-1"),
]


def test_files_as_people_save_them(tmp_path):
    fit(tmp_path, CLEAN)
    _, expected = predict(tmp_path, CLEAN)
    for text in SAVED:
        _, found = predict(tmp_path, text, "--x", "H", "--y", "M")
        np.testing.assert_array_equal(found, expected, err_msg=repr(text))


def test_columns_are_found_again(tmp_path):
    rows = [line.split(",") for line in CLEAN.split()]
    swapped = [f"{y},{x}\n" for x, y in rows]
    fit(tmp_path, CLEAN, "--data", write(tmp_path / "more.csv", CLEAN))
    expected = (tmp_path / "model").read_bytes()
    fit(tmp_path, CLEAN, "--data", write(tmp_path / "more.csv", "".join(swapped)))
    assert (tmp_path / "model").read_bytes() == expected

    fit(tmp_path, "".join(swapped[1:]), "--x", 2, "--y", 1)
    for text in "".join(swapped[1:]), "".join(f"{x}\n" for x, _ in rows[1:]):
        assert list(predict(tmp_path, text)[1]["input"]) == [float(x) for x, _ in rows[1:]]


def test_data_without_a_reversal_is_noted(tmp_path):
    rising = "H,M\n1,2\n2,3\n3,5\n"
    assert "never turns back" in fit(tmp_path, rising).stderr
    assert "never turns back" not in fit(tmp_path, rising, "--start", "high").stderr


FORC = forc_text(reversal_curves()[:3])


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (CLEAN.replace("4.5", "#N/A"), [], "line 4, column 2: '#N/A' is not a finite number"),
        (CLEAN.replace("-1.5", "nan"), [], "line 2, column 1: 'nan' is not a finite number"),
        (CLEAN.replace("-1.5", ""), [], "line 2, column 1: '' is empty"),
        (CLEAN.replace("4.5", "4,5"), [], "line 4: 3 fields, but the table has 2"),
        (CLEAN.replace("4.5", '"4.5'), [], "line 4: a quotation mark is never closed"),
        ("H;M\n1;2\n1,250;3\n", [], "line 3, column 1: '1,250' has a comma"),
        ("H\n1,5\n2,25\n", [], "line 2: the commas may mark decimals or columns"),
        ("1,5\n2,05\n", [], "line 1: the commas may mark decimals or columns"),
        (CLEAN.replace("-1.5", "?").replace("\n", "\n\n"), [], "line 3, column 1: '?' is not"),
        (CLEAN.replace("0.25\n", "NA\n\n", 1), [], "line 2, column 2: 'NA' is not"),
        ("t,H,M\n0,1,2\n1,2,3\n", [], "--y; the columns are 't', 'H', 'M'"),
        ("H,h\n1,2\n", ["--x", "B"], "line 1: --x is 'B', which is no column"),
        ("H,H\n1,2\n", ["--x", "H"], "columns 1 and 2 are both named 'H'"),
        ("n,H,M\na,1,2\nb,2,3\na,3,4\n", ["--curve", "n"], "line 4: curve 'a' comes back"),
        ("n,H,M\na,1,2\nTotal,1,2\n", [], "line 3: the row 'Total' is a summary"),
        ("H,M\n", [], "holds no table of numbers"),
        (b"PK\3\4\0", [], "is not text"),
        (CLEAN, ["--hold-out"], "needs two curves"),
        (FORC[:-50], [], "ends early"),
        (FORC.replace("09\r\n\r\n", "09\r\n", 1), [], "line 7: expected one calibration point"),
        (FORC.replace("+9.0", "x", 1), [], "line 9: expected 2 finite numbers"),
        (FORC.replace("First-order", "Other"), [], "not of first-order reversal curves"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, text, arguments, cause):
    message = fit(tmp_path, text, *arguments, status=1).stderr
    assert cause in message
    assert "data.csv" in message
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize("option", ["--cells=2", "--smoothing=0", "--start=up"])
def test_bad_usage(tmp_path, option):
    assert option.split("=")[0] in fit(tmp_path, CLEAN, option, status=2).stderr


def test_drawings_keep_text_as_text(tmp_path):
    name = "<script>&amp;]]> µ"
    loops, measure = tmp_path / "a" / "loops.svg", tmp_path / "b" / "measure.svg"
    text = CLEAN.replace("H,M", f"{name},M\x01\uffff")
    fit(tmp_path, text, "--draw-loops", loops, "--draw-model", measure)
    for path, shapes in (loops, 2), (measure, 36):
        root = ElementTree.parse(path).getroot()
        assert {each.tag for each in root} == {SVG + tag for tag in ("rect", "path", "text")}
        assert any(each.text.startswith(name) for each in root.iter(SVG + "text"))
        assert sum("L" in each.get("d") for each in root.iter(SVG + "path")) == shapes


def test_outputs_appear_together_or_not_at_all(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    fit(tmp_path, CLEAN)  # fills the driver's cache, which the limit would break
    write(tmp_path / "model", "old")
    for drawing, cause in ("data.csv", "overwrite an input"), ("model", "two outputs"):
        assert cause in fit(tmp_path, CLEAN, "--draw-loops", tmp_path / drawing, status=1).stderr
    drawing = tmp_path / "new" / "measure.svg"
    failed = fit(tmp_path, CLEAN, "--draw-model", drawing, status=1, preexec_fn=limit_files)
    assert f"cannot write {drawing}" in failed.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "model"]
    assert (tmp_path / "model").read_text() == "old"
