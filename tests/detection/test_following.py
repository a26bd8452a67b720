"""Where a name or a street that was found once is hidden again, and where it is not."""

import json
import re

import pytest

from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer

SCANNER, KEYRING = Scanner(TokensConfig()), Keyring.generate()


def hidden(value, session):
    result = Tokenizer(SCANNER, KEYRING, "acme", session, frozenset()).hide(value)
    return json.loads(re.sub(r"(?:PERSON|STREET_ADDRESS)_\w+", "*", json.dumps(result)))


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("My name is Mark Brown.", "saw Mark Brown leave", "saw * leave"),
        ("Regards,\nJohn Smith", "saw Smith leave", "saw * leave"),
        ("Dear Ms Wang,", "saw Wang leave", "saw * leave"),
        ("Dear Mr Baker,", "Baker is no baker", "* is no baker"),
        ("My name is Will Smith.", "Will it work?", "Will it work?"),
        ({"full_name": "王小明"}, "saw 王小明 leave", "saw * leave"),
        ({"street": "Larch Avenue"}, "near Larch Avenue", "near *"),
        ("I live at Za Statky 2, 123 45 Brno.", "then Za Statky 2 burnt", "then * burnt"),
    ],
)
def test_what_was_found_once_is_hidden_in_the_rest_of_the_result(marked, text, expected):
    assert hidden([text, marked], Lexicon())[0] == expected


@pytest.mark.parametrize(
    "taught",
    ["Dear Mr Baker,", "My name is Mark Brown.", "Regards,\nMaria Deployment", {"street": "Error 404"}],
)
def test_an_outsider_cannot_teach_a_session_ordinary_words(taught):
    session, later = Lexicon(), "Deployment failed with Error 404. Mark the Brown crate for the Baker."
    assert hidden(taught, session) != taught
    assert hidden(later, session) == later
