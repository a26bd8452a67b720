"""Splits a passage into words, and spells them as a model that was trained on edited text expects them.

Such a model takes a capital letter for most of its evidence. Its vocabulary, which lists frequent words first, tells
whether `baker` or `BAKER` is usually written `Baker`.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from regogate.detection.english import is_inflected
from regogate.detection.words import EVERYDAY

# With the combining marks of Latin, Hebrew, Arabic, the Indic scripts and Thai, which `\w` leaves out.
_WORD = re.compile(
    r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff\u0e31-\u0e4e])+|\d+|\S"
)
_RUNS_TOGETHER = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_LAST_LATIN = "\u024f"

Pieces = Callable[[str], Sequence[int]]
"""Gives the places in the vocabulary of a word's pieces."""


@dataclass
class Word:
    """A word, a number or a mark, and what the model makes of it."""

    start: int
    end: int
    written: str
    spelt: str
    """As the model gets it."""
    chances: dict[str, float] = field(default_factory=dict)
    """How likely it is to be of each of our kinds."""
    is_entity: bool = False
    """Whether it is likelier than not the name of something, be that a place or a firm."""


def split(text: str) -> list[Word]:
    """Return the words of a passage. In Chinese or Japanese text, each character is one."""
    is_spaced = _is_mostly_latin(text)
    spans = [
        span
        for match in _WORD.finditer(text)
        for span in (
            [match.span()]
            if is_spaced or not _RUNS_TOGETHER.search(match[0])
            else [(at, at + 1) for at in range(*match.span())]
        )
    ]
    return [Word(start, end, text[start:end], text[start:end]) for start, end in spans]


def respell(text: str, words: list[Word], pieces: Pieces, romanise: Callable[[str], str]) -> None:
    """Set the spelling of each word: in the usual case, and in Latin letters if the rest of the passage is."""
    letters = [word for word in words if word.written[0].isalpha()]
    is_latin, has_no_case = _is_mostly_latin(text), text.islower() or text.isupper() or text[1:].islower()
    for word in letters if is_latin else ():
        # A vocabulary that needs a piece for every other letter does not know this alphabet.
        if not word.written.isascii() and (max(word.written) > _LAST_LATIN or len(pieces(word.written)) > 2):
            roman = re.sub("[^A-Za-z]", "", romanise(word.written)) or word.written
            word.spelt = roman if word.written.lower() != word.written.upper() else roman.capitalize()
    unknown = {word.start for word in letters if _is_unknown(word.spelt.lower(), pieces)}
    for before, word, after in zip([None, *letters], letters, [*letters[1:], None], strict=False):
        lower, title = word.spelt.lower(), word.spelt.capitalize()
        if len(lower) < 2 or word.spelt not in (lower, word.spelt.upper()):
            continue
        near = [each for each in (before, after) if each and _are_close(word, each)]
        if word.spelt == lower:
            in_a_pair = any(each.start in unknown and each.written.islower() for each in near)
            if _is_usually_capitalised(lower, pieces) or (word.start in unknown and (has_no_case or in_a_pair)):
                word.spelt = title
        elif text.isupper():
            word.spelt = title if word.start in unknown or _is_usually_capitalised(lower, pieces) else lower
        elif any(each.written.isupper() for each in near) or (len(lower) > 3 and len(pieces(word.spelt)) > 1):
            word.spelt = title if len(lower) > 2 or len(pieces(title)) == 1 else word.spelt


def _is_mostly_latin(text: str) -> bool:
    if text.isascii():
        return True
    latin = [unicodedata.name(each, "").startswith("LATIN") for each in text if each.isalpha()]
    return 5 * sum(latin) >= 2 * len(latin)


def _are_close(one: Word, other: Word) -> bool:
    return max(one.start - other.end, other.start - one.end) <= 1


def _is_unknown(lower: str, pieces: Pieces) -> bool:
    is_english = lower in EVERYDAY or lower.removesuffix("s") in EVERYDAY or is_inflected(lower)
    return not is_english and len(pieces(lower)) > 1


def _is_usually_capitalised(lower: str, pieces: Pieces) -> bool:
    small, capital = pieces(lower), pieces(lower.capitalize())
    return lower not in EVERYDAY and len(capital) == 1 and (len(small) > 1 or capital[0] < min(small, default=0))
