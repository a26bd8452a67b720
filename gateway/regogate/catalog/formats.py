"""Tool definitions as each model API wants them."""

from collections.abc import Callable

from regogate.catalog.tools import Tool
from regogate.protocol.wire import JsonObject


def _anthropic(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.definition.description,
        "input_schema": tool.definition.arguments,
    }


def _openai(tool: Tool) -> JsonObject:
    definition = tool.definition
    function = {"name": tool.name, "description": definition.description, "parameters": definition.arguments}
    return {"type": "function", "function": function}


def _mcp(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.definition.description,
        "inputSchema": tool.definition.arguments,
        # To MCP, "not destructive" means "only adds", which the effect `write` does not promise.
        "annotations": {"readOnlyHint": not tool.writes, "destructiveHint": tool.writes},
    }


FORMATS: dict[str, Callable[[Tool], JsonObject]] = {"anthropic": _anthropic, "openai": _openai, "mcp": _mcp}
