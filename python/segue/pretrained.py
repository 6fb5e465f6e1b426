"""BERT, DistilBERT, GPT-2 and ViT, from Hugging Face's folders. See docs/pretrained.md."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from numpy.typing import ArrayLike

from ._binding import Array, FilePath, as_array, ffi, from_c, pack, unpack
from .context import FLOAT32, INT32, Context
from .errors import BadArgumentError
from .graph import Graph, Precision
from .weights import Weights


class Pretrained:
    """Loads a folder into `weights`. In a graph over them it is the `model` of the operations
    `pretrained_forward`, `pretrained_embed` and so on."""

    _c_type = "struct segue_pretrained"

    def __init__(
        self,
        folder: FilePath,
        *,
        weights: Weights | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> None:
        self.weights = Weights(context=context) if weights is None else weights
        self.pointer = ffi.new("segue_pretrained *")
        self.weights._call("pretrained_load", folder, name, self.pointer)
        self.config: SimpleNamespace = from_c(self.pointer)

    def _encode(self, precision: Precision, max_length: int = 0, **arrays: Array) -> Array:
        with self.weights.context.lock:
            graph = Graph(self.weights, precision=precision)
            inputs: dict[str, Any] = {name: graph.input(each) for name, each in arrays.items()}
            states = graph.output(graph.pretrained_forward(self, max_length=max_length, **inputs))
            graph.run()
            return states.numpy()

    def encode(
        self,
        tokens: Iterable[ArrayLike],
        token_types: Iterable[ArrayLike] | None = None,
        *,
        precision: Precision = "fp32",
    ) -> list[Array]:
        """The last hidden states, [length, width], of each sequence of ids."""
        packed, lengths = pack("tokens", tokens, INT32)
        arrays = {"tokens": packed, "lengths": lengths}
        if token_types is not None:
            arrays["token_types"], type_lengths = pack("token_types", token_types, INT32)
            if type_lengths.tolist() != lengths.tolist():
                raise BadArgumentError("token_types and tokens have different lengths")
        return unpack(self._encode(precision, int(lengths.max(initial=0)), **arrays), lengths)

    def encode_images(self, pixels: ArrayLike, *, precision: Precision = "fp32") -> Array:
        """[B, channels, height, width] gives [B, 1 + patches, width]."""
        return self._encode(precision, pixels=as_array(pixels, FLOAT32, "pixels"))
