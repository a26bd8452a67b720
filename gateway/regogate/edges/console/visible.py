"""Text from an agent, made fit to be judged: nothing in it is markup, and nothing in it is invisible."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup, escape

from regogate.protocol.text import BLANK
from regogate.protocol.wire import Json, spaced

FOLD_CHARACTERS, FOLD_LINES = 1200, 20

_UNUSUAL = re.compile(r"[^ -~\n]+")
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"})
_TAG_OFFSET = 0xE0000
_TAGS = re.compile(r"([\U000e0020-\U000e007e]{2,})")
_MAX_STACKED_MARKS = 4
"""A taller pile of accents can be drawn over the lines around it."""


def _runs(text: str) -> Iterator[tuple[bool, str]]:
    """Split text into runs, and say of each whether it is hidden."""
    end = 0
    for match in _UNUSUAL.finditer(text):
        yield False, text[end : match.start()]
        for hidden, run in groupby(_judged(match[0]), key=lambda pair: pair[0]):
            yield hidden, "".join(character for _, character in run)
        end = match.end()
    yield False, text[end:]


def _judged(text: str) -> Iterator[tuple[bool, str]]:
    stacked = 0
    for character in text:
        category = unicodedata.category(character)
        stacked = stacked + 1 if category in ("Mn", "Me") else 0
        yield category in _HIDDEN_CATEGORIES or stacked > _MAX_STACKED_MARKS or bool(BLANK.match(character)), character


def _label(run: str) -> str:
    return " ".join(_name(part) for part in _TAGS.split(run) if part)


def _name(run: str) -> str:
    if _TAGS.fullmatch(run):  # A model reads these as the ASCII that they mirror, so the approver should too.
        return "hidden text: " + "".join(chr(ord(character) - _TAG_OFFSET) for character in run)
    counts = ((character, len(list(same))) for character, same in groupby(run))
    return " ".join(f"U+{ord(each):04X}" + (f"\N{MULTIPLICATION SIGN}{n}" if n > 1 else "") for each, n in counts)


def marked(text: str) -> Markup:
    """Return text as HTML, with a badge for each run of hidden characters and a sign at each line break."""

    def badge(run: str) -> Markup:
        names = ", ".join(unicodedata.name(each, "control or unassigned") for each in [*dict.fromkeys(run)][:4])
        return Markup('<mark title="{}">{}</mark>').format(names.lower(), _label(run))

    html = Markup().join(badge(run) if hidden else escape(run) for hidden, run in _runs(text))
    return html.replace("\n", Markup('<span class="break"></span>\n'))


def spelled(text: str) -> str:
    """Return text with its hidden characters spelled out, for places that can't hold markup."""
    return "".join(f"[{_label(run)}]" if hidden else run for hidden, run in _runs(text))


def hidden_count(value: Json) -> int:
    """Return how many hidden characters there are in a value's strings and keys."""
    if isinstance(value, str):
        return sum(len(run) for hidden, run in _runs(value) if hidden)
    if isinstance(value, dict):
        return sum(map(hidden_count, [*value, *value.values()]))
    return sum(map(hidden_count, value)) if isinstance(value, list) else 0


def fold(text: str) -> tuple[str, str]:
    """Split text into what is shown at once, and the rest."""
    start = "\n".join(text[:FOLD_CHARACTERS].split("\n")[:FOLD_LINES])
    return start, text[len(start) :]


def json_text(value: Json) -> str:
    """Return a value as JSON, leaving its characters for `marked` to judge."""
    return spaced(value, ensure_ascii=False)
