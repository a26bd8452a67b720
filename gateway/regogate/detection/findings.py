"""What a detector reports, and which report stands when two cover the same text."""

from collections.abc import Iterable
from typing import NamedTuple

# Among findings with one span the earliest kind wins: `user=jane@example.com` holds an e-mail address.
_PRECEDENCE = ("secret", "url", "email", "cidr", "ip", "mac", "iban", "card", "phone", "host", "user", "binary")
_RANK = {kind: rank for rank, kind in enumerate(_PRECEDENCE)}
KINDS = frozenset(_PRECEDENCE)

# Any piece of such a value is still a value of its kind.
_FREE_FORM = frozenset({"secret", "url", "host", "user", "binary"})


class Finding(NamedTuple):
    """`text[start:end]` is a value of `kind`, and `value` is its plain reading."""

    start: int
    end: int
    kind: str
    value: str


# A finding that may yet be dropped, cut or joined. An empty value stands for the text as it is written.
Hit = tuple[int, int, str, str]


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
