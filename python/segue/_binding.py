"""Converts between Python's values and C's, going by the types that the headers declare.

to C                          from
a struct, or a pointer to it  a mapping; a nested struct's fields may stand beside its own
an array of structs           a list of those
an enum                       its name without the prefix, such as "relay"
a pointer to numbers          anything array-like. The caller checks its size.
an opaque pointer             a Resource
a string, a shape, notes      a str or a path, a tuple, a mapping of strings
"""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._declarations import ffi as ffi
from .errors import BadArgumentError, BadValueError, PastLimitError

lib = ffi.dlopen(str(Path(__file__).with_name("libsegue.so")))

T = TypeVar("T")
Array = NDArray[Any]
FilePath = str | os.PathLike[str]
Notes = Mapping[str, str]
# Takes a value that is not None, its name for messages, and a list for what must outlive its use.
Converter = Callable[[Any, str, list[Any]], Any]

CData = ffi.CData
NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "int32_t": np.dtype(np.int32),
    "int64_t": np.dtype(np.int64),
    "_Bool": np.dtype(np.bool_),
}


def as_array(value: Any, dtype: DTypeLike, name: str, rank: int | None = None) -> Array:
    """An aligned row-major array, copied only if need be. No integer is rounded or wrapped."""
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise BadArgumentError(f"{name} has masked elements; fill them, or leave them out")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise BadArgumentError(f"{name} is not an array: {error}") from None
    if rank is not None and array.ndim != rank:
        raise BadArgumentError(f"{name} has shape {list(array.shape)}; expected {rank} axes")
    if array.dtype == dtype and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind not in "biuf":
        raise BadArgumentError(f"{name} holds {array.dtype}; expected real numbers")
    with np.errstate(all="ignore"):
        converted: Array = array.astype(dtype, order="C")
    if converted.dtype.kind != "f" and (changed := converted != array).any():
        place = [int(index) for index in np.argwhere(changed)[0]]
        raise BadValueError(
            f"{name}{place} is {array[tuple(place)]}, which {converted.dtype} cannot hold"
        )
    return converted


def shaped(value: Any, dtype: DTypeLike, name: str, *shape: int) -> Array:
    """as_array, for a pointer whose extent the library cannot check."""
    array = as_array(value, dtype, name)
    if array.shape != shape:
        raise BadArgumentError(f"{name} has shape {list(array.shape)}; expected {list(shape)}")
    return array


def refuse_zeros(**options: object) -> None:
    """For options that C cannot set to 0, as it takes that for their default."""
    for name, value in options.items():
        if value == 0:
            raise BadArgumentError(f"{name} is 0; expected more, or leave it out for the default")


def copy_array(pointer: Any, *shape: int) -> Array:
    dtype = NUMPY_TYPES[ffi.typeof(pointer).item.cname]
    array = np.empty(shape, dtype)
    ffi.memmove(array, pointer, array.nbytes)
    return array


def struct_dtype(name: str) -> np.dtype[Any]:
    """For a NumPy array that C sees as an array of structs of numbers."""
    fields = ffi.typeof(name).fields
    return np.dtype([(key, NUMPY_TYPES[field.type.cname]) for key, field in fields], align=True)


def pack(name: str, sequences: Iterable[Any], dtype: DTypeLike) -> tuple[Array, Array]:
    """One-dimensional sequences joined, and their lengths."""
    parts = [as_array(each, dtype, f"{name}[{index}]", 1) for index, each in enumerate(sequences)]
    lengths = as_array([len(part) for part in parts], np.int32, f"the lengths of {name}")
    return np.concatenate([np.empty(0, dtype), *parts]), lengths


def unpack(array: Array, lengths: Any, axis: int = 0) -> list[Array]:
    return np.split(array, np.cumsum(lengths, dtype=np.int64), axis)[:-1]


def pairs(names: str, first: Sequence[T], second: Sequence[Any]) -> Iterator[tuple[int, T, Any]]:
    """Numbers the items of two lists that must be equally long."""
    if len(first) != len(second):
        raise BadArgumentError(f"{names} differ in number: {len(first)} and {len(second)}")
    return zip(range(len(first)), first, second, strict=True)


