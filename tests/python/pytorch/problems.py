"""Seeded problems, and float64 references that PyTorch differentiates."""

import torch

# Kernels are built for each K and C, so nearly all tests share them.
B, T, K, C = 4, 11, 3, 4
LENGTHS = [11, 1, 7, 0]
HEADS, LEVELS = 3, 5


def leaves(shapes, device="cpu", seed=0):
    random = torch.Generator().manual_seed(seed)
    return {
        name: torch.randn(shape, generator=random).to(device).requires_grad_()
        for name, shape in shapes.items()
    }


def scores(device="cpu", *, batch=B, length=T, seed=0, full=True):
    rows = (batch, length, C)
    shapes = {"emission": rows, "duration": (K, C), "transition": (C, C)}
    if full:
        shapes |= {"tail": (C,), "start": rows, "end": rows, "initial": (C,), "final": (C,)}
    return leaves(shapes, device, seed)


def segmentation(device="cpu", *, batch=B, length=T):
    """Segments of two positions, some of which share their neighbour's label."""
    random = torch.Generator().manual_seed(1)
    labels = torch.randint(C, (batch, length), generator=random).repeat_interleave(2, 1)
    boundaries = (torch.arange(length) % 2 == 0).expand(batch, length)
    return labels[:, :length].to(device), boundaries.to(device)


def prefix_mask(lengths=LENGTHS, device="cpu"):
    return (torch.arange(T) < torch.tensor(lengths)[:, None]).to(device)


def in_float64(model):
    return {name: x.detach().cpu().double().requires_grad_() for name, x in model.items()}


def gradients(value, model):
    found = torch.autograd.grad(value, list(model.values()), materialize_grads=True)
    return dict(zip(model, found, strict=True))


def assert_near(actual, expected, tolerance=2e-4):
    torch.testing.assert_close(
        actual, expected, rtol=tolerance, atol=tolerance, check_dtype=False, check_device=False
    )


def segment_scores(model, sequence, begin, end, length):
    """By label, without the transition."""
    size = end - begin
    score = model["emission"][sequence, begin:end].sum(0) + model["duration"][min(size, K) - 1]
    if size > K:
        score = score + (size - K) * model["tail"]
    if "start" in model:
        score = score + model["start"][sequence, begin] + model["end"][sequence, end - 1]
        score = score + (begin == 0) * model["initial"] + (end == length) * model["final"]
    return score


def reference_total(model, lengths, labels=None, boundaries=None, add=torch.logsumexp):
    """The direct recurrence over the segmentations that have these labels and boundaries."""
    totals = []
    for sequence, length in enumerate(lengths):
        closed = [None]
        for end in range(1, length + 1):
            terms = []
            for begin in range(0 if "tail" in model else max(end - K, 0), end):
                score = segment_scores(model, sequence, begin, end, length)
                if begin > 0:
                    score = score + add(closed[begin][:, None] + model["transition"], 0)
                fits = torch.ones(C, dtype=torch.bool)
                if labels is not None:
                    known = labels[sequence, begin:end, None].cpu()
                    fits &= ((known < 0) | (known == torch.arange(C))).all(0)
                if boundaries is not None:
                    marks = boundaries[sequence, begin:end].cpu()
                    fits &= marks[0] & ~marks[1:].any()
                terms.append(score.where(fits, -1e4))
            closed.append(add(torch.stack(terms), 0))
        totals.append(add(closed[-1], 0) if length else torch.zeros((), dtype=torch.float64))
    return torch.stack(totals)


def operators(device="cpu"):
    shapes = {"signal": (B, T, HEADS), "measure": (HEADS, LEVELS, LEVELS)}
    edges = torch.linspace(-2, 2, LEVELS + 1).repeat(HEADS, 1)
    return leaves(shapes, device) | {"edges": edges.to(device).requires_grad_()}


def reference_relays(signal, edges, measure):
    """A grid of explicit relays."""
    on = torch.zeros(len(signal), HEADS, LEVELS, LEVELS, dtype=torch.bool)
    outputs = []
    for sample in signal[..., None, None].unbind(1):
        on = (on | (sample >= edges[:, 1:, None])) & (sample > edges[:, None, :-1])
        outputs.append((on * measure.tril()).sum((2, 3)))
    return torch.stack(outputs, 1)


def assert_finite_differences(function, model, step, tolerance):
    """Compares the gradient of each input with a central difference along a random direction."""
    random = torch.Generator().manual_seed(2)
    for name, gradient in gradients(function(**model), model).items():
        direction = torch.randn(gradient.shape, generator=random).to(gradient)
        with torch.no_grad():
            above, below = (
                function(**model | {name: model[name] + shift * direction})
                for shift in (step, -step)
            )
        slope = (gradient * direction).sum()
        assert slope.abs() > 5 * tolerance, f"the direction of {name} shows nothing"
        assert_near(slope, (above - below) / (2 * step), tolerance)
