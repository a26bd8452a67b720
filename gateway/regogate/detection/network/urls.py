"""URLs, and the parts of them that matter even when URLs as such may pass."""

import re
from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.named.fields import without_punctuation
from regogate.detection.page import Page

_STOP = r"\s\"<>`|\\\x00-\x1f\u2013-\u2026\u2e80-\uffef"
# A quote or a comma ends a URL only where it looks like the end of a list item.
_REST = re.compile(rf"://(?:[^{_STOP}',\]]++|'(?=\w)|,(?![a-z]{{2,10}}://)|\](?!\())++")
_SCHEME = re.compile(r"[a-z0-9]++(?:\+[a-z0-9]++)?(?::cbdj)?")  # backwards, so the last part is `jdbc:`
_GLUED_SCHEME = re.compile(r"[a-z0-9]*?(https?)|[0-9]*(.*)")
_AUTHORITY = re.compile(
    rf"://(?:([^{_STOP}/:\[]{{0,256}}+):(?![0-9]++[/?])([^{_STOP}/]{{1,1024}}|[^{_STOP}@:]{{1,256}}+)@"
    rf"|([^{_STOP}/:?]{{1,256}})@)?([a-z][a-z0-9_.-]{{0,252}}+)?"
)


def urls(page: Page) -> Iterator[Hit]:
    """Find each URL that has a scheme, whole."""
    for match in _REST.finditer(page.lower):
        written = page.lower[page.run_start(match.start(), _SCHEME, 32) : match.start()]
        scheme = _GLUED_SCHEME.sub(r"\1\2", written) if written.isalnum() else written
        rest = without_punctuation(match[0], ".,;:!?*")
        if scheme and len(rest) > 3:
            start, end = match.start() - len(scheme), match.start() + len(rest)
            yield start, end, "url", page.text[start:end]


def authorities(page: Page) -> Iterator[Hit]:
    """Find the user, password and host in a URL."""
    for match in _AUTHORITY.finditer(page.lower):
        for group, kind in enumerate(("user", "secret", "user", "host"), 1):
            if (value := (match[group] or "").rstrip("." * (kind == "host"))) and value != "localhost":
                start = match.start(group)
                yield start, start + len(value), kind, page.text[start : start + len(value)]
