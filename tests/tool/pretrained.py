"""Tiny model folders as transformers saves them, and their forward passes in float64.

Each pass is written out from its own model's definition. All have the same widths and rows, as each
new shape may compile kernels.
"""

import json
import math

import numpy as np

WIDTH, HEADS, HIDDEN, LAYERS = 24, 3, 40, 2
VOCABULARY, POSITIONS = 19, 11
BATCH, LENGTH = 3, 7
IMAGE, PATCH = (2, 9, 10), (4, 3)  # six patches, and a margin on both axes

SHARED = {
    "hidden_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "intermediate_size": HIDDEN,
    "layer_norm_eps": 0.01,
}
TEXT = {"vocab_size": VOCABULARY, "max_position_embeddings": POSITIONS}
CONFIGS = {
    "bert": SHARED | TEXT | {"type_vocab_size": 3, "position_embedding_type": "absolute"},
    "distilbert": TEXT | {"dim": WIDTH, "n_layers": LAYERS, "n_heads": HEADS, "hidden_dim": HIDDEN},
    "gpt2": {
        "vocab_size": VOCABULARY,
        "n_positions": POSITIONS,
        "n_embd": WIDTH,
        "n_layer": LAYERS,
        "n_head": HEADS,
        "n_inner": HIDDEN,
        "layer_norm_epsilon": 0.02,
    },
    "vit": SHARED | {"num_channels": IMAGE[0], "image_size": IMAGE[1:], "patch_size": PATCH},
}
ACTIVATIONS = {
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_new": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
}
NUMPY_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I8": "i1"}


