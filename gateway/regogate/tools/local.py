"""The tools that run in an agent's own process. One needs no pin: without one it is a write with no schema."""

from collections.abc import Mapping
from functools import lru_cache

from regogate.protocol.manifest import Manifest, Operation
from regogate.protocol.permits import CALL, LOCAL
from regogate.protocol.wire import JsonObject
from regogate.tools import coding_agents
from regogate.tools.tool import Tool

_ANYTHING: JsonObject = {"type": "object", "additionalProperties": True}
_UNPINNED = Operation(description="", effect="write", permission=CALL, arguments=_ANYTHING, result={})


def pinned(manifests: Mapping[str, Manifest]) -> dict[str, Tool]:
    """Return the local tools in the pins by their full names, or raise `SetupError`."""
    operations = manifests[LOCAL].operations if LOCAL in manifests else {}
    # No back end could be asked for facts, and the one permission is that of every local tool.
    fixed = {"facts": {}, "permission": CALL, "reconciles": False, "method": "tools/call"}
    tools = (_tool(LOCAL, name, each.model_copy(update=fixed)) for name, each in operations.items())
    return {tool.name: tool for tool in tools}


@lru_cache(maxsize=1024)
def unpinned(full_name: str) -> Tool:
    """Return a tool of which nothing is known but its name, and for a coding agent's own, what that name says."""
    owner, _, name = full_name.partition(".")
    return _tool(owner, name, _UNPINNED.model_copy(update=coding_agents.definition_of(owner, name)))


def _tool(owner: str, name: str, definition: Operation) -> Tool:
    manifest = Manifest.model_construct(service=LOCAL, wraps=True, operations={name: definition})
    return Tool(LOCAL, manifest, name, frozenset("*"), local_name=f"{owner}.{name}")
