"""The types of `input.sql`. They are plain JSON, for OPA and the store."""

from typing import TypedDict

from regogate.tools.values import JsonPath


class Query(TypedDict):
    """An argument that a database would run."""

    path: JsonPath
    unknown: list[str]
