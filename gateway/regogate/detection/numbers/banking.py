"""Payment card numbers and IBANs. Both carry a checksum, which keeps other long numbers out."""

import re
from collections.abc import Iterator

from regogate.detection.findings import Hit
from regogate.detection.page import Page

_ISSUED = re.compile(
    r"4(?:[0-9]{12}|[0-9]{15}|[0-9]{18})"  # Visa
    r"|(?:5[1-5][0-9]{2}|222[1-9]|22[3-9][0-9]|2[3-6][0-9]{2}|27[01][0-9]|2720|220[0-4])[0-9]{12}"  # Mastercard, Mir
    r"|3[47][0-9]{13}"  # American Express
    r"|3(?:0[0-5]|[689][0-9])(?:[0-9]{11}|[0-9]{13})"  # Diners Club
    r"|(?:35[2-8][0-9]|6011|64[4-9][0-9]|6[25][0-9]{2})[0-9]{12,15}"  # JCB, Discover, UnionPay
    r"|(?:50[0-9]{2}|5[6-8][0-9]{2}|6[037][0-9]{2})[0-9]{12}"  # Maestro, RuPay
)
# Only the first digit is consumed, so that a card that follows another number is still tried.
_CARD = re.compile(
    r"[2-6](?<![0-9a-z_].)(?<![0-9_][.-].)"
    r"(?=([0-9]{12,18}+|[0-9]{3}([ .-])[0-9]{4,6}+(?:\2[0-9]{1,5}+){1,3})(?![0-9a-z]|\.[0-9]))"
)

_COUNTRIES_BY_LENGTH = {
    15: "no",
    16: "be",
    18: "dk fi fk fo gl nl sd",
    19: "mk si",
    20: "at ba ee kz lt lu mn xk",
    21: "ch hr li lv",
    22: "bg bh cr de gb ge ie me rs va",
    23: "ae gi il iq om so tl",
    24: "ad cz es md pk ro sa se sk tn vg",
    25: "ly pt st",
    26: "is tr",
    27: "bi dj fr gr it mc mr sm",
    28: "al az by cy do gt hn hu lb ni pl sv",
    29: "br eg ps qa ua",
    30: "jo kw mu ye",
    31: "mt sc",
    32: "lc",
    33: "ru",
}
_IBAN_START = re.compile(r"[0-9](?<=(?<![0-9a-z])[a-z]{2}.)[0-9](?=[ -]?[0-9a-z]{4})")
_IBAN_REST = {
    country: re.compile(rf"(?:[ -]?[0-9a-z]){{{length - 4}}}(?![0-9a-z])")
    for length, countries in _COUNTRIES_BY_LENGTH.items()
    for country in countries.split()
}


def passes_luhn(digits: str) -> bool:
    """Return whether the last digit is the right check digit."""
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def passes_mod_97(iban: str) -> bool:
    """Return whether an IBAN's check digits are right. Separators after them are passed over."""
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4] if character.isalnum())) % 97 == 1


def _is_issued(digits: str) -> bool:
    return bool(_ISSUED.fullmatch(digits)) and passes_luhn(digits)


def is_card(number: int) -> bool:
    """Return whether a number has a card issuer's prefix and length, and passes the Luhn check."""
    return 10**12 <= number < 10**19 and _is_issued(str(number))


def cards(page: Page) -> Iterator[Hit]:
    """Find card numbers, unbroken or in groups."""
    done = 0
    for match in _CARD.finditer(page.lower):
        start, separator = match.start(), match[2] or " "
        groups = page.lower[start : match.end(1)].split(separator)
        # A fifth group is more often the expiry date or the security code than part of the number.
        for count in (4, 5, 3) if start >= done else ():
            if _is_issued("".join(groups[:count])):
                written = separator.join(groups[:count])
                done = start + len(written)
                yield start, done, "card", written
                break


def ibans(page: Page) -> Iterator[Hit]:
    """Find IBANs of the length that their country uses."""
    for match in _IBAN_START.finditer(page.lower):
        start = match.start() - 2
        pattern = _IBAN_REST.get(page.lower[start : start + 2])
        rest = pattern.match(page.lower, match.end()) if pattern else None
        if rest and passes_mod_97(page.lower[start : rest.end()]):
            yield start, rest.end(), "iban", page.text[start : rest.end()]
