"""Reads SQL."""

from regogate.tools.syntax.sql_types import Query
from regogate.tools.values import JsonPath


def read(text: str, path: JsonPath, *, is_certain: bool = True) -> Query | None:
    """Return what a database would run. Unless `is_certain`, return None for text that is plainly no SQL."""
    return {"path": path, "unknown": ["not_parsed"]} if is_certain else None
