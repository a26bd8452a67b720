"""Arguments that policy can read as structure. Reading one neither changes nor hides it.

An argument is read if its `x-syntax` says so, or else if its name does. A parser is loaded when it is first needed.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from regogate.protocol import tool_names
from regogate.protocol.permits import is_from_a_hook
from regogate.protocol.wire import Json, JsonObject, Path
from regogate.protocol.words import wordset
from regogate.tools.shape import Shape
from regogate.tools.syntax.shell_types import Script
from regogate.tools.syntax.sql_types import Query
from regogate.tools.tool import Tool

_BY_NAME = dict.fromkeys(("command", "cmd", "cmdline", "commandline", "argv"), "shell") | dict.fromkeys(
    ("sql", "query", "statement"), "sql"
)
_SHELL_TOOLS = wordset("shell bash sh zsh terminal")
_SQL_TOOLS = wordset("sql db database postgres postgresql pg mysql mariadb sqlite mssql duckdb")
_ARGUMENT_LISTS = ("args", "arguments", "argv")


class Syntax(NamedTuple):
    """`input.shell` and `input.sql`."""

    shell: tuple[Script, ...] = ()
    sql: tuple[Query, ...] = ()


class _Found(NamedTuple):
    path: Path
    syntax: str
    value: str | list[Json]
    """A text, or a program and its arguments."""
    is_certain: bool = True
    more: Json = None
    """The `args` beside a command."""


def read(tool: Tool, arguments: JsonObject) -> Syntax:
    """Return the structure of a call's commands and statements. It never raises: what can't be read says so."""
    scripts, queries, budget, sql_budget = [], [], None, None
    every = [*_found_in(arguments, tool.arguments, (), "", tool.name)]
    for found in every:
        if found.syntax == "shell":
            from regogate.tools.syntax import shell
            from regogate.tools.syntax.shell.findings import budget_for

            budget = budget or budget_for(sum(len(str(each.value)) + len(str(each.more)) for each in every))
            is_bash = is_from_a_hook(tool.name) or not {"bash", "zsh"}.isdisjoint(tool_names.words(tool.name))
            scripts.append(shell.read(found.value, [*found.path], found.more, posix=not is_bash, budget=budget))
        elif found.syntax == "sql" and isinstance(found.value, str):
            from regogate.tools.syntax import sql
            from regogate.tools.syntax.sql.budget import Budget

            sql_budget = sql_budget or Budget()
            if query := sql.read(found.value, [*found.path], is_certain=found.is_certain, budget=sql_budget):
                queries.append(query)
    return Syntax(tuple(scripts), tuple(queries))


def _found_in(value: Json, shape: Shape, path: Path, name: str, tool: str) -> Iterator[_Found]:
    if isinstance(value, str | list):
        declared = shape.keyword("x-syntax")
        syntax, is_certain = (declared, True) if declared else _by_name(name, tool)
        if syntax in ("shell", "sql") and (isinstance(value, str) or (syntax == "shell" and _is_argv(name, value))):
            yield _Found(path, syntax, value, is_certain)
            return
    if isinstance(value, dict | list) and (form := shape.form_for(value)):
        more = _arguments_in(value) if isinstance(value, dict) else None
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = form.member(key) if isinstance(key, str) else form.item(key)
            if inner and isinstance(member, str | dict | list):
                for found in _found_in(member, inner, (*path, key), key[-100:] if isinstance(key, str) else name, tool):
                    is_member = isinstance(value, dict) and len(found.path) == len(path) + 1
                    yield found._replace(more=more) if is_member and not _is_argument_list(str(key)) else found


def _arguments_in(value: JsonObject) -> Json:
    """Return the `args` of an object. If it has several, their order is not known."""
    given = [member for name, member in value.items() if member and _is_argument_list(name)]
    return True if given[1:] else next(iter(given), None)


def _is_argument_list(name: str) -> bool:
    return name.lower().endswith(_ARGUMENT_LISTS) and not name.lower().endswith("kwargs")


def _is_argv(name: str, value: list[Json]) -> bool:
    """`command: [...]` is one program with its arguments, and `commands: [...]` is several scripts."""
    is_plural = name.lower().endswith("s") and not _is_argument_list(name)
    return not is_plural and any(isinstance(each, str) for each in value)


@lru_cache(maxsize=4096)
def _by_name(name: str, tool: str) -> tuple[str | None, bool]:
    """Return the syntax that an argument's name suggests, and whether there is no doubt of it."""
    word, about = tool_names.last_word(name), tool_names.words(tool)
    if tool_names.words(name)[-2:] == ("command", "line") or (word == "script" and _SHELL_TOOLS.intersection(about)):
        return "shell", True
    return _BY_NAME.get(word), word == "sql" or not _SQL_TOOLS.isdisjoint(about)
