"""Tables written as a list of names and then lists of values: SQL's `INSERT`, and rows in JSON or Python."""

import re
from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.page import Page
from regogate.detection.tables.columns import Cell, columns_of

_SQL_NAME = r"[`\"\[]?\w++[`\"\]]?"
_QUOTED_NAME = r"""(?:"[\w ./()-]{1,60}+"|'[\w ./()-]{1,60}+')"""
_HEADER = re.compile(
    rf"\(\s*+({_SQL_NAME}(?:\s*+,\s*+{_SQL_NAME})*+)\s*+\)\s*+values\s*+(?=\()"
    # The first of several lists, or one that is called the columns.
    rf"|\[\s*+[\[(]\s*+({_QUOTED_NAME}(?:,\s*+{_QUOTED_NAME}){{2,}}+)\s*+[\])](?=,)"
    rf"|(?:columns|headers?|fields|column_names)[\"']?: ?\[\s*+({_QUOTED_NAME}(?:,\s*+{_QUOTED_NAME})*+)\s*+\],"
    r"[^\[]{0,200}?(?:rows|data|values)[\"']?: ?\["
)
_SIGNS = ("values", "], ", "],\n", "],\r", "],[", '],"', "), (")
_NAME = re.compile(r"\w[^,\"'`\]]*+")
_STRING = r"""'(?:[^'\\]++|\\.|'')*+'|"(?:[^"\\]++|\\.)*+\""""
_ROW = re.compile(r"\s*+,?\s*+[\[(]")
_ITEM = re.compile(
    rf"\s*+(?:[neu]?({_STRING})(?:::[\w ]++)?|(-?[0-9]++)(?![\w.])"
    # A call may hold the value, as `crypt('…', gen_salt('bf'))` does.
    rf"|[\w.]++\(({_STRING})?(?:[^()]|\([^()]{{0,200}}+\)){{0,200}}+\)|[^,()\[\]\"']*+)\s*+([,)\]])"
)
_PARAMETER = re.compile(r"""['"](?:%[sd]|\?|\$?\{.*|\$\w+|["'] ?[+.].*)['"]""")


def cells(page: Page) -> Iterator[Hit]:
    """Find the sensitive literals."""
    text, lower, place = page.text, page.lower, 0
    if not any(sign in lower for sign in _SIGNS):
        return
    while header := _HEADER.search(lower, place):
        place = header.end()
        columns = columns_of(text, [name.span() for name in _NAME.finditer(text, *header.span(header.lastindex or 0))])
        while columns and (opening := _ROW.match(lower, place)):
            row, place = _items(lower, opening.end())
            yield from columns.hits(text, row[: len(columns.names)])


def _items(text: str, place: int) -> tuple[list[Cell], int]:
    """Return the literals of one row, with an empty cell for anything else, and where the row ends."""
    row = []
    while item := _ITEM.match(text, place):
        place = item.end()
        literal = next((item.span(group) for group in (1, 2, 3) if item[group]), (place, place))
        row.append((place, place) if _PARAMETER.fullmatch(text, *literal) else literal)
        if item[4] != ",":
            break
    return row, place
