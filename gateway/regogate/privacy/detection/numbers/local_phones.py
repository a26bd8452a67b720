"""Phone numbers of no known country, told by their layout or their label. They are kept as they are written."""

import re
from itertools import pairwise

from regogate.privacy.detection.numbers.context import ANOTHERS, Label, Strength
from regogate.privacy.detection.numbers.quantities import NO_COUNT, is_date, is_quantity

_EXTENSION = r" ?(?i:x|ext?n?\.?|extension) ?[0-9]"
_END = rf"(?=[^0-9A-Za-z_@]|\Z|{_EXTENSION})(?![.-][0-9]|-[A-Za-z]+[0-9]|-[a-f]{2}\b)"
_WRITTEN = re.compile(
    r"(?:(?:[0-9]{1,4}[ .-]?)?\(\+?[0-9]{1,6}(?:[ -][0-9]{1,4})?\)[ ./-]{0,3})?[0-9]{1,15}+"
    rf"(?:(?:[./\u2013-]| ?[/\u2013-] ?| {NO_COUNT})[0-9]{{1,10}}+){{0,7}}{_END}"
)
_NORTH_AMERICAN = re.compile(
    r"(?:(?:001|1)[ .-]?)?(?:\([0-9]{3}\)[ -]?[0-9]{3}[ .-]?"
    r"|[0-9]{3}[ /-][0-9]{3}-|[0-9]{3}\.[0-9]{3}\.)[0-9]{4}" + _END
)
_DISTINCTIVE = re.compile(
    # An area code in brackets, which a year in a citation is not.
    r"(?:[0-9]{1,3} ?)?\((?!(?:19|20)[0-9]{2}\))(?:\+?[0-9]{2,5}|0[0-9 ]{1,5})\)"
    r"[ /-]?[0-9]{2,9}(?:[ .-][0-9]{2,6}){0,3}"
    # An exit code.
    r"|(?:00|011)[ -]?[1-9][0-9]{0,2}[ .-]?(?:\(0\) ?)?[0-9]{1,5}(?:[ .-][0-9]{2,9}){1,5}(?<=.{13})"
    # A trunk prefix. `02134-1234` is a ZIP code.
    r"|(?![0-9]{5}-[0-9]{4}\Z)0[1-9][0-9]{0,3}(?: ?[/-] ?| )[0-9]{2,8}(?:[ -][0-9]{2,6}){0,3}"
    r"|0[1-9][0-9]{0,2}(?:\.[0-9]{2,4}){2,4}"
    r"|[2-9][0-8][0-9] [2-9][0-9]{2} [0-9]{4}"  # North America
    r"|[1-9]{2} 9?[0-9]{4}-[0-9]{4}"  # Brazil
    r"|(?:8[ -])?[0-9]{2,3}[ -][0-9]{3}-[0-9]{2}-[0-9]{2}"  # Russia, Poland
    r"|1[3-9][0-9][ -][0-9]{4}[ -][0-9]{4}"  # China
    r"|1[ -]8[0-9]{2} [0-9]{3} [0-9]{4}|1[38]00 [0-9]{3} [0-9]{3}"  # Toll-free
    r"|[6-9][0-9]{2}(?: [0-9]{2}){3}"  # Spain
)
_FOLLOWED_BY_EXTENSION = re.compile(_EXTENSION)
_UNLIKELY = re.compile(
    r"1[0-9]{9}|1[0-9]{12}|[0-9]+0000|(?:19|20)[0-9]{2}[01][0-9][0-3][0-9](?:-?[0-9]{4,6})?|214748364[78]|429496729[56]"
    r"|[0-9]{5}-[0-9]{4}|[0-9]{1,3}(?:\.[0-9]{3}){2,3}|[0-9]+00 ?[\u2013-] ?[0-9]+00|.*\b[0-9]\b.*\b[0-9]\b.*|.*\b[0-9]"
    r"|[0-9]+\.[0-9]+-[0-9.]+|0123456789"
)
_ADDRESS_OR_VERSION = re.compile(r"(?:(?:[12][0-9]{2}|[1-9]?[0-9])\.){3}[0-9]{1,3}|[0-9]{1,2}\.[0-9]\..*|[0 .-]+")
_OPENING = re.compile(r"\(|0[1-9][0-9]* [0-9]{3}")
_GROUP = re.compile(r"[0-9]+")
_BETWEEN_NUMBERS = re.compile(r" [/\u2013-] | ?/ ?| ")
_TEXT_LINE_BEFORE = re.compile(r"[A-Za-z]{2}[^\n]{0,12}(?:\r?\n){1,2}[ \t]?\Z")
_NO_NUMBER_AFTER = re.compile(r"[ \t]*(?:\r?\n(?!\s*[0-9])|\Z)")
_THOUSANDS = re.compile(r"[0-9]{1,3}(?: [0-9]{3})+")
_PREPOSITION = re.compile(r"\b(?:at|on|unter|au|al) \Z")


