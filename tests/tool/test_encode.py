import json
import os
import pickle

import numpy as np
import pytest
from harness import segue
from pretrained import BATCH, CONFIGS, HEADS, IMAGE, LENGTH, POSITIONS, VOCABULARY, WIDTH, Model


class Encoding:
    def __init__(self, root):
        self.root = root
        self.folder = root / "model"
        self.out = root / "results" / "hidden.npy"

    def run(self, model, *options, batch=None, status=0, **arrays):
        """Saves the model, unless a test has, and passes each array under its name."""
        if not self.folder.exists():
            model.save(self.folder)
        arrays = {model.option[2:]: model.batch if batch is None else batch} | arrays
        for name, array in arrays.items():
            np.save(self.root / f"{name}.npy", array)
            options += ("--" + name.replace("_", "-"), self.root / f"{name}.npy")
        return segue("encode", self.folder, "--out", self.out, *options, status=status)

    def check(self, model, *options, expected=None, **arrays):
        result = self.run(model, *options, **arrays)
        found, expected = np.load(self.out), model.expected if expected is None else expected
        assert (found.dtype, found.shape) == ("f4", expected.shape)
        np.testing.assert_allclose(found, expected, rtol=0, atol=5e-5)
        assert list(self.out.parent.iterdir()) == [self.out]
        return result

    def complaint(self, model, *options, status=1, **arrays):
        message = self.run(model, *options, status=status, **arrays).stderr
        assert not self.out.parent.exists()
        return message


@pytest.fixture
def encoding(tmp_path):
    return Encoding(tmp_path)


def padded(model, lengths, *others):
    expected = np.zeros((len(lengths), model.batch.shape[1], WIDTH))
    for b, length in enumerate(lengths):
        if length:
            expected[b, :length] = model.encode(*(x[b, :length] for x in (model.batch, *others)))
    return expected


@pytest.mark.parametrize("architecture", CONFIGS)
def test_matches_float64(encoding, any_device, architecture):
    result = encoding.check(Model(architecture), "--device", any_device, "--json")
    summary = json.loads(result.stdout)
    assert summary["shape"] == [BATCH, LENGTH, WIDTH]
    assert (summary["architecture"], summary["precision"]) == (architecture, "fp32")
    assert not result.stderr


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_padding_is_never_read(encoding, device, architecture):
    model, lengths = Model(architecture), np.array([4, 0, LENGTH])
    mask = np.arange(LENGTH) < lengths[:, None]
    given = {"expected": padded(model, lengths), "batch": np.where(mask, model.batch, np.nan)}
    encoding.check(model, "--device", device, lengths=lengths, **given)
    encoding.check(model, "--device", device, mask=mask, **given)


def test_token_types_and_padding_beyond_the_positions(encoding):
    model, lengths = Model("bert"), [LENGTH, 2, 5]
    model.batch = np.tile(model.batch, 3)
    types = model.batch % 3
    encoding.check(
        model, expected=padded(model, lengths, types), lengths=lengths, token_types=types
    )


@pytest.mark.parametrize(
    ("architecture", "prefix", "dtype", "shards"),
    [
        ("bert", "bert.", "F16", 0),
        ("distilbert", "_orig_mod.distilbert.", "BF16", 3),
        ("gpt2", "transformer.", "BF16", 0),
        ("vit", "vit.", "F64", 2),
    ],
)
def test_heads_types_and_shards(encoding, architecture, prefix, dtype, shards):
    model = Model(architecture)
    model.add_head(prefix)
    model.save(encoding.folder, dtype, shards)
    encoding.check(model)


def test_legacy_norm_names(encoding):
    model = Model("bert")
    model.rename(("LayerNorm.weight", "LayerNorm.gamma"), ("LayerNorm.bias", "LayerNorm.beta"))
    encoding.check(model)


def test_later_vit_names_without_qkv_bias(encoding):
    model = Model("vit", qkv_bias=False)
    model.rename(
        ("encoder.layer.", "layers."),
        *((f"attention.{part}", f"{part[0]}_proj") for part in ("query", "key", "value")),
        ("attention.output.dense", "attention.o_proj"),
        ("intermediate.dense", "mlp.fc1"),
        ("output.dense", "mlp.fc2"),
    )
    encoding.check(model)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("bert", {"hidden_act": "relu", "is_decoder": False, "pruned_heads": {}}),
        ("gpt2", {"n_inner": None, "scale_attn_weights": True, "is_decoder": True}),
        ("gpt2", {"n_head": 1, "num_attention_heads": HEADS}),
    ],
)
def test_settings_that_are_followed(encoding, architecture, settings):
    encoding.check(Model(architecture, **settings))


