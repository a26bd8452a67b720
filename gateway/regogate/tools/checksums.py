"""Check digits, from python-stdnum. It is slow to import, so each module is loaded when a number first needs it."""

from collections.abc import Callable
from functools import cache
from importlib import import_module


@cache
def validator(module: str) -> Callable[[str], bool]:
    """Return the test of a module such as `br.cpf`."""
    is_valid: Callable[[str], bool] = import_module(f"stdnum.{module}").is_valid
    return is_valid


def passes_luhn(digits: str) -> bool:
    """Return whether the last digit is the right check digit."""
    return validator("luhn")(digits)


def passes_mod_97(iban: str) -> bool:
    """Return whether an IBAN's check digits are right. Separators after them are passed over."""
    return validator("iso7064.mod_97_10")("".join(filter(str.isalnum, iban[4:] + iban[:4])))
