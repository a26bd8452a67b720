"""Which detected values are hidden again where nothing marks them.

Anyone can put a user name into a log or sign a mail, so what might be an ordinary word is not.
"""

from typing import NamedTuple

from regogate.detection.english import worth_following
from regogate.detection.people import is_distinctive

_SHORTEST_SURNAME = 5
_SHORTEST_NUMBER = 8


class Followed(NamedTuple):
    """What to look for after a value was found."""

    in_the_session: tuple[str, ...] = ()
    in_the_text: tuple[str, ...] = ()
    """Only in the string in which it was found."""
    with_a_capital: tuple[str, ...] = ()
    """Parts of a name, only in this call."""


def followed(kind: str, value: str) -> Followed:
    """Return what to look for."""
    if kind == "person":
        return _name(value)
    if kind == "street_address":  # A town on a line of its own is one too.
        return Followed((value,) if " " in value and any(map(str.isdigit, value)) else ())
    if kind in ("national_id", "card", "phone"):
        # With no layout to know it by, it was found by its label.
        return Followed((value,) if value.isalnum() and len(value) >= _SHORTEST_NUMBER else ())
    if not worth_following(kind, value):
        return Followed()
    return Followed(in_the_text=(value,)) if value.isalpha() and value.islower() else Followed((value,))


def _name(name: str) -> Followed:
    words = [word for each in name.split() if len(word := each.strip(".,")) > 1]
    parts = tuple(filter(is_distinctive, words))
    # One word may be a product's name too, as in "Hi Jenkins".
    if len(words) < 2:
        return Followed(with_a_capital=parts)
    # A session follows each part of a name that it has learned.
    if len(parts) == len(words):
        return Followed((name,))
    return Followed(tuple(part for part in parts[-1:] if len(part) >= _SHORTEST_SURNAME), (name,) * bool(parts), parts)
