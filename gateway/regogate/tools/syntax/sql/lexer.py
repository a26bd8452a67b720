"""Splits a text into statements and tokens, once for each way in which a database may read it.

Dialects disagree on where a string, a name or a comment ends, so what one skips another may run. sqlglot's tokenizers
are more lenient than the servers, and so are not asked.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

MOST_TOKENS = 5000


class Token(NamedTuple):
    """A word, a quoted name, a string, a number, a subscript, a symbol, or something odd."""

    kind: str
    text: str
    """A name without its quotes. Empty for a string. For an odd one, the reason why it can't be read."""
    is_spaced: bool
    """Whether white space or a comment comes before it."""


Tokens = tuple[Token, ...]


class Reading(NamedTuple):
    """What one dialect makes of a text."""

    statements: tuple[Tokens, ...]
    is_whole: bool
    """Whether every quote is closed."""
    quoted_placeholder: bool


class Dialect(NamedTuple):
    """A server's rules, in one of its modes."""

    grammars: tuple[str, ...]
    """sqlglot's names for it."""
    pattern: re.Pattern[str]
    nests_comments: bool


def _quoted(mark: str, *, backslashes: bool = False) -> str:
    inner = rf"[^{mark}\\]++|\\." if backslashes else f"[^{mark}]++"
    return f"{mark}(?:{inner}|{mark}{mark})*+{mark}"


_STRING, _ESCAPED_STRING = _quoted("'"), _quoted("'", backslashes=True)
_NAME, _ESCAPED_NAME = _quoted('"'), _quoted('"', backslashes=True)
_TICKED = _quoted("`")
# Where these are no quoted names they are mistakes, whatever words they have.
_PLAINLY_BRACKETED = r"(?<=\.)\[[\w ]++\]|\[[\w ]++\](?=\.\[)"
_PLAINLY_TICKED = r"`(?:[\w .%/]|-(?!-)|\([\w %*]*+\))++`"
_TO_ANY_BREAK, _TO_LINE_FEED = r"--[^\n\r]*+", r"--[^\n]*+"
_NEXT_LINE = rf"(?:[ \t\f]|{_TO_ANY_BREAK})*+[\n\r](?:[ \t\f\n\r]|{_TO_ANY_BREAK})*+"
_DOLLARS = r"(?P<tag>\$(?:[A-Za-z_][A-Za-z0-9_]*+)?\$).*?(?P=tag)"
# A string that goes on in the next line keeps the escapes of its first part.
_POSTGRES_STRINGS = f"[eE]{_ESCAPED_STRING}(?:{_NEXT_LINE}{_ESCAPED_STRING})*+|{_DOLLARS}"
_DUCKDB_STRINGS = f"[eE]{_ESCAPED_STRING}|{_DOLLARS}|{_STRING}"
_POSTGRES_OPENERS = r"[eE]'|\$(?:[A-Za-z_][A-Za-z0-9_]*+)?\$"
_MYSQL_COMMENT = r"(?:#|--(?=[\x00-\x20]|\Z))[^\n]*+"
_IN_A_VARIABLE = r"(?:[\w$]|[^\x00-\x7f]|::)"
_TCL_VARIABLE = rf"[$@:#]{_IN_A_VARIABLE}{{1,100}}+\([^\t-\r )]*+\)?"
_TRIPLE = "|".join(rf"{mark * 3}(?:[^\\]|\\.)*?{mark * 3}" for mark in "'\"")
_ORACLE_STRING = r"[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<mark>[^\[{(<]).*?(?P=mark))'"
_NUMBER = r"0[xX][0-9A-Fa-f]++|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?|\$[0-9]++"


def _dialect(
    grammars: str, strings: str, names: str, comment: str, openers: str = "['\"]", *, nests: bool = False
) -> Dialect:
    kinds = {
        "space": r"[ \t\n\r\f]++",
        "comment": comment,
        "block": r"/\*",
        "odd_escape": '[uU]&(?=")',
        "string": strings,
        "name": f"{names}|{_PLAINLY_TICKED}|{_PLAINLY_BRACKETED}",
        "odd_name": f"[$@:#]{_IN_A_VARIABLE}{{101}}",
        "unclosed": f"{_STRING}|['\"]|{openers}",
        "subscript": r"\[[\w ]++\]",
        # Servers end the number in `1e`, `0xa` or `1into` at different places.
        "number": rf"(?>{_NUMBER})(?![\w$])",
        "odd_number": rf"(?>{_NUMBER})",
        "word": r"[^\W\d][\w$]*+|\$[A-Za-z0-9_$]*+(?![^\x00-\x7f])",
        "symbol": r"::|[-+*/<>=~!@#%^&|?:;,.()\[\]{}]",
        "odd_character": ".",
    }
    pattern = re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in kinds.items()), re.DOTALL)
    return Dialect((*grammars.split(),), pattern, nests)


