"""What the model is given to read, and how its findings join the rules'."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regogate.config.tokens import NamesConfig
from regogate.privacy.detection import Finding
from regogate.privacy.detection.page import Page
from regogate.privacy.names import Unscanned
from regogate.privacy.names.labels import kind_of
from regogate.privacy.names.passages import WINDOW, passages
from regogate.privacy.vault.recognised import Recognised

SOURCE = """\
from jinja import Markup

def render(Hamilton):
    # Pragma is kept, as Guido van Rossum asked.
    page = Markup("Django")
    return page
"""


def read(text):
    return [each.text for each in passages(Page(text).text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Maria about order 77120 and getUser.", ["Ask Maria about order 24135 and *."]),
        ("Ask Maria, not PERSON_7k2m9xq4tbwd or maria@example.com", ["Ask Maria, not * or *"]),
        ("Maria called. Omar left.", ["Maria called.", "Omar left."]),
        ("Prof. J.R. McKay-Smith and JoAnne O'Neil", ["Prof. J.R. McKay-Smith and JoAnne O'Neil"]),
        ('{"by": "Maria", "state": "pending"}', ["Maria"]),
        ("<td>Maria</td><td>12</td>", ["Maria"]),
        (
            "Maria (in sales) says that the limit is too low at max=5",
            ["Maria (in sales) says that the limit is too low at max=2"],
        ),
        ("Ask _Maria Silva_ or Omar.Thanks", ["Ask _Maria Silva_ or Omar.Thanks"]),
        ("10:22:01 Maria Silva: ERROR at checkout", ["* Maria Silva: ERROR at checkout"]),
        ("Maria", ["Maria"]),
        ("refund_issued", []),
        ("overdue", []),
        ("Mar 14 09:26:53 gw sshd[20]: Failed password for invalid user oracle9 from 10.0.0.1 port 22 ssh2", []),
        ("2026-03-14 09:26:53 INFO order placed by Maria Silva", ["order placed by Maria Silva"]),
        (SOURCE, ["# Pragma is kept, as Guido van Rossum asked."]),
        (f"Maria sent this:\n{SOURCE}", ["Maria sent this:", "# Pragma is kept, as Guido van Rossum asked."]),
    ],
)
def test_only_what_could_hold_a_name_is_read(text, expected):
    assert read(text) == expected


def test_a_wrapped_paragraph_is_read_as_one():
    text = "The parcel that came on Monday was left with Maria\nSilva next door."
    assert read(text) == [text]


@pytest.mark.parametrize("words_before", range(60, 100, 3))
def test_some_window_of_a_long_sentence_has_the_whole_name(words_before):
    windows = read("lorem " * words_before + "Maria dos Santos Silva " + "ipsum " * 200)
    assert max(map(len, windows)) <= WINDOW
    assert any("Maria dos Santos Silva" in each for each in windows)


@given(st.lists(st.sampled_from(["Maria", " ", "\n", "a_b", "1234567", "=", '"', ". ", "é", "x" * 300, "("])))
def test_a_word_of_a_passage_is_found_again_in_the_text(parts):
    text = "".join(parts)
    for passage in passages(text):
        if (at := passage.text.rfind("Maria")) >= 0:
            assert text[passage.place(at) : passage.place(at + 5)] == "Maria"


def test_usual_labels_have_our_kinds():
    assert {kind_of(each) for each in ("B-PER", "PERSON", "I-GIVENNAME", "S-SURNAME", "first_name")} == {"person"}
    assert {kind_of(each) for each in ("I-STREET", "B-BUILDINGNUM", "street_address")} == {"street_address"}
    assert {kind_of(each) for each in ("O", "B-LOC", "I-USERNAME", "IP_ADDRESS", "LABEL_0")} == {None}


def test_a_model_is_a_folder_beside_the_config_or_a_name_on_the_hub(tmp_path):
    (tmp_path / "models/ner").mkdir(parents=True)
    assert NamesConfig.model_validate({"model": "models/ner"}, context=tmp_path).model == str(tmp_path / "models/ner")
    assert NamesConfig.model_validate({"model": "acme/ner"}, context=tmp_path).model == "acme/ner"
    with pytest.raises(ValueError, match="this model is a folder"):
        NamesConfig.model_validate({"model": "models/ner", "revision": "v1"}, context=tmp_path)


class AllOnePerson:
    """Stands in for the finder."""

    async def find(self, texts, _):
        return {text: [Finding(0, len(text), "person", text)] for text in texts}


async def test_a_name_takes_in_a_shorter_name_but_no_value_of_another_kind():
    recognised, text = Recognised(AllOnePerson(), "acme", frozenset({"person"})), "Ann Hunter Lee"
    with pytest.raises(Unscanned):
        recognised.added_to([], text)
    await recognised.read({text})
    assert recognised.added_to([Finding(4, 10, "person", "Hunter")], text) == [(0, 14, "person", text)]
    secret = Finding(4, 10, "secret", "Hunter")
    assert recognised.added_to([secret], text) == [(0, 3, "person", "Ann"), secret, (11, 14, "person", "Lee")]
