"""Finds where the parts of parsed JSON stand in its text, so that they can be replaced and the rest left as it is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

from regogate.protocol import wire
from regogate.protocol.wire import Json

_LITERAL = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?[0-9][0-9.eE+-]*+')
_ESCAPE = re.compile(r"\\u[Dd][89ABab]..\\u....|\\u....|\\.")
_HARMLESS = re.compile(r'(?:[^\\"]|\\/|\\u(?!00[01].|002[27]|005[Cc])[0-9A-Fa-f]{4})++')


def parsed(text: str) -> Json:
    """Return the object or list that `text` is, or None."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return wire.loads(text.encode())
    except wire.BadJson:
        return None


def literals(text: str) -> Iterator[re.Match[str]]:
    """Return each key, string and number of a JSON text, in order."""
    return _LITERAL.finditer(text)


def positions(literal: re.Match[str]) -> Callable[[int], int]:
    """Return a function from a position in a literal's value to the position in the whole text."""
    first = literal.start() + literal[0].startswith('"')
    # From each of `starts` on, the value lags behind the text by the matching one of `lags`.
    starts, lags = [0], [first]
    for escape in _ESCAPE.finditer(literal.string, first, literal.end()):
        starts.append(escape.start() - lags[-1] + 1)
        lags.append(lags[-1] + len(escape[0]) - 1)
    return lambda place: place + lags[bisect_right(starts, place) - 1]


def unescaped(text: str) -> str:
    r"""Return a piece of a JSON string without its `\/` and `\u00fc`, or nothing if it has other escapes or none."""
    if "\\" not in text or not _HARMLESS.fullmatch(text):
        return ""
    try:
        return str(wire.loads(f'"{text}"'.encode()))
    except wire.BadJson:
        return ""
