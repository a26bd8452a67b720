"""Values known by the header of their column.

A header speaks for any number of rows, so tables are read in the whole text and not in windows.
"""

from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.page import Page
from regogate.detection.tables import html, lines, tuples

_SHORTEST = 12


def find(text: str) -> Iterator[Hit]:
    """Find the sensitive cells of every table in `text`."""
    if len(text) < _SHORTEST or not ("\n" in text or "\\" in text or "," in text or "<" in text or "|" in text):
        return
    # `\n` may end a row of a table that is inside a string, or be two characters of a password.
    pages = [Page(text, as_written=True)]
    if ("\\" in text or "\x1b" in text) and (plain := Page(text)).shifted:
        pages.append(plain)
    for page in pages:
        for reader in (lines.cells, lines.pairs, tuples.cells, html.cells):
            for start, end, kind, value in reader(page):
                yield *page.raw_span(start, end), kind, value
