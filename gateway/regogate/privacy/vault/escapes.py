"""Reads text through its escapes, and says where each part of that reading was written."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from regogate.privacy.detection import Finding

_HEX = "[0-9A-Fa-f]"
_NEXT_BYTE = f"%[89ABab]{_HEX}"
# Each match stands for one character, or for none.
_ESCAPE = re.compile(
    rf"%(?:[0-7]{_HEX}|[CDcd]{_HEX}{_NEXT_BYTE}|[Ee]{_HEX}(?:{_NEXT_BYTE}){{2}}|[Ff][0-4](?:{_NEXT_BYTE}){{3}})"
    r"|(?:\x1b|\\u001[Bb]|\\x1[Bb]|\\033)\[[0-9;]{0,20}m"
    rf"|\\\\?u[Dd][89ABab]{_HEX}{{2}}\\\\?u[Dd][C-Fc-f]{_HEX}{{2}}"
    rf"|\\(?:\\?u(?![Dd][89A-Fa-f]){_HEX}{{4}}|[nrt])"
    rf"|&(?:#[0-9]{{1,6}}|#[Xx]{_HEX}{{1,5}}|[A-Za-z]{{2,8}});"
    r"|\u00ad|\u200b|\u200c|\u200d|\u2060|\ufeff"
)
_INVISIBLE = frozenset("\u00ad\u200b\u200c\u200d\u2060\ufeff")


def find_through(text: str, find: Callable[[str], Iterable[Finding]]) -> Iterator[Finding]:
    r"""Run `find` on the text as it is written and as it reads, since `\nancy` can be meant either way."""
    yield from find(text)
    if text.isascii() and not any(mark in text for mark in "%\\&\x1b"):
        return
    pieces, done, length = [], 0, 0
    # From each of `starts` on, the reading lags behind the text by the matching one of `lags`.
    starts, lags = [0], [0]
    for match in _ESCAPE.finditer(text):
        plain = _plain(match[0])
        pieces += [text[done : match.start()], plain]
        length, done = length + match.start() - done + len(plain), match.end()
        starts.append(length)
        lags.append(done - length)
    if pieces:
        for each in find("".join([*pieces, text[done:]])):
            start, end = (place + lags[bisect_right(starts, place) - 1] for place in each[:2])
            yield Finding(start, end, each.kind, each.value)


def _plain(escape: str) -> str:
    if escape[0] == "%":
        plain = unquote(escape)
    elif escape[0] == "&":
        plain = html.unescape(escape)
    elif "u" in escape and "[" not in escape:
        plain = bytes.fromhex(escape.replace("\\", "").replace("u", "")).decode("utf-16-be")
    else:
        plain = escape if len(escape) == 1 else " "
    return "" if plain in _INVISIBLE else plain
