"""JSON that has exactly one reading.

Parsers disagree on duplicate keys, huge numbers and lone surrogates. If policy read such a
document one way and an executor another, what is checked would not be what runs.
"""

import math
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import jiter
import orjson
from aiohttp import StreamReader
from pydantic import BaseModel, ConfigDict

from regogate.protocol.errors import RegogateError

Json = Any
JsonObject = dict[str, Any]

MAX_DEPTH = 64
_INT64 = range(-(2**63), 2**63)


class BadJson(RegogateError):
    """The text is not JSON, or could be read in more than one way."""


class TooLarge(RegogateError):
    """A body is longer than its limit."""


class Message(BaseModel):
    """A wire model: no unknown fields, no coercion, no changes after parsing."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def loads(data: bytes, *, max_depth: int = MAX_DEPTH) -> Json:
    """Parse `data`, or raise `BadJson`."""
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        problem = str(error) if len(str(error)) <= 200 else "a long key is there twice"
        raise BadJson(f"not valid JSON: {problem}") from None
    level = [value]
    for _ in range(max_depth + 1):
        level = _children(level)
        if not level:
            return value
    raise BadJson(f"nested more than {max_depth} levels deep")


def _children(level: list[Json]) -> list[Json]:
    below: list[Json] = []
    for value in level:
        kind = type(value)
        if kind is dict:
            below += value.values()
        elif kind is list:
            below += value
        elif (kind is int and value not in _INT64) or (kind is float and not math.isfinite(value)):
            raise BadJson("not usable: a number does not fit in 64 bits")
    return below


def dumps(value: Json) -> bytes:
    """Return compact UTF-8 JSON."""
    return orjson.dumps(value, default=BaseModel.model_dump)


def canonical(value: Json) -> bytes:
    """Return JSON with sorted keys, for digests."""
    return orjson.dumps(value, default=BaseModel.model_dump, option=orjson.OPT_SORT_KEYS)


def map_texts(value: Json, change: Callable[[str], str], *, keys: bool = False) -> Json:
    """Return a copy in which `change` was applied to every string, and with `keys` to every key too."""
    if isinstance(value, dict):
        return {change(name) if keys else name: map_texts(member, change, keys=keys) for name, member in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change, keys=keys) for item in value]
    return change(value) if isinstance(value, str) else value


def pointed_at(root: Json, reference: str) -> Json:
    """Return what a `$ref` such as `#/$defs/a` names. Raises `LookupError`, `TypeError` or `ValueError` if nothing."""
    node = root
    for part in reference.split("/")[1:]:
        key = unquote(part).replace("~1", "/").replace("~0", "~")
        node = node[int(key) if isinstance(node, list) else key]
    return node


async def read_at_most(stream: StreamReader, limit: int) -> bytes:
    """Read a body to its end, or raise `TooLarge` as soon as it passes `limit` bytes."""
    body = bytearray()
    while chunk := await stream.readany():
        body += chunk
        if len(body) > limit:
            raise TooLarge(f"larger than the limit of {limit:,} bytes")
    return bytes(body)
