"""From real values to tokens and back, with no store behind it."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regogate.catalog import kinds
from regogate.catalog.shape import Shape
from regogate.catalog.tokens import Issued
from regogate.config.tokens import TokensConfig
from regogate.protocol import wire
from regogate.vault.keyring import Keyring
from regogate.vault.lexicon import Lexicon
from regogate.vault.scanner import Scanner
from regogate.vault.tokenizer import Collision, Tokenizer

KEYRING = Keyring.generate().model_copy(update={"digest_key": b"k" * 32})
SCANNER = Scanner(TokensConfig(words={"project": ["Blue Heron"]}, patterns={"ticket": r"TCK-\d+"}))
CASES = [
    json.loads(line) for line in next(Path(__file__).parents[1].glob("detection/*.jsonl")).read_text().splitlines()
]
PERSON = Shape({"properties": {"name": {"x-kind": "person"}}, "additionalProperties": True})


def tokenizer(tenant="acme", shown=()):
    return Tokenizer(SCANNER, KEYRING, tenant, Lexicon(), frozenset(shown))


def outline(value):
    """Return `value` with only the kind of each token."""
    return json.loads(re.sub(r"([A-Z]+)_[0-9a-z]{12}", r"<\1>", json.dumps(value)))


def restored(tokens, value):
    if isinstance(value, dict):
        return {restored(tokens, key): restored(tokens, member) for key, member in value.items()}
    if isinstance(value, list):
        return [restored(tokens, item) for item in value]
    return Issued(tokens.values).restore(value, 10**9)[0] if isinstance(value, str) else value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"][:30])
def test_what_must_go_is_gone_and_the_rest_survives(case):
    hidden = tokenizer().hide(case["text"])
    assert [each for each in case["hide"] if each in hidden] == []
    assert [each for each in case["keep"] if each not in hidden] == []
    assert tokenizer().hide(hidden) == hidden


@pytest.mark.parametrize(
    "spellings",
    [
        ["203.0.113.45", "203.0.113[.]45", "::ffff:203.0.113.45"],
        ["2001:db8::1", "2001:DB8:0:0:0:0:0:1"],
        ["Jane@Example.com", "jane@example.com"],
        ["aa:bb:cc:dd:ee:01", "AA-BB-CC-DD-EE-01"],
        ["4242 4242 4242 4242", "4242424242424242", 4242424242424242],
        ["Blue Heron", "BLUE heron"],
    ],
)
def test_spellings_share_a_token_within_a_tenant_only(spellings):
    (token,) = {tokenizer().hide(spelling) for spelling in spellings}
    assert re.fullmatch(r"[A-Z]+_[0-9a-z]{12}", token)
    assert tokenizer("globex").hide(spellings[0]) != token


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"card": 4242424242424242, "amount_minor": 1500}, {"card": "<CARD>", "amount_minor": 1500}),
        ({"203.0.113.45": [True, None, 1.5]}, {"<IP>": [True, None, 1.5]}),
        ({"2001:db8::1": 1, "2001:DB8::1": 2}, {"<IP>": 1, "<IP> (1)": 2}),
        ({"password": "correct horse", "note": "try correct horse"}, {"password": "<SECRET>", "note": "try <SECRET>"}),
        ("see TCK-1042 of blue heron", "see <TICKET> of <PROJECT>"),
        ("Invalid user deploy7 from 203.0.113.45\nlocked deploy7", "Invalid user <USER> from <IP>\nlocked <USER>"),
        ("mail a@example.com".encode("utf-16-le").decode(), "<BINARY>"),
        ({"type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAA" * 40}, {"type": "image", "data": "<BINARY>"}),
    ],
)
def test_json_is_scanned_by_value_and_key(value, expected):
    assert outline(tokenizer().hide(value)) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Will O'Neil",
            "WILL O'NEIL wrote. Will will call; Willow won't.",
            "<PERSON> wrote. <PERSON> will call; Willow won't.",
        ),
        ("Zoë Marchetti", r"to\nZoe%20Marchetti, zoe.marchetti", r"to\n<PERSON>, <PERSON>"),
        ("Zoë Marchetti", "Zoe\u0308  Marchetti's", "<PERSON>'s"),
        ("田中太郎", "今日田中太郎さんが", "今日<PERSON>さんが"),
        ("Jane Doe", "jane.doe@example.com", "<EMAIL>"),
        ("Ip", "IP_7k2m9xq4tbwd is not Ip", "<IP> is not <PERSON>"),
    ],
)
def test_a_declared_value_is_hidden_in_the_text_around_it(name, text, expected):
    hidden = tokenizer().hide({"before": text, "name": name}, PERSON)
    assert outline(hidden) == {"before": expected, "name": "<PERSON>"}


def test_a_shown_kind_does_not_carry_others_out_with_it():
    hidden = tokenizer(shown={"url", "person"}).hide(
        {"name": "Jane at 203.0.113.45", "u": "https://10.0.0.1/a"}, PERSON
    )
    assert outline(hidden) == {"name": "Jane at <IP>", "u": "https://<IP>/a"}


def test_two_values_are_refused_rather_than_share_a_token(monkeypatch):
    monkeypatch.setattr("regogate.catalog.tokens.name_for", lambda _: "0" * 12)
    with pytest.raises(Collision):
        tokenizer().hide("203.0.113.15 and 203.0.113.156")


labels = st.from_regex(r"[a-z]{3,8}[0-9]", fullmatch=True)
real_values = st.one_of(
    st.ip_addresses(network="198.51.100.0/24").map(str),
    st.ip_addresses(network="2001:db8::/32").map(str),
    st.binary(min_size=5, max_size=5).map(lambda data: "0a:" + data.hex(":")),
    st.builds("{}@{}.example.com".format, labels, labels),
    st.builds("{}.corp.internal".format, labels),
    st.integers(0, 255).map("10.{}.0.0/16".format),
)
filler = st.sampled_from([" ", ", ", " (", ") ", '" "', "\n", "\t", " and ", " é ", " 🙂 ", " \\ "])
texts = st.lists(st.tuples(real_values, filler), max_size=6).map(lambda pairs: "".join(map("".join, pairs)))
documents = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-(10**9), 10**9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(real_values | labels, inner, max_size=3),
    max_leaves=8,
)


@given(documents)
def test_restoring_gives_back_the_same_document(document):
    tokens = tokenizer()
    hidden = wire.loads(wire.dumps(tokens.hide(document)))
    assert restored(tokens, hidden) == document
    assert not re.search(r"198\.51|2001:db8|0a:|example|internal|\.0\.0", json.dumps(hidden))


@given(st.lists(real_values, unique=True, max_size=30))
def test_no_two_values_share_a_token(values):
    assert len({tokenizer().hide(value) for value in values}) == len(values)


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1), st.text(st.characters(exclude_categories=["Cs"])))
def test_any_declared_value_becomes_one_token_that_restores_to_it(name, text):
    tokens = tokenizer()
    hidden = wire.loads(wire.dumps(tokens.hide({"name": name, "text": text}, PERSON)))
    assert outline(hidden["name"]) == "<PERSON>"
    assert restored(tokens, hidden["name"]) == (kinds.canonical(["person"], name)[1] if name.split() else name)
