"""One text for each usual kind of mistake, through the whole tokenizer."""

import json
from pathlib import Path

import pytest

from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer

CASES = [json.loads(line) for line in Path(__file__).with_name("usual_mistakes.jsonl").read_text().splitlines()]
SCANNER = Scanner(TokensConfig())


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_values_are_hidden_and_the_rest_is_kept_and_tokens_stand_for_the_very_bytes(case):
    tokenizer = Tokenizer(SCANNER, Keyring.generate(), "tenant", Lexicon(), frozenset())
    hidden = tokenizer.hide(case["text"])
    assert [value for value in case["hide"] if value in hidden] == []
    assert [value for value in case["keep"] if value not in hidden] == []
    assert case["keep"] or hidden != case["text"]
    for name in sorted(tokenizer.put_out, key=len, reverse=True):
        hidden = hidden.replace(tokenizer.values[name].token, tokenizer.values[name].text)
    assert hidden == case["text"]
