"""Finds the values that would change the meaning of the text that they are restored into.

A model can't escape a character that it can't see. So an apostrophe behind a token would end an SQL string, and a
`$(` would run in a shell, as whoever wrote the value pleased. No language is parsed here, so where the text is run,
only what is plainly safe passes.
"""

import re
from collections.abc import Iterator

from regogate.tools.tokens import Passage, Value

_QUOTES = frozenset("'\"`")
_ESCAPED = re.compile(r"\\.")
_FOR_THE_SHELL = re.compile(r"""[\s"'`$;&|<>()\\*{]|(?<![^\s;&|<>()])[#~]""")
_ACTIVE_IN = {"'": re.compile("'"), '"': re.compile(r'["`$\\]')}
# Words, and quotations that are closed. A comment, an escape or a here-document would leave the rest in doubt.
_UNQUOTED_AFTER = re.compile(r"""(?:[^'"`\\#<]|<(?!<)|'[^']*+'|"[^"`\\]*+")*+(?<!\$)""")

Spans = Iterator[tuple[int, int, Value]]


def in_text(passage: Passage) -> Spans:
    """Return the values that stand between two of a quote that they hold."""
    for start, end, value in passage.spans if any(quote in passage.text for quote in _QUOTES) else ():
        quote, real = _around(passage.text, start, end), passage.text[start:end]
        if quote and quote in (real if quote == "'" else _ESCAPED.sub("", real)):
            yield start, end, value


def in_a_query(passage: Passage) -> Spans:
    """Return the values that hold a quote which the query itself uses, or a backslash that could escape one."""
    used = _QUOTES.intersection("".join(_gaps(passage)))
    for start, end, value in passage.spans if used else ():
        if not used.isdisjoint(real := passage.text[start:end]) or real.endswith("\\"):
            yield start, end, value


def in_a_command(passage: Passage) -> Spans:
    """Return the values that a shell would act on, unless each is a quoted word of its own."""
    text, checked, is_certain = passage.text, 0, True
    for start, end, value in passage.spans:
        if _FOR_THE_SHELL.search(text, start, end):
            active = _ACTIVE_IN.get(_around(text, start, end))
            is_certain = bool(is_certain and active and _UNQUOTED_AFTER.fullmatch(text, checked, start - 1))
            checked = end + 1
            if not (is_certain and active) or active.search(text, start, end):
                yield start, end, value


def _around(text: str, start: int, end: int) -> str:
    quote = text[start - 1 : start]
    return quote if quote in _QUOTES and text.startswith(quote, end) else ""


def _gaps(passage: Passage) -> Iterator[str]:
    edges = [0, *(edge for span in passage.spans for edge in span[:2]), len(passage.text)]
    return (passage.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
