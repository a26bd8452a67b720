"""Reads dialled digits into E.164 straight from the phone library's numbering plans.

The library's parser costs about a hundred times a pattern's match, too much to spend on every run of digits in a text.
"""

import re
from functools import cache

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, PhoneMetadata

_TYPES = (
    *("fixed_line", "mobile", "toll_free", "premium_rate", "shared_cost"),
    *("personal_number", "voip", "pager", "uan", "voicemail"),
)
_NEVER = "(?!)"


class Region:
    """How numbers are dialled in one country. `outline` is a pattern that all of them match."""

    def __init__(self, region: str) -> None:
        plan = PhoneMetadata.metadata_for_region(region)
        if not plan or not plan.country_code:
            raise LookupError(region)
        self._code = code = plan.country_code
        self._in_use = _in_use(code)
        self._exit = re.compile(plan.international_prefix or _NEVER)
        self._trunk = re.compile(plan.national_prefix_for_parsing or _NEVER)
        self._rewrite = plan.national_prefix_transform_rule
        self._layouts = [
            (
                re.compile(f"(?={''.join(layout.leading_digits_pattern[-1:])})(?:{layout.pattern})"),
                bool(re.search(r"(?<!\\)[0-9]", layout.national_prefix_formatting_rule or "")),
            )
            for layout in _plans(code)[0].number_format
        ]
        numbers = "|".join(f"{plan.general_desc.national_number_pattern}" for plan in _plans(code) if plan.general_desc)
        rewritten = f"|(?:{self._trunk.pattern})[0-9]*" if self._rewrite else ""
        self.outline = f"(?:{self._trunk.pattern}|{code})?(?:{numbers})|(?:{self._exit.pattern})[0-9]{{8,}}{rewritten}"

    def read(self, digits: str) -> str | None:
        """Return the number that `digits` reach from this country, if they are complete and its range is in use."""
        if (prefix := self._exit.match(digits)) and (number := _abroad(digits[prefix.end() :])):
            return number
        if trunk := self._trunk.match(digits):
            area = trunk.expand(self._rewrite) if self._rewrite and trunk[self._trunk.groups] else ""
            if self._in_use.fullmatch(national := area + digits[trunk.end() :]):
                return f"+{self._code}{national}"
        if self._in_use.fullmatch(digits) and not self._needs_trunk_prefix(digits):
            return f"+{self._code}{digits}"
        return _abroad(digits) if digits.startswith(str(self._code)) else None

    def _needs_trunk_prefix(self, national: str) -> bool:
        return next((prefixed for layout, prefixed in self._layouts if layout.fullmatch(national)), False)


def _abroad(digits: str) -> str | None:
    for length in (1, 2, 3):
        if digits[:1] > "0" and (code := int(digits[:length])) in COUNTRY_CODE_TO_REGION_CODE:
            rest = digits[length:]
            # People often keep the trunk prefix after the country code.
            for national in (rest, rest.removeprefix("0")):
                if _in_use(code).fullmatch(national):
                    return f"+{code}{national}"
    return None


def _plans(code: int) -> list[PhoneMetadata]:
    """Return the plans of the countries that share a calling code, the main one first."""
    plans = (
        PhoneMetadata.metadata_for_region_or_calling_code(code, name) for name in COUNTRY_CODE_TO_REGION_CODE[code]
    )
    return [plan for plan in plans if plan]


@cache
def _in_use(code: int) -> re.Pattern[str]:
    countries = []
    for plan in _plans(code):
        ranges = (getattr(plan, name) for name in _TYPES)
        patterns = dict.fromkeys(each.national_number_pattern for each in ranges if each)
        outline = plan.general_desc.national_number_pattern if plan.general_desc else _NEVER
        countries.append(rf"(?=(?:{outline})\Z)(?:{'|'.join(filter(None, patterns))})")
    return re.compile("|".join(countries))
