"""Tables with a row on each line: CSV, Markdown, and what database clients and other commands print."""

import re
from collections import deque
from collections.abc import Generator, Iterator

from regogate.privacy.detection.fields import field_reader
from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.tables import records
from regogate.privacy.detection.tables.columns import NAME, Cell, judged, label
from regogate.privacy.detection.tables.headers import RULE, TYPES, Table, candidates, end_of_line, table_under
from regogate.privacy.detection.tables.layouts import BARS, Aligned, Barred

_MOST_STRAY_LINES = 2
_FOOTER = re.compile(r"[(\[]?[0-9]+ (?:rows?|records?)\b[^,;\t|]*")
_PAIR = re.compile(rf"(?m)^ *+[{BARS}]([^{BARS}\n]{{2,90}}+)[{BARS}]((?:[^{BARS}\\\n]++|\\.)++)[{BARS}] *+\r?$")
_MORE_ROWS = re.compile(rf"\n[ :+=|\u2500-\u257f-]++\r?\n *+[{BARS}]")


def cells(page: Page) -> Iterator[Hit]:
    """Find the sensitive cells of tables whose header is on top."""
    text, done = page.text, 0
    expanded = deque(records.spans(text))
    for start, end in candidates(text):
        while expanded and expanded[0][1] < start:
            expanded.popleft()
        if start >= done and not (expanded and expanded[0][0] <= start) and (table := table_under(text, start, end)):
            done = yield from _rows(text, end_of_line(text, end) + 1, table)


def pairs(page: Page) -> Iterator[Hit]:
    """Find the values that have their header on the left, as in `| Password | … |`."""
    text = page.text
    for pair in _PAIR.finditer(text) if any(bar in text for bar in BARS) else ():
        if NAME.fullmatch(pair[1]) and not _is_a_header(pair):
            yield from judged(text, pair.span(2), field_reader(label(text, pair.span(1))))


def _is_a_header(pair: re.Match[str]) -> bool:
    is_words = NAME.fullmatch(pair[2]) and not re.search("[0-9]", pair[2])
    return bool(is_words and (_MORE_ROWS.match(pair.string, pair.end()) or field_reader(pair[2].strip())))


def _rows(text: str, place: int, table: Table) -> Generator[Hit, None, int]:
    """Find the values in each row from `place` on, and return where the table ends."""
    columns, layout, gutter = table
    width, done = len(columns.names), place
    is_first, after_a_gap, after_a_rule, strays = True, False, False, 0
    cut: list[Cell] = []
    while place < len(text) and strays <= _MOST_STRAY_LINES:
        before = gutter.match(text, place)
        start, end = before.end() if before else place, end_of_line(text, place)
        line = text[start:end].strip()
        if not line or RULE.fullmatch(line) or (is_first and (TYPES.fullmatch(line) or line == columns.names[0])):
            after_a_gap, after_a_rule, place = after_a_gap or not line, True, end + 1
            continue
        if _FOOTER.fullmatch(line) or line.startswith(("```", "\\.")):
            break
        row = layout.split(text, start, end)
        is_even = layout.is_even(text, start, end) if isinstance(layout, Aligned) else len(row) == width
        # Spreadsheets leave empty lines among their rows, and sqlite3 does after a wrapped one.
        if after_a_gap and (not is_even or width < 2 or isinstance(layout, Barred)):
            break
        if not is_first and (after_a_rule or strays or len(row) != width) and _starts_another(text, place, end, table):
            break
        # A line break in a cell that has no quotes leaves the rest of its row on the next line.
        if cut and len(cut) + len(row) - 1 == width and not isinstance(layout, Aligned):
            yield from columns.hits(text, [*cut, *row[1:]])
        cut = row if len(row) < width else []
        place = end_of_line(text, max(row[-1][1], end) if row else end) + 1
        # Rows go on after a comment or an ellipsis.
        if len(row) < min(width, 2) or (strays and not is_even):
            strays += 1
            continue
        yield from columns.hits(text, row)
        is_first, after_a_gap, after_a_rule, strays, done = False, False, False, 0, place
    return done


def _starts_another(text: str, start: int, end: int, table: Table) -> bool:
    """Whether a line is the next table's header. One that merely could be is still a row, so that nothing gets out."""
    other = table_under(text, start, end)
    return other is not None and len(other.columns.names) != len(table.columns.names)
