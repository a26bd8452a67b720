"""Swaps the real values in JSON for tokens. It does no I/O, so a large result can go to a thread.

Restoring the tokens in any text that it returns gives that text back, byte for byte.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from json.encoder import encode_basestring_ascii
from urllib.parse import quote

from regogate.ledger.keyring import Keyring
from regogate.privacy import detection
from regogate.privacy.detection import Finding
from regogate.privacy.vault import json_text, naming, scanner
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.literals import Literals
from regogate.privacy.vault.naming import Collision, reading
from regogate.privacy.vault.places import Place
from regogate.privacy.vault.recognised import Recognised
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.wire import Json
from regogate.tools import kinds, token_syntax
from regogate.tools.shape import Shape
from regogate.tools.token_syntax import Passage, Quotes, Value

EVERY_KIND = "*"
MAX_HINTS = 200
_MOST_LINES = 200
_PERCENT_ENCODED = [quote(chr(code), safe="") for code in range(128)]
_LINE_BREAK = re.compile(r"\n|(?:\\r)?\\n")

# Detection finds these wherever they stand, so there is no need to learn them.
_SELF_EVIDENT = frozenset({"ip", "cidr", "mac", "email", "url", "binary"})
_NEVER_A_WORD = _SELF_EVIDENT | {"phone", "iban", "card"}
"""In a field of such a kind, `none` or `n/a` says that there is no value."""

Detections = dict[str, list[Finding]]
"""All that the detectors find in some texts. The tokenizers of one call share it, so that each text is read once."""
_Leaf = tuple[Json, Place | None, str]
"""A key, string or number; its place, unless it is never hidden; and the key that it stands under."""
_AS_A_KEY = {is_trusted: Place([Shape({"x-trust": "system"} if is_trusted else {})]) for is_trusted in (False, True)}


class Tokenizer:
    """Tokenizes what one call or request lets out, and gathers the values that must be stored before it leaves."""

    def __init__(
        self,
        scans: Scanner,
        keyring: Keyring,
        tenant: str,
        learned: Lexicon,
        shown: frozenset[str],
        detections: Detections | None = None,
    ) -> None:
        self._scanner, self._keyring, self._tenant, self._shown = scans, keyring, tenant, shown
        self._learned, self._passing = learned, Lexicon()
        self._insisted, self._declared = Literals(), Literals()
        self._by_reading: dict[tuple[Sequence[str], str], Value] = {}
        self._detected: dict[str, list[Finding]] = {}
        self._regardless = {} if detections is None else detections
        self._local: dict[str, Lexicon] = {}
        self._hidden: dict[tuple[str, Place, str], str] = {}
        self._fields: list[Finding] = []
        self.recognised: Recognised | None = None
        """If set, it must have read each text before that is hidden."""
        self.escaped_kinds: frozenset[str] | None = None
        """If set, text that already looks like a token, built in or of one of these kinds, gets a token too."""
        self.unescaped: Collection[str] = ()
        """The tokens that stay as they are all the same."""
        self.values: dict[str, Value] = {}
        """Every value and spelling that was met, by name."""
        self.put_out: set[str] = set()
        """The names of those whose token was put out."""
        self.learned: set[str] = set()
        """The names of those that the session must go on looking for."""
        self.evident: set[str] = set()
        """The names of those that were detected or declared here, and not merely known from before."""
        self.passages: list[Passage] = []
        """Each text in which something was replaced."""

    def insist(self, kind: str, text: str, written: str | None = None, *, for_good: bool = False) -> None:
        """Hide this value wherever it turns up: inside a word, escaped, or though its kind is shown."""
        self._passing.add(kind, text)
        encoded = text.translate(_PERCENT_ENCODED) if text.isascii() else quote(text, safe="")
        for spelling in {text, encoded, encoded.replace("%20", "+"), encode_basestring_ascii(text)[1:-1]} - {""}:
            self._insisted.add(spelling, kind, text)
        if written:
            self._insisted.add(
                written, kind, written if kinds.fits(kind, written) and reading((kind,), written)[1] == text else text
            )
        if for_good and (kind in _SELF_EVIDENT or not detection.is_commonplace(text)):
            self._learn(self._value((kind,), text))

    def notice(self, value: Json, shape: Shape) -> None:
        """Know the declared fields of `value`, which does not itself go out, in case a message quotes them."""
        for leaf, place, _ in _leaves(value, Place.at_the_top(shape)):
            if place and (of := self._as_a_whole(leaf, place)):
                self._passing.add(*reading(of, str(leaf)))

    def hide(self, value: Json, shape: Shape | None = None) -> Json:
        """Return `value` with tokens."""
        if value in (None, []) or (EVERY_KIND in self._shown and not self._insisted.meanings):
            return value
        self._study(leaves := list(_leaves(value, Place.at_the_top(shape))))
        return self._replace(value, iter(leaves))

    def hide_with_texts(self, value: Json, shape: Shape, texts: list[str]) -> tuple[Json, list[str]]:
        """Return a result with tokens, and the texts that say the same to a model. JSON in them keeps its layout."""
        if not texts or (EVERY_KIND in self._shown and not self._insisted.meanings):
            return self.hide(value, shape), texts
        top, is_a_list = Place.at_the_top(shape), isinstance(value, list)
        leaves = list(_leaves(value, top))
        own = {leaf: (leaf, place, key) for leaf, place, key in leaves if isinstance(leaf, str) and place}
        parts = {
            text: list(_leaves(inner, top.item(0, [inner]) if is_a_list and isinstance(inner, dict) else top))
            for text in texts
            if text not in own and (inner := json_text.parsed(text))
        }
        plain = {text: own.get(text, (text, _AS_A_KEY[False], "")) for text in texts if text not in parts}
        self._study([*leaves, *plain.values(), *(leaf for each in parts.values() for leaf in each)])
        hidden = self._replace(value, iter(leaves))
        # No path leads into prose, so there a declared field's value is known only by its spelling.
        for field in self._fields if own.keys().isdisjoint(texts) or len(texts) > 1 else ():
            self._declared.add(field.value, field.kind, field.value)
        return hidden, [self._json(text, parts[text]) if text in parts else self._leaf(*plain[text]) for text in texts]

    def detected(self, text: str) -> list[Finding]:
        """Return what the detectors find in `text`, also public constants and the kinds that are shown."""
        if text not in self._regardless:
            self._regardless[text] = self._scanner.detect(text, frozenset())
        return self._regardless[text]

    def every_value(self, text: str) -> list[Finding]:
        """Like `detected`, followed by the values that the session has learned. They may overlap."""
        return [*self.detected(text), *self._scanner.complete(text, [], [self._learned], frozenset())]

    def holds_a_secret(self, text: str) -> bool:
        """Whether there is a secret, a card or encoded content in a value."""
        return self._scanner.holds_a_secret(text, self._learned)

    def hints(self) -> dict[str, str]:
        """Return the little that a model is told about each address."""
        hints: dict[str, str] = {}
        for name, value in self.values.items():
            is_an_address = value.kind in ("ip", "cidr") and name in self.put_out
            if is_an_address and (about := kinds.details(value.kind, self.values[value.base].text)):
                length = f" /{about['prefix_length']}" if value.kind == "cidr" else ""
                hints[value.token] = f"{about['scope']} IPv{about['version']}{length}"
                if len(hints) == MAX_HINTS:
                    break
        return hints

    def _study(self, leaves: list[_Leaf]) -> None:
        """Learn from all of a value before anything is replaced, so that a name is hidden ahead of its field too."""
        self._hidden.clear()
        for leaf, place, _ in leaves:
            if place and (of := self._as_a_whole(leaf, place)):
                self.evident.add((value := self._value(of, text := str(leaf))).name)
                if place.is_declared:
                    self._fields.append(Finding(0, 0, value.kind, text))
                    if not (value.kind in _NEVER_A_WORD and detection.is_commonplace(text)):
                        self._learn(value)
                else:
                    self._follow(value.kind, text, text, is_a_field=True)
            elif place and isinstance(leaf, str) and leaf not in self._detected:
                self._detect(leaf)

    def _detect(self, text: str) -> None:
        is_clear = EVERY_KIND in self._shown or (not self._shown and self._regardless.get(text) == [])
        found, constants = ([], []) if is_clear else self._scanner.scan(text, self._shown)
        self._detected[text] = found
        if not self._shown:
            self._regardless[text] = scanner.with_constants(text, found, constants)
        for kind, value in dict.fromkeys(each[2:] for each in found if each.kind not in _SELF_EVIDENT):
            if kind == "secret":
                self.evident.add(self._value((kind,), value).name)
                for line in _lines_of(value):  # A diff or a tail shows some of them without the rest.
                    self._learn(self._value((kind,), line))
            self._follow(kind, value, text)
        # A diff, a tail or a search shows rows without the header that marked their cells.
        for start, end, kind, value in found:
            if kind not in _SELF_EVIDENT and detection.is_a_cell(text, start, end):
                self._follow(kind, value, value, is_a_field=True)

    def _follow(self, kind: str, value: str, text: str, *, is_a_field: bool = False) -> None:
        followed = detection.followed(kind, value, is_a_field=is_a_field)
        for each in followed.in_the_session:
            self._learn(self._value((kind,), each))
        for each in followed.in_the_text:
            self._local.setdefault(text, Lexicon()).add_listed(kind, each)
        for each in followed.with_a_capital:
            self._passing.add_part(kind, each)
        for each in followed.in_the_session_with_a_capital:
            self._learn(self._keep(naming.spelt(self._keyring, self._value((kind,), each), each, each, "", False)))

    def _replace(self, value: Json, leaves: Iterator[_Leaf]) -> Json:
        """Return `value` with tokens. `leaves` are its own, in order."""
        if isinstance(value, dict):
            return {self._replace(name, leaves): self._replace(member, leaves) for name, member in value.items()}
        if isinstance(value, list):
            return [self._replace(item, leaves) for item in value]
        if value is None or isinstance(value, bool):
            return value
        _, place, key = next(leaves)
        return self._leaf(value, place, key) if place else value

    def _leaf(self, leaf: Json, place: Place, key: str) -> Json:
        if not isinstance(leaf, str):
            return self._spliced(key, str(leaf), found) if (found := self._find(leaf, place)) else leaf
        if (hidden := self._hidden.get((leaf, place, key))) is None:
            hidden = self._hidden[leaf, place, key] = self._spliced(key, leaf, self._find(leaf, place))
        return hidden

    def _json(self, text: str, leaves: list[_Leaf]) -> str:
        found, numbers = [], set()
        for literal, (leaf, place, _) in zip(json_text.literals(text), leaves, strict=True):
            if place and (inner := self._find(leaf, place)):
                if isinstance(leaf, str):
                    at = json_text.positions(literal)
                    found += [Finding(at(each.start), at(each.end), each.kind, each.value) for each in inner]
                else:
                    found.append(Finding(*literal.span(), inner[0].kind, inner[0].value))
                    numbers.add(literal.start())
        return self._spliced("", text, found, numbers)

    def _find(self, leaf: Json, place: Place) -> list[Finding]:
        if of := self._as_a_whole(leaf, place):
            return [Finding(0, len(text := str(leaf)), self._value(of, text).kind, text)]
        if not isinstance(leaf, str):
            return []
        found = self._detected[leaf]
        if EVERY_KIND not in self._shown:
            # Outsiders choose what is learned: a customer named `usd` must not change the system's own fields.
            known = [] if place.is_trusted else [self._passing, self._learned]
            if local := self._local.get(leaf):
                known.append(local)
            found = self._scanner.complete(leaf, found, known, self._shown)
            if self.recognised:
                found = self.recognised.added_to(found, leaf)
        more = [*self._insisted.find(leaf)] if self._insisted.meanings else []
        if self._declared.meanings and not place.is_trusted:
            more += self._declared.find(leaf)
        if self.escaped_kinds is not None and "_" in leaf:
            alike = token_syntax.shaped(self.escaped_kinds).finditer(leaf)
            more += [
                Finding(*each.span(), token_syntax.TEXT, each[0]) for each in alike if each[0] not in self.unescaped
            ]
        return list(scanner.without_overlaps(leaf, more, found)) if more else found

    def _as_a_whole(self, value: Json, place: Place) -> tuple[str, ...]:
        """Return the kinds under which a scalar becomes one token, or nothing if it does not."""
        if value == "":
            return ()
        if not isinstance(value, str):
            known = self._insisted.meanings.get(str(value)) or self._declared.meanings.get(str(value))
            if known and (not place.is_trusted or str(value) in self._insisted.meanings):
                return known[:1]
        of = place.kinds(value) or (("card",) if type(value) is int and detection.is_card(value) else ())
        if (
            not of
            or EVERY_KIND in self._shown
            or value in self.unescaped
            or (self.escaped_kinds is None and self._scanner.is_token(str(value), of))
        ):
            return ()
        return () if self._shown and reading(of, str(value))[0] in self._shown else of

    def _spliced(self, key: str, text: str, found: list[Finding], numbers: Collection[int] = ()) -> str:
        if not found:
            return text
        pieces, spans, done, quotes, seen = [], [], 0, Quotes(), 0
        for start, end, kind, plain in found:
            value, written, is_number = self._value((kind,), plain), text[start:end], start in numbers
            if unquoted := "\\" in written and json_text.unescaped(written):
                quotes.read(text[seen:start])
                unquoted, seen = unquoted if quotes.are_open else "", start
            # What follows must not be taken for a suffix, so then there is a real one.
            is_usual = written == naming.usual_spelling(value) and not text.startswith(token_syntax.SUFFIX_START, end)
            if is_number or unquoted or not is_usual:
                value = self._keep(naming.spelt(self._keyring, value, written, plain, unquoted or "", is_number))
            self.put_out.add(value.name)
            pieces += [text[done:start], f'"{value.token}"' if is_number else value.token]
            spans.append((start, done := end, value))
        self.passages.append(Passage(key, text, spans))
        return "".join([*pieces, text[done:]])

    def _value(self, of: tuple[str, ...], plain: str) -> Value:
        if not (value := self._by_reading.get((of, plain))):
            value = self._keep(naming.identify(self._keyring, self._tenant, *reading(of, plain)))
            self._by_reading[of, plain] = value
        return value

    def _keep(self, value: Value) -> Value:
        if self.values.setdefault(value.name, value).fingerprint != value.fingerprint:
            raise Collision("two values have the same token")
        return value

    def _learn(self, value: Value) -> None:
        if value.name not in self.learned and not (value.kind in _SELF_EVIDENT and kinds.fits(value.kind, value.text)):
            self.learned.add(value.name)
            self._learned.learn(value)


def _lines_of(secret: str) -> list[str]:
    lines = [line.strip() for line in _LINE_BREAK.split(secret, _MOST_LINES)]
    words = (line for line in lines if lines[1:] and len(line) >= 8 and " " not in line)
    return [word for word in words if not detection.is_wordlike(word)]


def _leaves(value: Json, place: Place, key: str = "") -> Iterator[_Leaf]:
    """Return them in the order in which JSON writes them."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield name, None if name in place.pinned_keys else _AS_A_KEY[place.is_trusted], ""
            yield from _leaves(member, place.member(name, value), name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, place.item(index, value), key)
    elif value is not None and not isinstance(value, bool):
        yield value, None if place.is_fixed(value) else place, key
