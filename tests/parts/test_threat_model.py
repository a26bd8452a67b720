"""docs/security.md rests each promise on tests, so those must exist."""

import ast
import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs/security.md").read_text()


def functions_in(path):
    body = ast.parse(path.read_text()).body if path.is_file() else []
    return {node.name for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}


def missing(page):
    """Yield the files and functions that are not there. A function belongs to the file before it on its line."""
    for line in page.splitlines():
        path = TESTS
        for name in re.findall(r"[\w/]+\.py\b|\btest_\w+", line):
            if name.endswith(".py"):
                path = TESTS / name
            if not (path.is_file() if name.endswith(".py") else name in functions_in(path)):
                yield name


def test_every_test_that_the_page_names_exists():
    assert list(missing(PAGE)) == []


def test_a_renamed_or_moved_test_is_noticed():
    file, function = re.search(r"`([\w/]+\.py)`: `(test_\w+)`", PAGE).groups()
    assert list(missing(f"`{file}`: `{function}`, `{function}_too`")) == [f"{function}_too"]
    assert list(missing(f"`gone/{file}`: `{function}`")) == [f"gone/{file}", function]
