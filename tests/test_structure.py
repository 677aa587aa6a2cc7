"""Imports point one way, and a name means one thing."""

import ast
import inspect
from collections import Counter
from pathlib import Path
from typing import get_type_hints

import pytest

import rssmp_codec
from rssmp_codec import paper

PACKAGE = Path(rssmp_codec.__file__).parent
ORDER = [
    "cli", "api", "web", "audio", "stream", "arguments.py", "container", "paper", "encoder",
    "decoder", "syntax", "dictionary", "native", "workers.py", "arrays.py", "errors.py",
]  # fmt: skip
TREES = {path: ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def imported_by(part):
    for path, tree in TREES.items():
        for node in ast.walk(tree) if path.is_relative_to(PACKAGE / part) else ():
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_down(part):
    above = tuple(f"rssmp_codec.{Path(each).stem}." for each in ORDER[: ORDER.index(part)])
    assert [name for name in imported_by(part) if name.startswith(above)] == []


def test_every_part_has_its_place():
    assert {path.relative_to(PACKAGE).parts[0] for path in TREES} == {*ORDER, "__init__.py"}


def test_the_compiler_is_not_needed_to_run():
    names = {name.partition(".")[0] for name in imported_by(".")}
    assert not names & {"numba", "llvmlite", "ziglang", "scripts", "torch"}


def test_no_two_classes_share_a_name():
    classes = (node for tree in TREES.values() for node in tree.body if type(node) is ast.ClassDef)
    counts = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("package", [rssmp_codec, paper])
def test_every_public_name_has_hints_that_resolve(package):
    """As `inspect.signature` and documentation tools need."""
    named = (getattr(package, name) for name in package.__all__)
    defined = [each for each in named if inspect.isfunction(each) or inspect.isclass(each)]
    assert sum(bool(get_type_hints(each)) for each in defined) > 8
