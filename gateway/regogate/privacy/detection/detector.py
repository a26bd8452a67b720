"""Runs the rules over a text of any length.

A regular expression holds the GIL for as long as it runs, so long text is read in overlapping windows. Each window
reports the values that start in its middle part, having seen enough on both sides to judge them.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from regogate.privacy.detection import credentials, named, network, numbers, people, tables
from regogate.privacy.detection.cues import Cues
from regogate.privacy.detection.findings import KINDS, PUBLIC, Finding, Hit, Rule, settle, split_constants
from regogate.privacy.detection.page import PERCENT_ENCODED, Page

WINDOW = 48 * 1024
_BEHIND = 1024
_AHEAD = 8 * 1024

# Most strings in a call are keys, enum values, UUIDs and times. With nothing around them, they are no values.
_HARMLESS = re.compile(
    r"[A-Za-z_]{0,17}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|20[0-9]{2}-[01][0-9]-[0-3][0-9](?:[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?(?:Z|[+-][0-9]{2}:[0-9]{2})?)?"
)
_UNBROKEN = re.compile(r"[^\s\"'<>\\]*")
# These are put back byte for byte, so their escapes stay.
_OPAQUE = frozenset({"secret", "binary"})
_VERBATIM = _OPAQUE | {"url"}


class Detector:
    """Finds sensitive values. One instance may serve any number of threads.

    `domains` are a site's own suffixes and domains. `phone_regions` are the countries whose numbers count without `+`.
    """

    def __init__(self, *, domains: Iterable[str] = (), phone_regions: Iterable[str] = ()) -> None:
        # Of two equal findings the earlier stands, so numbers read into E.164 come before `phone=…` as it is written.
        self._rules = [
            *numbers.rules(phone_regions),
            *network.rules(domains),
            *named.RULES,
            *credentials.rules(),
            *people.RULES,
        ]
        self._cues: dict[frozenset[str], Cues] = {}

    def find(self, text: str, kinds: frozenset[str] = KINDS) -> list[Finding]:
        """Return the values of `kinds` in `text`, in order and without overlaps."""
        return self.scan(text, kinds)[0]

    def scan(self, text: str, kinds: frozenset[str] = KINDS) -> tuple[list[Finding], list[Finding]]:
        """Return what `find` does, and the public constants, such as `127.0.0.1`. The two lists may overlap."""
        if _HARMLESS.fullmatch(text):
            return [], []
        settled: list[Hit] = []
        constants: list[Hit] = []
        cells = deque(sorted(hit for hit in tables.find(text) if hit[2] in kinds))
        place = 0
        while place < len(text) or cells:
            hits = self._window(text, place, kinds)
            while cells and cells[0][0] < place + WINDOW:
                hits.append(cells.popleft())
            if hits:
                hits, public = split_constants(hits)
                settle(settled, hits)
                settle(constants, public)
            # Skip what one long value covers, or each window within it would follow it to its end again.
            place = max(place + WINDOW, settled[-1][1] - _AHEAD if settled else 0)
        return _findings(text, settled) if settled else [], _findings(text, constants) if constants else []

    def _window(self, text: str, place: int, kinds: frozenset[str]) -> list[Hit]:
        offset, stop = max(place - _BEHIND, 0), place + WINDOW
        raw = text[offset : stop + _AHEAD]
        hits = []
        for page, rule, wanted in self._runs(raw, kinds):
            shifted = page.shifted
            for start, end, kind, value in rule.find(page):
                if shifted:
                    start, end = page.raw_span(start, end)
                start, end = start + offset, end + offset
                # Base64 is known from any part of it, so each window adds its own piece.
                if (kind not in wanted and kind != PUBLIC) or start >= stop or (start < place and kind != "binary"):
                    continue
                if end > stop + _AHEAD - 8 and kind != "binary":
                    end, value = _end_of_word(text, end), ""
                hits.append((start, end, kind, "" if kind in _OPAQUE else value))
        return hits

    def _runs(self, raw: str, kinds: frozenset[str]) -> Iterator[tuple[Page, Rule, frozenset[str]]]:
        cues = self._cues.get(kinds) or self._cues_for(kinds)
        page = Page(raw)
        if "%" in raw and PERCENT_ENCODED.search(raw):
            yield from ((page, rule, kinds & _VERBATIM) for rule in cues.rules_for(page.lower) if rule.verbatim)
            page = Page(raw, percent=True)
        for rule in cues.rules_for(page.lower):
            yield page, rule, kinds

    def _cues_for(self, kinds: frozenset[str]) -> Cues:
        return self._cues.setdefault(kinds, Cues([rule for rule in self._rules if not kinds.isdisjoint(rule.kinds)]))


def _findings(text: str, settled: list[Hit]) -> list[Finding]:
    # Emptied one by one, because freeing a long list at once would hold the GIL too.
    hits_backwards = (settled.pop() for _ in range(len(settled)))
    findings = [Finding(start, end, kind, value or text[start:end]) for start, end, kind, value in hits_backwards]
    findings.reverse()
    return findings


def _end_of_word(text: str, place: int) -> int:
    """Follow a URL or a secret that runs past the edge of its window."""
    while (match := _UNBROKEN.match(text, place, place + WINDOW)) and match[0]:
        place = match.end()
    return place
