"""Judges a table's cells by its header, whatever the syntax."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from regogate.privacy.detection.fields import field_reader, record_reader
from regogate.privacy.detection.findings import FieldReader, Hit
from regogate.privacy.detection.words import PLACEHOLDERS

Cell = tuple[int, int]

_REMARKS = r"(?: ?\([\w$€£%*., /-]{1,30}\))?(?: \[[\w ]{1,40}\](?: Required)?)?"
_WORDS = rf"[\w#%][\w#%./?&-]{{0,63}}+(?:[ '][\w#%./?&-]{{1,32}}+){{0,15}}+{_REMARKS}:?"
NAME = re.compile(rf"[\s\ufeff]*+([*`\"']{{0,2}}+)(?:{_WORDS})?\1:?\s*+")
"""What a header's cell may hold."""

_MOST_NEIGHBOURS = 40
_LONGEST_HEADER = 80

_PADDING = " \t\r\n\u00a0\ufeff"
_EMPHASIS = ("**", "`", '"', "'")
_NO_HEADER = re.compile(r"\A\Z|[0-9]{3}")  # `user123` is a value.
_UNIT = re.compile(r" ?(?:\([^()]*\)|\[[^\[\]]*\](?: Required)?)\Z")
_NOTHING = PLACEHOLDERS | {"nan", "nat", "na", "<na>", "\\n", "[null]", "(null)", "<null>", "<none>", "¤"}
# In a table of settings, each row names its own value.
_SETTING = re.compile(r"(?:.*[ _])?(?:name|key|field|variable|var|setting|parameter|property|option|item|attribute)")
_ITS_VALUE = re.compile(r"(?:.*[ _])?(?:value|val|setting|default|example|details)")


def trimmed(text: str, start: int, end: int) -> Cell:
    """Return a cell without the padding, quotes and Markdown around it."""
    cell = text[start:end].lstrip(_PADDING)
    start, cell = end - len(cell), cell.rstrip(_PADDING)
    for mark in _EMPHASIS:
        if len(cell) >= 2 * len(mark) and cell.startswith(mark) and cell.endswith(mark):
            start, cell = start + len(mark), cell[len(mark) : -len(mark)]
    return start, start + len(cell)


def label(text: str, cell: Cell) -> str:
    """Return a header as a key: `**Password (temporary):**` is `Password`."""
    start, end = trimmed(text, *cell)
    return _UNIT.sub("", text[start:end].rstrip(":* ")) if end - start <= _LONGEST_HEADER else ""


def judged(text: str, cell: Cell, reader: FieldReader | None) -> Iterator[Hit]:
    """Report a cell if `reader` takes it for a value."""
    start, end = trimmed(text, *cell)
    value = text[start:end]
    if reader and value.strip("-\u2013\u2014*\u2022\0") and value.lower() not in _NOTHING and (kind := reader(value)):
        for piece in re.finditer("[^\0]+", value):  # The gateway's own tokens stay.
            yield start + piece.start(), start + piece.end(), kind, piece[0]


class Columns:
    """The columns of one table that may hold values."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        lowered = [name.lower() for name in names]
        self._setting = next((place for place, name in enumerate(lowered) if _SETTING.fullmatch(name)), None)
        values = [place for place, name in enumerate(lowered) if place != self._setting and _ITS_VALUE.fullmatch(name)]
        self._values = [] if self._setting is None else values
        neighbours = names[:_MOST_NEIGHBOURS]
        readers = (None if _NO_HEADER.search(name) else record_reader(name, neighbours) for name in names)
        self._readers = {place: reader for place, reader in enumerate(readers) if reader}
        if self._values and self._setting is not None and lowered[self._setting] == "key":
            self._readers.pop(self._setting, None)

    def __bool__(self) -> bool:
        return bool(self._readers or self._values)

    def hits(self, text: str, row: Sequence[Cell]) -> Iterator[Hit]:
        """Find the values in one row. A row with too many cells has a separator in one, perhaps a password."""
        readers: dict[int, FieldReader | None] = {**self._readers}
        if self._values and self._setting is not None and self._setting < len(row):
            readers |= dict.fromkeys(self._values, field_reader(label(text, row[self._setting])))
        surplus = max(len(row) - len(self.names), 0)
        for place, reader in readers.items():
            # The header comes again on each page of a report.
            if place < len(row) and text[slice(*row[place])].strip() != self.names[place]:
                widest = judged(text, (row[place][0], row[place + surplus][1]), reader) if surplus else ()
                yield from [hit for hit in widest if hit[2] == "secret"] or judged(text, row[place], reader)


def columns_of(text: str, header: Sequence[Cell]) -> Columns:
    """Return the columns under these header cells."""
    return _columns(tuple(label(text, cell) for cell in header))


_columns = lru_cache(maxsize=256)(Columns)
