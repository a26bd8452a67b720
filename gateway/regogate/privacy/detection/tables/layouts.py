"""The ways in which a line is split into cells."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Protocol

from regogate.privacy.detection.tables.columns import Cell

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
    """Cells between bars, with or without a bar at each end. Markdown lets each row choose."""

    def __init__(self, *, is_fenced: bool) -> None:
        self._is_fenced = is_fenced

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells."""
        bars = [bar.start() for bar in _BAR.finditer(text, start, end)]
        row = [(left + 1, right) for left, right in pairwise([start - 1, *bars, end])]
        if self._is_fenced and bars:
            return row[not text[slice(*row[0])].strip() : len(row) - (not text[slice(*row[-1])].strip())]
        return row


class Aligned:
    """Cells that stand under their headers, whose `edges` count from the start of the line."""

    def __init__(self, edges: Sequence[Cell], *, is_right_aligned: bool = False) -> None:
        self._is_right_aligned, self._rights = is_right_aligned, [right for _, right in edges]
        self._edges, self._lefts = edges, [left for left, _ in edges]
        self._starts, self._ends = set(self._lefts), set(self._rights)

    def in_line(self, text: str, start: int, end: int) -> int:
        """Return how many of the line's words start or end where a header does."""
        return self._in_line(text, start, end, self._offsets(text, start, end))

    def is_even(self, text: str, start: int, end: int) -> bool:
        """Whether the line has several cells, and each starts under a header."""
        starts = {phrase.start() - start for phrase in PHRASE.finditer(text, start, end)}
        return len(starts) > 1 and starts <= self._starts

    def split(self, text: str, start: int, end: int) -> list[Cell]:
        """Return the cells."""
        row: list[Cell] = []
        at = self._offsets(text, start, end)
        for phrase in PHRASE.finditer(text, start, end):
            left, right = at[phrase.start() - start], at[phrase.end() - start]
            if right < self._lefts[0]:  # A data frame's row number.
                continue
            last = bisect_right(self._lefts, right - 1) - 1
            is_one_cell = not self._is_right_aligned and last <= self._column(left, right)
            for part in [phrase] if is_one_cell else WORD.finditer(text, *phrase.span()):
                place = self._column(at[part.start() - start], at[part.end() - start])
                row += [(part.start(), part.start())] * (place + 1 - len(row))
                row[-1] = row[-1][0], part.end()
        return row

    def _offsets(self, text: str, start: int, end: int) -> Sequence[int]:
        """Return where each character is shown. Some programs pad a wide one as two, and others as one."""
        counted = range(end - start + 1)
        if (line := text[start:end]).isascii():
            return counted
        shown = [0, *accumulate(map(_width, line))]
        return max(counted, shown, key=lambda at: self._in_line(text, start, end, at))

    def _in_line(self, text: str, start: int, end: int, at: Sequence[int]) -> int:
        words = WORD.finditer(text, start, end)
        return sum(at[word.start() - start] in self._starts or at[word.end() - start] in self._ends for word in words)

    def _column(self, left: int, right: int) -> int:
        if self._is_right_aligned:
            return min(bisect_left(self._rights, right), len(self._rights) - 1)
        place = max(bisect_right(self._lefts, left) - 1, 0)
        # What is aligned to the right starts before its header does.
        reaches_on = place + 1 < len(self._lefts) and right > self._lefts[place + 1]
        return place + (reaches_on and left >= self._edges[place][1])


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in "WF")
