"""What the words around a number say that it is, and how firmly. The nearest label decides."""

import re
from collections.abc import Sequence
from enum import IntEnum
from operator import add
from typing import NamedTuple

from regogate.privacy.detection.numbers.vocabulary import (
    FILLERS,
    LABELS,
    LINKS,
    NUMBER_WORDS,
    OTHER,
    WORD,
    Role,
    fold,
    words_of,
)


class Strength(IntEnum):
    """The stronger the label, the less a number's own shape has to show."""

    NONE = 0
    FAR = 1
    """In the sentence before, or a word that often means something else."""
    NEAR = 2
    """In the same sentence, or in the question that the number answers."""
    DIRECT = 3
    """With nothing of substance in between: `my phone number is …`."""


class Label(NamedTuple):
    """A kind, or `OTHER`, and how firmly the words say so."""

    kind: str
    strength: Strength


UNLABELLED = Label("", Strength.NONE)
ANOTHERS = Label(OTHER, Strength.DIRECT)
"""The label of an order number, an amount and the like, which outweighs a layout that looks like one of ours."""

_REACH, _MOST_WORDS, _LONGEST_LABEL = 120, 12, 3
_BREAK = re.compile(r"[\n;|]|[.!] +[A-Z]")
_MARKUP = re.compile(r"</?(?:t[dhr]|d[dt]|span|div|[abip]|br|em|strong|li|label|font|h[1-6])\b[^<>]*>|&nbsp;")
_DISTANT = re.compile(r"[0-9]{3}|(?:\n[^\n]*){3}")
_ASIDE = re.compile(r" \([^()\n]{3,40}\)")
_LETTER = re.compile(r"[^\W\d]")
# The last header of a table says nothing of the first cell below it.
_HEADER = re.compile(r"(?:,(?! )|\w\t|\w *\| )[\w \"]{1,30}+\|?\r?\n(?:[-+|: ]++\r?\n)?[|\" ]*+\Z")
_ASKED = re.compile(r"\?|(?i:please|confirm|provide)")
_ANOTHER_FIELD = re.compile(r"(?:[\n,;|&:=].*\w[\"']? ?:|\w ?=)[ \t\"']*\Z", re.DOTALL)
_CODE = re.compile(r"(?:[\[{<>*+%^]|(?<! )\()[\s\"']*\Z|[=!]=|\A\([\[\"]")
_TRAILING = re.compile(
    r"(?: ?(?i:x|ext\.?) ?[0-9]{1,6})?[ \t]?(?:[(\[,\u2013-] ?)?(?=[^\W\d])([^\n\d.,;:=)\]]{1,40}+)([:=]?)"
)
_INITIAL = re.compile(r"\([MWHTFOmwh]\Z")
_OWNED = re.compile(r"(?:is|was|as) (?:my|our|his|her|their|your|the) |the (?:right|correct) ")

_PASSAGE = 200
_EDGE = re.compile(r"\n(?<!:\n)|\n(?!\Z)|[\t|{}<>=]|\"[:,]|[,;][\w ]{1,24}: ?\Z|,(?! )")
# Six digits that are no date, or the like of a passport number.
_LONG_NUMBER = re.compile(r"[0-9](?:[ .-]?[0-9]){5}(?<![0-9]{4}-..)(?<![.-][0-9]{2}[.-][0-9]{2})|[A-Z][0-9][0-9A-Z]{5}")
_ID_NAMES = frozenset(word for word, meaning in LABELS.items() if meaning == ("national_id", Role.NAME))
_ID_ACRONYMS = frozenset(
    word.upper() for word, meaning in LABELS.items() if meaning == ("national_id", Role.ACRONYM) and len(word) > 2
)


def label_at_end(words: Sequence[str], end: int) -> tuple[str, Role, int] | None:
    """Return the kind and role of the longest label that ends at `words[end - 1]`, and where it starts."""
    for start in range(max(end - _LONGEST_LABEL, 0), end):
        if not (meaning := LABELS.get("".join(words[start:end]))):
            continue
        # Short words can spell a label by chance, as `it in` and `I SSN` do.
        is_chance = words[end - 1] in ("in", "a", "e", "o") or (words[start] in ("i", "a") and len(words[end - 1]) > 2)
        if start == end - 1 or not (is_chance or meaning[1] is Role.ACRONYM):
            return *meaning, start
    return None


