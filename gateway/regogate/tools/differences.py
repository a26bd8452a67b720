"""What changed between two manifests, for the person who must accept it."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from regogate.protocol.manifest import Manifest
from regogate.protocol.wire import Json, JsonObject


@dataclass(frozen=True)
class Change:
    """One tool's change. Each line starts with `+`, `-` or a space."""

    how: Literal["added", "removed", "changed"]
    lines: list[str]


def between(executor: str, old: Manifest | None, new: Manifest | None) -> dict[str, Change]:
    """Return the change of each tool that differs."""
    before, after = _definitions(old), _definitions(new)
    return {
        f"{executor}_{name}": _change(before.get(name), after.get(name))
        for name in before | after
        if json.dumps(before.get(name), sort_keys=True) != json.dumps(after.get(name), sort_keys=True)
    }


def _definitions(manifest: Manifest | None) -> dict[str, JsonObject]:
    if not manifest:
        return {}
    return {
        name: {"service": manifest.service, **each.model_dump(exclude_defaults=True)}
        for name, each in manifest.operations.items()
    }


def _change(old: JsonObject | None, new: JsonObject | None) -> Change:
    if new is None:
        return Change("removed", [])
    lines = list(_lines(new, ""))
    if old is None:
        # A model reads every description, so a reviewer must too. The rest is in the file.
        return Change(
            "added",
            [
                f"+{line}"
                for line in lines
                if line.partition(": ")[0].endswith(("description", "effect", "permission", "$comment"))
            ],
        )
    diff = list(difflib.unified_diff(list(_lines(old, "")), lines, n=0, lineterm=""))[2:]
    return Change("changed", [line for line in diff if not line.startswith("@@")])


def _lines(value: Json, path: str) -> Iterator[str]:
    """Return one `path: value` for each leaf, and for each line of a description."""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _lines(value[key], f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _lines(item, f"{path}.{index}")
    elif isinstance(value, str) and path.endswith("description"):
        yield from (f"{path}: {line}" for line in value.split("\n"))
    else:
        yield f"{path}: {json.dumps(value, ensure_ascii=False)}"
