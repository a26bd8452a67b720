"""Reads SQL whose dialect is not known.

The text is lexed as each dialect would lex it, and one of those readings is parsed. If another has a change, a function
or a table that this one lacks, the result is `dialects_differ`.
"""

import re

from regogate.tools.syntax.sql import lexer
from regogate.tools.syntax.sql.budget import LONGEST, Budget, Steps
from regogate.tools.syntax.sql.statements import Sketch, sketch
from regogate.tools.syntax.sql_types import Query, Statement
from regogate.tools.values import JsonPath

_STARTS_AS_SQL = re.compile(
    r"(?:[\s(;\ufeff]|(?:--|#)[^\n]*+|/\*(?![Mm]?!).*?\*/)*+"
    r"(?:/\*|(?:select|pragma|truncate|vacuum|summarize)\b|values\s*+\(|with\b.{1,300}?\bas\b[\w\s]{0,20}\("
    r"|(?:insert|replace|merge)\b.{1,30}?\binto\b|update\b.{1,300}?\bset\b|delete\b.{1,100}?\bfrom\b"
    r"|(?:create|alter|drop)\b.{1,40}?\b(?:table|view|index|schema|database|function|procedure|trigger|role|user)\b"
    r"|(?:explain|describe|desc)\b.{1,100}?\b(?:select|with|insert|update|delete)\b"
    r"|(?:grant|revoke)\b.{1,200}?\b(?:to|from)\b|(?:show|describe|desc|table|from)\s++\S++\s*+\Z"
    r"|show\s.{0,20}?\b(?:tables?|columns|index|indexes|keys|variables|status)\b|from\s.{1,200}?\b(?:select|limit)\b)",
    re.IGNORECASE | re.DOTALL,
)
# A server may stop at a NUL, and in some encodings a backslash is the second half of a character.
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]|[^\x00-\x7f]\\")


def read(text: str, path: JsonPath, *, is_certain: bool = True, budget: Budget | None = None) -> Query | None:
    """Return what a database would run. Unless `is_certain`, return None for text that is plainly no SQL."""
    if not (is_certain or _STARTS_AS_SQL.match(text[:LONGEST])):
        return None
    budget = budget or Budget()
    budget.characters -= len(text)
    if budget.is_overdrawn or _UNREADABLE.search(text):
        reason = "too_long" if budget.is_overdrawn else "odd_text"
        return {"path": path, "statements": [], "quoted_placeholder": False, "unknown": [reason]}
    readings = lexer.readings(text.removeprefix("\ufeff"))
    budget.tokens -= max(sum(map(len, each.statements)) for each in readings)
    budget.statements -= max(len(each.statements) or 1 for each in readings)
    statements, unknown = ([], {"too_long"}) if budget.is_overdrawn else _judged(readings, Steps.for_text(text))
    has_placeholder = any(each.quoted_placeholder for each in readings)
    return {"path": path, "statements": statements, "quoted_placeholder": has_placeholder, "unknown": sorted(unknown)}


def _judged(readings: dict[lexer.Reading, list[str]], steps: Steps) -> tuple[list[Statement], set[str]]:
    sketches = {reading: [*map(sketch, reading.statements)] for reading in readings}
    everything = [each for some in sketches.values() for each in some]
    unknown = {reason for each in everything for reason in each.found.unknown}
    is_contested = len({each.statements for each in readings if each.statements}) > 1
    tries = [(sketches[each], name) for each, names in readings.items() if each.is_whole for name in names]
    for shown, grammar in () if unknown & {"too_long", "too_deep"} else tries:
        if statements := _parsed(shown, grammar, steps, is_contested=is_contested):
            break
    else:
        shown = next((each for each in sketches.values() if each), [])
        statements, unknown = [*map(_statement, shown)], unknown or {"syntax_error"}
    covered = {fact for each in shown for fact in _facts(each)}
    others = [_statement(each) for each in everything if not _facts(each) <= covered]
    # An outline does not say which tables are written, so a write must be the same to all.
    if others or (is_contested and any(each["writes"] for each in statements)):
        unknown.add("dialects_differ")
    return [*statements, *{repr(each): each for each in others}.values()], unknown


def _parsed(sketches: list[Sketch], grammar: str, steps: Steps, *, is_contested: bool) -> list[Statement] | None:
    statements = [*map(_statement, sketches)]
    for each, statement in zip(sketches, statements, strict=True):
        if not each.to_parse:
            continue
        from regogate.tools.syntax.sql import parser

        if not (each.verb and (tables := parser.tables(each.to_parse, grammar, steps, writes=statement["writes"]))):
            return None
        # In another reading, the `WITH` that defines a name may be a comment.
        defined = set() if is_contested else tables.defined
        named = (tables.defined if statement["writes"] else tables.defined | each.found.tables) - defined
        statement["tables_read"], statement["tables_written"] = sorted(tables.read | named), sorted(tables.written)
    return statements


def _statement(made: Sketch) -> Statement:
    return {
        "verb": made.verb,
        "writes": bool(made.found.changes),
        "changes": sorted(made.found.changes),
        "tables_read": sorted(made.found.tables),
        "tables_written": [],
        "functions": sorted(made.found.functions),
    }


def _facts(made: Sketch) -> set[tuple[int, str]]:
    kinds = (made.found.changes, made.found.functions, made.found.tables)
    return {(kind, name) for kind, names in enumerate(kinds) for name in names}
