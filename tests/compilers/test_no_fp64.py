"""Many GPUs lack fp64, and both CPU drivers have it, so no other test would notice its use."""

import re

from kernels import LIBRARY_KERNELS, opencl_file, spirv_variants

HEADER_WORDS, OP_CAPABILITY, FLOAT64 = 5, 2 << 16 | 17, 10

COMMENT_OR_STRING = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"')
TOKEN = re.compile(r"\.?\d(?:[eEpP][+-]|[\w.])*|\w+")
DOUBLE = re.compile(
    r"(\d+\.\d*|\.\d+)(e[+-]?\d+)?l?|\d+e[+-]?\d+l?|0x[\da-f.]+p[+-]?\d+l?"
    r"|((as|convert)_)?double\d*(_sat|_rt[enpz])*|cl_khr_fp64"
    r"|DBL_\w+|HUGE_VAL|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)",
    re.I,
)


def capabilities(words):
    """They come first in a module."""
    at = HEADER_WORDS
    while words[at] == OP_CAPABILITY:
        yield words[at + 1]
        at += 2


def doubles(source):
    """In the text, so in every branch of the preprocessor, whichever device takes it."""
    tokens = TOKEN.findall(COMMENT_OR_STRING.sub(" ", source))
    return [token for token in tokens if DOUBLE.fullmatch(token)]


def kernels_with_float64(kernels):
    return [
        kernel
        for kernel in kernels
        if any(FLOAT64 in capabilities(words) for words in spirv_variants(kernel).values())
    ]


def kernels_with_doubles(kernels):
    found = {kernel: doubles(opencl_file(kernel).read_text()) for kernel in kernels}
    return {kernel: tokens for kernel, tokens in found.items() if tokens}


def test_no_kernel_uses_fp64():
    assert LIBRARY_KERNELS
    assert not kernels_with_float64(LIBRARY_KERNELS)
    assert not kernels_with_doubles(LIBRARY_KERNELS)


def test_a_kernel_that_does_is_noticed():
    assert kernels_with_float64(["hoard_words", "use_double"]) == ["use_double"]
    assert kernels_with_doubles(["hoard_words", "use_double"]) == {"use_double": ["double"]}


def test_every_spelling_is_noticed():
    spellings = [
        "1.0",
        "1.",
        ".5",
        "1e3",
        "2.5E-3",
        "1.0L",
        "0x1p-24",
        "double4",
        "as_double",
        "M_PI",
        "DBL_MAX",
    ]
    assert doubles("x = y*" + "+".join(spellings) + ";") == spellings
    assert not doubles('1.0f 1e-3f 0x1p-24f 0x1e3u 17 M_PI_F a[1].x doubled "1.0" /* 1.0 */ // 1.0')
