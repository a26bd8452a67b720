"""Phone numbers. A pattern picks out candidates, because the library's own search is too slow for every string."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import phonenumbers

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.numbers import context
from regogate.privacy.detection.numbers.context import Strength
from regogate.privacy.detection.numbers.dialling import Region
from regogate.privacy.detection.numbers.quantities import NO_COUNT
from regogate.privacy.detection.page import Page

# An extension may be glued on. It stays outside the value, as a port does.
_END = r"(?=[^0-9a-z]|\Z|(?:x|ext?n?)[.:]? ?[0-9])"
# An exponent or the term of a sum is no number to dial.
_INTERNATIONAL = re.compile(
    r"\+(?<![0-9+]\+)(?<![0-9]e\+)(?!(?<=[0-9)] \+) [0-9]++(?![ -][0-9])) ?\(?[1-9]"
    rf"(?:(?:(?! )|(?= {NO_COUNT}))[ ()./-]{{0,3}}+[0-9]){{6,18}}{_END}"
)
# Bare digits are usually an id or an amount, unless they start with a trunk prefix.
_NATIONAL = re.compile(
    r"(?<![0-9a-z_+./-])(?:0[0-9]{7,15}+|\(?[0-9]{1,6}+(?: [1-9](?= ))?(?:[ ()./-]{1,3}+[0-9]{2,10}+){1,5})" + _END
)
_LAID_OUT = re.compile(
    r"(?=.{13})\+\(?[0-9]{1,3}\)?[ -]?(?:\([0-9]{1,4}\) ?)?[0-9]{1,5}(?:[ -][0-9]{2,8}){1,4}(?<!000)"
    r"|\+[0-9]{1,3}\([0-9]{1,4}\)[0-9]{7,11}"
)
_GROUP = re.compile(r"[0-9]+")
_SHORTEST = 8
_DATE_OR_AMOUNT = re.compile(
    r"\+?(?:(?:19|20)[0-9]{2}([./-])[01]?[0-9]\1[0-3]?[0-9]|[0-3]?[0-9]([./-])[0-3]?[0-9]\2(?:19|20)[0-9]{2})(?![0-9])"
    r"|\+?[0-9]+\.[0-9]+\Z(?<!\.[0-9]{9})(?<!\.[0-9]{10})|[0-9]{1,3}(?:\.[0-9]{1,3}){3}\Z"
)


def known_regions(regions: Sequence[str]) -> tuple[str, ...]:
    """Return the region codes in upper case, or raise `ValueError` for one that has no numbering plan."""
    for region in regions:
        if region.upper() not in phonenumbers.SUPPORTED_REGIONS:
            raise ValueError(f"`{region}` is not a phone region; use a two-letter country code such as GB")
    return tuple(region.upper() for region in regions)


def international(page: Page) -> Iterator[Hit]:
    """Find numbers that start with `+`. One of the right length counts even if its range is not in use."""
    for match in _INTERNATIONAL.finditer(page.lower):
        readings = list(_readings(match[0]))
        valid = (reading for reading in readings if phonenumbers.is_valid_number(reading[1]))
        if best := next(valid, readings[0] if readings else None):
            yield _hit(match.start(), *best)
        elif _is_mistyped(page, match):
            yield *match.span(), "phone", match[0]


def national(regions: Sequence[str], page: Page) -> Iterator[Hit]:
    """Find numbers as they are dialled within `regions`."""
    outline, plans = _dialling(tuple(regions))
    place = 0
    while match := _NATIONAL.search(page.lower, place):
        start = match.start()
        # After a miss, the number may still begin at a later group.
        place = start + 1
        if dialled := _dialled(match[0], outline, plans):
            place = start + dialled[0]
            yield start, place, "phone", dialled[1]


def _is_mistyped(page: Page, match: re.Match[str]) -> bool:
    """Return whether a number of no country's length is still laid out or labelled as a phone number."""
    if _DATE_OR_AMOUNT.match(match[0]):
        return False
    label = context.before(page.text, 0, match.start())
    return bool(_LAID_OUT.fullmatch(match[0])) or (label.kind == "phone" and label.strength >= Strength.NEAR)


@cache
def _dialling(regions: tuple[str, ...]) -> tuple[re.Pattern[str], list[Region]]:
    plans = [Region(region) for region in regions]
    return re.compile("|".join(plan.outline for plan in plans)), plans


def _dialled(candidate: str, outline: re.Pattern[str], plans: list[Region]) -> tuple[int, str] | None:
    """Return the length and the reading of the longest number that a candidate starts with."""
    if len(candidate) < _SHORTEST or _DATE_OR_AMOUNT.match(candidate):
        return None
    groups = _GROUP.findall(candidate)
    while len(candidate) >= _SHORTEST and (len(groups) > 1 or candidate[0] == "0"):
        if outline.fullmatch(digits := "".join(groups)):
            for plan in plans:
                if number := plan.read(digits):
                    return len(candidate), number
        candidate = candidate[: -len(groups.pop())].rstrip(" ()./-")
    return None


def _readings(candidate: str) -> Iterator[tuple[str, phonenumbers.PhoneNumber]]:
    """Read a candidate whole and then without its last groups, which may be another number."""
    if _DATE_OR_AMOUNT.match(candidate):
        return
    for group in list(_GROUP.finditer(candidate))[:-5:-1]:
        written = candidate[: group.end()]
        if len(written) < _SHORTEST:
            return
        try:
            number = phonenumbers.parse(written)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            yield written, number


def _hit(start: int, written: str, number: phonenumbers.PhoneNumber) -> Hit:
    return start, start + len(written), "phone", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
