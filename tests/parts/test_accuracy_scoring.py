"""The accuracy benchmark counts as it says it does."""

from collections import Counter

import pytest

from benchmarks.accuracy import credentials, marks
from benchmarks.accuracy.__main__ import targets
from benchmarks.accuracy.finders import DEFAULT, PRESIDIO, WITH_MODEL
from benchmarks.accuracy.scoring import Score, Span, score
from benchmarks.accuracy.source_rule import Judge, Verdict

NOTE = marks.parse("Order 77 for «person:Ann Lee», «-:Leeds», on «card=visa».", {"visa": "4-2"}.get)


def span_of(part, text=NOTE.text, kind="host"):
    return Span(text.index(part), text.index(part) + len(part), kind)


def test_marks_become_labels_and_slots_are_filled():
    labels = [span_of("Ann Lee", kind="person"), span_of("Leeds", kind="-"), span_of("4-2", kind="card")]
    assert ("Order 77 for Ann Lee, Leeds, on 4-2.", labels) == NOTE


def test_broken_mark_is_refused():
    with pytest.raises(ValueError, match="broken mark"):
        marks.parse("for «person Ann»", str)


@pytest.mark.parametrize(
    ("found", "names", "false"),
    [
        ([], 0, 0),
        (["Ann Lee"], 1, 0),
        (["Ann", "Lee"], 1, 0),
        (["for Ann Lee, "], 1, 0),
        (["Ann Le"], 0, 0),
        (["Leeds"], 0, 0),
        (["77", "for "], 0, 2),
    ],
)
def test_only_whole_values_are_hidden_and_only_unlabelled_hits_are_false(found, names, false):
    result = score([NOTE], [[span_of(part) for part in found]])
    assert result.values == {"person": 1, "card": 1}
    assert (result.hidden("person"), result.hidden("card"), result.false("host")) == (names, 0, false)


@pytest.mark.parametrize(
    ("name", "code", "part", "verdict"),
    [
        ("a.py", "pattern = re.compile(x)", "re.compile", Verdict.ON_CODE),
        ("a.ts", "const user = await load();", "await", Verdict.ON_CODE),
        ("a.py", "x = left@right.shape", "left@right.shape", Verdict.ON_CODE),
        ("a.js", "get(`https://acme.com/${page}`)", "https://acme.com/${page}", Verdict.ON_CODE),
        ("a.py", "# calls os.path", "os.path", Verdict.IN_TEXT),
        ("a.py", "bind('127.0.0.1')", "127.0.0.1", Verdict.IN_TEXT),
        ("a.js", "ns = 'http://www.w3.org/2000/svg'", "http://www.w3.org/2000/svg", Verdict.IN_TEXT),
        ("a.py", "# Ann Lee wrote it", "Ann Lee", Verdict.IN_TEXT),
        ("a.py", "# Copyright (c) 2020 Ann Lee", "Ann Lee", Verdict.REAL),
        ("a.tsx", "// see https://acme.com/a?b=1.\n", "https://acme.com/a?b=1", Verdict.REAL),
        ("a.py", "send('ann@acme.com')", "ann@acme.com", Verdict.REAL),
        ("a.py", "allow('10.1.0.0/16')", "10.1.0.0/16", Verdict.REAL),
    ],
)
def test_hit_in_source_is_false_unless_it_is_a_well_formed_value_in_text(name, code, part, verdict):
    assert Judge(name, code).verdict(span_of(part, code)) is verdict


def scored(missed_cards=0, false=0):
    values = Counter(dict.fromkeys(["card", "phone", "national_id", "street_address", "person", "secret"], 100))
    return Score(values, [("", Span(0, 0, "card"))] * missed_cards, [("", Span(0, 0, "host"))] * false)


@pytest.mark.parametrize(
    ("ours", "in_source", "missed"),
    [
        (scored(missed_cards=2, false=49), 0.99, []),
        (scored(missed_cards=3), 0, ["97.0%"]),
        (scored(false=50), 0, ["100"]),
        (scored(), 1, ["1.00"]),
    ],
)
def test_targets_are_missed_just_past_their_bounds(ours, in_source, missed):
    prose = {DEFAULT: ours, WITH_MODEL: scored(), PRESIDIO: scored(missed_cards=50, false=500)}
    results = targets(prose, 750, {"passwords": {DEFAULT: scored()}}, in_source)
    assert [figure for _, figure, met in results if not met] == missed


def test_material_is_well_formed_distinct_and_large_enough():
    marked = marks.read(*marks.PROSE.glob("*.txt"))
    kinds = Counter(label.kind for text in marked for label in marks.parse(text, str).labels)
    assert len(set(marked)) == len(marked) >= 600
    assert kinds >= Counter(person=400, street_address=150, phone=150, card=100, national_id=100)
    assert min(len(group) for group in credentials.load(0).values()) >= 50 * credentials.DRAWS
