"""Tables with a row on each line: CSV, Markdown, and what database clients and other commands print."""

import re
from collections.abc import Generator, Iterator

from regogate.detection.fields import field_reader
from regogate.detection.findings import Hit
from regogate.detection.page import Page
from regogate.detection.tables.columns import NAME, judged, label
from regogate.detection.tables.headers import RULE, Table, candidates, end_of_line, table_under
from regogate.detection.tables.layouts import BARS, Delimited

# DuckDB and Polars put each column's type under its name.
_TYPES = re.compile(r"(?:\W++|(?:varchar|str|u?(?:int|[uif])[0-9]{1,3}|bool(?:ean)?|double|date|timestamp|uuid)\b)++")
_FOOTER = re.compile(r"[(\[]?[0-9]+ (?:rows?|records?)\b")
_PAIR = re.compile(rf"(?m)^ *+[{BARS}]([^{BARS}\n]{{2,90}}+)[{BARS}]((?:[^{BARS}\\\n]++|\\.)++)[{BARS}] *+\r?$")
_MORE_ROWS = re.compile(rf"\n[ :+=|\u2500-\u257f-]++\r?\n *+[{BARS}]")
_RECORD = re.compile(rf"-\[ RECORD [0-9]++ \][^\n]*+((?:\n[^{BARS}\n-]*+[{BARS}][^\n]*+)++)")
_FIELD = re.compile(rf"\n([^{BARS}]*+)[{BARS}]([^\n]*+)")


def cells(page: Page) -> Iterator[Hit]:
    """Find the sensitive cells of tables whose header is on top."""
    text, done = page.text, 0
    for start, end in candidates(text):
        if start >= done and (table := table_under(text, start, end)):
            done = yield from _rows(text, end_of_line(text, end) + 1, table)


def pairs(page: Page) -> Iterator[Hit]:
    """Find the values that have their header on the left: `| Password | … |`, and psql's expanded display."""
    text = page.text
    if not any(bar in text for bar in BARS):
        return
    found = [pair for pair in _PAIR.finditer(text) if not _is_a_header(pair)]
    found += [field for record in _RECORD.finditer(text) for field in _FIELD.finditer(text, *record.span(1))]
    for pair in found:
        if NAME.fullmatch(pair[1]):
            yield from judged(text, pair.span(2), field_reader(label(text, pair.span(1))))


def _is_a_header(pair: re.Match[str]) -> bool:
    is_words = NAME.fullmatch(pair[2]) and not re.search("[0-9]", pair[2])
    return bool(is_words and (_MORE_ROWS.match(pair.string, pair.end()) or field_reader(pair[2].strip())))


def _rows(text: str, place: int, table: Table) -> Generator[Hit, None, int]:
    """Find the values in each row from `place` on, and return where the table ends."""
    columns, layout, gutter = table
    is_first, after_a_gap, after_a_rule = True, False, False
    while place < len(text):
        before = gutter.match(text, place)
        start, end = before.end() if before else place, end_of_line(text, place)
        line = text[start:end].strip()
        if not line or RULE.fullmatch(line) or (is_first and _TYPES.fullmatch(line)):
            after_a_gap, after_a_rule, place = after_a_gap or not line, True, end + 1
            continue
        row = layout.split(text, start, end)
        is_even = len(row) == len(columns.names)
        if _FOOTER.match(line) or line.startswith("```") or len(row) < min(len(columns.names), 2):
            break
        # Spreadsheets leave empty lines among their rows. Any other table ends at one.
        if after_a_gap and not (is_even and isinstance(layout, Delimited)):
            break
        if not is_first and (after_a_rule or not is_even) and _starts_another(text, place, end, table):
            break
        yield from columns.hits(text, row)
        is_first, after_a_gap, after_a_rule = False, False, False
        place = end_of_line(text, max(row[-1][1], end)) + 1
    return place


def _starts_another(text: str, start: int, end: int, table: Table) -> bool:
    """Whether a line is the next table's header. One that merely could be is still a row, so that nothing gets out."""
    other = table_under(text, start, end)
    return other is not None and len(other.columns.names) != len(table.columns.names)
