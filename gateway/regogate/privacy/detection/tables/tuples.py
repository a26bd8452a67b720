"""Tables written as a list of names and then lists of values: SQL's `INSERT`, and rows in JSON or Python."""

import re
from collections.abc import Generator, Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.page import Page
from regogate.privacy.detection.tables.columns import Cell, Columns, columns_of

_SQL_NAME = r"[`\"\[]?\w++[`\"\]]?"
_QUOTED_NAME = r"""(?:"[\w ./()-]{1,60}+"|'[\w ./()-]{1,60}+')"""
_HEADER = re.compile(
    rf"\(\s*+({_SQL_NAME}(?:\s*+,\s*+{_SQL_NAME})*+)\s*+\)\s*+values\s*+(?=\()"
    # The first of several lists, or one that is called the columns.
    rf"|\[\s*+[\[(]\s*+({_QUOTED_NAME}(?:,\s*+{_QUOTED_NAME}){{2,}}+)\s*+[\])](?=,)"
    rf"|(?:columns|headers?|fields|column_names)[\"']?: ?\[\s*+({_QUOTED_NAME}(?:,\s*+{_QUOTED_NAME})*+)\s*+\],"
    r"(?: ?\"index\": ?\[[^\[\]]*+\])?[^\[]{0,200}?(?:rows|data|values)[\"']?: ?\["
)
# A dump names the columns once, where it makes the table.
_TABLE = rf"({_SQL_NAME}(?:\.{_SQL_NAME})?)"
_DUMP = re.compile(rf"create table (?:if not exists )?{_TABLE}\s*+\(|insert into {_TABLE}\s++values\s*+(?=\()")
_DEFINITION = re.compile(
    r"(?:\s*+--[^\n]{0,200}+){0,20}+\s*+[`\"\[]?(\w++)"
    r"(?:[^,()';]++|'[^'\n]{0,500}+'|\((?:[^();]|\([^();]{0,200}+\)){0,500}+\))*+([,)])"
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
        place = yield from _rows(page, place, columns)
    if "create table " in lower:
        yield from _dumped(page)


def _dumped(page: Page) -> Iterator[Hit]:
    tables: dict[str, Columns] = {}
    place = 0
    while statement := _DUMP.search(page.lower, place):
        place, table = statement.end(), (statement[1] or statement[2]).strip('`"[]')
        if statement[1]:
            names = []
            while definition := _DEFINITION.match(page.lower, place):
                names.append(definition.span(1))
                place = definition.end()
                if definition[2] != ",":
                    break
            tables[table] = columns_of(page.text, names)
        elif table in tables:
            place = yield from _rows(page, place, tables[table])


def _rows(page: Page, place: int, columns: Columns) -> Generator[Hit, None, int]:
    """Find the values in each row from `place` on, and return where the rows end."""
    while columns and (opening := _ROW.match(page.lower, place)):
        row, place = _items(page.lower, opening.end())
        yield from columns.hits(page.text, row[: len(columns.names)])
    return place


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
