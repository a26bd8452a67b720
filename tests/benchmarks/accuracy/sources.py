"""Choose source files from pinned packages."""

import random
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from differential.servers import node
from support import packages

# Where each package keeps its source.
PYTHON_APPLICATIONS = {"django-oscar": "oscar", "flask-appbuilder": "flask_appbuilder", "jupyterhub": "jupyterhub"}
NODE_APPLICATIONS = {"ghost": "core/server", "@directus/api": "dist", "@vendure/dashboard": "src"}
PYTHON_LIBRARIES = {"httpx": "httpx", "requests": "requests"}
NODE_LIBRARIES = {"axios": "lib"}
LINES_PER_APPLICATION = 14_000
# A file with a longer line is taken to be minified.
LONGEST_LINE = 1_000
# Models are too slow to read everything. Long files are left out of their sample, so that no one file fills it.
SAMPLED_LINES_PER_PACKAGE = 1_000
LONGEST_SAMPLED_FILE = 400


class Source(NamedTuple):
    package: str
    name: str
    text: str

    @property
    def lines(self) -> int:
        return len(self.text.splitlines())


def applications(seed: int) -> list[Source]:
    """Return a seeded choice of each web application's files."""
    found = _packages(PYTHON_APPLICATIONS, NODE_APPLICATIONS)
    return [file for files in found for file in _choose(files, LINES_PER_APPLICATION, seed)]


def sample(files: list[Source], seed: int) -> list[Source]:
    """Return a seeded choice of each package's shorter files."""
    short = groupby((file for file in files if file.lines <= LONGEST_SAMPLED_FILE), lambda file: file.package)
    return [file for _, own in short for file in _choose(list(own), SAMPLED_LINES_PER_PACKAGE, seed)]


def libraries() -> list[Source]:
    """Return every file of the HTTP libraries."""
    return [file for files in _packages(PYTHON_LIBRARIES, NODE_LIBRARIES) for file in files]


def _choose(files: list[Source], lines: int, seed: int) -> Iterator[Source]:
    """Yield files in a seeded order until they have this many lines."""
    for file in random.Random(seed).sample(files, len(files)):
        if lines <= 0:
            return
        lines -= file.lines
        yield file


def _packages(python: dict[str, str], javascript: dict[str, str]) -> list[list[Source]]:
    wheels, tarballs = packages.from_wheels("python-sources"), packages.from_npm("node-sources", node)
    return [
        *(_files(name, wheels / folder, ".py") for name, folder in python.items()),
        *(
            _files(name, tarballs / name / "package" / folder, ".js", ".ts", ".tsx")
            for name, folder in javascript.items()
        ),
    ]


def _files(package: str, folder: Path, *suffixes: str) -> list[Source]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in suffixes and path.is_file())
    files = (Source(package, str(path.relative_to(folder)), path.read_text(encoding="utf-8")) for path in paths)
    return [file for file in files if file.text.strip() and max(map(len, file.text.splitlines())) <= LONGEST_LINE]
