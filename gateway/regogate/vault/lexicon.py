"""Finds known values, such as a customer's name, in text that no pattern could pick them out of.

Values are kept in a tree of their words, so one pass serves any number of them and adding one costs
nothing. Case, accents and the punctuation between words don't matter.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from regogate.detection import Finding

_MAX_WORDS = 12
_MAX_GAP = 3
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Scripts whose words run together.
# An escape such as \n, %20 or a colour code is not the first letters of the word after it.
_ESCAPE = r"\\[nrt](?![a-z])|%[0-9][0-9A-Fa-f]|\x1b\[[0-9;]{0,20}m"
_WORD = re.compile(rf"{_ESCAPE}|([{_UNSPACED}]|(?:[^\W_{_UNSPACED}]++|[\u0300-\u036f])++)")
_AFTER_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9][0-9A-Fa-f]|\[[0-9;]*m)\Z")
_FEW = 64
_NOT_NAMES = frozenset({"mrs", "miss", "prof", "sir", "the", "and", "van", "von", "der", "inc", "ltd", "llc", "gmbh"})
_END = ""

_Node = dict[str, Any]


class _Entry(NamedTuple):
    kind: str
    text: str
    lead: int
    """How many characters come before the first word."""
    is_part: bool = False


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(each for each in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(each))


class Lexicon:
    """A growing set of values."""

    def __init__(self) -> None:
        self._root: _Node = {}

    def add(self, kind: str, text: str) -> None:
        """Know `text` from now on. For a person, also know each of the names alone, where it has a capital."""
        words = [match for match in _WORD.finditer(text, 0, 4096) if match[1]][:_MAX_WORDS]
        if len(text) < 2 or not words:
            return
        self._node([word[1] for word in words])[_END] = _Entry(kind, text, words[0].start())
        if kind == "person":
            for word in (match[1] for match in words):
                if len(word) >= 3 and word.isalpha() and word.lower() not in _NOT_NAMES:
                    self._node([word]).setdefault(_END, _Entry(kind, word, 0, is_part=True))

    def _node(self, words: list[str]) -> _Node:
        node = self._root
        for word in words:
            node = node.setdefault(_fold(word) or word, {})
        return node


def find(lexicons: Sequence[Lexicon], text: str) -> Iterator[Finding]:
    """Return each place where a known value starts, with the longest one there. They may overlap."""
    if not (roots := [lexicon._root for lexicon in lexicons if lexicon._root]):
        return
    for match in _candidates(roots, text):
        if word := match[1]:
            folded = word.lower() if word.isascii() else _fold(word) or word
            for root in roots:
                if folded in root and (found := _longest(root[folded], text, *match.span())):
                    yield found


def _candidates(roots: list[_Node], text: str) -> Iterator[re.Match[str]]:
    """Return the words at which a value could start. For a few values, looking for each beats reading every word."""
    if sum(map(len, roots)) > _FEW or not text.isascii():
        yield from _WORD.finditer(text)
        return
    lowered = text.lower()
    for word in {word for root in roots for word in list(root)}:
        start = lowered.find(word)
        while start >= 0:
            begins = not text[start - 1 : start].isalnum() or _AFTER_ESCAPE.search(text, max(start - 24, 0), start)
            if begins and (match := _WORD.match(text, start)):
                yield match
            start = lowered.find(word, start + len(word))


def _longest(node: _Node | None, text: str, start: int, end: int) -> Finding | None:
    best = None
    while node is not None:
        entry: _Entry | None = node.get(_END)
        if entry and (text[start].isupper() or not entry.is_part):
            best = entry, end
        if len(node) == (_END in node) or not (following := _next_word(text, end)):
            break
        node, end = node.get(_fold(following[1]) or following[1]), following.end()
    if not best:
        return None
    entry, end = best
    if start >= entry.lead and text.startswith(entry.text, start - entry.lead):
        return Finding(start - entry.lead, start - entry.lead + len(entry.text), entry.kind, entry.text)
    # Any other spelling may be another value, so it gets a token of its own. Only users and secrets differ by case.
    same = entry.kind not in ("user", "secret") and text[start:end].casefold() == entry.text.casefold()
    return Finding(start, end, entry.kind, entry.text if same else text[start:end])


def _next_word(text: str, after: int) -> re.Match[str] | None:
    for _ in range(_MAX_GAP + 1):
        match = _WORD.match(text, after)
        if match and match[1]:
            return match
        after = match.end() if match else after + 1
    return None
