"""What a token looks like, and putting real values back in place of tokens.

A token is a kind and a name, as in `IP_7k2m9xq4tbwd`. The name is 60 bits of a keyed hash, so it
needs no counter, and a miscopied one names nothing.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate.protocol.wire import TooLarge

NAME_LENGTH = 12

# Without i, l, o and u, which are easily misread.
_PAIRS = ["".join(pair) for pair in product("0123456789abcdefghjkmnpqrstvwxyz", repeat=2)]
# No boundary is asked for, since a token stands wherever its value stood, even inside a word.
_NAME = re.compile(rf"_(?<=[A-Z0-9]_)([0-9a-hjkmnp-tv-z]{{{NAME_LENGTH}}})")


class Value(NamedTuple):
    """A real value, and the keyed hash that names it."""

    kind: str
    text: str
    name: str
    fingerprint: bytes

    @property
    def token(self) -> str:
        """What stands for the value."""
        return f"{prefix(self.kind)}_{self.name}"


@lru_cache(maxsize=1024)
def prefix(kind: str) -> str:
    """Return how the tokens of a kind begin."""
    return re.sub(r"[^A-Z0-9]+", "_", kind.upper()).strip("_") or "VALUE"


def name_for(fingerprint: bytes) -> str:
    """Return the name in a value's token."""
    bits = int.from_bytes(fingerprint[:8])
    return "".join([_PAIRS[bits >> shift & 1023] for shift in (54, 44, 34, 24, 14, 4)])


def names_in(text: str) -> set[str]:
    """Return all in `text` that could be the name of a token."""
    return set(_NAME.findall(text))


@lru_cache(maxsize=256)
def shaped(kinds: frozenset[str], length: str = str(NAME_LENGTH)) -> re.Pattern[str]:
    """Return a pattern for text that looks like a token of a built-in kind or one of `kinds`."""
    prefixes = "|".join(sorted(map(prefix, BUILT_IN_KINDS | kinds)))
    return re.compile(rf"(?:{prefixes})_[0-9a-z]{{{length}}}(?![0-9A-Za-z])")


@dataclass(frozen=True)
class Issued:
    """Some of the tokens that were issued to one session, by name."""

    values: Mapping[str, Value]
    custom_kinds: frozenset[str] = frozenset()

    def exactly(self, text: str) -> Value | None:
        """Return the value, if `text` is one token and nothing else."""
        value = self.values.get(text[-NAME_LENGTH:])
        return value if value and value.token == text else None

    def restore(self, text: str, limit: int) -> tuple[str, list[Value]]:
        """Return `text` with real values, and those values. Raises `TooLarge` past `limit` characters."""
        pieces, used, done, size = [], [], 0, len(text)
        for match in _NAME.finditer(text):
            if (value := self.values.get(match[1])) and text.endswith(token := value.token, done, match.end()):
                if (size := size + len(value.text) - len(token)) > limit:
                    raise TooLarge(f"With its tokens restored, the text is over the limit of {limit:,} characters.")
                pieces += [text[done : match.end() - len(token)], value.text]
                used.append(value)
                done = match.end()
        return "".join([*pieces, text[done:]]), used

    def within(self, text: str) -> bool:
        """Whether `text` holds one of these tokens."""
        return any(name in self.values for name in _NAME.findall(text))

    def has_strangers(self, text: str, kinds: Iterable[str] = ()) -> bool:
        """Whether `text` holds what looks like a token, perhaps one character off, but is not one of these."""
        if "_" not in text:
            return False
        pattern = shaped(self.custom_kinds.union(kinds), f"{NAME_LENGTH - 1},{NAME_LENGTH + 1}")
        # A name without a digit is likelier a word, as in USER_permissions, unless its length is exact.
        names = (match[0].rpartition("_")[2] for match in pattern.finditer(text))
        return any(
            name[:NAME_LENGTH] not in self.values and (len(name) == NAME_LENGTH or not name.isalpha()) for name in names
        )
