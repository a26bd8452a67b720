"""The ways in which a line is split into cells."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

from regogate.detection.tables.columns import Cell

BARS = "|│┃║┆"
PHRASE = re.compile(r"\S++(?: \S++)*+")
WORD = re.compile(r"\S++")

_BAR = re.compile(rf"(?<!\\)\||[{BARS[1:]}]")


class Layout(Protocol):
    """How one table's rows are written."""

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells of the row on this line, up to the last one that is there."""


class Delimited:
    """CSV and its like. A cell in quotes may run on over further lines."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self._cell = re.compile(rf' ?"(?:[^"]++|"")*+"(?![^{separator}\r\n])|[^{separator}\r\n]*+')

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells."""
        row = []
        while cell := self._cell.match(text, start):
            row.append(cell.span())
            if not text.startswith(self.separator, cell.end()):
                break
            start = cell.end() + 1
        return row


class Barred:
    """Cells between bars, with or without a bar at each end."""

    def __init__(self, *, is_fenced: bool) -> None:
        self._is_fenced = is_fenced

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells."""
        bars = [bar.start() for bar in _BAR.finditer(text, start, end)]
        row = [(left + 1, right) for left, right in pairwise([start - 1, *bars, end])]
        if self._is_fenced and bars:
            return row[1:] if text[slice(*row[-1])].strip() else row[1:-1]
        return row


class Aligned:
    """Cells that stand under their headers, whose `edges` count from the start of the line."""

    def __init__(self, edges: Sequence[Cell]) -> None:
        self._edges, self._lefts = edges, [left for left, _ in edges]

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells."""
        row: list[Cell] = []
        for phrase in PHRASE.finditer(text, start, end):
            left, right = phrase.start() - start, phrase.end() - start
            if right < self._lefts[0]:  # A data frame's row number.
                continue
            is_one_cell = bisect_right(self._lefts, right - 1) - 1 <= self._column(left, right)
            for part in [phrase] if is_one_cell else WORD.finditer(text, *phrase.span()):
                place = self._column(part.start() - start, part.end() - start)
                row += [(part.start(), part.start())] * (place + 1 - len(row))
                row[-1] = row[-1][0], part.end()
        return row

    def _column(self, left: int, right: int) -> int:
        place = max(bisect_right(self._lefts, left) - 1, 0)
        # What is aligned to the right starts before its header does.
        reaches_on = place + 1 < len(self._lefts) and right > self._lefts[place + 1]
        return place + (reaches_on and left >= self._edges[place][1])
