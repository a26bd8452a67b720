"""Finds the keys of the table of formats within a long word."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from regogate.privacy.detection.credentials.formats import ALPHABETS, FORMATS
from regogate.privacy.detection.credentials.randomness import is_random

FIELD = re.compile(r"<(\w+)([:=])([0-9]+)>")
_LONGEST_MINIMUM = 20

_RESTS: dict[str, list[str]] = {}
for _format in FORMATS:
    for _prefix in _format.prefixes.split() or [""]:
        _RESTS.setdefault(_prefix, []).append(_format.rest)

# Grouped by their first character, which spares the engine most of them.
_PREFIX = re.compile(
    "(?<![A-Za-z0-9])(?:{})".format(
        "|".join(
            f"{re.escape(first)}(?:{'|'.join(re.escape(prefix[1:]) for prefix in prefixes)})"
            for first, prefixes in groupby(sorted(filter(None, _RESTS), reverse=True), lambda prefix: prefix[0])
        )
    )
)
_SHORTEST_UNPREFIXED = 34
# A key ends with its word, and takes along any further long parts and any padding.
_END = r"(?![A-Za-z0-9])(?<!\.)(?:\.[A-Za-z0-9_-]{16,}+)*+(?:={1,2}(?![\w$=]))?"
# These prefixes are also parts of names, such as `cache_key_…`.
_WORDS = frozenset({"api", "key", "live", "mint", "secret", "token"})
_HEX = re.compile(r"[0-9a-fA-F_.-]+")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{20}")
_MIXED_CASE = re.compile(r"[a-z][A-Z][A-Z0-9]|[A-Z0-9][A-Z][a-z]")


def keys(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield where each key between `start` and `end` stands."""
    place = start
    while prefix := _PREFIX.search(text, place, end):
        place = prefix.end()
        if rest := _rest(prefix[0]).match(text, place, end):
            place = rest.end()
            if _is_key(text[prefix.start() - 1 : prefix.start()], prefix[0], rest[0], text[place : place + 1]):
                yield prefix.start(), place
    if end - start >= _SHORTEST_UNPREFIXED:
        yield from (key.span() for key in _unprefixed().finditer(text, start, end) if is_random(key[0]))


def _is_key(before: str, prefix: str, rest: str, after: str) -> bool:
    # A short prefix turns up by chance in a digest, or in the middle of base64.
    if len(prefix) <= 4 and prefix[-1] not in "_-" and not (len(prefix) == 4 and prefix.isalpha()):
        is_inside = before in ("+", "/", "_", "-", "=") or after in ("+", "/")
        return not is_inside and not _HEX.fullmatch(prefix + rest) and is_random(rest)
    stem = prefix.rstrip("_-")
    if before in ("_", "-") and (stem in _WORDS or (len(stem) <= 2 and stem != "sk")):
        return False
    # `sk_live_notarealkey` is a key to whoever wrote it. `npm_config_cache` and `secret_accessKeyName` are names.
    is_drawn = _UNBROKEN.search(rest) or (len(prefix) > 4 and _MIXED_CASE.search(rest))
    return (
        bool(is_drawn and stem not in _WORDS)
        or (rest.isalnum() and (len(prefix) > 7 or prefix.isupper()))
        or is_random(rest)
    )


@cache
def _rest(prefix: str) -> re.Pattern[str]:
    return re.compile(_any_of(_RESTS[prefix]))


@cache
def _unprefixed() -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![A-Za-z0-9_-])|(?<=bot)){_any_of(_RESTS[''])}")


def _any_of(rests: list[str]) -> str:
    return f"(?:{'|'.join(map(_pattern, rests))}){_END}"


def _pattern(rest: str) -> str:
    pieces, done = [], 0
    for field in FIELD.finditer(rest):
        alphabet, size = field[1], int(field[3])
        pieces.append(re.escape(rest[done : field.start()]))
        done = field.end()
        if field[2] == "=":
            pieces.append(f"[{ALPHABETS[alphabet]}]{{{size - size // 8},{size + size // 8}}}")
            continue
        allowed = {"digits": "0-9", "dotted": ALPHABETS["dotted"], "base64": "0-9A-Za-z+/=_-"}.get(alphabet)
        shortest = max(min(size * 2 // 5, _LONGEST_MINIMUM), 1)
        # Only the last field is unbounded, for nothing after it can fail.
        longest = "" if done == len(rest) else 2 * size + 8
        pieces.append(f"[{allowed or ALPHABETS['url']}]{{{shortest},{longest}}}")
    return "".join(pieces) + re.escape(rest[done:])
