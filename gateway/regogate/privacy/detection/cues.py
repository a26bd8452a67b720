"""Picks the rules that could find anything in a text, which spares most texts most rules."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import re2

from regogate.privacy.detection.findings import Rule

# RE2 lets go of the interpreter, and getting it back can take longer than reading a short text.
_LONG = 2048
_COMMONEST_FIRST = " etaoinsrdlcuhmpfg.:wybv"


class Cues:
    """The cues and signs of some rules."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._by_cue: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            for cue in rule.cues:
                self._by_cue.setdefault(cue, []).append(number)
        # Cues are grouped by their rarest character, which is far quicker to look for than a word.
        groups: dict[str, list[tuple[str, list[int]]]] = {}
        for cue, cued in self._by_cue.items():
            groups.setdefault(max(cue, key=_rarity, default=""), []).append((cue, cued))
        self._groups = list(groups.items())

    def rules_for(self, lower: str) -> list[Rule]:
        """Return the rules worth running on a text in lower case, in their order."""
        if (length := len(lower)) >= _LONG and (met := self._all_at_once.Match(lower.encode(errors="replace"))):
            cues, signs = [*self._by_cue.values()], {place - len(self._by_cue) for place in met}
            cued = {number for place in met if place < len(cues) for number in cues[place]} & signs
        else:
            groups = self._groups
            cued = {n for rarest, cues in groups if rarest in lower for cue, ns in cues if cue in lower for n in ns}
        return [rule for number in sorted(cued) if length >= (rule := self._rules[number]).shortest]

    @cached_property
    def _all_at_once(self) -> Any:
        """Every cue, and then every rule's sign. An empty one always matches, so no match at all means RE2 gave up."""
        options = re2.Options()
        options.max_mem = 4 * 2**20
        patterns = re2.Set.SearchSet(options)  # type: ignore[no-untyped-call]
        for pattern in (*map(re2.escape, self._by_cue), *(rule.sign for rule in self._rules), ""):
            patterns.Add(pattern or r"\A")
        patterns.Compile()
        return patterns


def _rarity(character: str) -> int:
    return _COMMONEST_FIRST.index(character) if character in _COMMONEST_FIRST else len(_COMMONEST_FIRST)
