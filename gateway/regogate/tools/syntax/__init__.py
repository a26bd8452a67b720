"""Arguments that policy can read as structure. Reading one neither changes nor hides it.

An argument is read if its `x-syntax` says so, or else if its name does. A parser is loaded when it is first needed.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from regogate.protocol import tool_names
from regogate.protocol.wire import Json, JsonObject, Path
from regogate.tools.shape import Shape
from regogate.tools.syntax.shell_types import Script
from regogate.tools.syntax.sql_types import Query
from regogate.tools.tool import Tool

_BY_NAME = dict.fromkeys(("command", "cmd"), "shell") | dict.fromkeys(("sql", "query", "statement"), "sql")


class Syntax(NamedTuple):
    """`input.shell` and `input.sql`."""

    shell: tuple[Script, ...] = ()
    sql: tuple[Query, ...] = ()


def read(tool: Tool, arguments: JsonObject) -> Syntax:
    """Return the structure of a call's commands and statements. It never raises: what can't be read says so."""
    scripts, queries = [], []
    for path, syntax, value in _found_in(arguments, tool.arguments, ()):
        if syntax == "shell":
            from regogate.tools.syntax import shell

            scripts.append(shell.read(value, [*path]))
        elif syntax == "sql":
            from regogate.tools.syntax import sql

            queries.append(sql.read(value, [*path]))
    return Syntax(tuple(scripts), tuple(queries))


def _found_in(value: Json, shape: Shape, path: Path, name: str = "") -> Iterator[tuple[Path, str, str]]:
    if isinstance(value, str):
        if syntax := shape.keyword("x-syntax") or _by_name(name):
            yield path, syntax, value
    elif isinstance(value, dict | list) and (form := shape.form_for(value)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = form.member(key) if isinstance(key, str) else form.item(key)
            if inner and isinstance(member, str | dict | list):
                yield from _found_in(member, inner, (*path, key), key[-100:] if isinstance(key, str) else name)


@lru_cache(maxsize=4096)
def _by_name(name: str) -> str | None:
    return _BY_NAME.get(tool_names.last_word(name))
