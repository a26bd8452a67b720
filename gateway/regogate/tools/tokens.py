"""What a token looks like, and putting real values back in place of tokens.

A token is a kind and a name, as in `IP_7k2m9xq4tbwd`. The name is 60 bits of a keyed hash, so it
needs no counter, and a miscopied one names nothing. It stands for the value's canonical spelling.
Any other spelling adds a suffix, as in `IP_7k2m9xq4tbwd_x3k9ab`, so each token restores exactly what it replaced.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate.protocol.wire import TooLarge

NAME_LENGTH = 12
SUFFIX_START, SUFFIX_LENGTH = "_x", 5
SCHEME = "token:"
"""Goes before a token where a client insists on a URI. An argument that is this and a URL's token is that token."""
TEXT = "Text"
"""The kind of text that only looks like a token. It gets one of its own, so that it too is restored as it was."""

# Without i, l, o and u, which are easily misread.
_PAIRS = ["".join(pair) for pair in product("0123456789abcdefghjkmnpqrstvwxyz", repeat=2)]
_CHARACTER = "[0-9a-hjkmnp-tv-z]"
_SUFFIX = f"{SUFFIX_START}{_CHARACTER}{{{SUFFIX_LENGTH}}}"
# No boundary is asked for, since a token stands wherever its value stood, even inside a word.
_NAME = re.compile(
    rf"_(?<=[A-Z0-9]_)({_CHARACTER}{{{NAME_LENGTH}}})(?:({_SUFFIX})|(?=({SUFFIX_START}{_CHARACTER}{{3}})))?"
)
# One character off counts too, unless it has no digit and so is likelier a word, as in USER_permissions.
_MISCOPIED = rf"(?=[a-z]{{0,{NAME_LENGTH}}}[0-9])[0-9a-z]{{{NAME_LENGTH - 1},{NAME_LENGTH + 1}}}(?![0-9A-Za-z])"
_MOST_JOINED = 200
_TRAIL = re.compile(r"(?:[^\W_\u0e00-\ud7af]|\.(?=[0-9]))+")  # In the scripts that are left out, words run together.
# Read backwards. The escape of a space or a mark, such as `\n`, `%3D` or `\u0026`, parts words as that would.
_LEAD = re.compile(rf"(?![nrt]\\|(?i:.[02]|[a-f]3|04|[b-f][57])(?:%|00u\\)|...2u\\){_TRAIL.pattern}")
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"')


class Value(NamedTuple):
    """One spelling of a real value, and the keyed hash that names it."""

    kind: str
    text: str
    name: str
    fingerprint: bytes
    plain: str = ""
    """What a spelling reads as, without escapes or defanging."""
    unquoted: str = ""
    """For a spelling with a JSON string's escapes: what to restore outside double quotes."""
    is_number: bool = False
    """It is a number in JSON text, whose token had to be put in quotes."""

    @property
    def token(self) -> str:
        """What stands for the value."""
        return f"{prefix(self.kind)}_{self.name}"

    @property
    def base(self) -> str:
        """The name that all of the value's spellings share."""
        return self.name[:NAME_LENGTH]


class Passage(NamedTuple):
    """A real text, with the start, end and value of each part for which a token stands."""

    key: str
    """That of the argument or field that holds it."""
    text: str
    spans: list[tuple[int, int, Value]]

    def joined_words(self) -> dict[Value, list[str]]:
        """Return the longer words of which values have become parts, where no detector would know them again."""
        text, joined = self.text, dict[Value, dict[str, None]]()
        for start, end, value in self.spans:
            lead = _LEAD.match(text[max(start - _MOST_JOINED, 0) : start][::-1]) if text[start].isalnum() else None
            trail = _TRAIL.match(text, end, end + _MOST_JOINED) if text[end - 1].isalnum() else None
            if lead or trail:
                word = text[start - (lead.end() if lead else 0) : trail.end() if trail else end]
                joined.setdefault(value, {})[word] = None
        return {value: [*words] for value, words in joined.items()}


class Source(NamedTuple):
    """How a session came by a value."""

    executors: frozenset[str] = frozenset()
    in_request: bool = False


