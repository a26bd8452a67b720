"""Hostile text for the tokenizer: values in each disguise that docs/detection.md lists, among debris and raw bytes."""

import json
import re
from urllib.parse import quote

import pytest
from hypothesis import strategies as st

from fuzz.search import search
from regogate.config.tokens import TokensConfig
from regogate.ledger.keyring import Keyring
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.tokenizer import Tokenizer
from regogate.tools.tokens import Issued

KEYRING = Keyring.generate().model_copy(update={"digest_key": b"k" * 32})
SCANNER = Scanner(TokensConfig(phone_regions=["GB"]))

# What leads up to a value, and the value in canonical form.
PLANTS = st.one_of(
    st.tuples(st.just("from "), st.integers(1, 254).map("203.0.113.{}".format)),
    st.tuples(st.just("to "), st.integers(1, 0xFFFF).map("2001:db8:77::{:x}".format)),
    st.tuples(st.just("by "), st.integers(0, 999).map("quill{}@wren.example.com".format)),
    st.tuples(st.just("at "), st.integers(0, 999).map("heron{}.corp.internal".format)),
    st.tuples(st.just("on "), st.integers(0, 255).map("0a:5e:77:c1:9d:{:02x}".format)),
    st.tuples(st.just("password="), st.integers(0, 999).map("Tr0ub4dor{}x".format)),
    st.sampled_from(
        [("paid with ", "4242424242424242"), ("into ", "DE89370400440532013000"), ("ring ", "+442079460958")]
    ),
)
DISGUISES = {
    "none": lambda character: character,
    "json": lambda character: f"\\u{ord(character):04x}",
    "html": lambda character: f"&#{ord(character)};",
    "hex html": lambda character: f"&#x{ord(character):x};",
    "percent": lambda character: quote(character, safe="").replace(".", "%2E"),
    "wide": lambda character: chr(ord(character) + 0xFEE0),
    "zero width": lambda character: character + "\u200b",
    "defanged": lambda character: f"[{character}]" if character in ".@" else character,
}
DEBRIS = [
    *("password=", "token: ", "user=", "Invalid user ", "host=", "Bearer ", "Tel. ", "http://", "hxxp[://]", "data:"),
    *("\\ud800", "\\udc00", "\\ud83d\\ude42", "\\u0000", "\\x00", "\\n", "\\", "%00", "%ed%a0%80", "%c3", "%", "%40"),
    *("&#55296;", "&#0;", "&#x110000;", "&amp;", "\x1b[1m", "\x1b[", "\0", "\u200b", "\u202e", "\u0301", "İ", "ß", "ﬃ"),
    *(
        "10.0.0.1",
        "::",
        "fe80::1%",
        "/8",
        "/99",
        "a@b",
        ".com",
        "xn--",
        "ab12cd",
        "0",
        "٤",
        "²",
        "４",
        "+44",
        "C:\\Users\\",
    ),
    *"\"'<>[]{}():;,.=@/-_ \n",
]
debris = st.lists(st.sampled_from(DEBRIS) | st.sampled_from(DEBRIS[:22]) | st.text(max_size=3), max_size=10).map(
    "".join
)
noise = st.builds(
    bytes.decode, st.binary(max_size=60), st.sampled_from(["utf-8", "latin-1", "utf-16-le"]), st.just("replace")
)
# Places where a detector takes nearly anything for a value, so that debris ends up inside one.
FRAMES = ["Invalid user a{}b1 from 10.0.0.1", '"username": "a{}b1"', "password='a{}b1'", "https://example.com/a{}b1"]
FRAMES += ["a{}b1@example.com", "host=a{}b1.corp.internal", "fe80::1%a{}b1", "Cookie: id=a{}b1", "/home/a{}b1/.ssh"]
framed = st.builds(str.format, st.sampled_from(FRAMES), st.sampled_from(DEBRIS) | debris)


def there_and_back(text):
    """Return `text` as it goes out and what its values read as, having checked that it comes back unchanged."""
    tokenizer = Tokenizer(SCANNER, KEYRING, "acme", Lexicon(), frozenset())
    hidden = tokenizer.hide(text)
    stored = [hidden, [each[:3] for each in tokenizer.values.values()], tokenizer.hints()]
    json.dumps(stored, ensure_ascii=False).encode()  # All of it must be fit to store.
    passage = Issued(tokenizer.values).restore(hidden, 10**9)
    assert passage.text == text
    return hidden, [tokenizer.values[value.base].text for *_, value in passage.spans]


@st.composite
def planted(draw):
    """A lead, a value, and a spelling of it with some characters in one disguise."""
    lead, value = draw(PLANTS)
    disguise = DISGUISES[draw(st.sampled_from(list(DISGUISES)))]
    places = draw(st.sets(st.sampled_from(range(len(value))), min_size=1))
    return lead, value, "".join(disguise(each) if place in places else each for place, each in enumerate(value))


def test_a_planted_value_never_survives_and_comes_back_whole():
    def check(case):
        before, (lead, value, spelling), after = case
        alone, read = there_and_back(f"seen {lead}{spelling} today")
        assert re.fullmatch(rf"seen {lead}[A-Z]+_\w{{12}}(_x\w{{5}})? today", alone.replace("\u200b", ""))
        # A secret has no canonical form: what looks like an escape may be part of it.
        meant = spelling if lead == "password=" else value
        assert [each.replace("\u200b", "") for each in read] == [meant.replace("\u200b", "")]
        hidden, _ = there_and_back(f"{before}\nseen {lead}{spelling} today\n{after}")
        assert spelling not in hidden
        assert value not in hidden
        return "plain" if spelling == value else "disguised"

    search(st.tuples(debris | noise, planted(), debris | noise), check, examples=120, reaching=["plain", "disguised"])


def test_any_text_is_tokenized_and_only_its_values_change():
    def check(text):
        return "untouched" if there_and_back(text)[0] == text else "tokenized"

    search(framed | debris | noise, check, examples=200, reaching=["untouched", "tokenized"])


@pytest.mark.parametrize(("escape", "read"), [(r"\ud83d\ude42", "🙂"), (r"\udc00", "\ufffd"), (r"\uD800", "\ufffd")])
def test_an_escaped_surrogate_in_a_value_does_not_stop_the_tokenizer(escape, read):
    hidden, values = there_and_back(f'"username": "a{escape}b1"')
    assert re.fullmatch(r'"username": "USER_\w{12}_x\w{5}"', hidden)
    assert values == [f"a{read}b1"]


@pytest.mark.parametrize("backslash", ["\\", "\\\\"])
def test_a_learned_name_is_found_through_an_escaped_surrogate_pair(backslash):
    (learned := Lexicon()).add("person", "𠮷田")
    text = json.dumps("to 𠮷田").replace("\\", backslash)
    assert re.fullmatch(
        r'"to PERSON_\w{12}_x\w{5}"', Tokenizer(SCANNER, KEYRING, "acme", learned, frozenset()).hide(text)
    )
