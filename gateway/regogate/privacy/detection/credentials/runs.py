"""Finds long runs of certain characters, several times faster than a pattern with a character class does."""

import string
from collections.abc import Iterator


class Runs:
    """Runs of at least `shortest` ASCII letters, digits and `marks`."""

    def __init__(self, marks: str, shortest: int) -> None:
        members = string.ascii_letters + string.digits + marks
        self._table = bytes(ord("x" if chr(byte) in members else " ") for byte in range(256))
        self._start = b"x" * shortest

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield where each run starts and ends."""
        mask = text.encode("ascii", "replace").translate(self._table) + b" "
        end = 0
        while (start := mask.find(self._start, end)) >= 0:
            end = mask.find(b" ", start)
            yield start, end
