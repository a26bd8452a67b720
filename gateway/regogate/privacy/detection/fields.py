"""What a key says of the whole value under it: a JSON member's name, or the header of a table's column."""

import re
from functools import lru_cache, partial

from regogate.privacy.detection import named, numbers, people
from regogate.privacy.detection.findings import FieldReader

_PASSWORD = re.compile(
    r"(?:pass(?:word|wd|phrase|code)(?:s|.?hash|.?digest)?|pwd|[_-]pass|psk|secret"
    r"|(?:api|access|private|secret|session).?key|(?:access|refresh|auth|api).?token)\Z",
    re.IGNORECASE,
)
_DIALLED = re.compile(r"\+?\(?\d[\dA-Z ()-]{6,30}")


@lru_cache(maxsize=4096)
def field_reader(key: str, neighbours: tuple[str, ...] = ()) -> FieldReader | None:
    """Return what judges the values under `key`, or None if it says nothing. `neighbours` are the keys beside it."""
    readers = tuple(reader for part in (numbers, named, people) if (reader := part.field_reader(key, neighbours)))
    return _first_of(readers) if readers else None


@lru_cache(maxsize=4096)
def record_reader(key: str, neighbours: tuple[str, ...] = ()) -> FieldReader | None:
    """Like `field_reader`, for data rather than for a description of it. There a password may be spelt as anything."""
    kind, reader = named.kind_of_key(key), field_reader(key, neighbours)
    if kind == "secret" and _PASSWORD.search(key):
        return _a_secret
    # In a program, `cookie` holds a cookie's name and `reset_password` a button's text. In a record they hold values.
    if reader and key.lower().endswith(("cookie", "cookies", "password")):
        return _first_of(tuple(filter(None, (reader, field_reader("password"), _data))))
    if reader and kind == "secret":
        return _first_of((reader, _data))
    return _first_of((reader, _a_phone)) if reader and kind == "phone" else reader


def _a_phone(value: str) -> str | None:
    return "phone" if _DIALLED.fullmatch(value) else None


def _data(value: str) -> str | None:
    return "secret" if named.is_data(value) else None


def _a_secret(_value: str) -> str:
    return "secret"


@lru_cache(maxsize=1024)
def _first_of(readers: tuple[FieldReader, ...]) -> FieldReader:
    return partial(_kind, readers)


def _kind(readers: tuple[FieldReader, ...], value: str) -> str | None:
    for reader in readers:
        if kind := reader(value):
            return kind
    return None
