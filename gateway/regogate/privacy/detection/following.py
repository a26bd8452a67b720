"""Which detected values are hidden again where nothing marks them.

Anyone can put a user name into a log or sign a mail, so what might be an ordinary word is not.
"""

from typing import NamedTuple

from regogate.privacy.detection.english import is_commonplace, worth_following
from regogate.privacy.detection.people import is_distinctive, may_stand_alone, names_a_street

_SHORTEST_SURNAME = 5
_SHORTEST_CASELESS = 3
_SHORTEST_NUMBER = 8


class Followed(NamedTuple):
    """What to look for after a value was found."""

    in_the_session: tuple[str, ...] = ()
    in_the_text: tuple[str, ...] = ()
    """Only in the string in which it was found."""
    with_a_capital: tuple[str, ...] = ()
    """Only in this call."""
    in_the_session_with_a_capital: tuple[str, ...] = ()


def followed(kind: str, value: str, *, is_a_field: bool = False) -> Followed:
    """Return what to look for. `is_a_field` means that the value was all that a key or a header stood for."""
    if kind == "person":
        return _name(value, is_a_field)
    if kind == "street_address":
        return _street(value)
    if is_a_field:
        return Followed(() if is_commonplace(value) else (value,))
    if kind in ("national_id", "card", "phone"):
        # With no layout to know it by, it was found by its label.
        return Followed((value,) if value.isalnum() and len(value) >= _SHORTEST_NUMBER else ())
    if not worth_following(kind, value):
        return Followed()
    return Followed(in_the_text=(value,)) if value.isalpha() and value.islower() else Followed((value,))


def _name(name: str, is_a_field: bool) -> Followed:
    words = _words(name)
    if name.lower() == name.upper():  # Its script has no capitals to tell a part by.
        return Followed((name,) if len(name) >= _SHORTEST_CASELESS else ())
    parts = tuple(filter(may_stand_alone, words))
    # One word may be a product's name too, as in "Hi Jenkins".
    if len(words) < 2:
        certain = tuple(part for part in parts if is_a_field and is_distinctive(part, is_certain=True))
        return Followed(with_a_capital=parts, in_the_session_with_a_capital=certain)
    # A session follows each part of a name that it has learned.
    if all(map(is_distinctive, words)):
        return Followed((name,))
    return Followed((), (name,) * bool(parts), parts, (name,))


def followed_parts(name: str) -> Followed:
    """Return the parts that go with a name that has ordinary words in it. Unstored, they are forgotten with it."""
    if len(words := _words(name)) < 2:
        return Followed()
    surname = [word for word in words if is_distinctive(word)][-1:]
    lasting = tuple(word for word in surname if len(word) >= _SHORTEST_SURNAME)
    certain = tuple(word for word in words if is_distinctive(word, is_certain=True))
    return Followed(lasting, in_the_session_with_a_capital=certain)


def _words(name: str) -> list[str]:
    return [word for each in name.split() if len(word := each.strip(".,")) > 1]


def _street(address: str) -> Followed:
    street = address.partition(",")[0]
    # A town on a line of its own is an address too, and under a key so is `Error 404`.
    spellings = tuple(each for each in dict.fromkeys((address, street)) if names_a_street(each))
    if any(map(str.isdigit, street)):
        return Followed(spellings)
    return Followed(spellings[:1] if any(map(str.isdigit, address)) else (), with_a_capital=spellings)
