"""Finds the few places in a text that are worth reading closely, in one pass for all the patterns."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import re2

Span = tuple[int, int, str]
"""Where a value starts and ends, and its kind."""


class Search(NamedTuple):
    """`read` gets the text and the span of each match of `pattern`, which is in RE2's syntax."""

    pattern: str
    read: Callable[[str, int, int], Iterable[Span]]


def either(words: str) -> str:
    """Return a group that matches any of the patterns in `words`, in which `~` stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('~', ' ')})"


def _options() -> Any:
    options: Any = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.longest_match = options.never_capture = True
    options.log_errors = False
    options.max_mem = 32 << 20
    return options


class Searches:
    """Patterns that are compiled when they are first needed."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self._searches = searches
        self._compiled: dict[int, Any] = {}

    @cached_property
    def _all(self) -> Any:
        patterns = re2.Set.SearchSet(_options())  # type: ignore[no-untyped-call]
        for search in self._searches:
            patterns.Add(search.pattern.encode())
        patterns.Compile()
        return patterns

    def run(self, text: str) -> list[Span]:
        """Return what the searches read in a text that is all ASCII."""
        data = text.encode()
        spans: list[Span] = []
        for index in self._all.Match(data) or ():
            pattern, read = self._searches[index]
            if index not in self._compiled:
                self._compiled[index] = re2.compile(pattern.encode(), _options())  # type: ignore[no-untyped-call]
            place = 0
            while match := self._compiled[index].search(data, place):
                start, end = match.span()
                found = list(read(text, start, end))
                spans += found
                # The last character of one match may be the first of the next, as the `I` of "Hi I'm Ann" is.
                place = max(end - 1, start + 1, found[-1][1] if found else 0)
        return spans