class Quotes:
    """Tells whether a text that is read piece by piece is inside double quotes on its current line."""

    def __init__(self) -> None:
        self.are_open = False

    def read(self, piece: str) -> None:
        """Go on to the end of `piece`."""
        _, has_break, line = piece.rpartition("\n")
        self.are_open = (self.are_open and not has_break) ^ bool(_ESCAPE_OR_QUOTE.findall(line).count('"') % 2)


@lru_cache(maxsize=1024)
def prefix(kind: str) -> str:
    """Return how the tokens of a kind begin."""
    return re.sub(r"[^A-Z0-9]+", "_", kind.upper()).strip("_") or "VALUE"


def name_for(fingerprint: bytes) -> str:
    """Return the name in a value's token."""
    bits = int.from_bytes(fingerprint[:8])
    return "".join([_PAIRS[bits >> shift & 1023] for shift in (54, 44, 34, 24, 14, 4)])


def names_in(text: str) -> set[str]:
    """Return all in `text` that could be the name of a token, each with and without its suffix."""
    return {name for base, suffix, _ in _NAME.findall(text) for name in (base, base + suffix)}


@lru_cache(maxsize=256)
def shaped(kinds: frozenset[str]) -> re.Pattern[str]:
    """Return a pattern for what looks like a token of a built-in kind or one of `kinds`, perhaps miscopied."""
    prefixes = "|".join(sorted(map(prefix, {*BUILT_IN_KINDS, TEXT, *kinds})))
    return re.compile(rf"({prefixes})_(?:{_MISCOPIED}|{_CHARACTER}{{{NAME_LENGTH}}})(?:{_SUFFIX})?")


@dataclass(frozen=True)
class Issued:
    """Some of the tokens that were issued to one session, by name."""

    values: Mapping[str, Value]
    custom_kinds: frozenset[str] = frozenset()
    sources: Mapping[str, Source] = field(default_factory=dict)
    """By the name without its suffix."""
    unshown: Collection[str] = ()
    """The names that the session has seen only with a suffix. Restoring one into text would respell its value."""

    def exactly(self, text: str) -> Value | None:
        """Return the value, if `text` is one token and nothing else."""
        return next((value for *span, value in self._tokens_in(text) if span == [0, len(text)]), None)

    def restore(self, text: str, limit: int, key: str = "") -> Passage:
        """Return `text` with real values. Raises `TooLarge` past `limit` characters."""
        found, quotes = list(self._tokens_in(text)), Quotes()
        minds_quotes = any(value.unquoted for *_, value in found)
        pieces, spans, done, length = [], [], 0, 0
        for start, end, value in found:
            if value.is_number and start > done and text[start - 1] == '"' == text[end : end + 1]:
                start, end = start - 1, end + 1
            gap, real = text[done:start], value.text
            if minds_quotes:
                quotes.read(gap)
                quotes.read(real := real if quotes.are_open else value.unquoted or real)
            pieces += [gap, real]
            spans.append((length + len(gap), length := length + len(gap) + len(real), value))
            if length + len(text) - (done := end) > limit:
                raise TooLarge(f"With its tokens restored, the text is over the limit of {limit:,} characters.")
        return Passage(key, "".join([*pieces, text[done:]]), spans)

    def within(self, text: str) -> bool:
        """Whether `text` holds one of these tokens."""
        return any(self._tokens_in(text))

    def has_strangers(self, text: str, kinds: Iterable[str] = ()) -> bool:
        """Whether `text` holds what looks like a token, perhaps miscopied or cut short, but is not one of these."""
        if "_" not in text:
            return False
        found = {start + len(prefix(value.kind)): value for start, _, value in self._tokens_in(text)}
        if any(value.name in self.unshown for value in found.values()):
            return True
        looks = shaped(self.custom_kinds.union(kinds)).finditer(text)
        return any(match.end(1) not in found for match in looks)

    def _tokens_in(self, text: str) -> Iterator[tuple[int, int, Value]]:
        done = 0
        for match in _NAME.finditer(text):
            value = None if match[3] else self.values.get(match[0][1:])
            if value and text.endswith(token := value.token, done, match.end()):
                yield match.end() - len(token), (done := match.end()), value
