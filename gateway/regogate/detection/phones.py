"""Phone numbers. A pattern picks out candidates, because the library's own search is too slow for every string."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import phonenumbers

from regogate.detection.findings import Hit
from regogate.detection.page import Page

_INTERNATIONAL = re.compile(r"\+(?<![0-9+]\+) ?\(?[1-9](?:[ ()./-]{0,3}+[0-9]){6,18}(?![0-9a-z])")
# Bare digits are usually an id or an amount, unless they start with a trunk prefix.
_NATIONAL = re.compile(
    r"(?<![0-9a-z_+./-])(?:0[0-9]{7,15}+|\(?[0-9]{1,6}+(?: [1-9](?= ))?(?:[ ()./-]{1,3}+[0-9]{2,10}+){1,5})(?![0-9a-z])"
)
_GROUP = re.compile(r"[0-9]+")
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
        readings = list(_readings(match[0], None))
        valid = (reading for reading in readings if phonenumbers.is_valid_number(reading[1]))
        if best := next(valid, readings[0] if readings else None):
            yield _hit(match.start(), *best)


def national(regions: Sequence[str], page: Page) -> Iterator[Hit]:
    """Find numbers as they are dialled within `regions`."""
    place = 0
    while match := _NATIONAL.search(page.lower, place):
        hit = next(_national_hits(regions, match), None)
        # After a miss, the number may still begin at a later group.
        place = hit[1] if hit else match.start() + 1
        if hit:
            yield hit


def _national_hits(regions: Sequence[str], match: re.Match[str]) -> Iterator[Hit]:
    for region in regions:
        for written, number in _readings(match[0], region):
            digits = "".join(_GROUP.findall(written))
            dialled = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            from_abroad = f"{number.country_code}{phonenumbers.national_significant_number(number)}"
            # The library also takes bare digits, and a number that lacks its trunk prefix.
            shaped = written.startswith("0") or not written.isdigit()
            complete = digits.endswith(("".join(_GROUP.findall(dialled)), from_abroad))
            if shaped and complete and phonenumbers.is_valid_number(number):
                yield _hit(match.start(), written, number)


def _readings(candidate: str, region: str | None) -> Iterator[tuple[str, phonenumbers.PhoneNumber]]:
    """Read a candidate whole and then without its last groups, which may be another number."""
    if _DATE_OR_AMOUNT.match(candidate):
        return
    for group in list(_GROUP.finditer(candidate))[:-5:-1]:
        written = candidate[: group.end()]
        if len(written) < 8:
            return
        if region and not _outline(region).fullmatch("".join(_GROUP.findall(written))):
            continue
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE:
            yield written, number


@cache
def _outline(region: str) -> re.Pattern[str]:
    """Return a pattern for the digits that can be dialled in a region. Matching is far cheaper than parsing."""
    plan = phonenumbers.PhoneMetadata.metadata_for_region(region)
    if not plan or not plan.general_desc:
        raise LookupError(region)
    local = f"(?:{plan.national_prefix or ''})?(?:{plan.general_desc.national_number_pattern})"
    return re.compile(f"{local}|(?:{plan.international_prefix})[1-9][0-9]{{7,14}}")


def _hit(start: int, written: str, number: phonenumbers.PhoneNumber) -> Hit:
    return start, start + len(written), "phone", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
