"""Restoring whatever was tokenized gives the same bytes, also by way of the store's own reading of a token."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.vault import naming
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.tools.shape import Shape
from regogate.tools.tokens import Issued

KEYRING = Keyring.generate().model_copy(update={"digest_key": b"k" * 32})
SCANNER = Scanner(
    TokensConfig(words={"project": ["Blue Heron"]}, patterns={"ticket": r"TCK-\d+"}, phone_regions=["GB"])
)
PERSON = Shape({"properties": {"name": {"x-kind": "person"}}, "additionalProperties": True})
SAMPLES = [
    line
    for path in sorted(Path(__file__).parents[1].glob("detection/samples/*.txt"))
    for line in path.read_text().splitlines()
]
RESPELT = [
    "proxy_pass http://10.0.0.7:8080;",
    "hxxp://evil[.]example[.]com",
    "reply+AbC@example.com",
    "see müller.de",
    'BASE = "https://api.example.com"',
    "Ann.Lee@Example.com",
    "Docs.Example.com",
    "fe80::1%eth0",
    "+44 20 7946 0958",
    "020 7946 0958",
    "sales[at]example[dot]com",
    "ann%40example.com",
    "4242-4242-4242-4242",
    "gb82 west 1234 5698 7654 32",
    "AA-BB-CC-DD-EE-01",
    "::FFFF:203.0.113.45",
    '"https:\\/\\/example.com\\/a?b=1\\u0026c=2"',
    "ZOË  marchetti",
    "Zo\\u00eb Marchetti",
    "BLUE-heron",
]
OWN_TOKEN = naming.identify(KEYRING, "acme", "ip", "203.0.113.45").token
LIKE_TOKENS = [OWN_TOKEN, f"{OWN_TOKEN}_x3k9ab", "USER_abc123def456", "HOST_v4addresses", "TEXT_000000000000", "IP_"]
GLUE = [
    "",
    "",
    " ",
    "\n",
    "\r\n",
    '"',
    "\\",
    '\\"',
    "/",
    "_",
    "_x",
    "_xml",
    "_x3k9ab",
    "=",
    ".",
    "x",
    "7",
    "\x1b[1m",
    "\u200b",
]

pieces = st.sampled_from([*RESPELT, "203.0.113.45", "password=vR7kq2Lm9xTz", "user=deploy7", "deploy7", "TCK-1"])
pieces |= (
    st.sampled_from(LIKE_TOKENS)
    | st.sampled_from(SAMPLES)
    | st.text(st.characters(exclude_categories=["Cs"]), max_size=6)
)
texts = st.lists(st.tuples(pieces, st.sampled_from(GLUE)), max_size=6).map(lambda pairs: "".join(map("".join, pairs)))
documents = st.recursive(
    texts | st.sampled_from([None, True, 1.5, 7, 4242424242424242, 2**70]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(pieces | st.sampled_from(["password", "user", "name", "phone"]), inner, max_size=3)
    ),
    max_leaves=6,
)


def tokenizer():
    made = Tokenizer(SCANNER, KEYRING, "acme", Lexicon(), frozenset())
    made.escaped_kinds = SCANNER.custom_kinds
    made.hide({"name": "Zoë Marchetti"}, PERSON)
    return made


def restored(tokens, hidden):
    values = {name: tokens.values[name] for name in tokens.put_out}
    values |= {
        name: each._replace(text=naming.usual_spelling(each)) for name, each in values.items() if name == each.base
    }
    issued = Issued(values, SCANNER.custom_kinds)
    assert not issued.has_strangers(hidden)
    return issued.restore(hidden, 10**9).text


@pytest.mark.parametrize("text", [*RESPELT, *LIKE_TOKENS[:-1]])
def test_a_spelling_is_hidden_and_comes_back_as_it_was(text):
    hidden = (tokens := tokenizer()).hide(text)
    assert hidden != text
    assert restored(tokens, hidden) == text


@settings(max_examples=1500)
@given(texts)
@example(f"203.0.113.45 is {OWN_TOKEN}, and x{OWN_TOKEN}y")
def test_any_text_comes_back_as_it_was(text):
    tokens = tokenizer()
    assert restored(tokens, tokens.hide(text)) == text


@settings(max_examples=400)
@given(st.lists(documents, min_size=1, max_size=2), st.booleans(), st.sampled_from([None, 1, "\t"]))
def test_json_text_stays_json_and_comes_back_as_it_was(document, is_ascii, indent):
    text, tokens = json.dumps(document, ensure_ascii=is_ascii, indent=indent), tokenizer()
    _, [hidden] = tokens.hide_with_texts(document, PERSON, [text])
    assert len(json.loads(hidden)) == len(document)
    assert restored(tokens, hidden) == text


def test_a_value_from_a_json_string_loses_its_escapes_outside_one():
    text, tokens = '{"link": "https:\\/\\/example.com\\/?a=1\\u0026b=2", "name": "J\\u00fcrgen Roe"}', tokenizer()
    _, [hidden] = tokens.hide_with_texts(json.loads(text), PERSON, [text])
    link, name = re.findall(r"[A-Z]+_\w+", hidden)
    assert restored(tokens, f"{link} WHERE name = '{name}'") == "https://example.com/?a=1&b=2 WHERE name = 'Jürgen Roe'"


@pytest.mark.parametrize("word", ["test", "src", "localhost", "a", "1.0.0", "true", "admin"])
def test_an_everyday_word_under_a_key_such_as_password_is_hidden_only_there(word):
    tokens, text = tokenizer(), f"see /srv/{word}/a.py, {word} it"
    assert tokens.hide({"password": word})["password"].startswith("SECRET_")
    assert tokens.hide(text) == text
