"""Whole lines, as written and in the forms that they take on the way to a model.

The files in `samples/` hold one sample a line. «kind:text» marks each finding, and nothing else may be found.
¦ is dropped: it keeps made-up secrets from looking real to scanners.
"""

import json
import re
from pathlib import Path

import pytest

from regogate.privacy.detection import Detector, cues, detector

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text().splitlines()]
SAMPLES = [
    line.replace("¦", "")
    for path in sorted(HERE.glob("samples/*.txt"))
    for line in path.read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("#")
]
SEVERAL_LINES = [
    "«secret:-----BEGIN " + "PRIVATE KEY-----\n" + ("Zm9vYmFy" * 8 + "\n") * 8 + "QUJD\n-----END PRIVATE KEY-----»",
    "Ship to:\n«person:Marta Kowalska»\n«street_address:1420 Maple Avenue»\n«street_address:Springfield, IL 62704»",
    "That is all.\n\nBest regards,\n«person:Priya Raman»\nSenior Engineer\n«phone:+1 415 555 0132»",
]
SURROUNDINGS = [
    "{}",
    "first\r\n{}\r\nlast",
    r"first\n{}\nlast",
    r"first\t{}\r\n",
    "\x1b[1;31m{}\x1b[0m",
    r"\u001b[32m{}\u001b[0m",
    "请检查{}。谢谢",
    "İ 100%25 {} ",
]
find = Detector().find


def marked(text):
    for start, end, kind, _ in reversed(find(text)):
        text = f"{text[:start]}«{kind}:{text[start:end]}»{text[end:]}"
    return text


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_exactly_the_marked_values_are_found(sample):
    for around in SURROUNDINGS:
        expected = around.format(sample)
        assert marked(re.sub("«[a-z_]+:|»", "", expected)) == expected


def test_long_text_is_spared_no_rule_that_finds_something(monkeypatch):
    monkeypatch.setattr(cues, "_LONG", 0)
    for sample in [*SAMPLES, *SEVERAL_LINES]:
        assert marked(re.sub("«[a-z_]+:|»", "", sample)) == sample


def test_the_edge_of_a_window_changes_nothing(monkeypatch):
    for sample in [*SAMPLES, *SEVERAL_LINES]:
        text = re.sub("«[a-z_]+:|»", "", sample)
        for edge in [(start + end + 1) // 2 for start, end, *_ in find(text)]:
            with monkeypatch.context() as patch:
                patch.setattr(detector, "WINDOW", edge)
                assert marked(text) == sample


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
@pytest.mark.parametrize("change", [str, str.upper, str.lower, lambda text: json.dumps(text)[1:-1]])
def test_cases_hide_and_keep(case, change):
    for around in [*SURROUNDINGS, "({})", '"{}",', "<{}>", "'{}'"]:
        left = re.sub("«.*?»", "…", marked(around.format(change(case["text"]))))
        assert [value for value in case["hide"] if change(value) in left] == []
        assert [value for value in case["keep"] if change(value) not in left] == []
