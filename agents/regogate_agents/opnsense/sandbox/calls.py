"""A request as a handler sees it, the table of handlers, and the paging that all searches share."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from regogate_agents.opnsense.sandbox.facts import Endpoint, Object


@dataclass(frozen=True)
class Call:
    """A request that reached its action."""

    endpoint: Endpoint
    parameters: list[str]
    body: Object
    query: Mapping[str, str]

    def parameter(self, index: int) -> str:
        """Return a path parameter that may have been left out."""
        return self.parameters[index] if index < len(self.parameters) else ""

    def text(self, name: str) -> str:
        """Return a field of the body."""
        return text(self.body.get(name))


class DeviceError(Exception):
    """A reply whose status is not 200."""

    def __init__(self, status: int, message: str, title: str = "") -> None:
        self.status = status
        self.body: Object = {"errorMessage": message} | ({"errorTitle": title, "errorLevel": "error"} if title else {})


class AccessError(DeviceError):
    """A refusal before the action is reached, which has a shape of its own."""

    def __init__(self, status: int, message: str) -> None:
        self.status, self.body = status, {"status": status, "message": message}


Handler = Callable[..., Any]
HANDLERS: dict[str, Handler] = {}
"""By route. A handler takes the device and the call, and returns the reply."""


def serves(*routes: str) -> Callable[[Handler], Handler]:
    """Make the function the handler of these routes."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(routes, handler))
        return handler

    return register


def text(value: object) -> str:
    """Turn a JSON value into a string the way PHP does."""
    if isinstance(value, list | dict):
        raise DeviceError(500, "Unexpected error, check log for details")
    return "" if value is None or value is False else "1" if value is True else str(value)


def split(value: str, separator: str = ",") -> list[str]:
    """Return the entries of a list field."""
    return [entry for entry in value.split(separator) if entry]


def page(call: Call, rows: Iterable[Mapping[str, Any]], *, minus_one_is_all: bool = True) -> Object:
    """Answer a search."""
    words = call.text("searchPhrase").lower().split()
    found = [row for row in rows if all(word in " ".join(map(str, row.values())).lower() for word in words)]
    if isinstance(order := call.body.get("sort"), dict) and order:
        field, direction = next(iter(order.items()))
        found.sort(key=lambda row: _natural(str(row.get(field, ""))), reverse=direction == "desc")
    current, size = max(integer(call.text("current"), 1), 1), integer(call.text("rowCount"), 9999)
    if size < 0:
        size = len(found) if minus_one_is_all else 0
    shown = found[(current - 1) * size : current * size]
    return {"rows": shown, "rowCount": len(shown), "total": len(found), "current": current}


def integer(value: str, otherwise: int) -> int:
    """Read a number that may be missing or malformed."""
    return int(value) if re.fullmatch(r"-?[0-9]{1,18}", value) else otherwise


def _natural(value: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), value.lower())
