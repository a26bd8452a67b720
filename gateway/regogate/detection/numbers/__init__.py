"""Phone, card, account and identity numbers."""

from collections.abc import Iterable
from functools import partial

from regogate.detection import phrases
from regogate.detection.findings import Rule
from regogate.detection.numbers import banking, phones
from regogate.detection.phrases import Phrase

_LABELLED = (
    *(
        Phrase(label, rf"{label}(?<![a-z]{label})\.? (?:is )?(?P<phone>\(?0(?:[ ()-]{{0,2}}[0-9]){{8,14}})(?![0-9])")
        for label in ("tel", "phone", "mobile", "fax")
    ),
)


def rules(phone_regions: Iterable[str]) -> list[Rule]:
    """Return the rules for a site in these countries."""
    regions = phones.known_regions(list(phone_regions))
    national = [Rule(partial(phones.national, regions), ["phone"], shortest=8)] if regions else []
    return [
        Rule(phones.international, ["phone"], "+", 8),
        *national,
        Rule(banking.cards, ["card"], shortest=13),
        Rule(banking.ibans, ["iban"], shortest=15),
        *map(phrases.rule, _LABELLED),
    ]
