#!/usr/bin/env python3
"""Turn one .kernel file into a C header that launches it and a C file that embeds it.

docs/architecture.md describes the dialect. This script resolves includes and expands the
declarations; everything else is left to the two preludes.
"""

import argparse
import array
import hashlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import khr_matrices

ROOT = Path(__file__).resolve().parent.parent
MAX_BUFFERS, MAX_ARGUMENTS, MAX_CONSTANTS = 8, 30, 16
FAULT_BUFFER = "fault_record"
HOST_TYPES = {"uint": "uint32_t", "int": "int32_t", "float": "float"}

INCLUDE = re.compile(r'^#include "(.+)"$', re.M)
ACCESS = {"READS": "readonly", "WRITES": "", "EXCHANGES": "coherent"}
DECLARATION = re.compile(
    rf"^({'|'.join(ACCESS)}|ARGUMENT|CONSTANT|SHARED|PRIVATE)\((.*?)\);", re.M | re.S
)
CUT = re.compile(r"^CUT\(([XYZ]), (\w+)\);", re.M)
STRUCT = re.compile(r"^STRUCT\((\w+)\)", re.M)
HELPER = re.compile(r"^HELPER\s+\w+\s+(\w+)\(", re.M)


@dataclass(frozen=True)
class Variant:
    """A SPIR-V build for devices with some features, for the kernels that `marker` is found in."""

    features: tuple[str, ...]
    marker: str

    @property
    def mask(self) -> str:
        return " | ".join(f"SEGUE_FEATURE_{feature}" for feature in self.features) or "0"


# The most demanding first.
VARIANTS = [
    Variant(("SUBGROUPS", "TENSOR_CORES"), "HAS_TENSOR_CORES"),
    Variant(("SUBGROUPS",), "subgroup_read|subgroup_any|SYNC_SUBGROUP"),
    Variant((), ""),
]


@dataclass(frozen=True)
class Declaration:
    kind: str
    type: str
    name: str
    size: str


class Kernel:
    """A kernel's text in one dialect, with its includes resolved and its declarations listed."""

    def __init__(self, path: Path, dialect: str) -> None:
        self.dialect = dialect
        self.files: list[Path] = []
        self.prelude = self.read(ROOT / dialect / "prelude.inc")
        text = self.read(path.resolve())
        self.cut = CUT.search(text)
        self.body = CUT.sub("", text)
        self.declarations = [parse(match) for match in DECLARATION.finditer(self.body)]
        self.buffers = self.declared(*ACCESS)
        self.arguments = self.declared("ARGUMENT")
        self.constants = self.declared("CONSTANT")
        for found, limit, what in (
            (self.buffers, MAX_BUFFERS, "buffers"),
            (self.arguments, MAX_ARGUMENTS, "arguments"),
            (self.constants, MAX_CONSTANTS, "constants"),
        ):
            if len(found) > limit:
                sys.exit(f"{path}: {len(found)} {what}, but a kernel may have {limit}")

    def declared(self, *kinds: str) -> list[Declaration]:
        return [item for item in self.declarations if item.kind in kinds]

    def read(self, path: Path) -> str:
        if path in self.files:
            return ""
        self.files.append(path)
        return INCLUDE.sub(
            lambda match: self.read(self.find(match[1], path)), path.read_text(encoding="utf-8")
        )

    def find(self, name: str, includer: Path) -> Path:
        for folder in (includer.parent, ROOT / self.dialect, ROOT / "src"):
            if (folder / name).is_file():
                return (folder / name).resolve()
        sys.exit(f"{includer}: cannot find {name}")


def parse(match: re.Match[str]) -> Declaration:
    fields = [" ".join(field.split()) for field in match[2].split(",", 2)]
    if match[1] == "CONSTANT":
        fields.insert(0, "uint")
    return Declaration(match[1], fields[0], fields[1], fields[2] if len(fields) > 2 else "")


def glsl_source(kernel: Kernel) -> str:
    def expand(match: re.Match[str]) -> str:
        item = parse(match)
        if item.kind in ACCESS:
            index = kernel.buffers.index(item)
            return f"DECLARE_BUFFER({index}, {ACCESS[item.kind]} buffer, {item.type}, {item.name})"
        if item.kind == "CONSTANT":
            index = 2 + kernel.constants.index(item)
            return f"layout(constant_id = {index}) const uint {item.name} = 1u;"
        if item.kind == "ARGUMENT":
            return ""
        storage = "shared " if item.kind == "SHARED" else ""
        return f"{storage}{item.type} {item.name}[{item.size}];"

    fields = "".join(f" {item.type} {item.name};" for item in kernel.arguments)
    arguments = f"layout(push_constant) uniform Arguments {{ uvec2 offsets;{fields} }} args;\n"
    return kernel.prelude + arguments + DECLARATION.sub(expand, kernel.body)