def to_bytes(array, dtype):
    if dtype == "BF16":
        return (array.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    return array.astype(NUMPY_TYPES[dtype]).tobytes()


def write_safetensors(path, tensors, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in sorted(tensors.items()):
        kind = {"int64": "I64", "int8": "I8"}.get(array.dtype.name, dtype)
        begin, data = len(data), data + to_bytes(array, kind)
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [begin, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def attend(queries, keys, values, causal=False):
    heads = []
    for q, k, v in zip(*(np.split(x, HEADS, 1) for x in (queries, keys, values)), strict=True):
        weights = np.exp(q @ k.T / math.sqrt(q.shape[1]))
        weights = np.tril(weights) if causal else weights
        heads.append(weights / weights.sum(1, keepdims=True) @ v)
    return np.hstack(heads)


class Model:
    """A pass over one sequence draws each tensor when it first needs it."""

    def __init__(self, architecture, **settings):
        self.config = {"model_type": architecture} | CONFIGS[architecture] | settings
        self.tensors = {}
        self.random = np.random.default_rng(1)
        self.encode = getattr(self, architecture)
        self.option = "--pixels" if architecture == "vit" else "--tokens"
        if architecture == "vit":
            self.batch = self.random.normal(size=(BATCH, *IMAGE))
        else:
            self.batch = self.random.integers(VOCABULARY, size=(BATCH, LENGTH))
        self.expected = np.array([self.encode(sequence) for sequence in self.batch])

    def tensor(self, name, *shape):
        """Multiples of 1/128 below 1, which every type holds exactly."""
        if name not in self.tensors:
            self.tensors[name] = self.random.integers(-60, 61, size=shape) / 128
        return self.tensors[name]

    def linear(self, name, x, width, bias=True):
        y = x @ self.tensor(f"{name}.weight", width, x.shape[1]).T
        return y + self.tensor(f"{name}.bias", width) if bias else y

    def conv1d(self, name, x, width):
        weight = self.tensor(f"{name}.weight", x.shape[1], width)
        return x @ weight + self.tensor(f"{name}.bias", width)

    def norm(self, name, x, epsilon):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + epsilon)
        if f"{name}.weight" not in self.tensors:
            self.tensors[f"{name}.weight"] = self.random.integers(64, 192, size=WIDTH) / 128
        return x * self.tensors[f"{name}.weight"] + self.tensor(f"{name}.bias", WIDTH)

    def words(self, ids):
        x = self.tensor("embeddings.word_embeddings.weight", VOCABULARY, WIDTH)[ids]
        return x + self.tensor("embeddings.position_embeddings.weight", POSITIONS, WIDTH)[: len(x)]

    def bert(self, ids, types=0):
        epsilon = self.config["layer_norm_eps"]
        activate = ACTIVATIONS[self.config.get("hidden_act", "gelu")]
        kinds = self.tensor("embeddings.token_type_embeddings.weight", 3, WIDTH)[types]
        x = self.norm("embeddings.LayerNorm", self.words(ids) + kinds, epsilon)
        for at in (f"encoder.layer.{i}." for i in range(LAYERS)):
            parts = (f"{at}attention.self.{part}" for part in ("query", "key", "value"))
            mixed = attend(*(self.linear(part, x, WIDTH) for part in parts))
            x = x + self.linear(at + "attention.output.dense", mixed, WIDTH)
            x = self.norm(at + "attention.output.LayerNorm", x, epsilon)
            inner = activate(self.linear(at + "intermediate.dense", x, HIDDEN))
            x = x + self.linear(at + "output.dense", inner, WIDTH)
            x = self.norm(at + "output.LayerNorm", x, epsilon)
        return x

    def distilbert(self, ids):
        x = self.norm("embeddings.LayerNorm", self.words(ids), 1e-12)
        for at in (f"transformer.layer.{i}." for i in range(LAYERS)):
            mixed = attend(*(self.linear(f"{at}attention.{part}_lin", x, WIDTH) for part in "qkv"))
            x = x + self.linear(at + "attention.out_lin", mixed, WIDTH)
            x = self.norm(at + "sa_layer_norm", x, 1e-12)
            inner = ACTIVATIONS["gelu"](self.linear(at + "ffn.lin1", x, HIDDEN))
            x = x + self.linear(at + "ffn.lin2", inner, WIDTH)
            x = self.norm(at + "output_layer_norm", x, 1e-12)
        return x

    def gpt2(self, ids):
        epsilon, hidden = self.config["layer_norm_epsilon"], self.config["n_inner"] or 4 * WIDTH
        x = self.tensor("wte.weight", VOCABULARY, WIDTH)[ids]
        x = x + self.tensor("wpe.weight", POSITIONS, WIDTH)[: len(ids)]
        for at in (f"h.{i}." for i in range(LAYERS)):
            parts = self.conv1d(at + "attn.c_attn", self.norm(at + "ln_1", x, epsilon), 3 * WIDTH)
            mixed = attend(*np.split(parts, 3, 1), causal=True)
            x = x + self.conv1d(at + "attn.c_proj", mixed, WIDTH)
            inner = self.conv1d(at + "mlp.c_fc", self.norm(at + "ln_2", x, epsilon), hidden)
            x = x + self.conv1d(at + "mlp.c_proj", ACTIVATIONS["gelu_new"](inner), WIDTH)
        return self.norm("ln_f", x, epsilon)

    def vit(self, image):
        epsilon, bias = self.config["layer_norm_eps"], self.config.get("qkv_bias", True)
        at = "embeddings.patch_embeddings.projection."
        kernel = self.tensor(at + "weight", WIDTH, IMAGE[0], *PATCH)
        rows = [self.tensor("embeddings.cls_token", 1, 1, WIDTH)[0, 0]]
        for top in range(0, IMAGE[1] - PATCH[0] + 1, PATCH[0]):
            for left in range(0, IMAGE[2] - PATCH[1] + 1, PATCH[1]):
                patch = image[:, top : top + PATCH[0], left : left + PATCH[1]]
                rows.append((kernel * patch).sum((1, 2, 3)) + self.tensor(at + "bias", WIDTH))
        x = rows + self.tensor("embeddings.position_embeddings", 1, len(rows), WIDTH)[0]
        for at in (f"encoder.layer.{i}." for i in range(LAYERS)):
            normed = self.norm(at + "layernorm_before", x, epsilon)
            parts = (f"{at}attention.attention.{part}" for part in ("query", "key", "value"))
            mixed = attend(*(self.linear(part, normed, WIDTH, bias) for part in parts))
            x = x + self.linear(at + "attention.output.dense", mixed, WIDTH)
            normed = self.norm(at + "layernorm_after", x, epsilon)
            inner = ACTIVATIONS["gelu"](self.linear(at + "intermediate.dense", normed, HIDDEN))
            x = x + self.linear(at + "output.dense", inner, WIDTH)
        return self.norm("layernorm", x, epsilon)

    def rename(self, *replacements):
        for old, new in replacements:
            self.tensors = {name.replace(old, new): x for name, x in self.tensors.items()}

    def add_head(self, prefix):
        self.tensors = {prefix + name: x for name, x in self.tensors.items()}
        self.tensors[prefix + "embeddings.position_ids"] = np.arange(POSITIONS)[None]
        self.tensors["classifier.weight"] = np.ones((2, WIDTH))

    def save(self, folder, dtype="F32", shards=0):
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(self.config, indent=2))
        if not shards:
            write_safetensors(folder / "model.safetensors", self.tensors, dtype)
            return
        files = {name: f"model-{i % shards}.safetensors" for i, name in enumerate(self.tensors)}
        for file in set(files.values()):
            held = {name: x for name, x in self.tensors.items() if files[name] == file}
            write_safetensors(folder / file, held, dtype)
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
