"""Finds everything in a text that has to be hidden: what is detected, what is known, and what the config adds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from regogate.config.tokens import TokensConfig
from regogate.privacy import detection
from regogate.privacy.detection import Finding
from regogate.privacy.restoring import SENSITIVE
from regogate.privacy.vault import lexicon, word_lists
from regogate.privacy.vault.lexicon import Lexicon
from regogate.tools import token_syntax

_ALREADY_A_TOKEN = ""
_SHORT, _MOST_HARMLESS = 48, 4096


class Scanner:
    """The detectors, with the config's word lists and patterns."""

    def __init__(self, config: TokensConfig) -> None:
        self._detector = detection.Detector(domains=config.domains, phone_regions=config.phone_regions)
        self._patterns = config.patterns
        self._words = Lexicon()
        for kind, words in word_lists.read(config).items():
            for word in words:
                for spelling in word_lists.spellings(kind, word):
                    self._words.add_listed(kind, spelling)
        self.custom_kinds = frozenset({*config.patterns, *config.words, *config.word_files})
        self._tokens = token_syntax.shaped(self.custom_kinds)
        self._harmless: set[str] = set()
        """Short texts in which nothing was found. Keys and statuses come again and again."""

    def detect(self, text: str, shown: frozenset[str]) -> list[Finding]:
        """Return what the built-in detectors find, with the public constants that are not hidden."""
        return with_constants(text, *self.scan(text, shown))

    def scan(self, text: str, shown: frozenset[str]) -> tuple[list[Finding], list[Finding]]:
        """Return the detected values to hide, and the public constants."""
        # UTF-16 that was read as UTF-8 has a NUL between letters, which no detector sees through.
        if "\0" in text and text.count("\0") * 3 > len(text) > 4 and "binary" not in shown:
            return [Finding(0, len(text), "binary", text)], []
        if len(text) > _SHORT:
            return self._detector.scan(text, _detected_kinds(shown))
        if text in self._harmless:
            return [], []
        found, constants = self._detector.scan(text, _detected_kinds(shown))
        if not (found or constants or shown):
            if len(self._harmless) >= _MOST_HARMLESS:
                self._harmless.clear()
            self._harmless.add(text)
        return found, constants

    def forget(self) -> None:
        """Let go of the texts that were scanned."""
        self._harmless.clear()

    def complete(
        self, text: str, found: list[Finding], known: Sequence[Lexicon], shown: frozenset[str]
    ) -> list[Finding]:
        """Add known values and the config's patterns to `found`. The result is in order, with no overlaps."""
        more = [each for each in lexicon.find([self._words, *known], text) if each.kind not in shown]
        patterns = [
            Finding(match.start(), match.end(), kind, match.group())
            for kind, pattern in self._patterns.items()
            if kind not in shown
            for match in pattern.finditer(text)
            if match.group()
        ]
        if not more and not patterns:
            return found
        kept = [Finding(*match.span(), _ALREADY_A_TOKEN, "") for match in self._tokens.finditer(text)]
        # Of two findings with the same span, the earlier in this list wins.
        return [each for each in without_overlaps(text, kept, patterns, found, more) if each.kind]

    def read(self, text: str) -> str:
        """Return the plain reading of a value that a person typed, such as `203.0.113[.]78` or a national number."""
        found = self.detect(text, frozenset())
        return found[0].value if found and found[0][:2] == (0, len(text)) else text

    def is_token(self, text: str, kinds: Iterable[str] = ()) -> bool:
        """Whether `text` is shaped like one token."""
        return "_" in text and token_syntax.shaped(self.custom_kinds.union(kinds)).fullmatch(text) is not None

    def holds_a_secret(self, text: str, learned: Lexicon) -> bool:
        """Whether there is a secret, a card or encoded content in a value, such as a password in a URL."""
        known = (each for each in lexicon.find([learned], text) if not detection.is_wordlike(each.value))
        return any(each.kind in SENSITIVE for each in chain(self._detector.find(text, SENSITIVE), known))

    def mask(self, text: str) -> str:
        """Return `text` with `[kind]` for each value, where there is no session to issue tokens to."""
        found = self.complete(text, self.scan(text, frozenset())[0], (), frozenset())
        return splice(text, ((each, f"[{each.kind}]") for each in found))


@lru_cache(maxsize=256)
def _detected_kinds(shown: frozenset[str]) -> frozenset[str]:
    return detection.KINDS - shown


def _by_place(finding: Finding) -> int:
    return (finding.start << 32) - finding.end


def without_overlaps(text: str, *groups: list[Finding]) -> Iterator[Finding]:
    """Keep the longest of findings that start together. What sticks out of an earlier one is still hidden."""
    done = 0
    for each in sorted(chain(*groups), key=_by_place):
        if each.end > done:
            yield each if each.start >= done else Finding(done, each.end, each.kind, text[done : each.end])
            done = each.end


def with_constants(text: str, found: list[Finding], constants: list[Finding]) -> list[Finding]:
    """Return both as one list. A constant identifies nobody, but it still matters who named it."""
    return list(without_overlaps(text, found, constants)) if constants else found


def splice(text: str, replacements: Iterable[tuple[Finding, str]]) -> str:
    """Return `text` with each finding replaced."""
    pieces, done = [], 0
    for finding, replacement in replacements:
        pieces += [text[done : finding.start], replacement]
        done = finding.end
    return "".join([*pieces, text[done:]]) if pieces else text
