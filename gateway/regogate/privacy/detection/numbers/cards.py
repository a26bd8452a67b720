"""Payment card numbers. One in ten of all numbers passes the Luhn check, so a prefix or a label must speak too."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.numbers.context import ANOTHERS, Label, Strength
from regogate.privacy.detection.numbers.shapes import shape_of
from regogate.privacy.detection.numbers.vocabulary import OTHER
from regogate.privacy.detection.page import Page
from regogate.tools.checksums import passes_luhn

# These count whatever the words around them say.
_COMMON = re.compile(
    r"4(?:[0-9]{12}|[0-9]{15}|[0-9]{18})"  # Visa
    r"|(?:5[1-5][0-9]{2}|222[1-9]|22[3-9][0-9]|2[3-6][0-9]{2}|27[01][0-9]|2720|220[0-4])[0-9]{12}"  # Mastercard, Mir
    r"|3[47][0-9]{13}"  # American Express
    r"|3(?:0[0-5]|[689][0-9])(?:[0-9]{11}|[0-9]{13})"  # Diners Club
    r"|(?:35[2-8][0-9]|6011|64[4-9][0-9]|6[25][0-9]{2})[0-9]{12,15}"  # JCB, Discover, UnionPay
    r"|(?:50[0-9]{2}|5[6-8][0-9]{2}|6[037][0-9]{2})[0-9]{12}"  # Maestro, RuPay, Elo
)
# These count unless the number is called something else.
_RARE = re.compile(
    r"(?:50|5[6-8]|6[0-9])[0-9]{12,17}"  # Maestro, Verve, Laser, Solo and others
    # Cloud accounts, parcels and barcodes have 12 or 13 digits too, so only Maestro's main ranges count there.
    r"|(?:50|5[6-8]|6[37]|06(?=04))[0-9]{10,17}"
    r"|(?:2131|1800)[0-9]{11}|(?:35|3[01]|33)[0-9]{14}"  # JCB
    r"|3(?:0[0-59]|[689][0-9])[0-9]{11,16}"  # Diners Club
    r"|1[0-2][0-9]{13}"  # UATP
    r"|220[0-5][0-9]{12,15}"  # Mir, BORICA
    r"|(?:8[12][0-9]{2}|8600|9704|9792|9860|1946)[0-9]{12}"  # UnionPay, RuPay, Uzcard, Napas, Troy, Humo, GPN
)
# From 2001 to 2033, in milliseconds, microseconds or nanoseconds; snowflake ids look the same.
_TIMESTAMP = re.compile(r"1[0-9]{12}(?:[0-9]{3}){0,2}|20[0-3][0-9][01][0-9][0-3][0-9][0-2][0-9]{3,}")
# Only the first digit is consumed, so that a card that follows another number is still tried.
_ANYWHERE = re.compile(
    r"[2-6](?<![0-9a-z_].)(?=[0-9]{3}[ .-]?[0-9]{4})(?<![0-9_][.-].)"
    r"(?=([0-9]{12,18}+|[0-9]{3}([ .-])[0-9]{4,6}+(?:\2[0-9]{1,5}+){1,3})(?![0-9a-z]|\.[0-9]))"
)
_WRITTEN = re.compile(
    r"(?:[0-9]{12,19}+|[0-9]{4,8}+( {1,2}| - |[.\u2013-])[0-9]{4,13}+(?:\1(?![0-9]{1,2}[/:][0-9])[0-9]{1,7}+){0,3})"
    r"(?![0-9A-Za-z]|\.[0-9])"
)
_ANY_GROUPS = re.compile(r"[0-9](?:[ -]?[0-9]){11,18}+(?![0-9A-Za-z]|[ .-][0-9])")
_IN_FOURS = re.compile(r"[0-9]{4}(\D+)[0-9]{4}\1[0-9]{4}\1[0-9]{4}")
_OPERATOR = re.compile(r"(?:= ?|[\w)] [*/%+<>] |\w[(\[/]|::)\Z")
_SEPARATORS = re.compile(r"\D")


def is_card(number: int) -> bool:
    """Return whether a number has a common issuer's prefix and length, and passes the Luhn check."""
    return 10**12 <= number < 10**19 and bool(_COMMON.fullmatch(digits := str(number))) and passes_luhn(digits)


def common(page: Page) -> Iterator[Hit]:
    """Find common issuers' numbers, unbroken or in groups, also within a row of other numbers."""
    shape, done = shape_of(page), 0
    if shape.find(b"9999 9999") < 0 and shape.find(b"999999999999") < 0:
        return
    for match in _ANYWHERE.finditer(page.lower):
        start, separator = match.start(), match[2] or " "
        if start < done:
            continue
        for written in _readings(page.lower[start : match.end(1)], separator):
            if _COMMON.fullmatch(digits := written.replace(separator, "")) and passes_luhn(digits):
                done = start + len(written)
                yield start, done, "card", written
                break


def end_of_card(text: str, start: int, label: Label) -> int | None:
    """Return where the card number at `start` ends, if there is one."""
    strength = label.strength if label.kind == "card" else Strength.NONE
    match = _WRITTEN.match(text, start)
    readings = _readings(match[0], match[1] or " ") if match else []
    if strength >= Strength.NEAR and (loose := _ANY_GROUPS.match(text, start)):
        readings.append(loose[0])
    mistyped = None
    for written in readings:
        if not 12 <= len(digits := _SEPARATORS.sub("", written)) <= 19 or ("." in written and written.count(".") < 2):
            continue
        is_whole = not match or len(written) >= len(match[0])
        is_common = _COMMON.fullmatch(digits)
        is_marked = strength >= Strength.NEAR and not (digits == written and _TIMESTAMP.fullmatch(digits))
        is_anothers = label == ANOTHERS or (label.kind == OTHER and digits == written)
        is_rare = is_whole and not is_anothers and _could_be_rare(text, start, written, digits)
        if (is_common or is_rare or (is_marked and is_whole)) and passes_luhn(digits):
            return start + len(written)
        if is_marked and (strength is Strength.DIRECT or _IN_FOURS.fullmatch(written)):
            mistyped = mistyped or start + len(written)
    return mistyped


def _readings(written: str, separator: str) -> list[str]:
    """Return the groups that may make up the number, the likeliest first."""
    groups = written.split(separator)
    # After a space, a fifth group is more often the expiry date or the security code than part of the number.
    counts = (4, 5, 3) if separator == " " else (5, 4, 3)
    return [separator.join(groups[:count]) for count in counts if count <= len(groups)] or [written]


def _could_be_rare(text: str, start: int, written: str, digits: str) -> bool:
    if text[start - 2 : start - 1].isdigit() and text[start - 1] == " ":
        return False
    if _IN_FOURS.fullmatch(written):
        return digits[0] > "2" or bool(_RARE.fullmatch(digits))
    # A constant in code is an operand or an argument, and an account in an ARN stands between colons.
    is_in_code = _OPERATOR.search(text, max(start - 4, 0), start)
    return bool(_RARE.fullmatch(digits)) and not is_in_code and not digits.endswith("00000")
