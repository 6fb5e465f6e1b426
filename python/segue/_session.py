"""Calls the library under a lock, and destroys its objects in a safe order.

Python may finalise objects in any order, on any thread, and in the middle of a callback. So a
finaliser only gives up its handle, which is destroyed once those that depend on it have been, and
while no call is under way.
"""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

from . import errors
from ._binding import Converter, converter, ffi, from_c, lib, take_notes
from ._declarations import PARAMETERS

EXCEPTIONS = {
    lib.SEGUE_BAD_ARGUMENT: errors.BadArgumentError,
    lib.SEGUE_BAD_VALUE: errors.BadValueError,
    lib.SEGUE_PAST_LIMIT: errors.PastLimitError,
    lib.SEGUE_NO_DEVICE: errors.NoDeviceError,
    lib.SEGUE_OUT_OF_MEMORY: errors.OutOfMemoryError,
    lib.SEGUE_DEVICE_FAILED: errors.DeviceFailedError,
    lib.SEGUE_BAD_FILE: errors.BadFileError,
}
FORKED = "the drivers do not survive a fork; start processes by the 'spawn' method"


class Function:
    """A public function. A leading context, a trailing error and `T **` outputs are implied."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.address = getattr(lib, f"segue_{name}")
        ctype = ffi.typeof(self.address)
        self.result = ctype.result
        self.returns_status = self.result is ffi.typeof("segue_status")
        parameters = list(zip(PARAMETERS[name], ctype.args, strict=True))
        self.takes_context = ctype.args[:1] == (ffi.typeof("segue_context *"),)
        self.takes_error = ctype.args[-1:] == (ffi.typeof("segue_error *"),)
        self.inputs: list[tuple[str, Any, Converter]] = []
        self.outputs: list[tuple[int, Any]] = []
        for place in range(self.takes_context, len(parameters) - self.takes_error):
            parameter, kind = parameters[place]
            if kind.kind == "pointer" and kind.item.kind == "pointer":
                self.outputs.append((place, kind))
            else:
                self.inputs.append((parameter, kind, converter(kind)))


find_function = cache(Function)


class Handle:
    __slots__ = ("dependents", "destroy", "given_up", "keep", "parents", "pointer")

    def __init__(self, pointer: Any, destroy: Any, keep: object) -> None:
        self.pointer = pointer
        self.destroy = destroy
        self.parents: list[Handle] = []
        self.keep = keep
        self.given_up = False
        self.dependents: dict[Handle, None] = {}

    def close(self) -> None:
        while self.dependents:
            self.dependents.popitem()[0].close()
        pointer, self.pointer = self.pointer, None
        if pointer is None:
            return
        if self.destroy:
            self.destroy(pointer)
        self.keep = None
        for parent in self.parents:
            parent.dependents.pop(self, None)
            if parent.given_up and not parent.dependents:
                parent.close()


class Session:
    """What a context shares with all that is made from it. An object on the host has its own."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.context: Handle | None = None
        self.forked = False
        self._calls = 0
        self._garbage: deque[Handle] = deque()
        self._raised: BaseException | None = None

    def context_pointer(self) -> Any:
        if self.context is None:
            return ffi.NULL
        if self.context.pointer is None:
            raise errors.BadArgumentError("the context is closed")
        return self.context.pointer

    def check(self, status: int, error: Any = None) -> None:
        if status:
            message = error.message if error else lib.segue_context_error(self.context_pointer())
            raise EXCEPTIONS[status](from_c(message))

    def invoke(self, address: Any, *arguments: Any) -> Any:
        """Calls with C's values. The caller holds the lock, and goes on to check and collect."""
        if self.forked:
            raise errors.DeviceFailedError(FORKED)
        self._calls += 1
        try:
            return address(*arguments)
        finally:
            self._calls -= 1
            if self._raised is not None:
                raised, self._raised = self._raised, None
                raise raised

    def call(self, name: str, *arguments: Any, keep: list[Any] | None = None) -> Any:
        """Calls segue_NAME. Gives its result, or if that is a status, its implied outputs.

        `keep` gets what the converted arguments point to, for a call that holds on to them.
        """
        function = find_function(name)
        keep = [] if keep is None else keep
        with self.lock:
            values = [self.context_pointer()] if function.takes_context else []
            for value, (parameter, kind, convert) in zip(arguments, function.inputs, strict=True):
                absent = value is None and kind.kind == "pointer"
                values.append(ffi.NULL if absent else convert(value, parameter, keep))
            for place, kind in function.outputs:
                values.insert(place, ffi.new(kind))
            error = ffi.new("segue_error *") if function.takes_error else None
            try:
                result = self.invoke(function.address, *values, *([error] if error else []))
                if not function.returns_status:
                    return result
                self.check(result, error)
            finally:
                self.collect()
            outputs = [
                take_notes(values[place][0]) if "segue_note" in kind.cname else values[place][0]
                for place, kind in function.outputs
            ]
            return outputs[0] if len(outputs) == 1 else outputs or None

    def callback(self, struct: str, field: str, function: Callable[..., Any], failure: Any) -> Any:
        """For a struct's field. If it raises, C gets `failure`, and the call raises on return."""

        def remember(kind: object, exception: BaseException, traceback: Any) -> None:
            self._raised = self._raised or exception.with_traceback(traceback)

        ctype = dict(ffi.typeof(struct).fields)[field].type
        return ffi.callback(ctype, function, failure, remember)

    def collect(self) -> None:
        if self._garbage:
            self.invoke(self._collect)

    def _collect(self) -> None:
        while self._garbage:
            handle = self._garbage.popleft()
            handle.given_up = True
            if not handle.dependents:
                handle.close()

    def give_up(self, handle: Handle) -> None:
        self._garbage.append(handle)
        if not self.forked and self.lock.acquire(blocking=False):
            try:
                if not self._calls:
                    self.invoke(self._collect)
            finally:
                self.lock.release()

    def close(self, handle: Handle) -> None:
        if self.forked:
            return
        with self.lock:
            if self._calls:
                raise errors.BadArgumentError("nothing can be closed during a callback")
            self.invoke(handle.close)


def call(name: str, *arguments: Any) -> Any:
    """For the functions that need no context."""
    return Session().call(name, *arguments)


device_sessions: weakref.WeakSet[Session] = weakref.WeakSet()
_drivers_process: int | None = None


def claim_drivers() -> None:
    """A child inherits started drivers without their threads, and would wait for those for ever."""
    global _drivers_process
    if _drivers_process not in (None, os.getpid()):
        raise errors.DeviceFailedError(FORKED)
    _drivers_process = os.getpid()


@atexit.register
def _close_contexts() -> None:
    """Drivers are unloaded before the last finalisers run."""
    for session in list(device_sessions):
        if session.context and not session.forked and session.lock.acquire(blocking=False):
            session.close(session.context)
            session.lock.release()


def _disown_contexts() -> None:
    for session in device_sessions:
        session.forked, session.lock = True, threading.RLock()


os.register_at_fork(after_in_child=_disown_contexts)
