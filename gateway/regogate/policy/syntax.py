"""Reads OPA's syntax tree of a Rego file."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from regogate.policy.opa import run
from regogate.protocol import wire
from regogate.protocol.wire import Json, JsonObject


def parsed(name: str, folder: Path, opa: Path, *, is_v0: bool = False) -> JsonObject:
    """Return the tree of a file in `folder`, with its lines, or raise `SetupError`."""
    options = ["--format=json", "--json-include=locations,-comments", *["--v0-compatible"] * is_v0]
    module: JsonObject = json.loads(run(opa, "parse", *options, f"./{name}", cwd=folder))
    return module


@lru_cache(maxsize=1)
def without_lines(modules: tuple[tuple[str, str], ...], opa: Path) -> dict[str, JsonObject]:
    """Return the tree of each name and text, from one run of OPA. Do not change them."""
    query = "{name: rego.parse_module(name, text) | some name, text in input}"
    return dict(json.loads(run(opa, "eval", "--format=raw", "--stdin-input", query, stdin=wire.dumps(dict(modules)))))


def package_of(text: str) -> list[str]:
    """Return the path of a file's package under `data`, without the cost of parsing it."""
    line = re.search(r"^\s*package\s+([^\s#]+)", text, re.MULTILINE)
    return [quoted or plain for quoted, plain in re.findall(r'"([^"]*)"|(\w+)', line[1])] if line else []


def constant_path(term: JsonObject) -> list[str]:
    """Return the constant start of a reference."""
    if term["type"] == "var":
        return [term["value"]]
    if term["type"] != "ref" or term["value"][0]["type"] != "var":
        return []
    path = [term["value"][0]["value"]]
    for part in term["value"][1:]:
        if part["type"] != "string":
            break
        path.append(part["value"])
    return path


def data_read(module: JsonObject) -> Iterator[tuple[int, list[str]]]:
    """Return the line, and the constant path under `data`, of each reference in the rules."""
    imports = {
        each.get("alias") or constant_path(each["path"])[-1]: constant_path(each["path"])
        for each in module.get("imports", ())
    }
    for row, (first, *rest) in _references(module.get("rules", []), 1):
        start, *path = *imports.get(first, [first]), *rest
        if start == "data":
            yield row, path


def _references(value: Json, row: int) -> Iterator[tuple[int, list[str]]]:
    if isinstance(value, dict):
        row = value.get("location", {}).get("row", row)
        if value.get("type") in ("ref", "var") and (path := constant_path(value)):
            yield row, path
            value = value["value"][1:] if value["type"] == "ref" else []
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(member, row)
