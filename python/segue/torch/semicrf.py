"""The Semi-CRF as functions. docs/semicrf.md defines the model.

`emission` is padded [B,T,C] or packed [N,C], `duration` is [K,C], and `transition` is [C,C] or
[K,C,C], from the previous label to the next.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import torch
from torch import Tensor

from ..errors import BadArgumentError
from ..semicrf import BY_POSITION
from ._calls import (
    Integers,
    floats,
    integers,
    length_bound,
    refuse_second_derivatives,
    run,
    untraced,
)
from ._links import Call, Output
from ._masks import Mask

if TYPE_CHECKING:
    from typing_extensions import Unpack

Reduction = Literal["none", "sum", "mean"]
OPTIONAL_SCORES = ("tail", "start", "end", "initial", "final")
SETTINGS = ("centre", "working_bytes", "sequential")
# Sets what a loss is taken against apart from the model's own constraints.
TARGET = "target "


class Constraints(NamedTuple):
    """What is known by position. Only the segmentations that fit all three are counted."""

    labels: Tensor | None = None  # negative if unknown
    boundaries: Tensor | None = None  # positive where a segment must start, negative where none may
    allowed: Tensor | None = None  # as emission: false rules a label out


class BatchOptions(TypedDict, total=False):
    """The fields of segue_semicrf that go with a batch, and `mask` in place of `lengths`."""

    lengths: Integers | None
    mask: Tensor | None
    start: Tensor | None
    end: Tensor | None
    constraints: Constraints | None
    max_length: int | None
    working_bytes: int | None
    sequential: bool


class Options(BatchOptions, total=False):
    """Those, and the rest of the model."""

    tail: Tensor | None
    initial: Tensor | None
    final: Tensor | None
    centre: bool


class Decoding(NamedTuple):
    """The best segmentation of each sequence."""

    score: Tensor  # [B]
    labels: Tensor  # by position; -1 in padding and in a sequence that has no segmentation
    boundaries: Tensor  # by position; true where a segment starts
    segments: Tensor  # [M,4]: sequence, begin, end (exclusive) and label


class Marginals(NamedTuple):
    """Probabilities in the emission's shape, which are 0 in padding."""

    log_z: Tensor
    labels: Tensor  # that the position has the label
    starts: Tensor  # that a segment of the label starts there
    ends: Tensor  # that it is the last position of such a segment


