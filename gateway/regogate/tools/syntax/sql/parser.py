"""Parses a statement with sqlglot, which shows that it is well formed and which tables it reads and writes.

sqlglot gets the lexer's tokens without the text of strings, quoted names and comments, so it can't end them elsewhere.
"""

import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.parser import Parser

from regogate.tools.syntax.sql.budget import Steps
from regogate.tools.syntax.sql.lexer import Tokens, folded
from regogate.tools.syntax.sql.outline import key

log = logging.getLogger(__name__)
logging.getLogger("sqlglot").addFilter(lambda _: False)  # Its warnings quote the statement.

_PLACEHOLDER = re.compile(r"""%\(\w+\)s|%s\b|(?<![\w$])\$\w+|(?<![:\w"'`\]]):[^\W\d]\w*|\?[0-9]+|(?<![<@])@@?\w+""")
_READS = (exp.Query, exp.Values)
_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Alter, exp.TruncateTable, exp.Into)


class Tables(NamedTuple):
    """What a statement names."""

    read: set[str]
    written: set[str]
    defined: set[str]
    """The references to what a `WITH` defines."""


def tables(tokens: Tokens, grammar: str, steps: Steps, *, writes: bool) -> Tables | None:
    """Return None if the statement does not parse, or if sqlglot finds a write where none is expected."""
    dialect, names = Dialect.get_or_raise(grammar), dict[str, int]()
    if steps.left < 0 or not (bounded := _bounded(dialect.parser_class)):
        return None
    text = _PLACEHOLDER.sub(" p ", "".join(_written(tokens, dialect, names, writes=writes)))
    try:
        parser = bounded(dialect=dialect)
        parser.steps = steps
        (tree,) = parser.parse(dialect.tokenize(text), text)
        if tree is None or tree.find(exp.Command):
            return None
        if not writes and (not isinstance(tree, _READS) or tree.find(*_WRITES, exp.Lock)):
            return None
        return _tables(tree, [*names])
    except Exception:  # On odd input it raises nearly anything.
        return None


@cache
def _bounded(base: type[Parser]) -> Any:
    """Return a parser that gives up when its `steps` run out. Its own `max_nodes` misses some backtracking."""

    def advance(self: Any, times: int = 1) -> None:
        self.steps.left -= 1
        if self.steps.left < 0:
            raise TimeoutError
        move(self, times)

    try:
        move, bounded = base._advance, type(base.__name__, (base,), {"_advance": advance})
        bounded()
    except (AttributeError, TypeError):
        log.error("This build of sqlglot can't be used, so all SQL waits. If `sqlglotc` is installed, uninstall it.")
        return None
    return bounded


def _written(tokens: Tokens, dialect: Dialect, names: dict[str, int], *, writes: bool) -> Iterator[str]:
    parser = dialect.parser_class
    for token, following in zip(tokens, (*map(key, tokens[1:]), ""), strict=True):
        yield " " * token.is_spaced
        upper = token.text.upper() if token.kind == "word" else ""
        if token.kind == "name":
            yield f"{dialect.IDENTIFIER_START}{names.setdefault(token.text, len(names))}{dialect.IDENTIFIER_END}"
        elif token.kind in ("string", "subscript"):
            yield "'1'" if token.kind == "string" else "[1]"
        elif upper == "REPLACE" and token is tokens[0]:
            yield "INSERT"
        elif upper == "TABLE" and not writes:
            yield "SELECT * FROM "
        elif (
            following == "("
            and upper in parser.FUNCTIONS
            and upper not in parser.FUNCTION_PARSERS
            and _is_free(upper, dialect)
        ):
            yield "f"  # It checks the arguments of a function that it knows, and may copy them at each level.
        else:
            yield token.text


def _is_free(word: str, dialect: Dialect) -> bool:
    return word not in dialect.tokenizer_class.KEYWORDS


def _tables(tree: exp.Expr, names: list[str]) -> Tables:
    found = Tables(set(), set(), set())
    targets = {id(each) for node in tree.find_all(*_WRITES, exp.Copy) for each in _targets(node)}
    for table in tree.find_all(exp.Table):
        if isinstance(table.this, exp.Identifier | exp.Dot):
            name = ".".join(
                names[int(each.name)] if each.args.get("quoted") else folded(each.name) for each in table.parts
            )
            (found.written if id(table) in targets else found.defined if _is_defined(table) else found.read).add(name)
    return found


def _targets(node: exp.Expr) -> list[exp.Expr]:
    """Return the tables that a statement changes. Of several that it joins, MySQL may change any."""
    if isinstance(node, exp.Copy) and not node.args.get("kind"):
        return []
    own = [
        node.this,
        *(node.args.get("tables") or ()),
        *(node.expressions if isinstance(node, exp.TruncateTable) else ()),
    ]
    own = [each.this if isinstance(each, exp.Schema) else each for each in own]
    own = [each.args.get("table") if isinstance(each, exp.Index) else each for each in own]
    named = [each for each in own if isinstance(each, exp.Table)]
    joined = [join.this for each in named for join in each.args.get("joins") or ()]
    aliased = [each for each in node.find_all(exp.Table) if each.alias and each.alias in {own.name for own in named}]
    return [*named, *joined, *aliased]


def _is_defined(table: exp.Table) -> bool:
    """Whether every dialect takes it for a name that a `WITH` defines, as it is spelt and where it stands."""
    if len(table.parts) > 1:
        return False
    inner: exp.Expr = table
    before: exp.Expr = table
    while outer := inner.parent:
        visible: list[exp.Expr] = []
        if isinstance(outer, exp.With):
            visible = outer.expressions[: inner.index or 0]
            if outer.recursive and isinstance(before, exp.Union) and _is_within(table, before.expression):
                visible.append(inner)
        elif (own := outer.args.get("with_")) and own is not inner:
            visible = own.expressions
        if any(each.args["alias"].this.args == table.this.args for each in visible):
            return True
        before, inner = inner, outer
    return False


def _is_within(node: exp.Expr | None, ancestor: exp.Expr) -> bool:
    while node and node is not ancestor:
        node = node.parent
    return node is not None
