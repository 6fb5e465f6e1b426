"""Models as graphs of operations, with their gradients. See docs/nn.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._batch import Input
from ._binding import converter, ffi, from_c, is_opaque, lib
from ._declarations import PARAMETERS
from ._resource import Resource
from ._session import Function, find_function
from .context import FLOAT32, INT32, Context, Tensor, choose_context
from .weights import Weights

Precision = Literal["fp32", "mixed"]

OPERATIONS = {
    name.removeprefix("nn_"): name
    for name, parameters in PARAMETERS.items()
    if parameters[:1] == ("graph",) and not name.startswith(("graph_", "cascade_"))
}
# Of the parameters that are not pointers, those that may be left out.
DEFAULTS = {"reversed": False, "base": 0, "shift": 0}


class Value:
    """An array that a graph computes or is given. Arithmetic on it adds to the graph."""

    _c_type = "struct segue_value"
    __array_ufunc__ = None  # so that `array + value` comes to __radd__

    def __init__(self, graph: Graph, pointer: Any) -> None:
        self.graph = graph
        self._pointer = pointer
        self.shape: tuple[int, ...] = from_c(lib.segue_value_shape(pointer))
        self.dtype = INT32 if lib.segue_value_dtype(pointer) == lib.SEGUE_INT32 else FLOAT32

    @property
    def pointer(self) -> Any:
        return self.graph.pointer and self._pointer

    def _combine(self, operation: str, other: Value | ArrayLike, swap: bool = False) -> Value:
        if isinstance(other, int | float | np.number):
            other = self.graph.integer(other) if self.dtype == INT32 else self.graph.number(other)
        if not isinstance(other, Value):
            other = self.graph.input(self.graph.context._upload(other, self.dtype, "the operand"))
        operands = (other, self) if swap else (self, other)
        result: Value = getattr(self.graph, operation)(*operands)
        return result

    def __add__(self, other: Value | ArrayLike) -> Value:
        return self._combine("add", other)

    def __sub__(self, other: Value | ArrayLike) -> Value:
        return self._combine("subtract", other)

    def __rsub__(self, other: ArrayLike) -> Value:
        return self._combine("subtract", other, swap=True)

    def __mul__(self, other: Value | ArrayLike) -> Value:
        return self._combine("multiply", other)

    def __truediv__(self, other: Value | ArrayLike) -> Value:
        return self._combine("divide", other)

    def __rtruediv__(self, other: ArrayLike) -> Value:
        return self._combine("divide", other, swap=True)

    def __matmul__(self, other: Value | ArrayLike) -> Value:
        return self._combine("linear", other)

    def __neg__(self) -> Value:
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def _reduce(self, reduction: str, axis: int | None) -> Value:
        result: Value = self.graph.reduce(
            self, reduction, lib.SEGUE_ALL_AXES if axis is None else axis
        )
        return result

    def sum(self, axis: int | None = None) -> Value:
        return self._reduce("sum", axis)

    def mean(self, axis: int | None = None) -> Value:
        return self._reduce("mean", axis)

    def max(self, axis: int | None = None) -> Value:
        return self._reduce("max", axis)

    def __repr__(self) -> str:
        return f"Value(shape={self.shape}, dtype={self.dtype})"


def _bind(function: Function, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    """Keywords that name no parameter fill the last struct."""
    parameters = function.inputs[1:]
    if len(arguments) > len(parameters):
        raise TypeError(f"{function.name} takes {len(parameters)} arguments, not {len(arguments)}")
    rest = parameters[len(arguments) :]
    bound = {name: keywords.pop(name, DEFAULTS.get(name)) for name, _, _ in rest}
    if keywords:
        types = {name: kind.item if kind.kind == "pointer" else kind for name, kind, _ in rest}
        structs = [
            name for name, kind in types.items() if kind.kind == "struct" and not is_opaque(kind)
        ]
        if not structs or bound[structs[-1]] is not None:
            raise TypeError(f"{function.name} got an unexpected argument {min(keywords)!r}")
        bound[structs[-1]] = keywords
    for name, kind, _ in rest:
        if bound[name] is None and kind.kind != "pointer":
            raise TypeError(f"{function.name} is missing its argument {name!r}")
    return [*arguments, *bound.values()]


class Graph(Resource, c_type="graph"):
    """A forward pass with fixed shapes, which it runs and differentiates.

    Each C function that adds to a graph is a method, without `segue_` and `nn_`, such as
    `attention` and `layer_dense`. The fields of its `params` are keywords.
    """

    def __init__(
        self,
        weights: Weights | None = None,
        *,
        precision: Precision = "fp32",
        training: bool = False,
        seed: int = 0,
        loss_scale: float | None = None,
        context: Context | None = None,
    ) -> None:
        self.weights = (
            Weights(seed, context=choose_context(context)) if weights is None else weights
        )
        self.context = choose_context(context or self.weights.context)
        params = {
            "weights": self.weights,
            "precision": precision,
            "training": training,
            "seed": seed,
            "loss_scale": loss_scale,
        }
        self._make("graph_create", params, parents=[self.context, self.weights])

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPERATIONS:
            raise AttributeError(f"a Graph has no attribute or operation {name!r}")
        return partial(self._add, OPERATIONS[name])

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *OPERATIONS})

    def _add(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        if keywords.get("mixer"):
            keywords["mixer"] = self._mixer(keywords["mixer"])
        bound = _bind(find_function(function), arguments, keywords)
        used: list[Any] = []
        with self.context.lock:
            result = self._session.call(function, self, *bound, keep=used)
            self._call("graph_status")
            for each in used:  # such as a PAL state, which each run pushes to
                is_foreign = not isinstance(each, Resource) or each._session is not self._session
                if not (is_foreign or each is self or isinstance(each, Tensor)):
                    self._depend_on(each)
            return self._wrap(result)

    def _wrap(self, result: Any) -> Any:
        ctype = ffi.typeof(result)
        if ctype.kind == "struct":
            fields = {name: self._wrap(getattr(result, name)) for name, _ in ctype.fields}
            return SimpleNamespace(**fields)
        return Value(self, result) if result else None

    def _mixer(self, mix: Callable[[str, Value], Value]) -> Any:
        def add_layer(graph: object, name: Any, x: Any, residual: Any, user: object) -> Any:
            mixed = mix(from_c(name), Value(self, x))
            return (self.add(mixed, Value(self, residual)) if residual else mixed).pointer

        return self._session.callback("segue_block_params", "mixer", add_layer, ffi.NULL)

    @property
    def precision(self) -> Precision:
        """The one in use, after any fallback."""
        precision: Precision = self._describe("graph_precision")
        return precision

    def input(self, data: Input) -> Value:
        """What a tensor holds at each run; or a copy of an array."""
        tensor = data if isinstance(data, Tensor) else self.context.tensor(data)
        value: Value = self._add("graph_input", tensor)
        return value

    def parameter(
        self, name: str, shape: Sequence[int], *, mean: float = 0, deviation: float = 0
    ) -> Value:
        """The one of that name in the weights. If it is new, its values are normal."""
        initial = {"mean": mean, "deviation": deviation}
        value: Value = self._add("graph_parameter", name, shape, initial)
        return value

    def compact(
        self, x: Value, lengths: Value, leaving: Value, *, max_length: int = 0, **params: Any
    ) -> tuple[Value, Value]:
        """segue_nn_compact, which gives new lengths as well."""
        with self.context.lock:
            given = {"lengths": lengths, "max_length": max_length}
            sequences = converter(ffi.typeof("segue_sequences *"))(given, "sequences", [])
            packed = self._add("nn_compact", x, sequences, leaving=leaving, **params)
            return packed, Value(self, sequences.lengths)

    def pal_transformer(self, name: str, x: Value, blocks: int, **params: Any) -> Value:
        """`heads` and `memory` are the PAL layers', and not those of segue_block_params."""
        pal = {key: params.pop(key) for key in ("heads", "memory") if key in params}
        params["pal"] = pal | params.get("pal", {})
        value: Value = self._add("pal_transformer", name, x, blocks, **params)
        return value

    def _result(self, function: str, value: Value, out: Tensor | None) -> Tensor:
        tensor = self.context.zeros(value.shape, value.dtype) if out is None else out
        self._call(function, value, tensor)
        return tensor

    def output(self, value: Value, out: Tensor | None = None) -> Tensor:
        """A tensor that each run writes the value to."""
        return self._result("graph_output", value, out)

    def gradient(self, value: Value, out: Tensor | None = None) -> Tensor:
        """A tensor that each run writes the objective's gradient with respect to the value to."""
        return self._result("graph_output_gradient", value, out)

    def differentiate(self, objective: Value, gradient: Input | None = None) -> None:
        """Has each run differentiate the sum of `objective` times `gradient`, by default ones."""
        given = self.context._upload_all(FLOAT32, gradient=gradient)
        self._call("graph_differentiate", objective, given.get("gradient"))

    def run(self) -> None:
        """Queues the work, after which nothing can be added."""
        self._call("graph_run")