def to_sizes(shape: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))


def to_shape(value: Any, name: str = "shape", keep: object = None) -> tuple[int, Any]:
    sizes = value if type(value) is tuple else to_sizes(value)
    if len(sizes) > lib.SEGUE_MAX_RANK:
        raise PastLimitError(f"{name} has {len(sizes)} axes; the limit is {lib.SEGUE_MAX_RANK}")
    return len(sizes), sizes


def _to_string(value: Any, name: str, keep: list[Any]) -> Any:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise BadArgumentError(f"{name} holds a null character")
    keep.append(string := ffi.new("char[]", encoded))
    return string


def _to_notes(notes: Notes, name: str, keep: list[Any]) -> Any:
    items = [[_to_string(text, f"each of {name}", keep) for text in pair] for pair in notes.items()]
    keep.append(array := ffi.new("segue_note[]", [*items, [ffi.NULL, ffi.NULL]]))
    return array


def take_notes(notes: Any) -> dict[str, str]:
    """Reads and frees a list that the library made."""
    found: dict[str, str] = {}
    while notes and (note := notes[len(found)]).key:
        found[from_c(note.key)] = from_c(note.value)
    lib.segue_notes_destroy(notes)
    return found


def _to_bytes(value: Any, name: str, keep: list[Any]) -> Any:
    if isinstance(value, CData):
        return value
    keep.append(buffer := ffi.from_buffer(value))
    return buffer


@cache
def enum_values(ctype: Any) -> dict[str, int]:
    """By their names in lower case, without the words that begin them all."""
    words = {name: name.lower().split("_") for name in ctype.relements}
    common = len(os.path.commonprefix(list(words.values())))  # noqa: RUF071 (by words)
    values = {"_".join(words[name][common:]): value for name, value in ctype.relements.items()}
    values.pop(ctype.cname.rpartition("_")[2] + "s", None)  # a count, such as SEGUE_EXIT_RULES
    return dict(sorted(values.items(), key=operator.itemgetter(1)))


def _enum_converter(ctype: Any) -> Converter:
    values = enum_values(ctype)

    def convert(value: Any, name: str, keep: list[Any]) -> int:
        found = values.get(str(value).lower().replace("-", "_"))
        if found is None:
            raise BadArgumentError(f"{name} is {value!r}; expected one of {', '.join(values)}")
        return found

    return convert


def _number_converter(ctype: Any) -> Converter:
    kinds: dict[str, Callable[[Any], Any]] = {"float": float, "double": float, "_Bool": bool}
    kind = kinds.get(ctype.cname, operator.index)

    def convert(value: Any, name: str, keep: list[Any]) -> Any:
        try:
            number = kind(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name}: {error}") from None
        if type(number) is int and int(ffi.cast(ctype, number)) != number:
            raise BadArgumentError(f"{name} is {number}, which {ctype.cname} cannot hold")
        return number

    return convert


@cache
def field_paths(ctype: Any) -> dict[str, tuple[list[str], Converter]]:
    """Every name that a struct takes, with the nested structs that lead to it."""
    paths: dict[str, tuple[list[str], Converter]] = {}
    for name, field in reversed(ctype.fields):
        if field.type.kind == "struct":
            nested = field_paths(field.type).items()
            paths |= {inner: ([name, *path], convert) for inner, (path, convert) in nested}
    return paths | {name: ([], converter(field.type)) for name, field in ctype.fields}


def _struct_converter(ctype: Any) -> Converter:
    paths = field_paths(ctype)

    def convert(fields: Any, name: str, keep: list[Any]) -> Any:
        if isinstance(fields, CData):
            return fields
        if isinstance(fields, SimpleNamespace):
            fields = vars(fields)
        if not hasattr(fields, "items"):
            raise TypeError(f"{name} must be a mapping, not {type(fields).__name__}")
        struct: dict[str, Any] = {}
        for key, value in fields.items():
            if key not in paths:
                raise TypeError(f"unexpected argument {key!r}; expected {', '.join(sorted(paths))}")
            if value is not None:
                path, convert_field = paths[key]
                inner = struct
                for step in path:
                    inner = inner.setdefault(step, {})
                converted = convert_field(value, key, keep)
                inner[key] = inner[key] | converted if key in inner else converted
        return struct

    return convert


