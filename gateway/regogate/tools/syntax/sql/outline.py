"""Finds what a statement changes, calls and names from its tokens alone.

A server may accept what sqlglot rejects or misreads, so nothing here needs the statement to parse. In doubt it finds
too much.
"""

import re
from dataclasses import dataclass, field

from regogate.protocol.words import wordset
from regogate.tools.syntax.sql import words
from regogate.tools.syntax.sql.lexer import Token, Tokens, folded

DEEPEST = 24

_END = Token("symbol", ";", is_spaced=True)
_SIGILS = ("@", "#", ":")
_IN_FROM = ("table", "alias", "condition")
# Of PostgreSQL's own functions that act, nearly all start so.
_A_SYSTEM_FUNCTION = re.compile(r"pg_|lo_|dblink")
_AFTER_A_CTE = words.QUERIES | wordset("as search cycle using")


@dataclass
class Outline:
    """What `of` finds."""

    changes: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    """With the names that a `WITH` defines."""
    unknown: set[str] = field(default_factory=set)


@dataclass
class _Value:
    """A function in `FROM`. If it returns one value, PostgreSQL takes `alias.f` for `f(value)`."""

    aliases: set[str]
    columns: set[str] = field(default_factory=set)
    may_be_a_table: bool = False


@dataclass
class _Level:
    """The statement, or a pair of brackets in it."""

    opener: str = ""
    clause: str = ""
    """`with`, or within `FROM`: `table` where one is due, `alias` after it, and `condition` after `ON`."""
    is_new: bool = True
    value: _Value | None = None
    columns_of: _Value | None = None


def of(tokens: Tokens) -> Outline:
    """Return the outline of one statement."""
    return _Walk(tokens).run()


def key(token: Token) -> str:
    """Return a keyword in lower case or a symbol, and nothing for any other token."""
    return folded(token.text) if token.kind in ("word", "symbol") else ""


