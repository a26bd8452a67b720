"""Finds a key that is an element's name, or itself a value: `<host>…</host>`, `name: DB_PASSWORD` with `value: …`."""

import re
from collections.abc import Iterator

from regogate.privacy.detection.findings import Hit
from regogate.privacy.detection.named import literals, reading
from regogate.privacy.detection.named.assignment import Assignment, Source
from regogate.privacy.detection.named.keys import Needs, read_key
from regogate.privacy.detection.page import Page

_ELEMENT = re.compile(
    r"<(?:\w{1,20} (?:name|key)=[\"']|\w{1,20}:)?([\w.-]{2,60}+)[\"']?(?: [\w:-]{1,40}=\"[^\"<>]{0,80}+\"){0,4}>"
    r"(?:<!\[cdata\[((?:[^\]\0]|\](?!\]>)){1,4096}+)|\s{0,80}+([^<\n\0]{1,4096}+)(?=\s{0,80}+</))",
    re.ASCII,
)
# The key and the value are elements side by side, as in a property list or a definition list.
_SIBLINGS = re.compile(
    r"<(?:key|dt|tr>\s{0,80}+<t[dh])>([\w .-]{2,60}+):?</\w{2,3}>\s{0,80}+"
    r"<(?:string|dd|td)>(?:<code>)?([^<\s\0]{1,4096}+)<",
    re.ASCII,
)

_PAIR_NAME = r"(?:name|key)[\"']? {0,8}+[:=>] {0,8}+[\"']?([\w.:/-]{2,120}+)[\"']?"
_PAIR = re.compile(
    rf"{_PAIR_NAME}(?:</\w{{3,4}}>|(?: serializeas=\"string\")?>)?[,\s]{{0,200}}+"
    r"(?:\"?type\"?: ?\"?\w{1,20}+\"?[,\s]{1,200}+)?"
    r"[\"'<]?(?:parameter)?value[\"']?( {0,8}+[:=>] {0,8}+)",
    re.ASCII,
)
_VALUE_FIRST = re.compile(rf"value\": ?\"([^\"\n\0]{{1,4096}}+)\",\s{{0,200}}+\"{_PAIR_NAME}", re.ASCII)
_UNTIL_TAG = re.compile(r"[^<\n\0]{1,4096}+")

_INPUT = re.compile(r"<(?:input|meta) [^<>]{1,1000}+")
_VALUE_ATTRIBUTE = re.compile(r"<([\w.-]{2,60}+) value=\"([^\"\n\0]{1,4096}+)\" ?/>", re.ASCII)
_ATTRIBUTE = re.compile(r"(?<=\s)(type|name|id|value|content)=(?:\"([^\"\0]*+)\"|'([^'\0]*+)'|([^\s\"'{\0]++))")
_BUTTONS = frozenset({"submit", "button", "checkbox", "radio", "reset"})
_VARIABLE = re.compile(r"variable \"([\w-]{2,80}+)\" \{(?:[^{}]{0,400}?\s)?default {0,32}+= {0,8}+")


def elements(page: Page) -> Iterator[Hit]:
    """Find the values in XML, Windows events' `<Data Name="…">` included."""
    for pattern in (_ELEMENT, _SIBLINGS):
        for match in pattern.finditer(page.lower):
            if key := read_key(page.text[match.start(1) : match.end(1)]):
                start, end = match.span(match.lastindex or 0)
                yield from reading.enclosed(page, key.holding(page.text[start:end]), start, end)


def pairs(page: Page) -> Iterator[Hit]:
    """Find the values in `name: DB_PASSWORD` with `value: …`, written as YAML, JSON or XML."""
    source, done = Source(page.text), 0
    for match in _PAIR.finditer(page.lower):
        if match.start() < done or not (key := read_key(page.text[match.start(1) : match.end(1)])):
            continue
        if match[2] != ">":
            # The word `value` has already said what follows, so that is no sentence, whatever the separator.
            separator = "=" if match[2] == "=" else " "
            assignment = Assignment(source, key, match.start(2) - 5, match.start(2), separator, match.end())
            hits, done = reading.read(page, assignment)
            yield from hits
        elif content := _UNTIL_TAG.match(page.lower, match.end()):
            done = content.end()
            yield from reading.enclosed(page, key, *content.span())
    for match in _VALUE_ATTRIBUTE.finditer(page.lower):
        if key := read_key(page.text[match.start(1) : match.end(1)]):
            yield from reading.enclosed(page, key, *match.span(2))
    for match in _VALUE_FIRST.finditer(page.lower):
        if (key := read_key(page.text[match.start(2) : match.end(2)])) and key.kind == "secret":
            yield from literals.literal(page, key, *match.span(1))


def inputs(page: Page) -> Iterator[Hit]:
    """Find what an HTML form holds, in whatever order its attributes come."""
    for tag in _INPUT.finditer(page.lower):
        spans = {each[1]: literals.content(each) for each in _ATTRIBUTE.finditer(page.lower, *tag.span())}
        names = [page.text[slice(*spans[name])] for name in ("type", "name", "id") if name in spans]
        value = spans.get("value") or spans.get("content")
        if value and _BUTTONS.isdisjoint(names) and (key := next(filter(None, map(read_key, names)), None)):
            yield from reading.enclosed(page, key if "value" in spans else key.needing(Needs.RANDOM), *value)


def variables(page: Page) -> Iterator[Hit]:
    """Find the defaults of Terraform's variables."""
    for match in _VARIABLE.finditer(page.lower):
        if (key := read_key(match[1])) and (quoted := literals.QUOTED.match(page.lower, match.end())):
            yield from reading.enclosed(page, key, *literals.content(quoted))
