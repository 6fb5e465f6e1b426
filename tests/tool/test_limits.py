"""Just past each limit, the tool names it without reading the data or building a kernel.

The arrays are sparse files that claim gigabytes. Beside an option, the inputs do not exist.
"""

import json
import os
import resource
import subprocess

import numpy as np
import pytest
from harness import DEVICES, command_line

MOST_MEBIBYTES = 400


def claim(path, *shape):
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + 4 * int(np.prod(shape)))


def expect_refusal(folder, line, limit):
    cache = folder / "cache"
    with (folder / "errors").open("w+") as errors:
        process = subprocess.Popen(
            command_line(*line.split()),
            cwd=folder,
            stderr=errors,
            env=os.environ | {"SEGUE_DEVICE": DEVICES[-1], "XDG_CACHE_HOME": str(cache)},
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        message = errors.read()
    assert process.returncode in (1, 2), message
    assert f" {limit}" in message
    # A child's peak begins at its parent's.
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert usage.ru_maxrss < own + MOST_MEBIBYTES * 1024
    assert not list(cache.glob("segue/*"))


CRF = "crf marginals . --out out"
PAL = "pal apply --signal signal.npy --edges edges.npy --measure measure.npy --mode relay --out o"
EXIT = "exit score --logits logits.npy --labels labels.npy"


def crf(length, labels, durations, *transition):
    shapes = (1, length, labels), (durations, labels), (*transition, labels, labels)
    return dict(zip(("emission", "duration", "transition"), shapes, strict=True))


def pal(length, heads, levels):
    shapes = (length, heads), (heads, levels + 1), (heads, levels, levels)
    return dict(zip(("signal", "edges", "measure"), shapes, strict=True))


@pytest.mark.parametrize(
    ("line", "shapes", "limit"),
    [
        (CRF, crf(2**28, 1, 16385), 16384),
        (CRF, crf(2**18, 1025, 2), 1024),
        (CRF, crf(2**18, 1024, 65, 65), 2**26),
        (CRF, crf(2**30 + 1, 1, 2), 2**30),
        (CRF, crf(10**9 + 1, 4, 2), 4 * 10**9),
        ("crf nbest . --out out --count 1025", crf(2**28, 1, 2), 1024),
        ("crf sample . --out out --count 16777217", crf(2**28, 1, 2), 2**24),
        (PAL, pal(2**28, 1, 1025), 1024),
        (PAL, pal(2**12, 65536, 2), 65535),
        (PAL, pal(2**29 + 1, 1, 2), 2**29),
        (EXIT, {"logits": (10**8 + 1, 2, 2), "labels": (10**8 + 1,)}, 10**8),
        (EXIT, {"logits": (2**21, 65, 2), "labels": (2**21,)}, 64),
        (EXIT, {"logits": (256, 2, 524289), "labels": (256,)}, 524288),
        ("cascade fit log.npy --out out --lambda 0.5", {"log": (2**20, 65, 4)}, 64),
    ],
)
def test_arrays(tmp_path, line, shapes, limit):
    for name, shape in shapes.items():
        claim(tmp_path / f"{name}.npy", *shape)
    expect_refusal(tmp_path, line, limit)


SEGMENT = "segment train --input none.csv --out out"
INSERT = "insert train --data none.txt --out out"
EXIT_FIT = "exit fit --logits none.npy --labels none.npy --out out --lambda 0.5"


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        (f"{SEGMENT} --width", 1024),
        (f"{SEGMENT} --layers", 24),
        (f"{SEGMENT} --durations", 4096),
        (f"{SEGMENT} --steps", 2**31 - 1),
        (f"{INSERT} --max-length", 1024),
        (f"{INSERT} --max-prompt", 4096),
        (f"{INSERT} --layers", 256),
        (f"{INSERT} --width", 16384),
        (f"{INSERT} --hidden", 65536),
        (f"{INSERT} --batch", 65536),
        (f"{INSERT} --draws", 64),
        ("insert score none --data none.txt --draws", 2**20),
        ("insert sample none --count", 10**7),
        ("insert task star-easy --out out --train", 10**8),
        ("pal fit --data none.csv --out out --cells", 128),
        ("cascade fit none.csv --out out --lambda 0.5 --bins", 128),
        (f"{EXIT_FIT} --top", 8),
        (f"{EXIT_FIT} --hidden", 128),
    ],
)
def test_options(tmp_path, line, limit):
    expect_refusal(tmp_path, f"{line} {limit + 1}", limit)


@pytest.mark.parametrize(
    ("shape", "limit"),
    [
        ("1,4096,65536,2", 65535),
        (f"1,{2**28},1,1025", 1024),
        (f"1,{2**29 + 1},1,2", 2**29),
        (f"1,{2**29},8,2", 4 * 10**9),
    ],
)
def test_preisach_timings(tmp_path, shape, limit):
    expect_refusal(tmp_path, f"bench pal --shape {shape}", limit)


@pytest.mark.parametrize(
    ("setting", "limit"), [("n_layer", 1024), ("n_embd", 65536), ("vocab_size", 2**24)]
)
def test_pretrained_sizes(tmp_path, setting, limit):
    sizes = {"vocab_size": 9, "n_positions": 9, "n_embd": 8, "n_layer": 1, "n_head": 1}
    config = sizes | {"model_type": "gpt2", setting: limit + 1}
    (tmp_path / "config.json").write_text(json.dumps(config))
    np.save(tmp_path / "ids.npy", np.zeros(3, int))
    expect_refusal(tmp_path, "encode . --tokens ids.npy --out out.npy", limit)


def test_safetensors_header(tmp_path):
    with (tmp_path / "model").open("wb") as file:
        file.write((2**30).to_bytes(8, "little") + b"{")
        file.truncate(2**31)
    expect_refusal(tmp_path, "insert sample model", 10**8)
