"""One pass over the numbers in a text, which decides for each whether it is a card, a national id or a phone number."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.numbers import cards, context, identity
from regogate.privacy.detection.numbers.context import ANOTHERS, UNLABELLED, Label, Strength
from regogate.privacy.detection.numbers.local_phones import end_of_phone, is_north_american
from regogate.privacy.detection.numbers.quantities import is_date
from regogate.privacy.detection.numbers.vocabulary import FILLERS, LABELS, OTHER
from regogate.privacy.detection.page import Page

_CANDIDATE = re.compile(
    r"[0-9](?<![0-9_].)(?<![0-9][.(-].)(?<![0-9]:.(?![0-9]{2}))(?:"
    # Six digits or more. The first test is only a quick way out, and the second is for addresses and dates.
    r"(?=[0-9 ()./\u2013-]{5})(?![0-9]?[0-9]?\.[0-9]{1,3}+\.[0-9]{1,3}+\.[0-9]{1,3}+(?![0-9]|[.-][0-9])"
    r"|[0-9]{3}-[01][0-9]-[0-3][0-9](?![0-9-]))(?=(?:[ ()./\u2013-]{0,3}+[0-9]){5})"
    # Within a row of numbers, only one with a layout of its own.
    r"(?:(?<![0-9] .)|(?=[0-9]{2}[.-][0-9]|[0-9]{8})"
    r"|(?<=0)(?<![0-9]{4} [0-9]{4} .)(?=[1-9][0-9]{0,4}+ [0-9]{3,8}+(?: [0-9]{2,6}+){0,2}(?! ?[0-9])))"
    # Or fewer digits among letters, as in a passport number.
    r"|(?=[0-9A-Za-z]{3})(?:(?<=[A-Z].)|(?=[0-9]{0,3}+[A-Za-z]{1,2}[0-9]{2}[0-9A-Za-z]{3})"
    r"|(?<=[a-z]{5}.)(?=[0-9]{3}[a-z]\b)))"
)
SIGN = (
    r"\d(?:[ ()/\x{2013}-]{0,3}\d){5}|[a-z]\d[0-9a-z]{3}|\d[a-z]{1,2}\d\d"
    # Digits with a dot among them, unless they are a whole IPv4 address.
    r"|\d{4}\.\d|\d\.\d{4}|(?:\d+\.){4}\d|(?:^|[^\d.]|(?:^|\D)\.)\d+\.\d+(?:\.\d+)?(?:[^\d.]|\.\D|\.?$)"
    r"|\d\.\d+[ ()/\x{2013}-]{1,3}\d|\d[ ()/\x{2013}-]{1,3}\d+\.\d|\d[ ()./\x{2013}-]{2,3}\d"
)
"""Matches every text with a candidate. A log that holds only times, ports and addresses is then passed over."""
_REST_OF_WORD = re.compile(r"[0-9A-Za-z]*+(?:[._-][0-9A-Za-z]++)*+")
_PREFIX = re.compile(r"(?<![0-9A-Za-z])(?:(?:[A-Z]{3} ){2}|[A-Za-z]{1,12}|[A-Z]{1,2}[ -])\Z")
_PLUS = re.compile(r"(?<!\()\+ ?\(?\Z")
_CALL = re.compile(r"[A-Za-z_]\(\Z")
# The commonest candidate by far, which is nothing without a label.
_PLAIN = re.compile(r"[0-9]{1,11}+(?![0-9A-Za-z]|[ ()./\u2013+-]{1,3}[0-9A-Z]|-[a-z]\b| ?e?x)")
_JOINED = re.compile(r"(?:[0-9A-Za-z_]|[0-9_][.-]|\\)\Z")
_IN_A_NAME = re.compile(r"[A-Za-z][./-]\Z")
_REST_OF_NUMBER = re.compile(r"[0-9](?:[ ()./-]{0,3}+[0-9]){0,18}[0-9A-Za-z]{0,20}+(?:[ -][A-Z](?= ))?")
_LIST = re.compile(
    r"(?: ?\(\w+\))?[ \t]*(?:[,/;&]|,? ?(?:or|and|to|oder|und|ou|et|o|y|of)(?: on| at)?)[ \t]*[\"']?|\", ?\""
)
_OPENS_A_WORD = re.compile(r"(?<![\w./=@$-])(?<!\w\()(?<!\": )(?<!\": \")(?<!= )")
_AFTER_A_WORD = re.compile(r"[^\W\d],? \(?\Z")
_SHORTEST, _LONGEST = 6, 26


def find(page: Page) -> Iterator[Hit]:
    """Find cards, national ids, and phone numbers without a country code."""
    text = page.text
    # A label speaks only of the first number after it, or of a list.
    place = floor = last_id = 0
    listed = UNLABELLED
    while match := _CANDIDATE.search(text, place):
        digit = match.start()
        place = _end(_REST_OF_WORD, text, digit)
        if place - digit > _LONGEST and not text[digit : digit + _LONGEST].replace("-", "").isdigit():
            continue  # A hash or a UUID.
        if _PLUS.search(text, max(digit - 3, 0), digit):
            # A country code is another rule's business, but a plus also opens a line of a diff.
            if hit := read(text, digit - (text[digit - 1] == "("), digit, UNLABELLED):
                yield hit
            place = floor = hit[1] if hit else _end(_REST_OF_NUMBER, text, digit)
            listed = Label("phone", Strength.NEAR)
        elif (start := _start(text, digit, place)) is not None:
            label = listed if listed.kind and _LIST.fullmatch(text, floor, start) else _label(text, floor, start, digit)
            is_plain = not label.strength and start == digit and _PLAIN.match(text, digit)
            hit = None if is_plain else read(text, start, digit, label)
            if hit := hit or _id_in_prose(text, last_id, start, label):
                yield hit
                place = hit[1]
                last_id = place if hit[2] == "national_id" else last_id
            floor, listed = place, label if hit and hit[2] == label.kind else UNLABELLED


def read(text: str, start: int, digit: int, label: Label) -> Hit | None:
    """Judge the number whose first digit is at `digit`. Letters or a bracket before it begin at `start`."""
    kind, strength = label
    is_bare = not text[digit - 1 : digit].isalpha() or not text[digit - 1].isascii() or not digit
    card = cards.end_of_card(text, digit, label) if is_bare else None
    # A label can be mistaken, so a common card comes first, unless the label is right at the number.
    if card and not (strength is Strength.DIRECT and kind in ("national_id", "phone") and card - digit < 16):
        return _hit(text, digit, card, "card")
    opening = start if text[start] == "(" and ")" in text[digit : digit + 9] else digit
    letters = digit if text[start] == "(" else start
    if kind == "phone" and strength is Strength.DIRECT and is_bare and (end := end_of_phone(text, opening, label)):
        return _hit(text, opening, end, "phone")
    is_named = bool(_IN_A_NAME.search(text, max(start - 2, 0), start)) and strength < Strength.DIRECT
    if not is_named:
        for each in dict.fromkeys((letters, digit) if is_bare else (letters,)):
            is_phone = kind != "national_id" and is_bare and is_north_american(text, each)
            if not is_phone and (end := identity.end_of_distinctive(text, each, label)):
                return _hit(text, each, end, "national_id")
    is_argument = strength < Strength.DIRECT and _CALL.search(text, max(digit - 2, 0), digit)
    if kind == "national_id" and not is_argument and (end := identity.end_of_labelled(text, letters, strength)):
        return _hit(text, letters, end, "national_id")
    if is_bare and not is_named and not is_argument and (end := end_of_phone(text, opening, label)):
        return _hit(text, opening, end, "phone")
    return _hit(text, digit, card, "card") if card else None


def _id_in_prose(text: str, floor: int, start: int, label: Label) -> Hit | None:
    """Judge a number that no label is close to, by the rest of its passage or by a birth date and a check digit."""
    start += text[start] == "("
    if label == ANOTHERS or not _OPENS_A_WORD.match(text, start):
        return None
    if not (end := identity.end_of_labelled(text, start, Strength.NEAR)):
        return None
    if context.mentions_an_id(text, floor, start, end):
        is_id = label.kind != OTHER or identity.end_of_labelled(text, start, Strength.FAR)
    else:
        is_in_sentence = _AFTER_A_WORD.search(text, max(start - 4, 0), start)
        is_id = not label.kind and is_in_sentence and identity.is_self_evident(text[start:end])
    return _hit(text, start, end, "national_id") if is_id else None


def _start(text: str, digit: int, end_of_word: int) -> int | None:
    """Return where a number begins, with its bracket or letters, or None if it is a date or part of a longer word."""
    if digit > 2 and identity.SPACED_IN_LOWER_CASE.match(text, digit - 3):
        return digit - 3
    start = digit - _length_of_prefix(text[max(digit - 14, 0) : digit])
    if text[start] == "(":
        return start
    is_short = text[start:digit].isalpha() and end_of_word - start < _SHORTEST
    is_dated = start == digit and end_of_word - digit < 11 and is_date(text, digit)
    return None if is_short or is_dated or _JOINED.search(text, max(start - 2, 0), start) else start


def _label(text: str, floor: int, start: int, digit: int) -> Label:
    label = context.before(text, floor, start)
    if not label.kind and text[start:digit].endswith(" "):  # The letter of `T 020 …` is no part of the number.
        label = context.before(text, floor, digit)
    if label.strength is Strength.DIRECT:
        return label
    trailing = context.after(text, _end(_REST_OF_NUMBER, text, digit))
    return trailing if trailing.strength > label.strength else label


def _length_of_prefix(lead: str) -> int:
    """Return how much of the text before a digit belongs to the number: a bracket, or letters that are no label."""
    if lead.endswith(("(", "(+")):
        return len(lead) - lead.rindex("(")
    if not (prefix := _PREFIX.search(lead) if lead[-2:-1].isalpha() or lead[-1:].isalpha() else None):
        return 0
    word = prefix[0].rstrip(" -").lower()
    return 0 if len(word) > 1 and not prefix[0].isalpha() and (word in LABELS or word in FILLERS) else len(prefix[0])


def _end(pattern: re.Pattern[str], text: str, place: int) -> int:
    match = pattern.match(text, place)
    return match.end() if match else place


def _hit(text: str, start: int, end: int, kind: str) -> Hit:
    return start, end, kind, text[start:end]
