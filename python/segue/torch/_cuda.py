"""The CUDA driver's calls for memory and semaphores that another API exported."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from typing import Any

OPAQUE_FD = 1
TIMELINE_SEMAPHORE_FD = 9
DEDICATED = 1

_Reserved = c_uint * 16


class _Handle(ctypes.Union):
    _fields_ = (("fd", c_int), ("win32", c_void_p * 2))


class _MemoryDescription(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("handle", _Handle),
        ("size", c_uint64),
        ("flags", c_uint),
        ("reserved", _Reserved),
    )


class _BufferDescription(ctypes.Structure):
    _fields_ = (
        ("offset", c_uint64),
        ("size", c_uint64),
        ("flags", c_uint),
        ("reserved", _Reserved),
    )


class _SemaphoreDescription(ctypes.Structure):
    _fields_ = (("type", c_int), ("handle", _Handle), ("flags", c_uint), ("reserved", _Reserved))


class _SemaphoreValue(ctypes.Structure):
    """The parameters of a signal and of a wait, which agree in all that a timeline uses."""

    _fields_ = (
        ("value", c_uint64),
        ("other_kinds", _Reserved),
        ("flags", c_uint),
        ("reserved", _Reserved),
    )


class DriverError(RuntimeError):
    """The CUDA driver refused a call."""


class Driver:
    """One device's primary context, which is the one that PyTorch uses."""

    def __init__(self, ordinal: int) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self._context = c_void_p()
        device = c_int()
        self._call("cuDeviceGet", byref(device), ordinal)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), device)

    def call(self, name: str, *arguments: Any) -> None:
        """Calls the driver in this context, which need not be the thread's current one."""
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            self._call(name, *arguments)
        finally:
            self._call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def adopt(self, name: str, description: _MemoryDescription | _SemaphoreDescription) -> c_void_p:
        """Imports a file descriptor, and takes it over even if that fails."""
        imported = c_void_p()
        try:
            self.call(name, byref(imported), byref(description))
        except DriverError:
            os.close(description.handle.fd)
            raise
        return imported

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            text = c_char_p()
            self._library.cuGetErrorName(status, byref(text))
            raise DriverError(f"{name} failed with {text.value.decode() if text.value else status}")


class Memory:
    """An imported allocation, which torch.as_tensor takes as bytes."""

    def __init__(self, driver: Driver, fd: int, size: int, dedicated: bool) -> None:
        self._driver = driver
        self._handle = driver.adopt(
            "cuImportExternalMemory",
            _MemoryDescription(OPAQUE_FD, _Handle(fd), size, DEDICATED if dedicated else 0),
        )
        self._address = c_uint64()
        try:
            driver.call(
                "cuExternalMemoryGetMappedBuffer",
                byref(self._address),
                self._handle,
                byref(_BufferDescription(size=size)),
            )
        except DriverError:
            driver.call("cuDestroyExternalMemory", self._handle)
            raise
        self.__cuda_array_interface__ = {
            "version": 2,
            "shape": (size,),
            "typestr": "|u1",
            "data": (self._address.value, False),
        }

    def close(self) -> None:
        """No queued work may still use the memory."""
        self._driver.call("cuMemFree_v2", self._address)
        self._driver.call("cuDestroyExternalMemory", self._handle)


class Semaphore:
    """An imported timeline semaphore."""

    def __init__(self, driver: Driver, fd: int) -> None:
        self._driver = driver
        self._handle = driver.adopt(
            "cuImportExternalSemaphore", _SemaphoreDescription(TIMELINE_SEMAPHORE_FD, _Handle(fd))
        )

    def signal(self, value: int, stream: int) -> None:
        """Raises the semaphore to `value` when the stream's work so far is done."""
        self._queue("cuSignalExternalSemaphoresAsync", value, stream)

    def wait(self, value: int, stream: int) -> None:
        """Holds the stream's later work until the semaphore has reached `value`."""
        self._queue("cuWaitExternalSemaphoresAsync", value, stream)

    def close(self) -> None:
        """No queued work may still use the semaphore."""
        self._driver.call("cuDestroyExternalSemaphore", self._handle)

    def _queue(self, name: str, value: int, stream: int) -> None:
        parameters = _SemaphoreValue(value)
        self._driver.call(name, byref(self._handle), byref(parameters), 1, c_void_p(stream))
