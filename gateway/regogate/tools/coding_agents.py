"""What the gateway knows of the tools that Claude Code, Codex and Gemini CLI have built in."""

from regogate.protocol.wire import JsonObject

_READING = {
    "claude-code": {"Read", "Glob", "Grep"},
    "gemini": {"read_file", "read_many_files", "list_directory", "glob", "grep_search"},
}


def definition_of(hook: str, tool: str) -> JsonObject:
    """Return the fields of `Operation` in which a tool differs from one that nothing is known of."""
    return {"effect": "read"} if tool in _READING.get(hook, ()) else {}
