"""IBANs. A length for each country and a checksum keep other long strings out."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.numbers.shapes import shape_of
from regogate.privacy.detection.page import Page
from regogate.tools.checksums import passes_mod_97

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
_REST = {
    country: re.compile(rf"(?<![0-9a-z]....)(?=[ -]?[0-9a-z]{{4}})(?:[ -]?[0-9a-z]){{{length - 4}}}(?![0-9a-z])")
    for length, countries in _COUNTRIES_BY_LENGTH.items()
    for country in countries.split()
}


def find(page: Page) -> Iterator[Hit]:
    """Find IBANs of the length that their country uses."""
    shapes, start = shape_of(page), -1
    while (start := shapes.find(b"aa99", start + 1)) >= 0:
        pattern = _REST.get(page.lower[start : start + 2])
        rest = pattern.match(page.lower, start + 4) if pattern else None
        if rest and passes_mod_97(page.lower[start : rest.end()]):
            yield start, rest.end(), "iban", page.text[start : rest.end()]