@pytest.mark.parametrize(("architecture", "dtype"), [("distilbert", ">u2"), ("vit", ">f4")])
def test_pieces_of_any_type_and_order(encoding, architecture, dtype):
    model, order = Model(architecture), [2, 0, 1, 1, 2, 0, 0, 2]
    batch = np.asfortranarray(model.batch[order].astype(dtype))
    options = ("--batch", BATCH, "--progress", "always", "--json")
    result = encoding.check(model, *options, batch=batch, expected=model.expected[order])
    assert json.loads(result.stdout)["batch"] == BATCH
    assert "encode: sequences 37%" in result.stderr


@pytest.mark.parametrize("architecture", ["gpt2", "vit"])
def test_one_sequence_and_none(encoding, architecture):
    model = Model(architecture)
    encoding.check(model, batch=model.batch[1], expected=model.expected[1:2])
    encoding.check(model, batch=model.batch[:0], expected=model.expected[:0])


def test_sequences_of_nothing(encoding):
    model = Model("bert")
    encoding.check(model, batch=model.batch[:, :0], expected=model.expected[:, :0])
    encoding.check(model, lengths=[0] * BATCH, expected=0 * model.expected)


def test_mixed_precision_or_a_word_of_the_fallback(encoding):
    model = Model("bert")
    result = encoding.run(model, "--precision", "mixed", "--json")
    assert ("no tensor cores" in result.stderr) == (
        json.loads(result.stdout)["precision"] == "fp32"
    )
    error = np.linalg.norm(np.load(encoding.out) - model.expected)
    assert error < 1e-2 * np.linalg.norm(model.expected)


@pytest.mark.parametrize(
    ("architecture", "key", "value"),
    [
        ("bert", "model_type", "roberta"),
        ("bert", "position_embedding_type", "relative_key"),
        ("bert", "position_embedding_type", None),
        ("bert", "is_decoder", True),
        ("bert", "add_cross_attention", True),
        ("bert", "hidden_act", "quick_gelu"),
        ("bert", "pruned_heads", {"0": [1]}),
        ("bert", "auto_map", {"AutoModel": "own.Model"}),
        ("bert", "layer_norm_eps", 0),
        ("bert", "hidden_size", 10**12),
        ("bert", "hidden_size", "24"),
        ("bert", "num_hidden_layers", -1),
        ("bert", "num_attention_heads", 5),
        ("bert", "num_attention_heads", 0),
        ("distilbert", "quantization_config", {"load_in_8bit": True}),
        ("distilbert", "hidden_dim", 40.5),
        ("gpt2", "scale_attn_by_inverse_layer_idx", True),
        ("gpt2", "scale_attn_weights", False),
        ("gpt2", "is_causal", False),
        ("gpt2", "resid_pdrop", 1.5),
        ("vit", "patch_size", 16),
        ("vit", "image_size", [9, 10, 11]),
        ("vit", "qkv_bias", "no"),
    ],
)
def test_settings_are_refused_by_name(encoding, architecture, key, value):
    model = Model(architecture)
    model.config[key] = value
    assert f"config.json: {key} is {json.dumps(value)}; " in encoding.complaint(model)


KEY = "encoder.layer.1.attention.self.key.weight"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.tensors.pop(KEY), f"no tensor {KEY}"),
        (lambda m: m.tensors.update({KEY: m.tensors[KEY][1:]}), "[23, 24]; expected [24, 24]"),
        (lambda m: m.tensors.update({KEY: m.tensors[KEY].astype("i1")}), "quantised"),
        (lambda m: m.tensors[KEY].put(7, np.nan), f"{KEY} holds NaN"),
        (lambda m: m.tensors.update({f"a.{k}": x for k, x in m.tensors.items()}), "two models"),
        (lambda m: m.tensors.clear(), "no tensor embeddings."),
        (lambda m: m.config.pop("model_type"), "model_type is missing"),
        (lambda m: m.config.update(num_hidden_layers=1000), "no tensor encoder.layer.2."),
        (lambda m: m.config.update(vocab_size=2**24), "expected [16777216, 24]"),
    ],
)
def test_bad_tensors_are_named(encoding, change, cause):
    model = Model("bert")
    change(model)
    assert cause in encoding.complaint(model)


INDEX = "model.safetensors.index.json"


