"""Swaps the real values in JSON for tokens. It does no I/O, so a large result can go to a thread."""

from collections.abc import Iterator, Sequence
from itertools import count
from json.encoder import encode_basestring_ascii
from urllib.parse import quote

from regogate import detection
from regogate.catalog import kinds, tokens
from regogate.catalog.shape import Shape
from regogate.catalog.tokens import Value
from regogate.detection import Finding
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import Json
from regogate.vault import scanner
from regogate.vault.keyring import Keyring
from regogate.vault.lexicon import Lexicon
from regogate.vault.literals import Literals
from regogate.vault.places import Place
from regogate.vault.scanner import Scanner

EVERY_KIND = "*"
MAX_HINTS = 200

# Detection finds these wherever they stand, so there is no need to learn them.
_SELF_EVIDENT = frozenset({"ip", "cidr", "mac", "email", "url", "binary"})


class Collision(RegogateError):
    """Two values would share a token. Neither may be handed out, or a call could act on the wrong one."""


def identify(keyring: Keyring, tenant: str, kind: str, text: str) -> Value:
    """Return a value that is already canonical, with its token."""
    same_for_all_spellings = text.casefold() if kind == "person" else text
    fingerprint = keyring.digest("token", f"{tenant}\0{kind}\0{same_for_all_spellings}".encode())[:20]
    return Value(kind, text, tokens.name_for(fingerprint), fingerprint)


def reading(of: Sequence[str], text: str) -> tuple[str, str]:
    """Return the kind and canonical form. Text that is not well-formed is hidden all the same, as it stands."""
    try:
        return kinds.canonical(of, text)
    except ValueError:
        return of[0], text


