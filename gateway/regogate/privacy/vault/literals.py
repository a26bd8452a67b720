"""Finds exact spellings, even inside a word, in time that hardly depends on how many there are."""

from bisect import bisect_right
from collections.abc import Iterator

from regogate.privacy.detection import Finding

_FEW = 64
_SHORT = 6


class Literals:
    """Spellings, each with the kind and value that it stands for."""

    def __init__(self) -> None:
        self.meanings: dict[str, tuple[str, str]] = {}
        self._index: _Index | None = None

    def add(self, spelling: str, kind: str, value: str) -> None:
        """Know one more spelling."""
        self.meanings[spelling], self._index = (kind, value), None

    def find(self, text: str) -> Iterator[Finding]:
        """Find each spelling, except where it is short and inside a word, or would split a number."""
        if len(self.meanings) <= _FEW:
            for spelling in self.meanings:
                start = text.find(spelling)
                while start >= 0:
                    if found := self._at(text, start, spelling):
                        yield found
                    start = text.find(spelling, start + len(spelling))
            return
        index = self._index = self._index or _Index(sorted(self.meanings))
        heads, size, done = index.heads, index.head_size, 0
        for start in range(len(text)):
            if start >= done and text[start : start + size] in heads:
                for spelling in index.starting_at(text, start):
                    if found := self._at(text, start, spelling):
                        yield found
                        done = found.end
                        break

    def _at(self, text: str, start: int, spelling: str) -> Finding | None:
        (kind, value), end = self.meanings[spelling], start + len(spelling)
        if kind != "secret" or len(spelling) < _SHORT:
            joins = str.isalnum if len(spelling) < _SHORT else str.isdigit
            edges = ((text[start - 1 : start], spelling[0]), (text[end : end + 1], spelling[-1]))
            if any(joins(outer) and joins(inner) for outer, inner in edges):
                return None
        return Finding(start, end, kind, value)


class _Index:
    """Sorted spellings. Each one that a text starts with is a prefix of the last one that sorts before that text."""

    def __init__(self, ordered: list[str]) -> None:
        self._ordered = ordered
        self.head_size = min(_SHORT, *map(len, ordered))
        self.heads = {spelling[: self.head_size] for spelling in ordered}
        self._prefix: dict[str, str] = {}
        nested = [""]
        for spelling in ordered:
            while not spelling.startswith(nested[-1]):
                nested.pop()
            self._prefix[spelling] = nested[-1]
            nested.append(spelling)

    def starting_at(self, text: str, start: int) -> Iterator[str]:
        """Return the spellings at `start`, longest first."""
        size = 64
        while True:
            place = bisect_right(self._ordered, window := text[start : start + size])
            if len(window) < size or place == len(self._ordered) or not self._ordered[place].startswith(window):
                break
            size *= 4
        spelling = self._ordered[place - 1] if place else ""
        while spelling:
            if window.startswith(spelling):
                yield spelling
            spelling = self._prefix[spelling]