class _Walk:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens, self._next, self._levels = (*tokens, _END, _END), 0, [_Level()]
        self._found, self._starts = Outline(), set[str]()
        self._earlier = self._last = ""
        self._values: list[_Value] = []
        self._attributes: set[tuple[str, str]] = set()

    def run(self) -> Outline:
        while (token := self._tokens[self._next]) is not _END and len(self._levels) <= DEEPEST:
            level, self._next = self._levels[-1], self._next + 1
            seen = self._name(token, level) if token.kind in ("word", "name") else self._other(token, level)
            self._earlier, self._last, level.is_new = self._last, seen, False
        found = self._found
        if len(self._levels) > DEEPEST:
            found.unknown.add("too_deep")
        found.functions |= {name for alias, name in self._attributes if self._is_a_call(alias, name)}
        found.functions |= {name for name in found.tables if folded(name).rpartition(".")[2].startswith("pragma_")}
        if found.changes & {"insert", "merge"}:
            found.changes.discard("into")
        found.changes |= self._starts & words.ALONE if found.changes else self._starts
        return found

    def _is_a_call(self, alias: str, name: str) -> bool:
        return any(
            alias in each.aliases
            and name not in (*each.columns, "value")
            and (not each.may_be_a_table or _A_SYSTEM_FUNCTION.match(name))
            for each in self._values
        )

    def _other(self, token: Token, level: _Level) -> str:
        symbol, following = key(token), self._tokens[self._next]
        if token.kind == "odd":
            self._found.unknown.add(token.text)
        is_a_value = token.kind == "string" or token.text.startswith("$")
        if level.clause == "table" and (is_a_value or symbol in ("{", ".", "%", "?", ":", "::", "@")):
            self._found.unknown.add("unnamed_table")
        if symbol in ("(", "[", "{"):
            self._open(level)
        elif symbol in (")", "]", "}") and len(self._levels) > 1:
            self._levels.pop()
        elif (symbol == "," and level.clause in _IN_FROM) or (symbol == ":" and level.clause == "alias"):
            level.clause, level.value = "table", None
        elif symbol == "." and following.kind in ("word", "name") and not (token.is_spaced or following.is_spaced):
            self._found.functions |= set() if self._follows_a_bracketed_name() else {_spelt(following)}
        elif symbol == "." and key(following) != "*":
            self._found.unknown.add("syntax_error")
        elif level.clause == "table":
            level.clause = "condition"
        return symbol

    def _follows_a_bracketed_name(self) -> bool:
        """Whether this dot is that of `[Order Details].id`, where no value comes first that could take a subscript."""
        if self._tokens[self._next - 2].kind != "subscript" or key(self._tokens[self._next + 1]) == "(":
            return False
        if self._earlier == "by":  # PostgreSQL lets a column have that name, or `between`.
            return key(self._tokens[self._next - 4]) in ("group", "order", "partition")
        return self._earlier in words.BEFORE_A_VALUE - {"between"}

    def _open(self, level: _Level) -> None:
        inner = _Level(self._last)
        if level.clause == "table":
            level.clause, inner.clause = "alias", "table"
            if self._earlier == "rows":
                level.value = inner.value = self._new_value("")
        elif level.clause == "alias" and self._last == "alias":
            inner.columns_of = level.value
        elif level.clause == "with" and self._last in ("as", "materialized"):
            self._found.changes |= {key(self._tokens[self._next])} - words.QUERIES - {"("}
        self._levels.append(inner)

    def _name(self, token: Token, level: _Level) -> str:
        """Take in a word or a name, and return it if it may be a keyword."""
        is_a_variable = self._last in _SIGILS and not token.is_spaced
        parts = self._parts(token)
        word = key(token) if len(parts) == 1 else ""
        self._note_changes(word.lstrip("$"), level)
        word = "" if is_a_variable else word
        name, is_called = ".".join(map(_spelt, parts)), key(self._tokens[self._next]) == "("
        if level.clause == "alias" and level.value:
            level.value.aliases.add(_alias(name))
        if is_called and word in words.UNRESERVED and not self._is_syntax(word, level):
            self._call(parts)
        if self._changes_clause(word, level):
            return word
        if level.columns_of:
            level.columns_of.columns.add(name)
        if level.clause == "table":
            self._table(parts, level, is_called=is_called)
            return word
        if is_called and level.clause == "alias" and self._last in (")", "as", "ordinality"):
            return "alias"
        if is_called and not self._is_syntax(word, level):
            self._call(parts)
        elif len(parts) > 1:
            self._attributes.add((_alias(parts[-2].text), _spelt(parts[-1])))
            self._found.changes |= {folded(parts[-1].text)} & {"nextval"}
        return word

    def _parts(self, first: Token) -> list[Token]:
        """Return the parts of a dotted name. `@a. INTO` is none to MySQL, so it has no space in it."""
        parts, tokens = [first], self._tokens
        while key(tokens[self._next]) == "." and not tokens[self._next].is_spaced:
            skipped = 2 if tokens[self._next + 1] == Token("symbol", ".", is_spaced=False) else 1
            if (part := tokens[self._next + skipped]).is_spaced or part.kind not in ("word", "name"):
                break
            parts.append(part)
            self._next += skipped + 1
        return parts

    def _note_changes(self, word: str, level: _Level) -> None:
        last, changes = self._last, self._found.changes
        is_a_verb = word and level.clause == "with" and last == ")"
        is_for = last == "for" or (last == "key" and self._earlier in ("for", "no"))
        writes = word in words.WRITING and not (last == "on" and changes)
        writes |= word in words.WRITING_AFTER.get((self._earlier, last), ())
        if word in words.LOCKING or (word in ("update", "share") and is_for) or (last, word) == ("lock", "in"):
            changes.add("lock")
        elif (self._earlier, last, word) == ("next", "value", "for"):
            changes.add("nextval")
        elif writes or (is_a_verb and word not in _AFTER_A_CTE):
            changes.add(word)
        elif word in words.STARTING and self._next > 1 and last not in words.BEFORE_A_VALUE:
            is_a_hint = word == "use" and key(self._tokens[self._next]) in ("index", "key")
            is_a_price = word in ("open", "close") and last in ("*", "else")
            self._starts |= set() if is_a_hint or is_a_price else {word}

    def _changes_clause(self, word: str, level: _Level) -> bool:
        last, is_in_a_call = self._last, level.opener in words.WITH_FROM_INSIDE
        is_first = level.is_new or level.clause == "with"
        is_a_comparison = last == "distinct" and self._earlier in ("is", "not")
        if word == "with" and level.is_new:
            level.clause, level.opener = "with", ""
        elif word in words.AFTER_THE_TABLES and last not in ("for", "within"):
            level.clause, level.opener = "", "" if word == "select" else level.opener
        elif word in ("values", *words.WRITING - {"into"}) and is_first:
            level.clause = ""
        elif (
            word in words.BEFORE_A_TABLE
            or (word == "from" and (is_first or not is_in_a_call) and not is_a_comparison)
            or (word in words.STATEMENTS_ON_A_TABLE and is_first)
        ):
            level.clause, level.value = "table", None
        elif word == "on" and level.clause in _IN_FROM:
            level.clause = "condition"
        elif word == "in" and level.opener != "position":
            self._in()
        else:
            return level.clause == "table" and word in ("lateral", "only") and self._tokens[self._next].text != ","
        return True

    def _in(self) -> None:
        """SQLite takes `x IN name` for a query of that table."""
        start, token = self._next, self._tokens[self._next]
        if token.kind == "string":
            self._found.unknown.add("unnamed_table")
        elif token.kind in ("word", "name") and key(token) not in ("boolean", "natural", "share"):
            self._next += 1
            self._found.tables.add(".".join(map(_spelt, self._parts(token))))
            self._next = start

    def _table(self, parts: list[Token], level: _Level, *, is_called: bool) -> None:
        name, level.clause = ".".join(map(_spelt, parts)), "alias"
        own, following = folded(parts[-1].text), [*map(key, self._tokens[self._next : self._next + 2])]
        if key(parts[0]).startswith("$"):
            self._found.unknown.add("unnamed_table")
        if is_called:
            self._call(parts)
        elif following != ["as", "("]:  # That defines a window.
            self._found.tables.add(name)
        returns_rows = own in words.RETURNING_ROWS or own.startswith(("pragma_", "duckdb_"))
        if (is_called and not returns_rows) or name in words.VALUES_WITHOUT_PARENTHESES or name == "user":
            level.value = self._new_value(own)
            level.value.may_be_a_table = name == "user"

    def _new_value(self, name: str) -> _Value:
        self._values.append(_Value({_alias(name)}))
        return self._values[-1]

    def _is_syntax(self, word: str, level: _Level) -> bool:
        return (
            word in words.NO_FUNCTIONS
            or self._last in words.NO_FUNCTIONS_AFTER.get(word, ())
            or self._last in ("as", "into", "references")
            or level.clause == "with"
        )

    def _call(self, parts: list[Token]) -> None:
        """A quoted dot stays quoted, or `"pg_catalog.lower"` would pass for the built-in."""
        self._found.functions.add(".".join(f'"{each.text}"' if "." in each.text else _spelt(each) for each in parts))


def _alias(name: str) -> str:
    """PostgreSQL compares only the first 63 bytes."""
    return folded(name)[:15]


def _spelt(token: Token) -> str:
    return folded(token.text) if token.kind == "word" else token.text
