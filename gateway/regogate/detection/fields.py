"""What a key says of the whole value under it: a JSON member's name, or the header of a table's column."""

from functools import lru_cache

from regogate.detection.findings import FieldReader
from regogate.detection.named.keys import kind_of_key


@lru_cache(maxsize=4096)
def field_reader(key: str, neighbours: tuple[str, ...] = ()) -> FieldReader | None:
    """Return what judges the values under `key`, or None if it says nothing. `neighbours` are the keys beside it."""
    kind = kind_of_key(key)
    return (lambda value: kind) if kind else None
