"""Rewrites text in ASCII, place for place, so that one pattern serves every alphabet that has capitals."""

import re
import unicodedata

_OTHER = re.compile(r"[^\x00-\x7f]+")
_LETTER_NAME = re.compile(r" (?:LETTER|LIGATURE) (?:SHARP |DOTLESS |FINAL |SHORT |E(?=[FLMNRS]$))?([A-Z])")
_MARKS = {
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("\u2013\u2014", "-"),
    **dict.fromkeys("\u00ba\u00b0", "o"),
    "\u00aa": "a",
    "\uff0c": ",",
}
UNSPELLED = "\x01"
"""Stands for a letter of a script that has no capitals."""
_SYMBOL = "\x02"


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = _plain(chr(code))
        if code <= 0xFFFF:
            self[code] = plain
        return plain


def _plain(character: str) -> str:
    if character in _MARKS:
        return _MARKS[character]
    if "\u0300" <= character <= "\u036f":  # An accent that is written after its letter.
        return "e"
    if (character.isupper() or character.islower()) and (name := _LETTER_NAME.search(unicodedata.name(character, ""))):
        return name[1] if character.isupper() else name[1].lower()
    return UNSPELLED if unicodedata.category(character)[0] in "LM" else _SYMBOL


_TABLE = _Table({code: chr(code) for code in range(128)})


def fold(text: str) -> str:
    """Return `text` at the same length and in the same case: `Łódź` gives `Lodz`, and `Straße` gives `Strase`."""
    return text if text.isascii() else _OTHER.sub(lambda run: run[0].translate(_TABLE), text)
