"""Encoded content, which may hold anything and can't be scanned."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.credentials.runs import Runs
from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page

# Longer than a SHA-512 digest in base64.
SHORTEST = 100

_BASE64 = r"[A-Za-z0-9+/_-]"
_BREAK = r"\r?\n[ \t]{0,16}+"
_LINES = Runs("+/_-", 60)
_RUN = re.compile(rf"{_BASE64}++(?:{_BREAK}{_BASE64}{{60,}}+(?![^\r\n\"'<=]))*+")
_LAST_LINE = re.compile(rf"{_BREAK}((?:{_BASE64}{{4}})*+(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?)(?![^\r\n\"'<])")
_PADDING = re.compile(r"={0,2}")
_HEX = re.compile(r"(?:0x)?[0-9A-Fa-f\s]+")
_NOT_UPPER = re.compile(r"[^A-Z]+")
_DATA_URI = re.compile(
    r"data:(?<![a-z0-9]data:)(?:[a-z]{1,20}/[a-z0-9.+-]{1,80}|(?=;))(?:;[a-z0-9=._-]{1,80}){0,4}"
    r"(?:(?<=;base64),[a-z0-9+/=%_-]++|,(?!(?<=;base64,)\$?\{)[^\s\"'<>)\0]++)"
)


def data_uris(page: Page) -> Iterator[Hit]:
    """Find `data:` URIs."""
    for match in _DATA_URI.finditer(page.lower):
        yield *match.span(), "binary", ""


def base64_runs(page: Page) -> Iterator[Hit]:
    """Find long runs of base64, on one line or wrapped."""
    end = 0
    for start, _ in _LINES.spans(page.text):
        if start < end or not (match := _RUN.match(page.text, start)):
            continue
        run, end = match[0], match.end()
        if len(run) < SHORTEST or not _is_encoded(run):
            continue
        if "\n" in run and (last := _LAST_LINE.match(page.text, end)) and last[1]:
            end = last.end()
        elif padding := _PADDING.match(page.text, end):
            end = padding.end()
        yield match.start(), end, "binary", ""


def _is_encoded(run: str) -> bool:
    """Tell base64 from digests, which are hex, and from paths and identifiers, which are words."""
    if _HEX.fullmatch(run) and re.search("[0-9]", run):
        return False
    capitals = len(_NOT_UPPER.sub("", run))
    return capitals > len(run) / 6 and run.count("_") + run.count("-") < len(run) / 10
