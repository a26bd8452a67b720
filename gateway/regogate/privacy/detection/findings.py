"""What a rule is, what it reports, and which report stands when two cover the same text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from regogate.privacy.detection.page import Page

# Among findings with one span the earliest kind wins: `user=jane@example.com` holds an e-mail address.
_PRECEDENCE = (
    *("secret", "url", "email", "cidr", "ip", "mac", "iban", "card", "national_id", "phone"),
    *("street_address", "host", "user", "person", "binary"),
)
_RANK = {kind: rank for rank, kind in enumerate(_PRECEDENCE)}
KINDS = frozenset(_PRECEDENCE)

PUBLIC = "public"
"""Any rule may report this in place of a kind: the address, link or host with that very span identifies nobody."""
_MAY_BE_PUBLIC = frozenset({"url", "cidr", "ip", "host"})

# Any piece of such a value is still a value of its kind.
_FREE_FORM = frozenset({"secret", "url", "host", "user", "person", "street_address", "binary"})


class Finding(NamedTuple):
    """`text[start:end]` is a value of `kind`, and `value` is its plain reading."""

    start: int
    end: int
    kind: str
    value: str


# A finding that may yet be dropped, cut or joined. An empty value stands for the text as it is written.
Hit = tuple[int, int, str, str]

FieldReader = Callable[[str], str | None]
"""Gives the kind of a whole value under one key, such as a table's cell or a JSON member, or None if it is harmless."""


class Rule(NamedTuple):
    """`find` reports only `kinds`, and only in text that holds one of `cues` and is at least `shortest` long."""

    find: Callable[[Page], Iterator[Hit]]
    kinds: Sequence[str]
    cues: Sequence[str] = ("",)
    shortest: int = 0
    # Decoding `%20` or `%26` would end such a value early, so the rule also reads the text as it is.
    verbatim: bool = False
    # An RE2 pattern that the text in lower case must match too. It is tried only on long text, in one pass for all.
    sign: str = ""


def split_constants(hits: list[Hit]) -> tuple[list[Hit], list[Hit]]:
    """Return the hits to hide, and those that a rule marked as public. What lies inside those is still hidden."""
    if not (marked := {hit[:2] for hit in hits if hit[2] == PUBLIC}):
        return hits, []
    private: list[Hit] = []
    constants: list[Hit] = []
    for hit in hits:
        if hit[2] != PUBLIC:
            (constants if hit[2] in _MAY_BE_PUBLIC and hit[:2] in marked else private).append(hit)
    return private, constants


def settle(settled: list[Hit], hits: Iterable[Hit]) -> None:
    """Add `hits` to `settled`, keeping it sorted and free of overlaps, and leaving no part of any hit uncovered."""
    reach = settled[-1][1] if settled else 0
    for hit in sorted(hits, key=lambda hit: (hit[0], -hit[1], _RANK[hit[2]])):
        start, end, kind, _ = hit
        if start >= reach:
            settled.append(hit)
        elif end <= reach:
            continue
        else:
            last_start, _, last_kind, _ = settled[-1]
            if kind == last_kind and kind in _FREE_FORM:
                settled[-1] = (last_start, end, kind, "")
            elif kind not in _FREE_FORM and last_start < start:
                settled[-1:] = [(last_start, start, last_kind, ""), hit]
            else:
                settled.append((reach, end, kind, ""))
        reach = end
