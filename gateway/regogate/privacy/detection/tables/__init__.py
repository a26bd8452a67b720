"""Values known by the header of their column.

A header speaks for any number of rows, so tables are read in the whole text and not in windows.
"""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.tables import html, lines, records, tuples

_SHORTEST = 12
_AFTER_A_CELL = re.compile(r"[\"`]?(?:([,;\t](?! )| {0,200}+[|│])| {0,200}+\r?$)", re.MULTILINE)
_BEFORE_A_CELL = re.compile(r"[\"`]?(?:([,;\t]| *+[|│])| *+\n)")  # It is read backwards.
_MOST_PADDING = 200


def find(text: str) -> Iterator[Hit]:
    """Find the sensitive cells of every table in `text`."""
    if len(text) < _SHORTEST or not ("\n" in text or "\\" in text or "," in text or "<" in text or "|" in text):
        return
    # `\n` may end a row of a table that is inside a string, or be two characters of a password.
    pages = [Page(text, as_written="\x1b" not in text)]
    if "\\" in text and "\x1b" not in text and (plain := Page(text)).shifted:
        pages.append(plain)
    for page in pages:
        for reader in (lines.cells, lines.pairs, records.cells, tuples.cells, html.cells):
            for start, end, kind, value in reader(page):
                yield *page.raw_span(start, end), kind, value


def is_a_cell(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` fills a cell of a row with separators."""
    after = _AFTER_A_CELL.match(text, end)
    before = after and _BEFORE_A_CELL.match(text[max(start - _MOST_PADDING, 0) : start][::-1])
    return bool(after and before and (after[1] or before[1]))
