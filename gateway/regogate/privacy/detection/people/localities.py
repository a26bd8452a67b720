"""What follows a street in an address: the flat, the town, the region and the postcode."""

import re
from functools import cache

from regogate.privacy.detection.people import streets
from regogate.privacy.detection.people.search import either
from regogate.privacy.detection.people.vocabulary import NOT_A_PERSON, Word, classify, is_proper_noun

_STATE = either("""
    A[KLRZAEP] C[AOT] D[CE] FL GA HI I[ADLN] K[SY] LA M[ADEINOST] N[CDEHJMVY] O[HKR] P[AR] RI S[CD] T[NX] UT V[AT]
    W[AIVY] NSW VIC QLD TAS ACT NT SA
""")
_LETTERED_CODE = r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|[A-Z]\d\d ?[A-Z][A-Z\d]{3}"
_NUMBERED_CODE = r"\d{4} ?[A-Z]{2}|(?:[A-Z]{1,2}-)?\d{4,6}(?:-\d{3,4})?|\d{3} \d{2}|\d{2}-\d{3}|\d{3}-\d{4}"
BREAK = r"[ ,]{0,3}(?:\r?\n|<br ?/?>)[ \t>]{0,40}(?:[#*] +)?"
_TOWN = r"[A-Z][A-Za-z'.-]+(?: [A-Z][A-Za-z'.-]+){0,2}"
GAP = rf"(?:,,? |{BREAK})"
POSTAL_LINE = (
    rf"(?:{_TOWN},?\s){{1,2}}(?:{_STATE},? \d{{4,5}}|{_LETTERED_CODE})\b"
    rf"|(?:{_NUMBERED_CODE})[,\s]\s?[A-Z][a-z][a-z]"
    rf"|(?:{_TOWN},?[ -]){{1,2}}(?:[A-Z]{{2,4}},? )?(?:\d{{3}}-)?\d{{4,6}}\b"
)
_ABBREVIATED = re.compile(r"\b(?i:st|ave|rd|blvd|dr|ln|ct|pl|str)\Z")
CLAUSE_END = re.compile(
    r" {0,3}(?:[^\w ']|\Z)| (?:and|or|by|on|in|at|to|is|was|before|after|since|until|for|from|last|next|this|with|but"
    r"|so|as|if|when|where|which|now|today|tomorrow|yesterday|instead|please|still|again|around|about|near|during"
    r"|has|had|will|would|that|because|while|then|too)\b"
)
_LINE_END = re.compile(r"[ .,]{0,3}(?:[\r\n\t\"<\x01\x02]|\Z)")
_MOST_PIECES = 8
LETTERS = re.compile(r"[A-Za-z][A-Za-z'-]+")


@cache
def _piece() -> re.Pattern[str]:
    link = "am|an|der|im|de|del|la|le|les|en|sur|sous|upon|on|di|do|da|das|dos|nad|pod|aan|den"
    # A postcode or a flat may start with a capital too.
    unit = rf"(?![A-Z]{{2}} \d{{5}}){streets.UNIT}"  # `FL 33101` is no floor.
    town = rf"(?!{unit})(?:St\. )?[A-Z][A-Za-z']{{1,30}}+(?:-[A-Za-z']{{1,30}}+){{0,4}}+(?!\d)"
    province = r"(?: ?\([A-Z]{2}\)| ?/ ?[A-Z]{2}\b)"
    return re.compile(
        rf"(?P<gap>(?P<break>{BREAK})| ?,,? {{0,2}}| - |-| in (?!\d{{4}}(?! ?[A-Z]|\d))| {{1,2}})"
        rf"(?:(?P<unit>{unit}|\d{{1,2}}\.?[oa](?: ?[A-Z]\b)?)"
        rf"|(?P<code>{_LETTERED_CODE}|{_NUMBERED_CODE})(?![\w:/]|[.,-]\d)"
        rf"|(?P<town>{town}(?: (?:(?:{link}) ){{0,2}}{town}){{0,3}}{province}?)(?![\w:@=(]|\.\w))"
    )


def _is_town(piece: re.Match[str]) -> bool:
    first = piece["town"].split()[0]
    return (
        classify(first.lower()) is not Word.NEVER
        or first.lower() in NOT_A_PERSON
        or (first.isupper() and len(first) == 2)
    )


def locality(text: str, place: int) -> tuple[list[re.Match[str]], bool]:
    """Return the flat, town, region and postcode after a street, and whether they hold more than a town."""
    pieces: list[re.Match[str]] = []
    place = _past_full_stop(text, place)
    sure = 0
    has_code = False
    while len(pieces) < _MOST_PIECES and (piece := _piece().match(text, place)):
        follows_code = bool(pieces and pieces[-1]["code"])
        if piece["town"] and (not _is_town(piece) or (has_code and not follows_code)):
            break
        if (piece["code"] and has_code) or (has_code and piece["break"] and len(pieces) > 1 and pieces[-2]["town"]):
            break
        pieces.append(piece)
        place = piece.end()
        has_code = has_code or bool(piece["code"])
        if piece["code"] or (piece["unit"] and sure == len(pieces) - 1) or (follows_code and piece["gap"] == " "):
            sure = len(pieces)
    # With no postcode after it, a town counts only if it ends a clause, or the line that it has to itself.
    kept = sure
    for piece in pieces[sure : sure + 2]:
        if not piece["town"] or (has_code and any(each["town"] for each in pieces[:sure])):
            break
        if piece["break"] and not (_LINE_END.match(text, piece.end()) and is_proper(piece["town"])):
            break
        if not CLAUSE_END.match(text, piece.end()) and not (is_proper(piece["town"]) and piece["gap"] != " "):
            break
        kept += 1
    return pieces[:kept], sure > 0


def is_proper(words: str, *, surnames: bool = True) -> bool:
    """Return whether any of the words is more than plain English."""
    plain = (Word.WORD, Word.NEVER) if surnames else (Word.WORD, Word.NEVER, Word.SURNAME_OR_WORD)
    return any(classify(word) not in plain for word in LETTERS.findall(words.lower()))


def is_complete(text: str, end: int) -> bool:
    """Return whether a flat follows a street, or a postcode that can't be read as `Version 2004` can."""
    pieces, is_sure = locality(text, end)
    towns = [piece["town"] for piece in pieces if piece["town"]]
    is_number = all(piece["code"].isdigit() for piece in pieces if piece["code"])
    has_place = any(is_proper(town) or town[-2:].isupper() or is_proper_noun(town.lower()) for town in towns)
    return is_sure and (has_place or not is_number or any(piece["unit"] for piece in pieces))


def _past_full_stop(text: str, end: int) -> int:
    is_stop = text.startswith((".,", ".\n", ".\r"), end) or (
        text.startswith(". ", end) and _ABBREVIATED.search(text, max(end - 5, 0), end)
    )
    return end + bool(is_stop)