def opencl_source(kernel: Kernel, name: str) -> str:
    """OpenCL C has no global variables, so each HELPER is handed all that the kernel declares."""
    arrays = kernel.declared("SHARED", "PRIVATE")
    space = {"READS": "__global const", "SHARED": "__local", "PRIVATE": ""}
    # A helper may come before a struct that an array is made of.
    structs = {name: f"struct {name}" for name in STRUCT.findall(kernel.body)}

    def pointers(items: list[Declaration]) -> list[str]:
        return [
            f"{space.get(item.kind, '__global')} {structs.get(item.type, item.type)} *{item.name}"
            for item in items
        ]

    scope = ", ".join([*pointers(kernel.buffers + arrays), "const Arguments args"])
    passed = ", ".join([*(item.name for item in kernel.buffers + arrays), "args"])
    body = DECLARATION.sub("", kernel.body)
    for helper in set(HELPER.findall(body)):
        body = re.sub(rf"\b{helper}\(", f"{helper}(SCOPE_PASSED, ", body)
    body = re.sub(r"^(HELPER\s+\w+\s+\w+\()SCOPE_PASSED", r"\1SCOPE", body, flags=re.M)
    body = re.sub(r"(SCOPE|SCOPE_PASSED), \)", r"\1)", body)

    fields = "".join(f" {item.type} {item.name};" for item in kernel.arguments)
    if len(kernel.arguments) < MAX_ARGUMENTS:
        fields += f" uint unused[{MAX_ARGUMENTS - len(kernel.arguments)}];"
    entry = [
        "__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))",
        f"void {name}({', '.join([*pointers(kernel.buffers), 'const Arguments args'])}) {{",
        *(f"{space[item.kind]} {item.type} {item.name}[{item.size}];" for item in arrays),
        *(
            f"{item.name} += args.offsets[{index}] / sizeof({item.type});"
            for index, item in enumerate(kernel.buffers)
        ),
        "run(SCOPE_PASSED); }\n",
    ]
    head = [
        f"typedef struct {{ ulong offsets[{MAX_BUFFERS}];{fields} }} Arguments;",
        *(f"{struct};" for struct in structs.values()),
        f"#define SCOPE {scope}",
        f"#define SCOPE_PASSED {passed}\n",
    ]
    return kernel.prelude + "\n".join(head) + body + "\n".join(entry)