class Tokenizer:
    """Tokenizes what one call or request lets out, and gathers the values that must be stored before it leaves."""

    def __init__(self, scans: Scanner, keyring: Keyring, tenant: str, learned: Lexicon, shown: frozenset[str]) -> None:
        self._scanner, self._keyring, self._tenant, self._shown = scans, keyring, tenant, shown
        self._learned, self._passing = learned, Lexicon()
        self._insisted = Literals()
        self._by_spelling: dict[tuple[Sequence[str], str], Value] = {}
        self._detected: dict[str, list[Finding]] = {}
        self._regardless: dict[str, list[Finding]] = {}
        self._local: dict[str, Lexicon] = {}
        self._hidden: dict[tuple[str, bool], str] = {}
        self.values: dict[str, Value] = {}
        """Every value whose token was put out, by name."""
        self.learned: set[str] = set()
        """The names of those that the session must go on looking for."""

    def insist(self, kind: str, text: str) -> None:
        """Hide this value wherever it turns up: inside a word, escaped, or though its kind is shown."""
        self._passing.add(kind, text)
        encoded = quote(text, safe="")
        for spelling in {text, encoded, encoded.replace("%20", "+"), encode_basestring_ascii(text)[1:-1]} - {""}:
            self._insisted.add(spelling, kind, text)

    def notice(self, value: Json, shape: Shape) -> None:
        """Know the declared fields of `value`, which does not itself go out, in case a message quotes them."""
        for of, leaf in self._leaves(value, Place.at_the_top(shape)):
            if of:
                self._passing.add(*reading(of, leaf))

    def hide(self, value: Json, shape: Shape | None = None) -> Json:
        """Return `value` with tokens."""
        if value in (None, []) or (EVERY_KIND in self._shown and not self._insisted.meanings):
            return value
        place = Place.at_the_top(shape)
        # First learn, then replace, so that a name is hidden in text that comes before its field.
        for of, leaf in self._leaves(value, place):
            if of:
                self._learn(self._value(of, leaf))
            elif leaf not in self._detected:
                self._detect(leaf)
        self._hidden.clear()
        return self._replace(value, place)

    def detected(self, text: str) -> list[Finding]:
        """Return what the detectors find in `text`, also of the kinds that are shown."""
        if not self._shown and text in self._detected:
            return self._detected[text]
        if text not in self._regardless:
            self._regardless[text] = self._scanner.detect(text, frozenset())
        return self._regardless[text]

    def every_value(self, text: str) -> list[Finding]:
        """Like `detected`, followed by the values that the session has learned. They may overlap."""
        return [*self.detected(text), *self._scanner.complete(text, [], [self._learned], frozenset())]

    def hints(self) -> dict[str, str]:
        """Return the little that a model is told about each address."""
        hints: dict[str, str] = {}
        for value in self.values.values():
            if value.kind in ("ip", "cidr") and (about := kinds.details(value.kind, value.text)):
                length = f" /{about['prefix_length']}" if value.kind == "cidr" else ""
                hints[value.token] = f"{about['scope']} IPv{about['version']}{length}"
                if len(hints) == MAX_HINTS:
                    break
        return hints

    def _leaves(self, value: Json, place: Place) -> Iterator[tuple[tuple[str, ...], str]]:
        if isinstance(value, dict):
            for name, member in value.items():
                if name not in place.pinned_keys:
                    yield (), name
                yield from self._leaves(member, place.member(name, value))
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._leaves(item, place.item(index))
        elif not place.is_fixed(value) and ((whole := self._as_a_whole(value, place)) or isinstance(value, str)):
            yield whole, str(value)

    def _detect(self, text: str) -> None:
        self._detected[text] = found = [] if EVERY_KIND in self._shown else self._scanner.detect(text, self._shown)
        for kind, value in {each[2:] for each in found if each.kind not in _SELF_EVIDENT}:
            if not detection.worth_following(kind, value):
                continue
            # An outsider can try any ordinary word as a user name, and would have it hidden for the whole session.
            if value.isalpha() and value.islower():
                self._local.setdefault(text, Lexicon()).add(kind, value)
            else:
                self._learn(self._value((kind,), value))

    def _replace(self, value: Json, place: Place) -> Json:
        if isinstance(value, dict):
            replaced: dict[str, Json] = {}
            for name, member in value.items():
                key = name if name in place.pinned_keys else self._text(name, place.is_trusted)
                if key in replaced:  # Two spellings of one value.
                    key = next(
                        other for number in count(len(replaced)) if (other := f"{key} ({number})") not in replaced
                    )
                replaced[key] = self._replace(member, place.member(name, value))
            return replaced
        if isinstance(value, list):
            return [self._replace(item, place.item(index)) for index, item in enumerate(value)]
        if place.is_fixed(value):
            return value
        if whole := self._as_a_whole(value, place):
            return self._value(whole, str(value)).token
        return self._text(value, place.is_trusted) if isinstance(value, str) else value

    def _as_a_whole(self, value: Json, place: Place) -> tuple[str, ...]:
        """Return the kinds under which a scalar becomes one token, or nothing if it does not."""
        if type(value) not in (str, int, float) or value == "":
            return ()
        if not isinstance(value, str) and (insisted := self._insisted.meanings.get(str(value))):
            return insisted[:1]
        of = place.kinds(value) or (("card",) if type(value) is int and detection.is_card(value) else ())
        if not of or EVERY_KIND in self._shown or self._scanner.is_token(str(value), of):
            return ()
        return () if self._shown and reading(of, str(value))[0] in self._shown else of

    def _text(self, text: str, is_trusted: bool) -> str:
        if (hidden := self._hidden.get((text, is_trusted))) is None:
            found = self._detected[text]
            if EVERY_KIND not in self._shown:
                # Outsiders choose what is learned: a customer named `usd` must not change the system's own fields.
                known = [] if is_trusted else [self._passing, self._learned]
                if local := self._local.get(text):
                    known.append(local)
                found = self._scanner.complete(text, found, known, self._shown)
            if self._insisted.meanings and (insisted := list(self._insisted.find(text))):
                found = list(scanner.without_overlaps(text, insisted, found))
            self._hidden[text, is_trusted] = hidden = scanner.splice(
                text, ((each, self._value((each.kind,), each.value).token) for each in found)
            )
        return hidden

    def _value(self, of: tuple[str, ...], spelling: str) -> Value:
        if not (value := self._by_spelling.get((of, spelling))):
            value = identify(self._keyring, self._tenant, *reading(of, spelling))
            if self.values.setdefault(value.name, value).fingerprint != value.fingerprint:
                raise Collision("two values have the same token")
            self._by_spelling[of, spelling] = value
        return value

    def _learn(self, value: Value) -> None:
        if value.name not in self.learned and not (value.kind in _SELF_EVIDENT and kinds.fits(value.kind, value.text)):
            self.learned.add(value.name)
            self._learned.add(value.kind, value.text)
