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
    # `read` follows an address to its end, so later searches that match only within it are passed over.
    is_final: bool = False


def either(words: str) -> str:
    """Return a group that matches any of the patterns in `words`, in which `~` stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('~', ' ')})"


def _options(megabytes: int) -> Any:
    """RE2 keeps the states that it has met until they fill `megabytes`, and then starts afresh."""
    options: Any = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.longest_match = options.never_capture = True
    options.log_errors = False
    options.max_mem = megabytes << 20
    return options


class Searches:
    """Patterns that are compiled when they are first needed."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self._searches = searches
        self._compiled: dict[int, Any] = {}

    @cached_property
    def _all(self) -> Any:
        patterns = re2.Set.SearchSet(_options(8))  # type: ignore[no-untyped-call]
        for search in self._searches:
            patterns.Add(search.pattern.encode())
        patterns.Add(rb"\A")  # This always matches, so no match at all means that RE2 gave up.
        patterns.Compile()
        return patterns

    def run(self, text: str) -> list[Span]:
        """Return what the searches read in a text that is all ASCII."""
        data = text.encode()
        spans: list[Span] = []
        in_an_address = bytearray(len(data))
        every = range(len(self._searches))
        for index in sorted(filter(every.__contains__, self._all.Match(data) or every)):
            pattern, read, is_final = self._searches[index]
            if index not in self._compiled:
                self._compiled[index] = re2.compile(pattern.encode(), _options(2))  # type: ignore[no-untyped-call]
            place = 0
            while match := self._compiled[index].search(data, place):
                start, end = match.span()
                found = list(read(text, start, end)) if in_an_address.find(0, start, end) >= 0 else []
                spans += found
                for first, last, kind in found:
                    if is_final and kind == "street_address":
                        in_an_address[first:last] = b"\1" * (last - first)
                # The last character of one match may be the first of the next, as the `I` of "Hi I'm Ann" is.
                place = max(end - 1, start + 1, found[-1][1] if found else 0)
        return spans
