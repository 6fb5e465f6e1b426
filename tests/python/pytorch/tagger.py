"""A model with every module. Under torchrun, each process saves the gradients of its share."""

import sys
from pathlib import Path

import segue.torch as st
import torch
from problems import HEADS, LEVELS, C, K, leaves, segmentation

WIDTH = 6
LENGTHS = torch.tensor([9, 2, 5, 6])


class Tagger(torch.nn.Module):
    def __init__(self, seed=0, **options):
        super().__init__()
        torch.manual_seed(seed)
        self.mixer = st.MPAL(WIDTH, heads=HEADS, levels=LEVELS)
        self.scores = torch.nn.Linear(WIDTH, C)
        self.crf = st.SemiCRF(C, K, **options)

    def forward(self, x, labels, boundaries, lengths):
        emission = self.scores(x + self.mixer(x, lengths=lengths))
        return self.crf(emission, labels, boundaries, lengths=lengths)


def batch(device="cpu", rows=slice(None)):
    """Padded to the longest of those rows."""
    longest = int(LENGTHS[rows].max())
    x = leaves({"x": (4, 9, WIDTH)}, device)["x"].detach()
    arrays = (x, *segmentation(device, batch=4, length=9))
    return (*(array[rows, :longest] for array in arrays), LENGTHS[rows])


def train(model, data):
    """Takes a step, since some faults show only in the second, and returns the next gradients."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(2):
        optimizer.zero_grad()
        model(*data).backward()
        optimizer.step()
    return [parameter.grad for parameter in model.parameters()]


if __name__ == "__main__":
    folder, device, backend = sys.argv[1:]
    st.use_device(backend, device)
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(Tagger(seed=rank).to(device))
    found = train(model, batch(device, slice(2 * rank, 2 * rank + 2)))
    torch.save(found, Path(folder) / f"{rank}.pt")
    torch.distributed.destroy_process_group()
