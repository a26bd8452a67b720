"""Tables in HTML."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.fields import field_reader
from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.tables.columns import NAME, Cell, Columns, columns_of, judged, label

_TAG = re.compile(r"<(/?)(table|tr|t[dh])\b[^<>]{0,1000}+>")
_CONTENT = re.compile(r"(?:\s*+<(?!/?t[dhr]\b)[^<>]{1,1000}+>){0,8}+([^<]*+)")
_TEMPLATE = re.compile(r"[{<][{%?]|\A\s*+[$#]?\{|\A\s*+@")


def cells(page: Page) -> Iterator[Hit]:
    """Find the sensitive cells, by the first row's names or by the name on their left."""
    text = page.text
    columns: Columns | None = None
    for row in _rows(page) if "<td" in page.lower else ():
        if not row:
            columns = None
        elif columns is None and all(NAME.fullmatch(text, *cell) for cell in row) and not _is_a_pair(text, row):
            columns = columns_of(text, row)
        else:
            yield from columns.hits(text, row) if columns else ()
            if len(row) == 2:
                yield from judged(text, row[1], field_reader(label(text, row[0])))


def _is_a_pair(text: str, row: list[Cell]) -> bool:
    return len(row) == 2 and bool(re.search("[0-9]", text[slice(*row[1])]))


def _rows(page: Page) -> Iterator[list[Cell]]:
    """Return the text of each row's cells, and an empty row at each end of a table."""
    row: list[Cell] = []
    for tag in _TAG.finditer(page.lower):
        if tag[2] in ("td", "th"):
            if not tag[1] and (content := _CONTENT.match(page.lower, tag.end())):
                row.append((tag.end(), tag.end()) if _TEMPLATE.search(content[1]) else content.span(1))
            continue
        if row:
            yield row
            row = []
        if tag[2] == "table":
            yield []
    if row:
        yield row
