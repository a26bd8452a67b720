"""Turns an MCP result into the JSON that the gateway tokenizes."""

from mcp import types

from regogate.protocol import wire
from regogate.protocol.wire import Json, JsonObject

_ATTACHMENTS = "_attachments"
_HOLDER: JsonObject = {
    "properties": {_ATTACHMENTS: {"items": {"properties": {"data": {"contentEncoding": "base64"}}}}},
    "additionalProperties": True,
}


def schema_of(tool: types.Tool) -> JsonObject:
    """Return the tool's result schema, with the place where `value_of` puts binary content."""
    schema = tool.output_schema or {}
    parts = schema.get("allOf")
    return {**schema, "allOf": [*(parts if isinstance(parts, list) else ()), {**_HOLDER, "items": _HOLDER}]}


def value_of(result: types.CallToolResult) -> Json:
    """Return the structured content, or else the text, with any binary content attached."""
    value = result.structured_content
    if value is None:
        parts = [_parsed(text) for text in _texts(result)]
        parts += [
            {"type": each.type, "name": each.name, "uri": each.uri}
            for each in result.content
            if isinstance(each, types.ResourceLink)
        ]
        value = parts[0] if len(parts) == 1 else parts or None
    attachments = [attachment for each in result.content if (attachment := _attachment(each))]
    if not attachments:
        return value
    # Beside the value rather than around it, so that the config's paths still lead to its fields.
    if isinstance(value, list):
        return [*value, {_ATTACHMENTS: attachments}]
    fields = value if isinstance(value, dict) else {} if value is None else {"text": value}
    return {**fields, _ATTACHMENTS: attachments}


def complaint_of(result: types.CallToolResult) -> str:
    """Return what a result that is an error says."""
    structured = "" if result.structured_content is None else wire.dumps(result.structured_content).decode()
    return "\n".join(_texts(result)) or structured or "no reason given"


def _texts(result: types.CallToolResult) -> list[str]:
    holders = (each.resource if isinstance(each, types.EmbeddedResource) else each for each in result.content)
    return [each.text for each in holders if isinstance(each, types.TextContent | types.TextResourceContents)]


def _parsed(text: str) -> Json:
    # A bare number stays text: 1.10 may be a version, and sixteen digits a card for the scanner to find.
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return wire.loads(text.encode())
    except (wire.BadJson, UnicodeEncodeError):
        return text


def _attachment(block: types.ContentBlock) -> JsonObject | None:
    if isinstance(block, types.ImageContent | types.AudioContent):
        return {"type": block.type, "mime_type": block.mime_type, "data": block.data}
    if isinstance(block, types.EmbeddedResource) and isinstance(blob := block.resource, types.BlobResourceContents):
        return {"type": "blob", "mime_type": blob.mime_type, "uri": blob.uri, "data": blob.blob}
    return None
