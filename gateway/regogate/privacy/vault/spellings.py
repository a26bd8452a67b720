"""What a value that someone searches for could have been stored as."""

import re
from collections.abc import Iterator
from functools import cache

import phonenumbers

from regogate.config.tokens import TokensConfig
from regogate.privacy.vault.scanner import Scanner

_NATIONAL = re.compile(r"\(?[0-9][0-9 ()./-]{5,24}")


def possible(text: str) -> set[str]:
    """Return `text` and its plain readings. The config has no say, since the log may be older than it."""
    return {text, _scanner().read(text), *_phone_numbers(text)}


@cache
def _scanner() -> Scanner:
    return Scanner(TokensConfig())


def _phone_numbers(text: str) -> Iterator[str]:
    # With three dots it is an address.
    if not _NATIONAL.fullmatch(text) or re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?:/[0-9]+)?", text):
        return
    for region in phonenumbers.SUPPORTED_REGIONS:
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            yield phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
