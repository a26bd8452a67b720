"""Whole lines, as written and in the forms that they take on the way to a model.

The files in `samples/` hold one sample a line. «kind:text» marks each finding, and nothing else may be found.
¦ is dropped: it keeps made-up secrets from looking real to scanners.
"""

import json
import re
from pathlib import Path

import pytest

from regogate.detection import Detector

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text().splitlines()]
SAMPLES = [
    line.replace("¦", "")
    for path in sorted(HERE.glob("samples/*.txt"))
    for line in path.read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("#")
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


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
@pytest.mark.parametrize("change", [str, str.upper, str.lower, lambda text: json.dumps(text)[1:-1]])
def test_cases_hide_and_keep(case, change):
    for around in [*SURROUNDINGS, "({})", '"{}",', "<{}>", "'{}'"]:
        left = re.sub("«.*?»", "…", marked(around.format(change(case["text"]))))
        assert [value for value in case["hide"] if change(value) in left] == []
        assert [value for value in case["keep"] if change(value) not in left] == []
