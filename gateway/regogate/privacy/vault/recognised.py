"""What the named-entity model found in the texts that one tokenizer is about to hide.

The model is slow, so it is awaited first and no scanning thread waits for it. A text that it was not given is an
error, and so a new path that skips this step withholds its text rather than leak it.
"""

from bisect import bisect_right
from collections.abc import Iterator

from regogate.privacy.detection import Finding
from regogate.privacy.detection.people import may_stand_alone
from regogate.privacy.names import NameFinder, Unscanned
from regogate.privacy.vault import lexicon
from regogate.privacy.vault.lexicon import Lexicon
from regogate.protocol.wire import Json


class Recognised:
    """The model's findings of `kinds`, by text."""

    def __init__(self, finder: NameFinder, tenant: str, kinds: frozenset[str]) -> None:
        self._finder, self._tenant, self._kinds = finder, tenant, kinds
        self._texts: set[str] = set()
        self._found: dict[str, list[Finding]] = {}
        self._parts = Lexicon()

    async def read(self, texts: set[str]) -> None:
        """Have the model read `texts`, or raise `Unscanned`."""
        found = await self._finder.find(texts, self._tenant)
        self._found |= found
        self._texts |= texts
        # The model judges each sentence alone, and may miss in one a name that it found in another.
        names = {each.value for own in found.values() for each in own if each.kind == "person" and " " in each.value}
        for name in names if "person" in self._kinds else ():
            for part in {name, *filter(may_stand_alone, name.split())}:
                self._parts.add_part("person", part)

    def added_to(self, found: list[Finding], text: str) -> list[Finding]:
        """Return `found`, which is in order and has no overlaps, with the model's findings in the same way.

        A value of another kind keeps all its text, or a secret next to a name could be restored as freely as one.
        """
        if text not in self._texts:
            raise Unscanned("The model that finds names was not given this text.")
        own = [each for each in self._found.get(text, ()) if each.kind in self._kinds]
        if not (own := own + list(lexicon.find([self._parts], text))):
            return found
        others = {kind: [each for each in found if each.kind != kind] for kind in self._kinds}
        parts = [part for each in own for part in _outside(each, others[each.kind], text)]
        merged: list[Finding] = []
        for each in sorted([*found, *parts], key=lambda each: (each.start, -each.end)):
            if not merged or each.start >= merged[-1].end:
                merged.append(each)
            elif each.end > merged[-1].end:
                start = merged[-1].start
                merged[-1] = Finding(start, each.end, each.kind, text[start : each.end])
        return merged


def _outside(finding: Finding, others: list[Finding], text: str) -> Iterator[Finding]:
    """Return what is left of a finding around the others."""
    start, at = finding.start, bisect_right(others, finding.start, key=lambda each: each.end)
    if at == len(others) or others[at].start >= finding.end:
        yield finding
        return
    while start < finding.end:
        end = min(others[at].start, finding.end) if at < len(others) else finding.end
        if any(map(str.isalnum, part := text[start:end].strip(" ,.-'"))):
            first = text.index(part, start)
            yield Finding(first, first + len(part), finding.kind, part)
        start, at = others[at].end if at < len(others) else finding.end, at + 1


def texts_in(value: Json) -> Iterator[str]:
    """Return every string and key."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
        for member in value.values():
            yield from texts_in(member)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item)
