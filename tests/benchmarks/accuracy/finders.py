"""The detectors that are compared. Each is a column of the report."""

import asyncio
from collections.abc import Callable

from benchmarks.accuracy import outside
from benchmarks.accuracy.scoring import Span
from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.recognised import Recognised
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer
from support.names import names_in

Finder = Callable[[list[str]], list[list[Span]]]

DEFAULT = "Regogate"
WITH_MODEL = "with model"
PRESIDIO = "Presidio"


class _Answers:
    """Gives what the real model has found, where the gateway would ask its own child process."""

    def __init__(self, texts: list[str]) -> None:
        self._found = dict(zip(texts, names_in(texts), strict=True))

    async def find(self, texts, _tenant):
        return {text: self._found[text] for text in texts}


def regogate(texts: list[str], model: _Answers | None = None) -> list[list[Span]]:
    """Tokenize each text as the first result of a session, so that a mistake spreads as it would there."""
    scanner, keyring, found = Scanner(TokensConfig()), Keyring.generate(), []
    for text in texts:
        tokenizer = Tokenizer(scanner, keyring, "tenant", Lexicon(), frozenset())
        if model:
            tokenizer.recognised = Recognised(model, "tenant", frozenset({"person", "street_address"}))
            asyncio.run(tokenizer.recognised.read({text}))
        tokenizer.hide(text)
        found.append([Span(start, end, value.kind) for each in tokenizer.passages for start, end, value in each.spans])
    return found


def with_model(texts: list[str]) -> list[list[Span]]:
    return regogate(texts, _Answers(texts))


FINDERS: dict[str, Finder] = {DEFAULT: regogate, WITH_MODEL: with_model, PRESIDIO: outside.presidio}
