"""Tool definitions as each model API wants them."""

from collections.abc import Callable

from regogate.catalog import tokens
from regogate.catalog.shape import SCHEMAS, SCHEMAS_BY_NAME
from regogate.catalog.tools import Tool
from regogate.protocol.wire import Json, JsonObject

_OF_REAL_VALUES = ("pattern", "format", "minLength", "maxLength", "enum", "const", "minimum", "maximum", "examples")


def _admitting_tokens(schema: Json, takes_tokens: bool = False) -> Json:
    """Loosen what a token would fail, since clients validate too. The gateway checks the real value in full."""
    if isinstance(schema, list):
        return [_admitting_tokens(each, takes_tokens) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kinds = [kind] if isinstance(kind := schema.get("x-kind", []), str) else kind
    takes_tokens = takes_tokens or bool(kinds) or schema.get("x-tokens") == "restore"
    shown = {key: value for key, value in schema.items() if not (takes_tokens and key in _OF_REAL_VALUES)}
    for key in shown.keys() & SCHEMAS_BY_NAME:
        shown[key] = {name: _admitting_tokens(each) for name, each in shown[key].items()}
    for key in shown.keys() & SCHEMAS:
        shown[key] = _admitting_tokens(shown[key], takes_tokens)
    if takes_tokens and "oneOf" in shown:
        shown["anyOf"] = shown.pop("oneOf")  # Loosened, more than one may match.
    if takes_tokens and "$ref" in shown:
        shown["anyOf"] = [{"$ref": shown.pop("$ref")}, {"type": "string"}]
    types = [declared] if isinstance(declared := shown.get("type", []), str) else declared
    if takes_tokens and {"integer", "number"} & set(types) and "string" not in types:
        shown["type"] = [*types, "string"]
    if kinds or schema.get("x-tokens") == "restore":
        named = " or ".join(f"{tokens.prefix(kind)}_…" for kind in kinds)
        note = f"Takes a token ({named}) or a real value." if kinds else "Tokens in it become their real values."
        shown["description"] = f"{shown.get('description', '')} {note}".strip()
    return shown


def _anthropic(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.definition.description,
        "input_schema": _admitting_tokens(tool.definition.arguments),
    }


def _openai(tool: Tool) -> JsonObject:
    definition = tool.definition
    parameters = _admitting_tokens(definition.arguments)
    function = {"name": tool.name, "description": definition.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _mcp(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.definition.description,
        "inputSchema": _admitting_tokens(tool.definition.arguments),
        # To MCP, "not destructive" means "only adds", which the effect `write` does not promise.
        "annotations": {"readOnlyHint": not tool.writes, "destructiveHint": tool.writes},
    }


FORMATS: dict[str, Callable[[Tool], JsonObject]] = {"anthropic": _anthropic, "openai": _openai, "mcp": _mcp}
