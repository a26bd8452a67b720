"""Takes one value out of JSON: in any spelling, but only where it stands whole. Erasing can't be undone."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from regogate.privacy.detection import Finding
from regogate.privacy.vault import escapes, lexicon, scanner
from regogate.privacy.vault.lexicon import LETTER, Lexicon
from regogate.privacy.vault.naming import reading
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate.protocol.wire import Json
from regogate.tools import kinds

ERASED = "[erased]"

# These can hold other values, so detection has to look inside them.
_CONTAINERS = frozenset({"url", "secret", "binary", "user", "person", "street_address"})
# Any mark but these ties two words into one value, as in `mary.ann` or `db-1`.
_TIE = r"""[^\s\w/?&=#:;,"'`()\[\]{}<>|\\+@\u2010-\u2027\u3000-\u303f\uff00-\uff0f]|_"""
_TIED_BEFORE = re.compile(rf"{LETTER}(?:{_TIE})?\Z")
_TIED_AFTER = re.compile(rf"(?:{_TIE})?{LETTER}|\\u[0-9A-Fa-f]{{4}}")


class Eraser:
    """Knows one value in all of its spellings."""

    def __init__(self, scans: Scanner, text: str) -> None:
        self._scanner = scans
        plain = scans.read(text)
        self._readings = {reading((kind,), each) for kind in BUILT_IN_KINDS for each in (text, plain)}
        self._spellings = {spelling for _, spelling in self._readings}
        if kinds.fits("phone", plain):  # As a number in JSON.
            self._spellings.add(reading(("phone",), plain)[1].removeprefix("+"))
        longest_first = sorted(self._spellings, key=len, reverse=True)
        self._literal = re.compile("|".join(map(re.escape, longest_first)), 0 if "://" in plain else re.IGNORECASE)
        # Only a name is the same whatever stands between its words. `10-0-0-1` is not `10.0.0.1`.
        self._name = Lexicon()
        if text.isalpha() or (" " in text and not any(map(str.isdigit, text))):
            self._name.add_listed("person", text)

    def erase(self, value: Json) -> Json:
        """Return `value` with `[erased]` in each place where the value stood."""
        if isinstance(value, dict):
            return {self.erase(name): self.erase(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.erase(item) for item in value]
        if not isinstance(value, str):
            return ERASED if type(value) is int and str(value) in self._spellings else value
        found = scanner.without_overlaps(value, list(escapes.find_through(value, self._find)))
        return scanner.splice(value, ((each, ERASED) for each in found))

    def _find(self, text: str) -> Iterator[Finding]:
        inner, outer = self._scanner.detect(text, _CONTAINERS), self._scanner.detect(text, frozenset())
        yield from (each for each in (*inner, *outer) if reading((each.kind,), each.value) in self._readings)

        starts, url_ends = [each.start for each in inner], {each[0]: each[1] for each in outer if each.kind == "url"}
        spans = {match.span() for match in self._literal.finditer(text)}
        for start, end in spans.union(each[:2] for each in lexicon.find([self._name], text)):
            around = inner[place - 1] if (place := bisect_right(starts, start)) else None
            is_part = (
                (around and around.end >= end and around[:2] != (start, end))
                or url_ends.get(start, end) > end
                or _TIED_BEFORE.search(text, max(start - 2, 0), start)
                or _TIED_AFTER.match(text, end)
            )
            if not is_part:
                yield Finding(start, end, "", "")
