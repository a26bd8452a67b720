"""Reads SQL."""

from regogate.tools.syntax.sql_types import Query
from regogate.tools.values import JsonPath


def read(text: str, path: JsonPath) -> Query:
    """Return what a database would run."""
    return {"path": path, "unknown": ["not_parsed"]}
