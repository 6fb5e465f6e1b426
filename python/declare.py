"""Turns the public headers into the module through which the package calls the library."""

import re
import sys
from pathlib import Path

import cffi  # type: ignore[import-untyped]

# As enumerators, constants get their expressions worked out by cffi.
LIMITS = "enum { INT32_MAX = 2147483647 };"
INTEGER_CONSTANT = re.compile(r"^#define (SEGUE_\w+) +([-+*<() \dA-Z_]+)$", re.MULTILINE)
FUNCTION = re.compile(r"SEGUE_API [^(;]*\bsegue_(\w+)\(([^;]*)\);")


def expand(header: Path, seen: set[Path]) -> str:
    """The header's text, with those of the project's headers that it is the first to include."""
    if header in seen:
        return ""
    seen.add(header)
    text = re.sub(r"/\*.*?\*/", "", header.read_text().replace("\\\n", ""), flags=re.DOTALL)
    return re.sub(r"#include <segue/(.*)>", lambda m: expand(header.with_name(m[1]), seen), text)


def parameter_names(parameters: str) -> tuple[str, ...]:
    return tuple(re.findall(r"(\w+)(?:\[\w*\])?\s*(?:,|$)", parameters.removesuffix("void")))


def main(header: Path, module: Path, dependencies: Path) -> None:
    seen: set[Path] = set()
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", expand(header, seen), flags=re.DOTALL)
    text = re.sub(r"#.*", "", INTEGER_CONSTANT.sub(r"enum { \1 = \2 };", text))
    ffi = cffi.FFI()
    ffi.cdef(LIMITS + text.replace("SEGUE_API", ""))
    ffi.set_source(module.stem, None)
    ffi.emit_python_code(str(module))
    names = {name: parameter_names(parameters) for name, parameters in FUNCTION.findall(text)}
    with module.open("a") as file:
        print(f"PARAMETERS = {names!r}", file=file)
    paths = " ".join(str(path).replace(" ", "\\ ") for path in sorted(seen))
    dependencies.write_text(f"{module}: {paths}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