def is_opaque(struct: Any) -> bool:
    """Some releases of cffi abort if such a struct is asked for its fields."""
    try:
        ffi.sizeof(struct)
    except ffi.error:
        return True
    return False


def _pointer_converter(ctype: Any) -> Converter:
    item = ctype.item
    array_type = ffi.typeof(ffi.getctype(item, "[]")) if item.cname in NUMPY_TYPES else None

    def to_numbers(value: Any, name: str, keep: list[Any]) -> Any:
        keep.append(data := ffi.from_buffer(array_type, as_array(value, dtype, name)))
        return data

    def to_handle(value: Any, name: str, keep: list[Any]) -> Any:
        if getattr(value, "_c_type", None) != item.cname:
            expected = item.cname.removeprefix("struct segue_").replace("_", " ")
            raise TypeError(f"{name} must be a {expected}, not {type(value).__name__}")
        keep.append(value)
        return value.pointer

    def to_structs(value: Any, name: str, keep: list[Any]) -> Any:
        if hasattr(value, "_c_type"):
            return to_handle(value, name, keep)
        if isinstance(value, list):
            structs = [converter(item)(each, name, keep) for each in value]
            keep.append(data := ffi.new(ffi.getctype(item, "[]"), structs))
        else:
            keep.append(data := ffi.new(ctype, converter(item)(value, name, keep)))
        return data

    if array_type is not None:
        dtype, convert = NUMPY_TYPES[item.cname], to_numbers
    elif item.kind == "struct":
        convert = to_handle if is_opaque(item) else to_structs
    else:
        return _unchanged
    return lambda value, name, keep: (
        value if isinstance(value, CData) else convert(value, name, keep)
    )


def _unchanged(value: Any, name: str, keep: list[Any]) -> Any:
    return value


@cache
def converter(ctype: Any) -> Converter:
    special: dict[Any, Converter] = {
        ffi.typeof("char *"): _to_string,
        ffi.typeof("void *"): _to_bytes,
        ffi.typeof("segue_note *"): _to_notes,
        ffi.typeof("segue_shape"): to_shape,
    }
    if ctype in special:
        return special[ctype]
    makers = {
        "enum": _enum_converter,
        "primitive": _number_converter,
        "struct": _struct_converter,
        "pointer": _pointer_converter,
    }
    return makers[ctype.kind](ctype) if ctype.kind in makers else _unchanged


def from_c(value: Any, ctype: Any = None) -> Any:
    """A copy in Python's types. A struct gives a namespace, without its pointers to arrays."""
    if ctype is not None and ctype.kind == "enum":
        return next(name for name, number in enum_values(ctype).items() if number == value)
    if not isinstance(value, CData):
        return value
    ctype = ffi.typeof(value)
    if ctype.kind == "struct":
        if ctype is ffi.typeof("segue_shape"):
            return tuple(value.size[0 : value.rank])
        return SimpleNamespace(
            **{
                name: from_c(getattr(value, name), field.type)
                for name, field in ctype.fields
                if field.type.kind not in ("pointer", "function") or field.type.cname == "char *"
            }
        )
    if ctype.item.cname == "char":
        return ffi.string(value).decode(errors="replace") if value else None
    if ctype.kind == "array":
        return [from_c(each, ctype.item) for each in value]
    return from_c(value[0], ctype.item)


def to_dataclass(kind: type[T], struct: Any) -> T:
    """Takes from a struct the fields that the dataclass names."""
    found = vars(from_c(struct))
    return kind(**{field.name: found[field.name] for field in dataclasses.fields(kind)})  # type: ignore[arg-type]
