"""What counts as the same value, and the keyed hashes that stand for values and for runs of words."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from regogate.ledger.keyring import Keyring
from regogate.privacy.detection import Finding
from regogate.privacy.vault.naming import reading
from regogate.privacy.vault.scanner import splice, without_overlaps

TEXT, LINK = "text", "link"
TYPED = frozenset({"ip", "email", "mac", "phone", "iban", "card", LINK})
"""These are matched by their canonical form alone, wherever they were found."""
IN_WORDS = frozenset({"person", "street_address"})
"""These are known only by their context, so the same text has the kind in one place and none in another."""
PHRASE_WORDS = 5

_LINKS = ("url", "host", "email")
_WORD = re.compile(r"\w+")
_DISTINCTIVE = re.compile(r"\w[\w-]*")
_REST_OF_A_LINK = re.compile(r"(?::[0-9]+)?(?:[/?#][^\s<>\"']*[^\s<>\"'.,;:!?)\]])?")
_ANY_LINK = re.compile(
    r"(?:[a-z][a-z0-9+.-]{0,20}:)?//[\w\[][^<>\"]*"
    r"|(?<![\w./@-])(?:(?:[\w-]++\.)++[^\W\d_]{2,24}|\d{1,3}(?:\.\d{1,3}){3}(?!/\d\d?\b))(?::\d+)?/[^<>\"]*",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"(?<![\w@-])(?<![\w-]\.)(?:[\w-]++\.)++[^\W\d_]{2,24}+(?![\w(@/-])")
_LONGEST_LINK = 4096
_LABEL_WORDS, _LABEL_CHARACTERS = 12, 120
_SCHEME = re.compile(r"\Ahttps?://")


class Key(NamedTuple):
    """A value in the form by which it is compared."""

    type: str
    text: str


def key_of(kinds: Sequence[str], text: str) -> Key:
    """Return the key of a value that has one of `kinds`, or none."""
    if not kinds:
        return Key(TEXT, text.strip())
    kind, text = reading(kinds, text)
    if kind in ("url", "host"):
        host, slash, rest = _SCHEME.sub("", text).partition("/")
        return Key(LINK, host.lower() + (slash + rest if rest else ""))
    if kind == "cidr":
        return Key("ip", text.removesuffix("/128" if ":" in text else "/32"))
    return Key(kind, text.casefold() if kind == "person" else text)


def whole_links(text: str, found: Iterable[Finding]) -> Iterator[Finding]:
    """Return the findings, with the path that follows a host. Data can be smuggled out in that."""
    for each in found:
        rest = _REST_OF_A_LINK.match(text, each.end) if each.kind == "host" and "." in each.value else None
        yield Finding(each.start, rest.end(), "url", f"{each.value}{rest[0]}") if rest and rest[0] else each


def as_a_whole(text: str, found: Sequence[Finding]) -> Finding | None:
    """Return the address or link that a text with no declared kind is, if it is one and nothing else."""
    span = len(text) - len(text.lstrip()), len(text.rstrip())
    first = next(whole_links(text, found), None)
    return first if first and first[:2] == span and key_of([first.kind], first.value).type in TYPED else None


def may_be_a_link(text: str) -> bool:
    """Whether a program might take this for a URL. A site's owner chooses the spelling, so this errs towards yes."""
    first, *rest = re.split("[/?]", text, maxsplit=1)
    return "//" in text or bool(re.search(r"(?i)https?:", first) or (rest and re.search(r"\w\.\w|\]", first)))


def links_in(text: str) -> Iterator[str]:
    """Return all that a reader's program might follow. An attacker chooses the spelling, so this errs towards more."""
    for word in text.split() if "/" in text else ():
        if "/" in word and (match := _ANY_LINK.search(word[:_LONGEST_LINK])):
            yield match[0].removeprefix("//").rstrip(".,;:!?)]>'\"")


def dotted_names(text: str, found: Iterable[Finding]) -> str:
    """Return the dotted names outside the links found, one a line. A reader's program follows one even in code."""
    rest = splice(text, ((each, " ") for each in without_overlaps(text, [one for one in found if one.kind in _LINKS])))
    names = (name for word in rest.split() if "." in word for name in _DOTTED.findall(word))
    return "\n".join(dict.fromkeys(names))


def as_approved(key: Key, role: str) -> Key:
    """Return the key under which a value is approved: someone who may be removed need not be one to write to."""
    return Key(f"{role} {key.type}", key.text)


def words_of(text: str) -> set[Key]:
    """Return the words that could be a name or an id."""
    return {Key(TEXT, word) for word in set(_DISTINCTIVE.findall(text)) if not (word.isalpha() and word.islower())}


def is_a_label(text: str) -> bool:
    """Whether a field is as short as a title or a street address, and yet long enough to count as a copy."""
    return len(text) <= _LABEL_CHARACTERS and PHRASE_WORDS <= len(_WORD.findall(text)) <= _LABEL_WORDS


def as_a_label(text: str) -> Key:
    """Return the key under which such a field is remembered."""
    return Key("label", text.strip())


class Marker:
    """Makes one session's hashes, so that no two sessions' can be compared."""

    def __init__(self, keyring: Keyring, session: str) -> None:
        self._key = keyring.digest("origins", session.encode())

    def mark(self, key: Key) -> bytes:
        """Return what is stored for a value."""
        return hashlib.blake2b(f"{key.type}\0{key.text}".encode(), key=self._key, digest_size=12).digest()

    def phrases(self, text: str) -> set[int]:
        """Return a hash of each run of five words, whatever their case and punctuation."""
        words = _WORD.findall(text.casefold())
        runs = {" ".join(run) for run in zip(*(words[skip:] for skip in range(PHRASE_WORDS)), strict=False)}
        return {int.from_bytes(hashlib.blake2b(run.encode(), key=self._key, digest_size=8).digest()) for run in runs}
