"""Which arguments of a call are paths. No pin says so, so that every pinned tool gets its paths resolved."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal

from regogate.protocol import tool_names, wire
from regogate.protocol.calls import Refusal
from regogate.protocol.paths import GivenPath, PathQuery
from regogate.protocol.permits import is_from_a_hook
from regogate.tools import coding_agents, hook_paths
from regogate.tools.arguments import Action

MAX_PATHS = 10_000

_Use = Literal["base", "path", "text"] | None

_LOOKS_LIKE_ONE = re.compile(r"\s*(?:/|(?:~[\w-]*|\.\.?)(?:/|\Z)|file:)", re.IGNORECASE)
_BASE = re.compile(r"cwd|workdir|(repository|project|workspace|work|working|base|root) (path|directory|root)")
_PATH = re.compile(r"(.* )?(path|file|directory|filepath|(file|path|dir|directory) ?name)")
_EITHER_END = re.compile(r"source|src|from|destination|dest|dst|to|target|(old|new) name")
_TEXT = re.compile(r"(.* )?(content|text|body|message|str|string|line|data|pattern|query|regex)")
_MOVING = frozenset({"move", "rename", "copy", "mv", "cp"})


def query_for(action: Action) -> PathQuery | None:
    """Return what to ask the executor, if the call has a path. Raises `Refusal` if it has too many."""
    operation = action.tool.operation
    given = [*islice(_given_in(action), MAX_PATHS + 1)]
    if not given:
        return None
    if len(given) > MAX_PATHS:
        raise Refusal("invalid_arguments", f"A call can have at most {MAX_PATHS:,} paths. Split it up.")
    takes_folders_whole = not (_MOVING | tool_names.DELETING).isdisjoint(tool_names.words(operation))
    return PathQuery(paths=given, with_contents=action.tool.writes and takes_folders_whole)


def only_look_like_paths(query: PathQuery, action: Action) -> bool:
    """Whether no argument's name says that it is a path, as with a chat's `/help`."""
    return not any(_use_at(each.path, action.tool.operation) in ("base", "path") for each in query.paths)


def is_a_path(text: str, path: Sequence[str | int], tool: str) -> bool:
    """Whether the text at this place in a tool's arguments is taken for a path."""
    use = _use_at(path, tool)
    return use in ("base", "path") or bool(not use and _LOOKS_LIKE_ONE.match(text))


def _given_in(action: Action) -> Iterator[GivenPath]:
    tool, arguments = action.tool.operation, action.spelt() if action.as_sent else action.arguments
    if not is_from_a_hook(action.tool.name):
        yield from _paths_in(arguments, tool)
    elif tool in coding_agents.ON_FILES:
        yield from hook_paths.in_arguments(tool, arguments)
    elif tool not in coding_agents.BOOKKEEPING:
        yield from hook_paths.in_script(action)
        yield from _paths_in({name: value for name, value in arguments.items() if name != "command"}, tool)


def _paths_in(value: wire.Json, tool: str, path: wire.Path = ()) -> Iterator[GivenPath]:
    if isinstance(value, str):
        if is_a_path(value, path, tool):
            yield GivenPath(path=[*path], value=value, is_base=len(path) == 1 and _use_at(path, tool) == "base")
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and _LOOKS_LIKE_ONE.match(key):  # As in `files: {"/a/b": "its content"}`.
                yield GivenPath(path=[*path, key], value=key)
            yield from _paths_in(member, tool, (*path, key))


def _use_at(path: Sequence[str | int], tool: str) -> _Use:
    name = wire.last_key(path)
    return None if _LOOKS_LIKE_ONE.match(name) else _use(name, tool)


@lru_cache(maxsize=4096)
def _use(argument: str, tool: str) -> _Use:
    name = " ".join(map(tool_names.singular, tool_names.words(argument)))
    if _BASE.fullmatch(name):
        return "base"
    if _PATH.fullmatch(name) or (_EITHER_END.fullmatch(name) and not _MOVING.isdisjoint(tool_names.words(tool))):
        return "path"
    return "text" if _TEXT.fullmatch(name) else None
