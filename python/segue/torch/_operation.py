"""Autograd for a pair of the library's calls, of which the second needs nothing from the first."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._calls import refuse_second_derivatives, run
from ._links import Call, Output


class Operation(NamedTuple):
    """The calls are forward(problem, outputs...) and backward(problem, theirs..., gradients)."""

    forward: str
    backward: str
    outputs: Mapping[str, Output]
    settings: Mapping[str, Any]  # the problem's fields that are not tensors

    def __call__(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
        """The outputs, on the device of the first input."""
        return _Function.apply(self, list(inputs), *inputs.values())  # type: ignore[no-any-return,no-untyped-call]


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, operation: Operation, names: list[str], *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.operation, ctx.names = operation, names
        ctx.save_for_backward(*tensors)
        call = Call(
            operation.forward,
            dict(zip(names, tensors, strict=True)),
            operation.outputs,
            lambda given, wanted: ({**given, **operation.settings}, *wanted.values()),
        )
        return tuple(run(tensors[0].device, call).values())

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        operation: Operation = ctx.operation
        inputs = dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        needs = zip(ctx.names, ctx.needs_input_grad[2:], strict=True)
        gradients = {name: Output(inputs[name].shape) for name, needed in needs if needed}
        inputs |= zip(operation.outputs, upstream, strict=True)

        def arguments(given: dict[str, Any], wanted: dict[str, Any]) -> tuple[Any, ...]:
            theirs = [given.pop(name) for name in operation.outputs]
            return {**given, **operation.settings}, *theirs, wanted

        found = run(upstream[0].device, Call(operation.backward, inputs, gradients, arguments))
        return None, None, *map(found.get, ctx.names)