class _Problem:
    """A call's arguments, as the library takes them."""

    def __init__(
        self,
        emission: Tensor,
        duration: Tensor,
        transition: Tensor,
        options: Mapping[str, Any],
        target: Constraints | None = None,
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected argument {min(unknown)!r}")
        scores = {"emission": emission, "duration": duration, "transition": transition}
        self.scores = floats(scores | {name: options.get(name) for name in OPTIONAL_SCORES})
        self.settings = {name: options[name] for name in SETTINGS if name in options}
        self.device = emission.device
        constraints = options.get("constraints")
        self.integers = integers(constraints._asdict()) if constraints else {}
        if target:
            self.integers |= {TARGET + name: x for name, x in integers(target._asdict()).items()}

        lengths, self.mask = options.get("lengths"), None
        if options.get("mask") is not None:
            self.mask = Mask(options["mask"], lengths, self.device)
            lengths = self.mask.lengths
            for name in self.scores.keys() & BY_POSITION:
                self.scores[name] = self.mask.gather(name, self.scores[name])
            self.integers = {name: self.mask.gather(name, x) for name, x in self.integers.items()}
        self.integers |= integers({"lengths": lengths})
        self.settings["max_length"] = length_bound(
            emission, self.integers.get("lengths"), options.get("max_length")
        )
        sequences = self.integers.get("lengths", emission).shape[:1]
        self.totals = Output(sequences, torch.promote_types(emission.dtype, torch.float32))

    def take_inputs(self) -> dict[str, Tensor]:
        """Lets go of the tensors, so that autograd alone decides how long they live."""
        inputs, self.scores, self.integers = self.scores | self.integers, {}, {}
        return inputs

    def call(
        self,
        function: str,
        inputs: Mapping[str, Tensor],
        outputs: Mapping[str, Output],
        rest: Callable[[dict[str, Any], dict[str, Any]], Iterable[Any]],
    ) -> Call:
        """`rest` gives the arguments after the model, and takes out the inputs that it uses."""

        def arguments(given: dict[str, Any], wanted: dict[str, Any]) -> Iterable[Any]:
            later = rest(given, wanted)
            return given | self.settings, *later

        return Call(function, inputs, outputs, arguments)

    def differentiate(
        self,
        function: str,
        inputs: Mapping[str, Tensor],
        names: Iterable[str],
        result: Callable[[str, Tensor], Tensor],
    ) -> tuple[Tensor, list[Tensor]]:
        """The totals and the gradients of their sum, weighed by any input called weights."""
        gradients = {name: Output(inputs[name].shape) for name in names}

        def rest(given: dict[str, Any], wanted: dict[str, Any]) -> Iterable[Any]:
            totals = wanted.pop("totals")
            weighed = given.pop("weights", None), totals, wanted or None
            if function == "semicrf_logz":
                return weighed if gradients else [totals]
            targets = [name for name in given if name.startswith(TARGET)]
            return {name.removeprefix(TARGET): given.pop(name) for name in targets}, *weighed

        called = "semicrf_marginals" if gradients and function == "semicrf_logz" else function
        call = self.call(called, inputs, {"totals": self.totals} | gradients, rest)
        found = run(self.device, call._replace(result=result))
        return found.pop("totals"), list(found.values())

    def in_place(self, values: Tensor) -> Tensor:
        """An output by position, where the mask had it."""
        return self.mask.scatter(values) if self.mask else values


class _Total(torch.autograd.Function):
    """A sum finds its gradients on the way forward, so a training step is one call.

    Separate totals may be weighed in any way, so their backward pass is a second call.
    """

    @staticmethod
    def forward(
        ctx: Any,
        function: str,
        problem: _Problem,
        reduction: Reduction,
        wanted: list[str],
        inputs: dict[str, Tensor],
        *leaves: Tensor,
    ) -> Tensor:
        if reduction == "none":
            ctx.second_call = function, problem, list(inputs), wanted
            ctx.save_for_backward(*inputs.values())
            return problem.differentiate(function, inputs, (), lambda _, x: x.clone())[0]

        share = 1 / max(math.prod(problem.totals.shape), 1) if reduction == "mean" else 1.0
        total, gradients = problem.differentiate(
            function, inputs, wanted, lambda name, x: (x.sum() if name == "totals" else x) * share
        )
        ctx.second_call = None
        ctx.save_for_backward(*gradients)
        return total

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        if ctx.second_call:
            function, problem, names, wanted = ctx.second_call
            # The library refuses weights that are not finite, but a GradScaler must see them.
            scale = weights.norm(math.inf) if len(weights) else 0.0
            inputs = dict(zip(names, ctx.saved_tensors, strict=True))
            inputs["weights"] = (weights / scale).nan_to_num()
            _, gradients = problem.differentiate(function, inputs, wanted, lambda _, x: x * scale)
        else:
            gradients = torch._foreach_mul(ctx.saved_tensors, weights)
        return None, None, None, None, None, *gradients


def _total(function: str, problem: _Problem, reduction: Reduction) -> Tensor:
    if reduction not in ("none", "sum", "mean"):
        raise BadArgumentError(f"reduction is {reduction!r}; expected none, sum or mean")
    inputs = problem.take_inputs()
    wanted = [name for name, x in inputs.items() if x.requires_grad and torch.is_grad_enabled()]
    leaves = [inputs[name] for name in wanted]
    total: Tensor = _Total.apply(function, problem, reduction, wanted, inputs, *leaves)  # type: ignore[no-untyped-call]
    return total


@untraced
def semicrf_log_z(
    emission: Tensor,
    duration: Tensor,
    transition: Tensor,
    *,
    reduction: Reduction = "none",
    **options: Unpack[Options],
) -> Tensor:
    """The log of the summed weight of each sequence's segmentations."""
    return _total("semicrf_logz", _Problem(emission, duration, transition, options), reduction)


@untraced
def semicrf_loss(
    emission: Tensor,
    duration: Tensor,
    transition: Tensor,
    labels: Tensor,
    boundaries: Tensor | None = None,
    *,
    reduction: Reduction = "mean",
    **options: Unpack[Options],
) -> Tensor:
    """The negative log-likelihood of a segmentation.

    A segment starts where the label changes, and where `boundaries` is true. If the model forbids
    the segmentation, its loss is +inf and it adds nothing to the gradients.
    """
    if boundaries is None:
        boundaries = torch.zeros_like(labels, dtype=torch.bool)
    problem = _Problem(emission, duration, transition, options, Constraints(labels, boundaries))
    return _total("semicrf_loss", problem, reduction)


@untraced
def semicrf_partial_loss(
    emission: Tensor,
    duration: Tensor,
    transition: Tensor,
    labels: Tensor | None = None,
    boundaries: Tensor | None = None,
    allowed: Tensor | None = None,
    *,
    reduction: Reduction = "mean",
    **options: Unpack[Options],
) -> Tensor:
    """The negative log-likelihood of all the segmentations that fit, as in Constraints."""
    known = Constraints(labels, boundaries, allowed)
    problem = _Problem(emission, duration, transition, options, known)
    return _total("semicrf_partial_loss", problem, reduction)


@untraced
def semicrf_marginals(
    emission: Tensor, duration: Tensor, transition: Tensor, **options: Unpack[Options]
) -> Marginals:
    """Log Z and the probabilities by position. No gradient passes through them."""
    problem = _Problem(emission, duration, transition, options)
    call = problem.call(
        "semicrf_marginals",
        problem.take_inputs(),
        {"log_z": problem.totals} | dict.fromkeys(BY_POSITION, Output(emission.shape)),
        lambda _, wanted: (None, wanted["log_z"], {name: wanted[name] for name in BY_POSITION}),
    )
    found = run(problem.device, call)
    return Marginals(found["log_z"], *(problem.in_place(found[name]) for name in BY_POSITION))


@untraced
def semicrf_decode(
    emission: Tensor, duration: Tensor, transition: Tensor, **options: Unpack[Options]
) -> Decoding:
    """The best segmentations. It always waits, for their number. No gradient passes."""
    problem = _Problem(emission, duration, transition, options)
    positions = emission.shape[:-1]
    outputs = {
        "score": problem.totals,
        "labels": Output(positions, torch.int32),
        "boundaries": Output(positions, torch.int32),
        "segments": Output((positions.numel(), 4), torch.int32),
        "segment_count": Output((1,), torch.int32),
    }
    call = problem.call("semicrf_decode", problem.take_inputs(), outputs, lambda _, x: [x])
    found = run(problem.device, call, deferrable=False)
    segments = found["segments"][: int(found["segment_count"])].long()
    if problem.mask:
        sequence, begin, end, label = segments.unbind(1)
        places = problem.mask.places
        segments = torch.stack(
            [sequence, places[sequence, begin], places[sequence, end - 1] + 1, label], 1
        )
    labels, boundaries = found["labels"].long(), found["boundaries"].bool()
    return Decoding(
        found["score"], problem.in_place(labels), problem.in_place(boundaries), segments
    )
