"""One flat form for whatever the firewall sends, and the nested form that it takes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from regogate.protocol.wire import Json, JsonObject

Row = dict[str, str]


def key(name: str) -> str:
    """Return the name under which a row holds one of the firewall's fields."""
    return re.sub(r"[.-]", "_", name)


def flat(item: Json) -> Row:
    """Return a search row or a get form as text. A list, or a choice among options, is joined by commas."""
    found: dict[str, list[str]] = {}
    for name, text in _leaves(item, "") if isinstance(item, dict) else ():
        found.setdefault(name, []).append(text)
    return {name: ",".join(texts) for name, texts in found.items()}


def _leaves(value: Json, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        # PHP sends an object as a list when it is empty, or its keys count from zero.
        members = list(value.items() if isinstance(value, dict) else enumerate(value))
        if name and all(isinstance(member, dict) and "selected" in member for _, member in members):
            yield name, ",".join(str(option) for option, member in members if is_on(member["selected"]))
            return
        for part, member in members:
            if isinstance(part, int):
                yield from _leaves(member, name)
            elif not part.startswith("%"):
                yield from _leaves(member, f"{name}_{key(part)}" if name else key(part))
    elif value is not None:
        yield name, as_text(value)


def as_text(value: object) -> str:
    """Return a value as the firewall wants it. It misreads JSON's booleans, and fails on a list."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return str(int(value) if isinstance(value, bool) else value)


def is_on(value: object) -> bool:
    """Whether a flag is set."""
    return value in ("1", 1)


def entries(text: str) -> list[str]:
    """Return the items of a list field."""
    return [entry for part in re.split(r"[,\n]", text) if (entry := part.strip())]


def nested(fields: Mapping[str, str]) -> JsonObject:
    """Return a request body, in which `a.b` becomes a member of `a`."""
    body: dict[str, Any] = {}
    for name, text in fields.items():
        outer, dot, inner = name.rpartition(".")
        (body.setdefault(outer, {}) if dot else body)[inner] = text
    return body


def agrees(row: Row, sent: Mapping[str, str], *, whole: bool) -> bool:
    """Whether `row` holds what was sent. Unless it is `whole`, it may leave fields out, as search rows do."""
    return all(_meaning(row.get(key(name), "" if whole else text)) == _meaning(text) for name, text in sent.items())


def _meaning(text: str) -> set[str]:
    return set() if text == "0" else set(entries(text.lower()))


def dig(value: Json, *names: str) -> JsonObject:
    """Return the object at a path, or an empty one."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
