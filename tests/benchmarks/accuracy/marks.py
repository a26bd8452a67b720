"""Read texts with inline labels.

A file has one text on each line, with `⏎` for a line break and `⇥` for a tab. `«person:Ann Lee»` labels a value, and
`«-:Leeds»` a span that may be hidden or not. `«card=visa»` is a slot, which is filled with a made-up value.
"""

import re
from collections.abc import Callable
from pathlib import Path

from benchmarks.accuracy.scoring import Labelled, Span

PROSE = Path(__file__).parents[1] / "prose"
MARK = re.compile(r"«(?P<kind>[a-z_]+|-)(?::(?P<value>[^«»]+)|=(?P<form>\w+))»")


def read(*paths: Path) -> list[str]:
    lines = (line for path in paths for line in path.read_text(encoding="utf-8").splitlines())
    return [line.replace("⏎", "\n").replace("⇥", "\t") for line in lines]


def slots(marked: str) -> list[tuple[str, str]]:
    return [(mark["kind"], mark["form"]) for mark in MARK.finditer(marked) if mark["form"]]


def parse(marked: str, fill: Callable[[str], str]) -> Labelled:
    """Take the marks out of a text. `fill` is given the form of each slot, in order."""
    text, labels, done = "", [], 0
    for mark in MARK.finditer(marked):
        text += marked[done : mark.start()]
        value = mark["value"] or fill(mark["form"])
        labels.append(Span(len(text), len(text) + len(value), mark["kind"]))
        text, done = text + value, mark.end()
    text += marked[done:]
    if "«" in text or "»" in text:
        raise ValueError(f"broken mark in {marked!r}")
    return Labelled(text, labels)