_BRACKETED = r"\[(?:[^\]]++|\]\])*+\]"
DIALECTS = (
    _dialect("postgres", f"{_POSTGRES_STRINGS}|{_STRING}", _NAME, _TO_ANY_BREAK, _POSTGRES_OPENERS, nests=True),
    _dialect("duckdb", _DUCKDB_STRINGS, f"{_NAME}|{_TICKED}", _TO_ANY_BREAK, f"`|{_POSTGRES_OPENERS}", nests=True),
    _dialect("mysql", _ESCAPED_STRING, f"{_ESCAPED_NAME}|{_TICKED}", _MYSQL_COMMENT, "`"),
    _dialect("sqlite", f"{_STRING}|{_TCL_VARIABLE}", rf"{_NAME}|{_TICKED}|\[[^\]]*+\]", _TO_LINE_FEED, r"[`\[]"),
    _dialect("tsql", _STRING, f"{_NAME}|{_BRACKETED}", _TO_LINE_FEED, r"\[", nests=True),
    _dialect("", _STRING, f"{_NAME}|{_BRACKETED}", _TO_ANY_BREAK, r"\[", nests=True),
    # PostgreSQL without standard_conforming_strings, and MySQL with ANSI_QUOTES or NO_BACKSLASH_ESCAPES.
    _dialect("", f"{_POSTGRES_STRINGS}|{_ESCAPED_STRING}", _NAME, _TO_ANY_BREAK, _POSTGRES_OPENERS, nests=True),
    _dialect("", _ESCAPED_STRING, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, "`"),
    _dialect("", _STRING, f"{_NAME}|{_TICKED}", _MYSQL_COMMENT, "`"),
    # Snowflake, BigQuery and Oracle.
    _dialect("", rf"{_ESCAPED_STRING}|\$\$.*?\$\$", _NAME, r"(?:--|//)[^\n\r]*+", r"\$\$"),
    _dialect(
        "", f"{_TRIPLE}|{_ESCAPED_STRING}", f"{_ESCAPED_NAME}|{_quoted('`', backslashes=True)}", r"(?:--|#)[^\n\r]*+"
    ),
    _dialect("", f"{_ORACLE_STRING}|{_STRING}", _NAME, _TO_LINE_FEED, "[nN]?[qQ]'"),
)

_CONTESTED = re.compile(r"""[\\`\[#$]|--|/[*/]|'''|\"""|[qQ]'|[@:]""")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_RUNS_IN_MYSQL = re.compile(r"/\*(?:[Mm]?!|\+)")
_PLACEHOLDER = re.compile(r"%[sbt(]|\?|\$[0-9]|(?<![:\w]):[A-Za-z_]")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def folded(word: str) -> str:
    """Return a word in lower case. Only ASCII changes, since `str.lower` would make a `k` of the Kelvin sign."""
    return word.lower() if word.isascii() else word.translate(_LOWER)


def readings(text: str) -> dict[Reading, list[str]]:
    """Return each different reading, with the grammars that may fit it."""
    if not _CONTESTED.search(text):
        return {_read(text, DIALECTS[0]): [name for each in DIALECTS for name in each.grammars]}
    found: dict[Reading, list[str]] = {}
    for dialect in DIALECTS:
        found.setdefault(_read(text, dialect), []).extend(dialect.grammars)
    return found


def _read(text: str, dialect: Dialect) -> Reading:
    statements: list[list[Token]] = [[]]
    is_spaced, is_whole, has_placeholder, count = True, True, False, 0
    for kind, written in _pieces(text, dialect):
        if (count := count + (kind != "space")) > MOST_TOKENS:
            statements[-1].append(Token("odd", "too_long", is_spaced))
            break
        if kind in ("comment", "string", "name") and _PLACEHOLDER.search(written):
            has_placeholder = True
        if kind == "unclosed":
            # The rest is taken for code, since SQLite acts on a PRAGMA even before it meets the mistake.
            if not is_whole:
                statements[-1].append(Token("odd", "syntax_error", is_spaced))
                break
            is_whole, is_spaced = False, True
            continue
        if written == ";":
            statements.append([])
        elif kind not in ("space", "comment"):
            statements[-1].append(_token(kind, written, is_spaced=is_spaced))
        is_spaced = kind in ("space", "comment") or written == ";"
    return Reading(tuple((*each,) for each in statements if each), is_whole, has_placeholder)


def _pieces(text: str, dialect: Dialect) -> Iterator[tuple[str, str]]:
    start = 0
    while match := dialect.pattern.match(text, start):
        kind, end = match.lastgroup or "", match.end()
        if kind == "block":
            kind = "executable_comment" if _RUNS_IN_MYSQL.match(text, start) else "comment"
            end = _end_of_comment(text, end, nests=dialect.nests_comments)
        yield kind, text[start:end]
        start = end


def _end_of_comment(text: str, start: int, *, nests: bool) -> int:
    """SQLite runs a statement whose last comment is never closed."""
    if not nests:
        return end + 2 if (end := text.find("*/", start)) >= 0 else len(text)
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, start):
        if not (depth := depth + (1 if mark[0] == "/*" else -1)):
            return mark.end()
    return len(text)


def _token(kind: str, written: str, *, is_spaced: bool) -> Token:
    if kind == "name":
        return Token(kind, written[1:-1].replace(written[-1] * 2, written[-1]), is_spaced)
    if kind in ("word", "number", "symbol", "subscript"):
        return Token(kind, written, is_spaced)
    if kind == "string":
        return Token(kind, "", is_spaced)
    return Token("odd", "odd_text" if kind.startswith("odd") else kind, is_spaced)
