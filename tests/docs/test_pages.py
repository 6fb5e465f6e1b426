"""What the prose refers to is there, and no example escapes the other tests."""

import re
from functools import cache

import pytest
from manual import PAGES, ROOT, examples_in, examples_of, prose_of

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
CHECKED_LANGUAGES = {"c", "python", "sh", "json", "csv", "cmake", "meson"}
PARENT_PROJECTS = {"cmake": "CMakeLists.txt", "meson": "meson.build"}


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`]*`", "", prose_of(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@cache
def names_in_code():
    paths = [*ROOT.glob("include/segue/*.h"), *ROOT.glob("tools/**/*"), *ROOT.glob("tests/*.h")]
    texts = (path.read_text(errors="replace") for path in paths if path.is_file())
    return {name for text in texts for name in re.findall(r"\w+", text)}


@each_page
def test_links_lead_somewhere(page):
    assert not [
        f"{path.name}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]


def test_the_readme_links_to_every_page():
    readme = PAGES["README.md"]
    assert not set(PAGES.values()) - {readme, *(path for path, _ in links_of(readme))}


@each_page
def test_names_are_in_the_code(page):
    names = re.findall(r"`((?:segue|SEGUE)_\w*[^\W_])[`.(=]", prose_of(page))
    assert not set(names) - names_in_code()


@each_page
def test_paths_are_in_the_tree(page):
    folders = "backends|bench|examples|include|python|src|tests|tools"
    paths = re.findall(rf"`((?:{folders})/[\w./-]*)[` ]", prose_of(page))
    paths += [f"include/{path}" for path in re.findall(r"`(segue/\w+\.h)`", prose_of(page))]
    assert not [path for path in paths if not (ROOT / path).exists()]


@each_page
def test_every_example_names_a_language_that_is_checked(page):
    examples = examples_of(page)
    assert {example.language for example in examples} <= {"", *CHECKED_LANGUAGES}
    assert not re.search("```|~~~", prose_of(page))
    plain = [example.text for example in examples if not example.language]
    plain += re.findall(r"\n\n((?: {4}.*\n)+)", prose_of(page))
    code = r"^\s*(\$ |segue [a-z]|tools/|bench/|build/|import |#include)|segue[_.]\w+\("
    assert not [text for text in plain if re.search(code, text, re.MULTILINE)]


@pytest.mark.parametrize("example", examples_in(*PARENT_PROJECTS), ids=str)
def test_build_files_are_those_that_the_install_checks_build(example):
    built = (ROOT / "tests" / "install" / PARENT_PROJECTS[example.language]).read_text()
    for line in example.text.replace("program", "segment").splitlines():
        assert line.removesuffix(")") in built
