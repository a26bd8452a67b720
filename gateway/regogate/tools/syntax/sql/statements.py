"""Tells the statements that only read from all others, by their verbs and outlines."""

import re
from typing import NamedTuple

from regogate.protocol.words import wordset
from regogate.tools.syntax.sql import outline, words
from regogate.tools.syntax.sql.lexer import Tokens, folded
from regogate.tools.syntax.sql.outline import Outline, key

_EXPLAIN_OPTIONS = wordset("analyze analyse verbose query plan extended partitions format = json tree traditional")
_EXPLAIN_OPTIONS_IN_BRACKETS = _EXPLAIN_OPTIONS | wordset(
    ", buffers costs false generic_plan memory off on settings summary text timing true wal xml yaml"
)
_VERBS_WITHIN = (words.WRITING - {"into"}) | words.ALONE | {"replace", "truncate"}
_PRAGMA = re.compile(r"pragma (?:\w+ \. )?(\w+)( \( \w+(?: \. \w+)? \))?")
_A_TABLE = re.compile(r"\w+ (?:table )?\w+(?: \. \w+)*")
# DuckDB reads a file or a URL that is named in place of a table.
_A_FILE = re.compile(
    r"[/\\:*]|\.(?:csv|tsv|json|jsonl|ndjson|parquet|xlsx|avro|arrow|db|ddb|duckdb|sqlite|txt|blob|gz|zst|shp|gpkg|fgb)\b",
    re.IGNORECASE,
)
_AN_OPERATOR = re.compile(r":=|[-+*/<>=~!@#%^&|?]+")
_A_PREFIX = re.compile(r"(?<!\?)(?:[-+?%]|@@?)\Z")
_OPERATORS = wordset(
    "+ - * / % %% ^ = == < > <= >= <> != <=> !< !> & | ~ # << >> <<= >>= || && ** // => -> ->> #> #>> #- @ @> <@ @@ @? "
    "? ?| ?& ~* !~ !~* ~~ ~~* !~~ !~~* ^@ <-> <#> -|- !"
)


class Sketch(NamedTuple):
    """A statement before it is parsed."""

    verb: str
    found: Outline
    to_parse: Tokens
    """Empty if its tokens say all that there is to know."""


def sketch(tokens: Tokens) -> Sketch:
    """Return what a statement's tokens show."""
    verb = _verb(tokens)
    if verb == "pragma":
        made = Sketch(verb, _pragma(tokens), ())
    elif verb == "show":
        made = Sketch(verb, _show(tokens), ())
    elif verb in words.EXPLAINING - {"explain"} and _A_TABLE.fullmatch(_shape(tokens)):
        made = Sketch(verb, outline.of((tokens[0]._replace(text="table"), *tokens[1:])), ())
    else:
        # Even with no ANALYZE, SQLite acts on some statements that it only explains.
        inner = _explained(tokens) if verb in words.EXPLAINING else tokens
        made = Sketch(verb, _plain(inner), inner)
    made.found.unknown |= {each.text for each in tokens if each.kind == "odd"}
    if any(map(_A_FILE.search, made.found.tables)):
        made.found.unknown.add("unnamed_table")
    if not all(map(_is_built_in, _operators(tokens))):
        made.found.unknown.add("unknown_operator")
    return made


def _verb(tokens: Tokens) -> str:
    """Return nothing for a statement that starts with a symbol or a value, which no database runs."""
    first = next((each for each in tokens if key(each) != "("), None)
    return folded(first.text) if first and first.kind in ("word", "name", "subscript") else ""


def _shape(tokens: Tokens) -> str:
    return " ".join("x" if each.kind in ("name", "number") else key(each) or "'" for each in tokens)


def _plain(tokens: Tokens) -> Outline:
    verb, found = _verb(tokens), outline.of(tokens)
    if verb and (verb not in words.QUERIES or tokens[0].kind == "name"):
        found.changes = {verb} | (found.changes & _VERBS_WITHIN)
    if verb == "create" and (columns := _columns(tokens)):
        found.functions = outline.of(columns).functions
    if found.changes & words.RUNNING_CODE:
        found.unknown.add("runs_code")
    return found


def _columns(tokens: Tokens) -> Tokens:
    """Return a `CREATE` from its list of columns on. That follows a table's name as arguments would."""
    keys = [*map(key, tokens), "("]
    head = keys[: keys.index("(")]
    has_columns = {"table", "index"}.intersection(head[:4]) and {"as", "select"}.isdisjoint(head)
    return tokens[len(head) :] if has_columns else ()


def _explained(tokens: Tokens) -> Tokens:
    keys, start = [*map(key, tokens), ";", ";"], 1
    if keys[1] == "(" and ")" in keys:
        end = keys.index(")")
        start = end + 1 if _EXPLAIN_OPTIONS_IN_BRACKETS.issuperset(keys[2:end]) else 1
    while keys[start] in _EXPLAIN_OPTIONS:
        start += 1
    return tokens[start:] or tokens


def _pragma(tokens: Tokens) -> Outline:
    match = _PRAGMA.fullmatch(_shape(tokens).replace("'", "x"))
    reads = match and match[1] in (words.PRAGMAS_ON_A_NAME if match[2] else words.PRAGMAS_ALONE)
    return Outline() if reads else Outline(changes={"pragma"})


def _show(tokens: Tokens) -> Outline:
    keys = [*map(key, tokens)]
    rest = tokens[2:] if keys[1:2] == ["create"] else tokens[1:]
    found = outline.of((tokens[0], *rest))
    if not {"(", "select"}.isdisjoint(keys):
        found.unknown.add("syntax_error")
    if not {"grants", "user", "binlog", "relaylog"}.isdisjoint(keys[1:3]):  # These print hashes of passwords.
        found.tables.add("mysql.user")
    # Most often that word is a keyword or a setting, but DuckDB describes the table of that name.
    found.tables -= {key(each) for each in rest[:1]}
    if keys[1:3] == ["table", "status"]:
        found.tables.discard("status")
    return found


def _operators(tokens: Tokens) -> list[str]:
    pieces = (" " * each.is_spaced + (each.text if each.kind == "symbol" else " ") for each in tokens)
    return _AN_OPERATOR.findall("".join(pieces))


def _is_built_in(operator: str) -> bool:
    """Any other may be someone's function, or assign as `:=` does. A sign or a placeholder may follow, as in `=-1`."""
    return not _OPERATORS.isdisjoint((operator, _A_PREFIX.sub("", operator))) or not operator.strip("-")
