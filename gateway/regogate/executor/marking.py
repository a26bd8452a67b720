"""Puts Regogate's keywords into a schema that someone else wrote."""

from urllib.parse import unquote

from regogate.protocol.wire import Json, JsonObject

_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("default", "const", "enum", "examples")
_MAX_HOPS = 32


def marked(schema: JsonObject, keywords: dict[str, JsonObject], *, may_add: bool = False) -> JsonObject:
    """Return `schema` with keywords at dotted paths. Raises `ValueError` at a path that it lacks, unless `may_add`."""
    for path, added in keywords.items():
        changed = _mark(schema, schema, path.split("."), added, 0)
        if changed is None and not may_add:
            raise ValueError(
                f"it has no argument `{path}`; it has: {', '.join(schema.get('properties', ())) or 'none'}"
            )
        schema = changed or {**schema, "allOf": [*schema.get("allOf", ()), _skeleton(path.split("."), added)]}
    return schema


def unmarked(schema: Json) -> Json:
    """Return `schema` without `x-` keywords. Those that steer the gateway must come from the config alone."""
    if isinstance(schema, list):
        return [unmarked(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value
        if key in _DATA
        else {name: unmarked(each) for name, each in value.items()}
        if key in _NAMED_SCHEMAS and isinstance(value, dict)
        else unmarked(value)
        for key, value in schema.items()
        if not key.startswith("x-")
    }


def _mark(node: Json, root: JsonObject, path: list[str], added: JsonObject, hops: int) -> JsonObject | None:
    if not path:
        return {**(node if isinstance(node, dict) else {}), **added}
    if not isinstance(node, dict) or hops > _MAX_HOPS:
        return None
    if (reference := node.get("$ref")) is not None:
        # Copied in, because the same definition may stand for other fields too.
        rest = {key: value for key, value in node.items() if key != "$ref"}
        return _mark({**_resolved(root, reference), **rest}, root, path, added, hops + 1)
    changes: JsonObject = {}
    if path[0] in node.get("properties", {}):
        member = _mark(node["properties"][path[0]], root, path[1:], added, 0)
        changes |= {} if member is None else {"properties": {**node["properties"], path[0]: member}}
    if (items := _mark(node.get("items"), root, path, added, hops + 1)) is not None:
        changes["items"] = items
    for key in node.keys() & {"allOf", "anyOf", "oneOf"}:
        branches = [_mark(branch, root, path, added, hops + 1) for branch in node[key]]
        if any(branch is not None for branch in branches):
            changes[key] = [old if new is None else new for old, new in zip(node[key], branches, strict=True)]
    return {**node, **changes} if changes else None


def _skeleton(path: list[str], added: JsonObject) -> JsonObject:
    if not path:
        return added
    holder = {"properties": {path[0]: _skeleton(path[1:], added)}, "additionalProperties": True}
    return {**holder, "items": holder}


def _resolved(root: JsonObject, reference: str) -> JsonObject:
    node: Json = root
    try:
        for part in reference.split("/")[1:] if reference.startswith("#") else [reference]:
            key = unquote(part).replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
        return dict(node)
    except (LookupError, TypeError):
        raise ValueError(f"the `$ref` {reference} does not point into the same schema") from None
