"""Runs each test on every backend with CPU tensors and, if PyTorch has CUDA, with CUDA tensors."""

import os

import pytest
import segue.torch as st
import torch

BACKENDS = os.environ.get("SEGUE_TEST_DEVICES", "opencl,vulkan").split(",")
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    for device in DEVICES:
        st.use_device(request.param, device)
    return request.param


@pytest.fixture(params=DEVICES)
def device(request, backend):
    return request.param