@pytest.mark.parametrize(
    ("shards", "name", "change", "cause"),
    [
        (0, "model.safetensors", lambda data: data[:-1], "cut short"),
        (0, "model.safetensors", lambda data: pickle.dumps({}, 2), "pickle"),
        (0, "model.safetensors", lambda data: b"version https://git-lfs.github.com", "Git LFS"),
        (0, "model.safetensors", None, "has neither"),
        (0, "config.json", lambda data: data[:40], "not valid JSON: line 3"),
        (0, "config.json", lambda data: b"", "not valid JSON"),
        (0, "config.json", lambda data: b"[]", "model_type is missing"),
        (0, "config.json", None, "cannot read"),
        (2, "model-1.safetensors", None, "cannot read"),
        (2, INDEX, lambda data: b"{}", "no weight_map"),
        (2, INDEX, lambda data: data.replace(b"model-1", b"model-0"), "which lacks it"),
        (2, INDEX, lambda data: data.replace(b"model-", b"../model/model-"), "its own folder"),
    ],
)
def test_bad_files_are_named(encoding, shards, name, change, cause):
    model, path = Model("bert"), encoding.folder / name
    model.save(encoding.folder, shards=shards)
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    message = encoding.complaint(model)
    assert cause in message
    assert name in message


@pytest.mark.parametrize(
    ("architecture", "arrays", "cause"),
    [
        ("gpt2", {"batch": [[1, 2], [3, VOCABULARY]]}, "sequence 1 has the id 19 at position 1"),
        ("gpt2", {"batch": [1, -100]}, "the id -100"),
        ("gpt2", {"batch": [1, 2**32 + 1]}, "outside the range"),
        ("gpt2", {"batch": [1.5]}, "not a whole number"),
        ("gpt2", {"batch": [0] * (POSITIONS + 1)}, "12 tokens; the model takes up to 11"),
        ("gpt2", {"batch": [[[1]]]}, "expected [B, T] or [T]"),
        ("gpt2", {"batch": 1}, "expected [B, T] or [T]"),
        ("gpt2", {"lengths": [1, 2]}, "expected [3]"),
        ("gpt2", {"lengths": [1, 2, LENGTH + 1]}, "sequence 2 has the length 8"),
        ("gpt2", {"batch": [1, 2], "mask": [0, 1]}, "padding on the right"),
        ("gpt2", {"mask": [1] * LENGTH}, "expected [3, 7]"),
        ("gpt2", {"batch": [1], "token_types": [0]}, "takes no --token-types"),
        ("bert", {"batch": [1], "token_types": [3]}, "the model takes 0 to 2"),
        ("vit", {"batch": np.zeros((1, 9, 10, 2))}, "expected [B, 2, 9, 10]: channels first"),
        ("vit", {"batch": np.full(IMAGE, np.inf)}, "image 0 holds NaN or an infinity"),
    ],
)
def test_bad_input(encoding, architecture, arrays, cause):
    assert cause in encoding.complaint(Model(architecture), **arrays)


def test_bad_usage(encoding):
    model = Model("bert")
    assert "either --tokens or --pixels" in encoding.complaint(model, pixels=[0], status=2)
    assert "either --lengths or" in encoding.complaint(model, lengths=[0], mask=[0], status=2)
    assert "fp32 or mixed" in encoding.complaint(model, "--precision", "fp16", status=2)
    own_file = encoding.folder / "model.safetensors"
    assert "a model's file" in encoding.complaint(model, "--out", own_file, status=2)
    model.option = "--pixels"
    assert "a bert model takes --tokens" in encoding.complaint(model)
    encoding.folder = own_file
    assert "is not a folder" in encoding.complaint(model)


def test_a_late_failure_keeps_the_earlier_output(encoding):
    model = Model("vit")
    encoding.check(model)
    earlier, batch = encoding.out.read_bytes(), np.concatenate([2 * model.batch, model.batch])
    batch[-1] = np.sign(batch[-1]) * 3e38
    result = encoding.run(model, "--batch", BATCH, batch=batch, status=1)
    assert "sequence 5 overflow" in result.stderr
    assert encoding.out.read_bytes() == earlier
    assert list(encoding.out.parent.iterdir()) == [encoding.out]


def test_only_a_regular_file_that_is_no_input_is_replaced(encoding):
    model, pipe, link = Model("bert"), encoding.root / "pipe", encoding.root / "link"
    os.mkfifo(pipe)
    for out in (pipe, encoding.root, f"{encoding.root}/new/"):
        assert "not a regular file" in encoding.complaint(model, "--out", out)
    assert "overwrite an input" in encoding.complaint(model, "--out", encoding.root / "tokens.npy")
    encoding.out.parent.mkdir()
    encoding.out.touch()
    link.symlink_to(encoding.out)
    encoding.check(model, "--out", link)
    assert link.is_symlink()
