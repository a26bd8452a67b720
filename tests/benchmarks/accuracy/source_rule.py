"""Tell false hits in source code from real values, by a rule that does not depend on any detector.

A hit is real only if it lies in a string or a comment, and within a well-formed URL, e-mail address or IP address, or
a name after "author" or "copyright". Loopback and unspecified addresses and the W3C's namespaces are public constants,
so hits on them are false. So are hits on bare host names and on sample passwords, although some of those are right.
"""

import ipaddress
import re
from collections.abc import Iterator
from enum import Enum

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, String

from benchmarks.accuracy.scoring import Span, covered

_DOMAIN = r"(?:[a-zA-Z0-9-]+\.)+[a-zA-Z]{2,}\b"
URL = re.compile(rf"\b[a-z][a-z0-9+]*://(?!www\.w3\.org)(?:[\w.%:-]+@)?{_DOMAIN}(?:[:/?#][^\s\"'`<>{{}}\\]*)?")
EMAIL = re.compile(rf"\b[\w.+-]+@{_DOMAIN}")
MAYBE_IP = re.compile(r"(?<![\w.])(\d+(?:\.\d+){3}|[0-9a-fA-F]*(?::[0-9a-fA-F]*){2,7})(?:/\d+)?(?!\w|\.\d)")
AUTHOR = re.compile(r"(?i:author|copyright)(?i:\(c\)|by|[\W\d_]){1,30}([A-Z][\w.'-]*(?: [A-Z][\w.'-]*){1,3})")


class Verdict(Enum):
    ON_CODE = "on code"
    IN_TEXT = "in a string or comment"
    REAL = "real"


class Judge:
    def __init__(self, name: str, text: str) -> None:
        self._text = text
        self._real = list(_real_values(text))
        tokens = get_lexer_for_filename(name).get_tokens_unprocessed(text)
        self._strings_and_comments = [
            Span(start, start + len(value), "text")
            for start, kind, value in tokens
            if kind in String or kind in Comment
        ]

    def verdict(self, hit: Span) -> Verdict:
        if not covered(self._text, hit, self._strings_and_comments):
            return Verdict.ON_CODE
        return Verdict.REAL if covered(self._text, hit, self._real) else Verdict.IN_TEXT


def _real_values(text: str) -> Iterator[Span]:
    yield from (Span(*match.span(), "url") for match in URL.finditer(text))
    yield from (Span(*match.span(), "email") for match in EMAIL.finditer(text))
    yield from (Span(*match.span(1), "person") for match in AUTHOR.finditer(text))
    for match in MAYBE_IP.finditer(text):
        try:
            address = ipaddress.ip_address(match[1])
        except ValueError:
            continue
        if not (address.is_loopback or address.is_unspecified):
            yield Span(*match.span(), "ip")
