"""The calls into the library that growth.py measures: `growth_calls.py NAME SIZE`."""

import os
import sys
from pathlib import Path

import numpy as np
import segue

random = np.random.default_rng(0)


def stream(pushes: int) -> None:
    """Nothing is taken until the end, so the segments gather."""
    scan = segue.Stream(np.zeros((3, 3)), np.zeros((3, 3)))
    for _ in range(pushes):
        scan.push(random.normal(size=(500, 3)))
    scan.finish()
    scan.take()


def chain(nodes: int) -> None:
    graph = segue.Graph()
    x = value = graph.input(np.ones((4, 8), np.float32))
    for _ in range(nodes // 2):
        value = value * x + x
    graph.differentiate(value.sum())
    gradient = graph.gradient(x)
    graph.run()
    gradient.numpy()


def parameters(count: int) -> None:
    graph = segue.Graph(training=True)
    value = graph.input(np.ones((4, 8), np.float32))
    for index in range(count):
        value = value + graph.parameter(f"layer.{index}", (8,))
    segue.Trainer(value.mean(), steps=2).run(checkpoint="checkpoint.safetensors")
    Path("checkpoint.safetensors").unlink()


def tensors(count: int) -> None:
    weights = segue.Weights()
    for index in range(count):
        weights[f"layer.{index}"] = np.zeros(8)
    weights.save("weights.safetensors")
    segue.Weights().load("weights.safetensors")


if __name__ == "__main__":
    segue.set_default_context(os.environ["SEGUE_DEVICE"])
    calls = {call.__name__: call for call in (stream, chain, parameters, tensors)}
    calls[sys.argv[1]](int(sys.argv[2]))