def is_qualified(words: Sequence[str], start: int) -> bool:
    """Return whether the label at `start` is that of a thing, as in `order ID number`."""
    is_general = start > 0 and words[start] in ("id", "code", "identification", "license", "licence")
    return is_general and LABELS.get(words[start - 1], ("",))[0] == OTHER


def before(text: str, floor: int, place: int) -> Label:
    """Return the label of the number at `place`, looking back no further than `floor`."""
    lead = text[max(floor, place - _REACH) : place]
    if not _LETTER.search(lead) or ("\n" in lead and _HEADER.search(lead)):
        return UNLABELLED
    lead = _MARKUP.sub(" ", lead) if "<" in lead or "&" in lead else lead
    lead = _ASIDE.sub(_unless_a_label, lead) if ")" in lead else lead
    written = WORD.findall(lead)[-_MOST_WORDS:]
    words = fold(" ".join(written)).split(" ") if written else []
    if len(words) != len(written):
        return UNLABELLED
    end = len(words)
    while end:
        if not (found := label_at_end(words, end)):
            end -= 1
            continue
        kind, role, start = found
        between, gap = words[end:], _after_word(lead, written, end)
        if kind == OTHER:
            if between in (["is"], ["was"]) and (subject := _subject(words, start)):
                return Label(subject, Strength.NEAR)
            if LINKS.issuperset(between) and "to" not in between and (not _BREAK.search(gap) or ":" in gap):
                return ANOTHERS if role is Role.NAME or is_qualified(words, start) else Label(OTHER, Strength.FAR)
        elif strength := _strength(role, written[end - 1], between, gap):
            if role is Role.TOPIC and kind != "phone":
                strength = min(strength, Strength.NEAR)
            return ANOTHERS if is_qualified(words, start) else Label(kind, strength)
        end = start
    return Label("phone", Strength.FAR) if _speaks_of_a_number(words) else UNLABELLED


def after(text: str, place: int) -> Label:
    """Return the label that follows a number, as in `… (mobile)` and `… is my card`."""
    if not (match := _TRAILING.match(text, place)):
        return UNLABELLED
    words = words_of(match[1])
    is_owned = _OWNED.match(" ".join(words))
    # A label with a number of its own belongs to that one.
    leads_on = match[2] or text[match.end() : match.end() + 2].lstrip(". ")[:1].isdigit()
    is_aside = "(" in match[0] and text.startswith(")", match.end())
    for end in range(min(len(words), 7 if is_owned or is_aside else 2), 0, -1):
        if (found := label_at_end(words, end)) and found[0] != OTHER:
            kind, role, _ = found
            if role is Role.TOPIC and (kind == "card" or words[0] in ("rang", "called", "texted")):
                return Label(kind, Strength.FAR)
            if is_owned and role is not Role.HINT:
                return Label(kind, Strength.DIRECT)
            # The `main` of `… on main` is a branch, not a main line.
            is_short = len(words) <= 2 and (role is not Role.HINT or found[2] == 0 or is_aside)
            is_alone = is_short or (is_aside and role is Role.NAME)
            if is_alone and not leads_on and role is not Role.TOPIC and (words[0][1:] or _INITIAL.search(match[0])):
                return Label(kind, Strength.DIRECT if role is Role.NAME and is_aside else Strength.NEAR)
    return UNLABELLED


