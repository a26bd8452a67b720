"""What the words around a number say that it is, and how firmly. The nearest label decides."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from regogate.detection.numbers.vocabulary import FILLERS, LABELS, LINKS, NUMBER_WORDS, OTHER, WORD, Role, fold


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
_ASKED = re.compile(r"\?|(?i:please|confirm|provide)")
_ANOTHER_FIELD = re.compile(r"(?:[\n,;|&:=].*\w[\"']? ?:|\w ?=)[ \t\"']*\Z", re.DOTALL)
_CODE = re.compile(r"[(\[{<>*+%^]\s*\Z|[=!]=")
_TRAILING = re.compile(r"(?: ?(?i:x|ext\.?) ?[0-9]{1,6})?[ \t]?(?:[(\[,–-] ?)?(?=[^\W\d])([^\n\d.,;:=)\]]{1,40}+)([:=]?)")
_POSSESSIVE = frozenset({"my", "our", "his", "her", "their", "your"})


def label_at_end(words: Sequence[str], end: int) -> tuple[str, Role, int] | None:
    """Return the kind and role of the longest label that ends at `words[end - 1]`, and where it starts."""
    for start in range(max(end - _LONGEST_LABEL, 0), end):
        if meaning := LABELS.get("".join(words[start:end])):
            # Short words can spell a label by chance, as `is in` nearly does.
            if start == end - 1 or meaning[1] is not Role.ACRONYM:
                return *meaning, start
    return None


def is_qualified(words: Sequence[str], start: int) -> bool:
    """Return whether the label at `start` is that of a thing, as in `order ID number`."""
    is_general = start > 0 and words[start] in ("id", "code", "identification", "license", "licence")
    return is_general and LABELS.get(words[start - 1], ("",))[0] == OTHER


def before(text: str, floor: int, place: int) -> Label:
    """Return the label of the number at `place`, looking back no further than `floor`."""
    lead = text[max(floor, place - _REACH) : place]
    lead = _MARKUP.sub(" ", lead) if "<" in lead or "&" in lead else lead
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
            if LINKS.issuperset(between) and "to" not in between and (not _BREAK.search(gap) or ":" in gap):
                return ANOTHERS if role is Role.NAME or is_qualified(words, start) else Label(OTHER, Strength.FAR)
        elif strength := _strength(role, written[end - 1], between, gap):
            if role is Role.TOPIC and kind != "phone":
                strength = min(strength, Strength.NEAR)
            return ANOTHERS if is_qualified(words, start) else Label(kind, strength)
        end = start
    return Label("phone", Strength.FAR) if _ends_with_number(words) else UNLABELLED


def after(text: str, place: int) -> Label:
    """Return the label that follows a number, as in `… (mobile)` and `… is my card`."""
    if not (match := _TRAILING.match(text, place)):
        return UNLABELLED
    words = fold(" ".join(WORD.findall(match[1]))).split()
    is_owned = len(words) > 2 and words[0] in LINKS and words[1] in _POSSESSIVE
    # A label with a number of its own belongs to that one.
    leads_on = match[2] or text[match.end() : match.end() + 2].lstrip(". ")[:1].isdigit()
    for end in range(min(len(words), 6 if is_owned else 2), 0, -1):
        if (found := label_at_end(words, end)) and found[0] != OTHER:
            kind, role, _ = found
            if kind == "card" and role is Role.TOPIC:
                return Label(kind, Strength.FAR)
            if is_owned and role is not Role.HINT:
                return Label(kind, Strength.DIRECT)
            if not leads_on and len(words) <= 2 and role is not Role.TOPIC and (words[0][1:] or "(" in match[0]):
                return Label(kind, Strength.DIRECT if role is Role.NAME and "(" in match[0] else Strength.NEAR)
    return UNLABELLED


def _strength(role: Role, last_word: str, between: Sequence[str], gap: str) -> Strength:
    if role is Role.ACRONYM and (last_word.isupper() or NUMBER_WORDS.intersection(between[:1])):
        role = Role.NAME
    if FILLERS.issuperset(between) and gap.count("\n") <= 2 and len(gap.strip()) <= 40:
        if role is Role.NAME or (role is Role.TOPIC and between and not _BREAK.search(gap)):
            return Strength.DIRECT
        if role is Role.ACRONYM:
            return Strength.NEAR if ":" in gap or "=" in gap else Strength.FAR
        if len(last_word) == 1:
            return Strength.NEAR if last_word.isupper() and gap.strip() in (":", ".", ")") else _weakly(gap)
        return Strength.NONE if _CODE.search(gap) else Strength.FAR if "=" in gap else Strength.NEAR
    if role in (Role.HINT, Role.ACRONYM) or _CODE.search(gap):
        return Strength.NONE
    is_answer = role is Role.NAME and "\n" in gap and _ASKED.search(gap)
    if not is_answer and _ANOTHER_FIELD.search(gap):
        return Strength.NONE
    is_apart = not is_answer and "?" not in gap and _BREAK.search(gap)
    # `call returned 123456789` and `phone sales 123456789` say what the number is in their last word.
    is_led = not between or between[-1] in FILLERS or not gap.rstrip()[-1:].isalpha()
    return Strength(Strength.NEAR - bool(is_apart) - (not is_led))


def _weakly(gap: str) -> Strength:
    return Strength.FAR if gap.strip() in (":", ".", "") else Strength.NONE


def _ends_with_number(words: Sequence[str]) -> bool:
    return not NUMBER_WORDS.isdisjoint(words[-2:]) and words[-1] in LINKS and words[-1] not in ("n", "no")


def _after_word(lead: str, written: Sequence[str], count: int) -> str:
    """Return the text that follows the first `count` words."""
    place = len(lead)
    for word in reversed(written[count - 1 :]):
        place = lead.rfind(word, 0, place)
    return lead[place + len(written[count - 1]) :]
