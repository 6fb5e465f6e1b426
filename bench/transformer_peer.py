"""Times in PyTorch what `segue bench gemm`, `attention` and `transformer` time."""

import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

HEAD_WIDTH = 64
LEAST_REPEATS = 3

Sizes = tuple[int, ...]
Call = Callable[[], object]


@dataclass(frozen=True)
class Mode:
    """A way to run PyTorch."""

    title: str
    dtype: str
    captured: bool = False


FP32 = Mode("fp32", "float32")
FP16 = Mode("fp16", "float16")
FP16_GRAPH = Mode("fp16, CUDA graph", "float16", captured=True)


class Peer:
    """PyTorch on one device, timed as Segue is: the median from the call to the end of the wait."""

    def __init__(self, device: str, budget_ms: int) -> None:
        self._torch: Any = importlib.import_module("torch")
        self._torch.set_float32_matmul_precision("highest")  # no TF32
        self._torch.manual_seed(0)
        self._device = self._torch.device(device)
        self._budget_ms = budget_ms
        self.on_gpu: bool = self._device.type == "cuda"
        name = "the CPU"
        if self.on_gpu:
            self._torch.cuda.set_device(self._device.index or 0)
            name = self._torch.cuda.get_device_name()
        self.description = f"PyTorch {self._torch.__version__} on {name}"

    def time(self, part: str, sizes: Sizes, op: str, mode: Mode) -> float:
        """Milliseconds for one operation of a part of `segue bench`."""
        build = {"gemm": self._gemm, "attention": self._attention, "transformer": self._encoder}
        train = op == "train"
        try:
            with self._torch.set_grad_enabled(train):
                call = build[part](sizes, getattr(self._torch, mode.dtype), train)
                return self._captured_ms(call) if mode.captured else self._median_ms(call)
        finally:
            if self.on_gpu:
                self._torch.cuda.empty_cache()

    def _random(self, dtype: Any, *shape: int) -> Any:
        return self._torch.randn(shape, dtype=dtype, device=self._device)

    def _gemm(self, sizes: Sizes, dtype: Any, _train: bool) -> Call:
        rows, columns, depth = sizes
        left, right = self._random(dtype, rows, depth), self._random(dtype, depth, columns)
        result = self._random(dtype, rows, columns)
        return lambda: self._torch.mm(left, right, out=result)

    def _attention(self, sizes: Sizes, dtype: Any, train: bool) -> Call:
        batch, length, heads, width = sizes
        *inputs, gradient = (
            self._random(dtype, batch, length, heads, width).transpose(1, 2) for _ in range(4)
        )
        for tensor in inputs:
            tensor.requires_grad_(train)

        def forward() -> Any:
            return self._torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)

        return (
            (lambda: self._torch.autograd.grad(forward(), inputs, gradient)) if train else forward
        )

    def _encoder(self, sizes: Sizes, dtype: Any, train: bool) -> Call:
        layers, width, batch, length = sizes
        layer = self._torch.nn.TransformerEncoderLayer(
            width,
            nhead=width // HEAD_WIDTH,
            dim_feedforward=4 * width,
            dropout=0.0,
            activation="gelu",
            batch_first=True,
            device=self._device,
            dtype=dtype,
        )
        model = self._torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        model.train(train)
        x, gradient = (self._random(dtype, batch, length, width) for _ in range(2))
        parameters = list(model.parameters())
        if train:
            return lambda: self._torch.autograd.grad(model(x), parameters, gradient)
        return lambda: model(x)

    def _captured_ms(self, call: Call) -> float:
        cuda = self._torch.cuda
        # What is set up lazily must be set up before the capture, and off the default stream.
        stream = cuda.Stream()
        stream.wait_stream(cuda.current_stream())
        with cuda.stream(stream):
            for _ in range(3):
                call()
        cuda.current_stream().wait_stream(stream)
        graph = cuda.CUDAGraph()
        with cuda.graph(graph, stream=stream):
            call()
        return self._median_ms(graph.replay)

    def _once_ms(self, call: Call) -> float:
        started = time.perf_counter()
        call()
        if self.on_gpu:
            self._torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - started)

    def _median_ms(self, call: Call) -> float:
        self._once_ms(call)
        warmed = 0.0
        while warmed < self._budget_ms / 3:
            warmed += self._once_ms(call)
        times: list[float] = []
        deadline = time.perf_counter() + self._budget_ms / 1e3
        while len(times) < LEAST_REPEATS or time.perf_counter() < deadline:
            times.append(self._once_ms(call))
        return statistics.median(times)
