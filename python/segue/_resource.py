"""The bases of the classes that stand for the library's objects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from . import errors
from ._binding import FilePath, ffi, from_c, lib
from ._session import Handle, Session, find_function

R = TypeVar("R", bound="Resource")
S = TypeVar("S", bound="Saved")


class Resource:
    """One of the library's objects. It is freed when it is closed or no longer used."""

    _c_type: ClassVar[str]
    _prefix: ClassVar[str]
    _destroy: ClassVar[Any]
    _handle: Handle | None = None

    def __init_subclass__(cls, c_type: str = "", prefix: str = "") -> None:
        """For `struct segue_C_TYPE`, whose functions begin segue_PREFIX, by default the same."""
        if c_type:
            cls._prefix = prefix or c_type
            cls._c_type = f"struct segue_{c_type}"
            cls._destroy = getattr(lib, f"segue_{cls._prefix}_destroy")

    def _own(
        self: R,
        session: Session,
        pointer: Any,
        parents: Iterable[Resource] = (),
        keep: object = None,
        borrowed: bool = False,
    ) -> R:
        """`parents` and `keep` outlive the object. A borrowed one belongs to a parent."""
        self._session = session
        self._handle = Handle(pointer, None if borrowed else self._destroy, keep)
        for parent in parents:
            self._depend_on(parent)
        return self

    def _depend_on(self, parent: Resource) -> None:
        assert self._handle and parent._handle
        if self._handle not in parent._handle.dependents:
            parent._handle.dependents[self._handle] = None
            self._handle.parents.append(parent._handle)

    def _make(
        self, name: str, *arguments: Any, parents: Sequence[Resource], keep: list[Any] | None = None
    ) -> None:
        """Owns what a function makes. `keep` gets the arguments, if the object points to them."""
        session = parents[0]._session
        with session.lock:
            self._own(session, session.call(name, *arguments, keep=keep), parents)
            assert self._handle
            self._handle.keep = [each for each in keep or [] if not isinstance(each, Resource)]

    def _call(self, name: str, *arguments: Any) -> Any:
        """Calls a function whose first argument is this object."""
        return self._session.call(name, self, *arguments)

    def _describe(self, name: str) -> Any:
        with self._session.lock:
            return from_c(self._call(name), find_function(name).result)

    def _saved_bytes(self, name: str) -> bytes:
        size = ffi.new("size_t *")
        with self._session.lock:
            self._call(name, None, 0, size)
            data = bytearray(size[0])
            self._call(name, data, len(data), size)
        return bytes(data)

    @property
    def pointer(self) -> Any:
        """The C object, as a cffi pointer."""
        if self._handle is None or self._handle.pointer is None:
            raise errors.BadArgumentError(f"the {type(self).__name__} is closed")
        return self._handle.pointer

    def close(self) -> None:
        """Frees it now, with all that was made from it."""
        if self._handle:
            self._session.close(self._handle)

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._handle and self._handle.pointer is not None:
            self._session.give_up(self._handle)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")


class Saved(Resource):
    """An object that has a file format. `notes` are strings that are saved beside it."""

    @cached_property
    def notes(self) -> dict[str, str]:
        return {}

    @classmethod
    def _load(cls: type[S], path: FilePath, context: Resource | None = None) -> S:
        session = context._session if context else Session()
        loaded = cls.__new__(cls)
        with session.lock:
            pointer, notes = session.call(f"{cls._prefix}_load", path)
            loaded._own(session, pointer, [context] if context else [])
        own = ("segue.", f"{cls._prefix}.")
        loaded.notes = {key: text for key, text in notes.items() if not key.startswith(own)}
        return loaded

    def save(self, path: FilePath) -> None:
        """Writes a safetensors file with `notes`, replacing any other atomically."""
        self._call(f"{self._prefix}_save", path, self.notes)