def end_of_phone(text: str, start: int, label: Label) -> int | None:
    """Return where the phone number at `start` ends, if there is one."""
    strength = label.strength if label.kind == "phone" else Strength.NONE
    if label == ANOTHERS and text[start] != "(":
        return None
    if match := _NORTH_AMERICAN.match(text, start):
        return match.end()
    if not (match := _WRITTEN.match(text, start)) or is_date(text, start):
        return None
    written = _first_number(match[0]) if strength else match[0]
    groups, end = _GROUP.findall(written), start + len(written)
    digits = sum(map(len, groups))
    if not 6 <= digits <= 15 or _ADDRESS_OR_VERSION.fullmatch(written):
        return None
    # Some write `0301.234567`, but with no label that is a fraction.
    is_dotted = "." in written and len(groups) == 2 and min(map(len, groups)) > 2
    is_dialled = digits >= 9 and groups[0][0] == "0" and groups[0] != "0"
    if strength is Strength.DIRECT and (is_dotted or is_dialled):
        return end
    in_a_row = not strength and " " in written and not _OPENING.match(written)
    if is_quantity(text, start, end, in_a_row=in_a_row):
        return None
    if strength is Strength.DIRECT:
        return end if digits > 6 or len(groups) > 1 else None
    if label != ANOTHERS and _is_distinctive(written, groups, digits):
        return end
    if _UNLIKELY.fullmatch(written) and not (strength is Strength.NEAR and written[0] == "0" and groups[1:]):
        return None
    if digits >= 10 and _FOLLOWED_BY_EXTENSION.match(text, end):
        return end
    if len(groups) == 1:
        is_dialled = is_dialled and digits <= 12 and written[1] != "0"
        return end if (strength is Strength.NEAR and 8 <= digits <= 13) or (strength and is_dialled) else None
    if strength:
        return end if digits >= 8 or (digits == 7 and (strength is Strength.NEAR or len(groups[0]) == 3)) else None
    return (
        end
        if not label.kind and 8 <= digits <= 12 and min(map(len, groups)) > 1 and _is_set_apart(text, start, end)
        else None
    )


def _is_distinctive(written: str, groups: list[str], digits: int) -> bool:
    fewest, most = 8 if "(" in written else 9, 15 if written.startswith(("00", "011")) or "(" in written else 12
    # `01 02 03 04 05` counts up, and `0644 1000 1000` repeats itself.
    is_series = len(groups) > 2 and all(int(b) - int(a) in (0, 1) for a, b in pairwise(groups[1:]))
    is_series = is_series and (len(groups) > 3 or groups[1] == groups[2])
    return fewest <= digits <= most and bool(_DISTINCTIVE.fullmatch(written)) and not is_series


def _is_set_apart(text: str, start: int, end: int) -> bool:
    """Return whether a number has a cell to itself, or a line under a name or an address, or follows `at`."""
    lead = text[max(start - 20, 0) : start]
    if lead.endswith("| ") and text.startswith(" |", end) and not _THOUSANDS.fullmatch(text, start, end):
        return " " in text[start:end]
    return bool(_PREPOSITION.search(lead) or (_TEXT_LINE_BEFORE.search(lead) and _NO_NUMBER_AFTER.match(text, end)))


def _first_number(written: str) -> str:
    """Cut off a second number, or a stray digit, that follows a whole one."""
    total = sum(map(str.isdigit, written))
    for gap in _BETWEEN_NUMBERS.finditer(written):
        head = written[: gap.start()]
        digits = sum(map(str.isdigit, head))
        is_whole = digits >= 10 and head[:2] != "00" and (" " not in head or total - digits == 1 or total > 15)
        if is_whole or (digits >= 7 and total - digits >= 7 and (gap[0] != " " or total > 15)):
            return head
    while " " in written and sum(map(str.isdigit, written)) > 15:
        written = written.rpartition(" ")[0]
    return written


def is_north_american(text: str, start: int) -> bool:
    """Return whether a number is laid out as `415-555-0132` is."""
    return bool(_NORTH_AMERICAN.match(text, start))
