"""What changed between two manifests, for the person who must accept it."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from regogate.protocol.manifest import Manifest
from regogate.protocol.wire import Json, JsonObject

_TOKENIZING = re.compile(r'\.x-[a-z]+: |\.contentEncoding: |\.format: "(?:binary|byte|base64)')
_MOST_IDLE_LINES = 50


@dataclass(frozen=True)
class Change:
    """The change of one tool, or of an executor's own fields. Each line starts with `+`, `-` or a space."""

    how: Literal["added", "removed", "changed"]
    lines: list[str]


def between(executor: str, old: Manifest | None, new: Manifest | None, *, is_local: bool = False) -> dict[str, Change]:
    """Return the change of each tool that differs and, under the executor's name, that of the rest of its manifest."""
    before, after = _definitions(old), _definitions(new)
    changes = {
        f"{executor}{'.' if is_local else '_'}{name}": _change(before.get(name), after.get(name), in_full=is_local)
        for name in before | after
        if json.dumps(before.get(name), sort_keys=True) != json.dumps(after.get(name), sort_keys=True)
    }
    if new and (lines := _changed_lines(_own_fields(old), _own_fields(new))):
        return {executor: Change("changed" if old else "added", lines), **changes}
    return changes


def _own_fields(manifest: Manifest | None) -> JsonObject:
    """`service` is shown with each tool, since policy goes by it. `wraps` follows from the type."""
    return manifest.model_dump(exclude={"service", "wraps", "operations"}, exclude_defaults=True) if manifest else {}


def _definitions(manifest: Manifest | None) -> dict[str, JsonObject]:
    if not manifest:
        return {}
    return {
        name: {"service": manifest.service, **each.model_dump(exclude_defaults=True)}
        for name, each in manifest.operations.items()
    }


def _change(old: JsonObject | None, new: JsonObject | None, *, in_full: bool) -> Change:
    if new is None:
        return Change("removed", [])
    if old is None:
        # A model reads every description, so a reviewer must too. The rest is in the file.
        return Change(
            "added",
            [
                f"+{line}"
                for line in _lines(new, "")
                if in_full or line.partition(": ")[0].endswith(("description", "effect", "permission", "$comment"))
            ],
        )
    return Change("changed", _changed_lines(old, new))


def _changed_lines(old: JsonObject, new: JsonObject) -> list[str]:
    """Return the lines that differ. If much of a result's schema is removed, that is counted instead."""
    before, after = (list(_lines(each, "")) if each else [] for each in (old, new))
    lines = [line for line in list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:] if line[:2] != "@@"]
    # What is said of a result matters only where it decides the tokenizing.
    idle = {line for line in lines if line.startswith("-result.") and not _TOKENIZING.search(line)}
    if len(idle) <= _MOST_IDLE_LINES:
        return lines
    return [*(line for line in lines if line not in idle), f"-result: {len(idle):,} more lines of its schema"]


def _lines(value: Json, path: str) -> Iterator[str]:
    """Return one `path: value` for each leaf, and for each line of a text that a model reads."""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _lines(value[key], f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _lines(item, f"{path}.{index}")
    elif isinstance(value, str) and path.endswith(("description", "instructions")):
        yield from (f"{path}: {line}" for line in value.split("\n"))
    else:
        yield f"{path}: {json.dumps(value, ensure_ascii=False)}"