def mentions_an_id(text: str, floor: int, start: int, end: int) -> bool:
    """Return whether the running text around a number names a national id that has no number of its own."""
    lead = _EDGE.split(text[max(floor, start - _PASSAGE) : start])[-1]
    rest = _EDGE.split(text[end : end + _PASSAGE], maxsplit=1)[0]
    passage = lead if _LONG_NUMBER.search(rest) else f"{lead} {rest}"
    if passage.count(" ") < 3 and passage.isascii():
        return False
    written = WORD.findall(passage)
    words = fold(" ".join(written)).split()
    pairs = list(map(add, words, words[1:]))
    if _ID_NAMES.isdisjoint((*words, *pairs, *map(add, pairs, words[2:]))):
        return not _ID_ACRONYMS.isdisjoint(written)
    labels = (label_at_end(words, place + 1) for place in range(len(words)))
    return any(each and each[:2] == ("national_id", Role.NAME) and not is_qualified(words, each[2]) for each in labels)


def _subject(words: Sequence[str], start: int) -> str | None:
    """Return the kind of the label that leads up to `words[start]`, as in `the SSN on the invoice`."""
    end = start - 1 - (start > 0 and words[start - 1] in ("the", "this", "that", "my", "your", "his", "her", "their"))
    found = label_at_end(words, end) if end > 0 and words[end] in ("for", "on", "in") else None
    return found[0] if found and found[0] != OTHER and found[1] in (Role.NAME, Role.ACRONYM) else None


def _strength(role: Role, last_word: str, between: Sequence[str], gap: str) -> Strength:
    if role is Role.ACRONYM and (last_word.isupper() or NUMBER_WORDS.intersection(between[:1])):
        role = Role.NAME
    if FILLERS.issuperset(between) and len(gap.strip()) <= 40 and not _DISTANT.search(gap):
        return Strength.DIRECT if role is Role.NAME else _beside(role, last_word, between, gap)
    if role in (Role.HINT, Role.ACRONYM) or _CODE.search(gap):
        return Strength.NONE
    is_answer = role is Role.NAME and "\n" in gap and _ASKED.search(gap)
    if not is_answer and _ANOTHER_FIELD.search(gap):
        return Strength.NONE
    is_apart = not is_answer and "?" not in gap and _BREAK.search(gap)
    # `call returned 123456789` and `phone sales 123456789` say what the number is in their last word.
    is_led = not between or between[-1] in FILLERS or not gap.rstrip()[-1:].isalpha()
    if is_apart and not is_led and role is not Role.NAME:
        return Strength.NONE
    return Strength.FAR if is_apart or not is_led else Strength.NEAR


def _beside(role: Role, word: str, between: Sequence[str], gap: str) -> Strength:
    """Return the strength of a word that is no name, when nothing stands between it and the number."""
    if _CODE.search(gap):
        return Strength.NONE
    if role is Role.ACRONYM:
        return Strength.NEAR if between or "=" in gap or "#" in gap or (":" in gap and len(word) > 2) else Strength.FAR
    if len(word) == 1:
        if gap.strip() == ":" or (gap.strip() in (".", ")") and word in "TMFPHW"):
            return Strength.NEAR
        return Strength.FAR if gap in (" ", ". ") and word in "TMFPtm" else Strength.NONE
    if role is Role.HINT and _BREAK.search(gap) and ":" not in gap:
        return Strength.NONE
    if "=" in gap or '"' in gap or (_BREAK.search(gap) and ":" not in gap):
        return Strength.FAR
    return Strength.DIRECT if role is Role.TOPIC and between else Strength.NEAR


def _unless_a_label(aside: re.Match[str]) -> str:
    """Drop a remark in brackets, as in `Phone (with area code):`."""
    words = words_of(aside[0])
    found = label_at_end(words, len(words))
    return aside[0] if found and found[0] != OTHER else ""


def _speaks_of_a_number(words: Sequence[str]) -> bool:
    """Return whether the words hold a "number" that is not said to be of anything. Mostly that is a phone's."""
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        if len(word) > 5 and word in NUMBER_WORDS and following != "of" and previous not in LABELS:
            return True
    return False


def _after_word(lead: str, written: Sequence[str], count: int) -> str:
    """Return the text that follows the first `count` words."""
    place = len(lead)
    for word in reversed(written[count - 1 :]):
        place = lead.rfind(word, 0, place)
    return lead[place + len(written[count - 1]) :]
