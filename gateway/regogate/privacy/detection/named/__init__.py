"""Values named by what stands before them."""

import re
from functools import lru_cache, partial

from regogate.privacy.detection.findings import FieldReader, Rule
from regogate.privacy.detection.named import calls, fields, markup
from regogate.privacy.detection.named.keys import Key, Needs, kind_of_key, read_key
from regogate.privacy.detection.named.literals import DEFAULT, SCHEME
from regogate.privacy.detection.named.values import is_data, is_value

__all__ = ["RULES", "field_reader", "is_data", "kind_of_key"]

_NAMED = ("secret", "user", "host", "phone", "mac")

RULES = [
    Rule(fields.assignments, _NAMED, "=:", verbatim=True),
    Rule(fields.options, _NAMED, ["--", " -"], 8, verbatim=True),
    Rule(fields.spaced, _NAMED, ["pass", "pw", "secret", "token", "key", "masterauth"], 10),
    Rule(fields.user_and_password, ("secret", "user"), [" / ", "/pass", ", pass"], 14),
    Rule(fields.rows, ["secret"], "|", 14),
    Rule(markup.elements, _NAMED, ["</"]),
    Rule(markup.pairs, _NAMED, ["value"], 16),
    Rule(markup.inputs, _NAMED, ["<input ", "<meta "]),
    Rule(markup.variables, _NAMED, ['variable "']),
    Rule(calls.tied_literals, _NAMED, "\"'`", 10),
    Rule(
        calls.secret_arguments,
        ["secret"],
        ["securestring", "secretstr(", "secretbytes(", "hash", "jwt.", "hmac(", "wifi.begin(", "set password for"],
        14,
    ),
    Rule(calls.compared_first, ["secret"], ['".equals(', "assert"]),
    Rule(calls.nearby_literals, ["secret"], "\"'`", 14),
    Rule(calls.sign_ins, ("secret", "user"), "\"'", 12),
]

# A bare `key` beside one of these is what the row is looked up by.
_CONTENTS = frozenset({"value", "values", "val", "size", "etag", "count", "doc_count"})
# An object with several such keys holds an interface's wording.
_BUTTON = re.compile(
    r"(?:submit|cancel|logout|forgot|save|welcome|sign_?[iI]n|sign_?[uU]p)"
    r"(?:\Z|_?(?i:button|btn|label|text|password))"
)


def field_reader(key: str, neighbours: tuple[str, ...]) -> FieldReader | None:
    """Return what judges a whole value under `key`, or None if the key says nothing.

    `neighbours` are the other keys of the object, or the other headers of the table.
    """
    if not (read := read_key(key)):
        return None
    if read.words == ("key",) and not _CONTENTS.isdisjoint(map(str.lower, neighbours)):
        return None
    if sum(bool(_BUTTON.match(name)) for name in neighbours) >= 2:
        read = read.needing(Needs.PASSWORD)
    # Beside a user's name, `pass` is no test result.
    elif read.words in (("pass",), ("pw",)) and "user" in map(kind_of_key, neighbours):
        read = read._replace(needs=Needs.ANYTHING)
    return _reader(read)


@lru_cache(maxsize=1024)
def _reader(key: Key) -> FieldReader:
    return partial(_kind_of_value, key)


def _kind_of_value(key: Key, value: str) -> str | None:
    if key.kind == "secret" and (scheme := SCHEME.match(value[:32].lower())):
        value = value[scheme.end() :]
    if default := DEFAULT.fullmatch(value):
        value = default[1]
    return key.kind if is_value(key.holding(value), value) else None