def run_glslc(command: list[str], source: Path) -> bytes:
    """Several builds of one tree can share the results, in the folder SEGUE_SPIRV_CACHE."""
    folder = os.environ.get("SEGUE_SPIRV_CACHE")
    key = repr((command, Path(command[0]).stat().st_mtime_ns, source.read_bytes()))
    kept = Path(folder, hashlib.sha256(key.encode()).hexdigest()) if folder else None
    if kept and kept.exists():
        return kept.read_bytes()
    result = subprocess.run([*command, str(source), "-o", "-"], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(result.returncode)
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_bytes(result.stdout)
        partial.replace(kept)
    return result.stdout


def compile_spirv(options: argparse.Namespace, source: Path, variant: Variant) -> list[int]:
    translates = options.nv_matrices and "TENSOR_CORES" in variant.features
    command = [options.glslc, "-fshader-stage=compute", "--target-env=vulkan1.1", "-O", "-Werror"]
    command += [f"-DHAS_{feature}" for feature in variant.features]
    command += ["-DNV_MATRICES"] * translates
    words = array.array("I", run_glslc(command, source)).tolist()
    return khr_matrices.translate(words) if translates else words


def c_array(declaration: str, values: list[int]) -> str:
    rows = (",".join(map(str, values[at : at + 24])) for at in range(0, len(values), 24))
    return f"static const {declaration}[] = {{\n" + ",\n".join(rows) + "};\n"


def header(kernel: Kernel, name: str) -> str:
    spans = [item for item in kernel.buffers if item.name != FAULT_BUFFER]
    words = kernel.arguments + kernel.constants
    fields = [f"segue_span {item.name};" for item in spans]
    fields += [f"{HOST_TYPES[item.type]} {item.name};" for item in words]
    steps = [f"buffers[{kernel.buffers.index(item)}] = launch->{item.name};" for item in spans]
    for target, items in (("arguments", kernel.arguments), ("constants", kernel.constants)):
        steps += [
            f"memcpy(&{target}[{index}], &launch->{item.name}, 4);"
            for index, item in enumerate(items)
        ]
    indent = "\n    "
    return f"""#pragma once
#include "src/core/work.h"
#include <string.h>

extern const segue_kernel segue_kernel_{name};

typedef struct {name}_launch {{
    {indent.join(fields)}
}} {name}_launch;

static inline void launch_{name}(segue_work *work, segue_grid grid, const {name}_launch *launch)
{{
    segue_span buffers[SEGUE_MAX_BUFFERS] = {{{{0}}}};
    uint32_t arguments[SEGUE_MAX_ARGUMENTS] = {{0}};
    uint32_t constants[SEGUE_MAX_CONSTANTS] = {{0}};
    {indent.join(steps)}
    segue_work_launch(work, &segue_kernel_{name}, grid, buffers, arguments, constants);
}}
"""


def embedding(kernel: Kernel, options: argparse.Namespace, opencl: Path | None, glsl: Path) -> str:
    name = options.name
    variants = [variant for variant in VARIANTS if re.search(variant.marker, kernel.body)]
    names = [item.name for item in kernel.buffers]
    written = sum(1 << at for at, item in enumerate(kernel.buffers) if item.kind != "READS")
    constant_names = "".join(f'"{item.name}", ' for item in kernel.constants)
    text = '#include "backends/kernel.h"\n'
    text += f"static const char *const constant_names[] = {{{constant_names}NULL}};\n"
    fields = {
        "name": f'"{name}"',
        "features": " | ".join(variant.mask for variant in variants),
        "buffer_count": len(names),
        "written_buffers": written,
        "fault_buffer": names.index(FAULT_BUFFER) if FAULT_BUFFER in names else -1,
        "argument_count": len(kernel.arguments),
        "constant_count": len(kernel.constants),
        "constant_names": "constant_names",
    }
    if kernel.cut:
        fields["can_be_cut"] = "true"
        fields["cut_axis"] = "XYZ".index(kernel.cut[1])
        fields["cut_argument"] = [item.name for item in kernel.arguments].index(kernel.cut[2])
    if opencl:
        text += c_array("unsigned char opencl_source", [*opencl.read_bytes(), 0])
        fields["opencl_source"] = "(const char *)opencl_source"
    if options.glslc:
        entries = ""
        for index, variant in enumerate(variants):
            words = compile_spirv(options, glsl, variant)
            text += c_array(f"uint32_t words_{index}", words)
            entries += f"{{{variant.mask}, words_{index}, {len(words)}}}, "
        text += f"static const segue_spirv spirv[] = {{{entries}}};\n"
        fields |= {"spirv": "spirv", "spirv_count": len(variants)}
    values = "".join(f"    .{field} = {value},\n" for field, value in fields.items())
    return f"{text}const segue_kernel segue_kernel_{name} = {{\n{values}}};\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("--name", required=True, help="the kernel's name in C")
    parser.add_argument("--folder", type=Path, required=True, help="where NAME.kernel.* go")
    parser.add_argument("--glslc", default="", help="embed SPIR-V, compiled by this program")
    parser.add_argument("--nv-matrices", action="store_true", help="glslc lacks the KHR ones")
    parser.add_argument("--opencl", action="store_true", help="embed OpenCL C")
    options = parser.parse_args()

    def write(suffix: str, text: str) -> Path:
        path: Path = options.folder / f"{options.name}.kernel.{suffix}"
        path.write_text(text, encoding="utf-8")
        return path

    in_opencl, in_glsl = Kernel(options.kernel, "cl"), Kernel(options.kernel, "spirv")
    opencl = write("cl", opencl_source(in_opencl, options.name)) if options.opencl else None
    glsl = write("comp", glsl_source(in_glsl))
    source = write("c", embedding(in_glsl, options, opencl, glsl))
    write("h", header(in_glsl, options.name))
    inputs = [*in_opencl.files, *in_glsl.files, Path(khr_matrices.__file__).resolve()]
    needs = (str(path).replace(" ", "\\ ") for path in inputs)
    write("d", f"{source}: {' '.join(needs)}\n")


if __name__ == "__main__":
    main()
