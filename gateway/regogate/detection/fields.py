"""What a key says of the whole value under it: a JSON member's name, or the header of a table's column."""

import re
from functools import lru_cache, partial

from regogate.detection import named, numbers, people
from regogate.detection.findings import FieldReader

_PASSWORD = re.compile(r"(?:pass(?:word|wd|phrase|code)|pwd|secret|(?:api|access|private).?key)\Z", re.IGNORECASE)


@lru_cache(maxsize=4096)
def field_reader(key: str, neighbours: tuple[str, ...] = ()) -> FieldReader | None:
    """Return what judges the values under `key`, or None if it says nothing. `neighbours` are the keys beside it."""
    readers = tuple(reader for part in (numbers, named, people) if (reader := part.field_reader(key, neighbours)))
    return _first_of(readers) if readers else None


@lru_cache(maxsize=4096)
def record_reader(key: str, neighbours: tuple[str, ...] = ()) -> FieldReader | None:
    """Like `field_reader`, for data rather than for a description of it. There a password may be spelt as anything."""
    is_a_password = _PASSWORD.search(key) and named.kind_of_key(key) == "secret"
    return _a_secret if is_a_password else field_reader(key, neighbours)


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
