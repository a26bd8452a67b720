"""Expands `{a,b}` and `{1..3}`."""

import re

from regogate.tools.syntax.shell.findings import Findings
from regogate.tools.syntax.shell.nodes import Part

_MAX_WORDS = 256
_OPEN, _COMMA, _CLOSE = (Part("text", each, False) for each in "{,}")
_NUMBERS = re.compile(r"(0|-?[1-9][0-9]{0,8})\.\.(0|-?[1-9][0-9]{0,8})")
_LETTERS = re.compile(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]")

_Choices = list[list[Part]]


def expanded(parts: list[Part], findings: Findings) -> _Choices | None:
    """Return the words that braces make of one, or None if they are too many or not of the plain kind."""
    bare = "".join(part.text if part.kind == "text" and not part.quoted else "\0" for part in parts)
    inside = bare.partition("{")[2].rpartition("}")[0]
    if "," not in inside and ".." not in inside:
        return [parts]
    # Braces come first, so they can put an expansion together, as in `{$,}x` or `$x{a,b}`.
    if "$" in bare:
        return None
    findings.spend("steps", sum(map(bare.count, "{,}")))
    # For each open brace: the words before it, and the alternatives in it so far.
    stack: list[tuple[_Choices, list[_Choices]]] = []
    words: _Choices = [[]]
    for part in _split(parts):
        if part == _OPEN:
            stack.append((words, []))
            words = [[]]
        elif part == _COMMA and stack:
            stack[-1][1].append(words)
            words = [[]]
        elif part == _CLOSE:
            if not stack:
                return None
            before, alternatives = stack.pop()
            ends = [word for each in (*alternatives, words) for word in each] if alternatives else _range(words)
            if not ends or len(before) * len(ends) > _MAX_WORDS:
                return None
            words = [start + end for start in before for end in ends]
        else:
            words = [[*word, part] for word in words]
        findings.spend("steps", sum(map(len, words)) // 8)
        findings.spend("expanded", len(words) * len(part.text))
    return None if stack else words


def _split(parts: list[Part]) -> list[Part]:
    pieces = []
    for part in parts:
        if part.kind == "text" and not part.quoted:
            pieces += [part._replace(text=each) for each in re.split(r"([{,}])", part.text) if each]
        else:
            pieces.append(Part("other", "", False) if part.kind == "variable" and not part.quoted else part)
    return pieces


def _range(words: _Choices) -> _Choices | None:
    match words:
        case [[Part("text", text, False)]] if numbers := _NUMBERS.fullmatch(text):
            first, last, spelled = int(numbers[1]), int(numbers[2]), "{}"
        case [[Part("text", text, False)]] if _LETTERS.fullmatch(text):
            first, last, spelled = ord(text[0]), ord(text[-1]), "{:c}"
        case _:
            return None
    step = 1 if first <= last else -1
    values = range(first, last + step, step)
    return [[Part("text", spelled.format(each), False)] for each in values] if len(values) <= _MAX_WORDS else None
