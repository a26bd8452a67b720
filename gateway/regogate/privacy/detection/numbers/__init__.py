"""Phone, card, account and identity numbers."""

from collections.abc import Iterable
from functools import partial

from regogate.privacy.detection.findings import Rule
from regogate.privacy.detection.numbers import cards, ibans, phones, scanning
from regogate.privacy.detection.numbers.cards import is_card
from regogate.privacy.detection.numbers.fields import field_reader

__all__ = ["field_reader", "is_card", "rules"]


def rules(phone_regions: Iterable[str]) -> list[Rule]:
    """Return the rules for a site in these countries."""
    regions = phones.known_regions(list(phone_regions))
    national = [Rule(partial(phones.national, regions), ["phone"], shortest=8)] if regions else []
    return [
        Rule(phones.international, ["phone"], "+", 8),
        *national,
        Rule(scanning.find, ["card", "national_id", "phone"], shortest=9, sign=scanning.SIGN),
        Rule(cards.common, ["card"], shortest=13),
        Rule(ibans.find, ["iban"], shortest=15),
    ]
