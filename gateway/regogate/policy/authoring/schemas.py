"""Schemas of the policy input and the settings, in the small subset that OPA's type checker reads."""

from collections import defaultdict
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from regogate.protocol import wire
from regogate.protocol.permits import LOCAL, Context
from regogate.protocol.wire import Json, JsonObject
from regogate.sessions.provenance.lessons import Origin
from regogate.tools.shape import Form, Shape
from regogate.tools.syntax import Syntax
from regogate.tools.tool import Tool

_MAX_DEPTH = 10
_SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}
_TEXT: JsonObject = {"type": "string"}
_NUMBER: JsonObject = {"type": "number"}
_FLAG: JsonObject = {"type": "boolean"}
_TEXT_OR_NULL: JsonObject = {"anyOf": [_TEXT, {"type": "null"}]}
_TEXTS: JsonObject = {"type": "array", "items": _TEXT}


def _object(members: JsonObject) -> JsonObject:
    # OPA takes an object with no listed member for one that may have any.
    return {"type": "object", "properties": members or {"(nothing)": {}}}


_VALUE = _object(
    {
        "path": {"type": "array"},
        "value": {},
        **dict.fromkeys(("kind", "role", "token"), _TEXT_OR_NULL),
        **dict.fromkeys(("domain", "scheme", "scope", "written", "hold", "alias", "sent_to"), _TEXT),
        **dict.fromkeys(("version", "prefix_length"), _NUMBER),
        "networks": _TEXTS,
        **dict.fromkeys(("embedded", "literal", "in_request", "implied", "requested", "own_site"), _FLAG),
        **dict.fromkeys(("origins", "echoes", "returned_by", "joined", "said_to_hold"), _TEXTS),
        "sources": _object(dict.fromkeys(get_args(Origin), _TEXTS)),
        "looks_like": _object(dict.fromkeys(("kind", "value", "domain", "scheme", "scope"), _TEXT)),
        "may_be_link": {"type": "boolean"},
    }
)
_PATH = _object(
    {"path": {"type": "array"}, "value": _TEXT, "absolute": _TEXT_OR_NULL, "is_base": _FLAG, "resolved": _FLAG}
    | {name: {"anyOf": [_TEXTS, {"type": "null"}]} for name in ("places", "contents")}
    | {"links": {"type": "array", "items": _object({"name": _TEXT, "target": _TEXT})}}
    | {"word": {"type": "object"}, "search": _TEXT, "kind": _TEXT, "matches": _TEXTS, "sensitive": {"type": "array"}}
    | {"revisions": _TEXTS, "has_secret": _FLAG}
)
_SESSION = _object(
    {"id": _TEXT, "opened_by": _TEXT_OR_NULL, "budgets": {"type": "object"}}
    | dict.fromkeys(("standing", "read_untrusted", "incomplete", "asks_for_tool"), _FLAG)
    | dict.fromkeys(("kinds", "tools", "approved", "refused"), _TEXTS)
)


def of_input(tools: Iterable[Tool], unpinned: Iterable[str] = ()) -> JsonObject:
    """Return the schema of `input` for a call of any of these tools, or of a local tool with one of these names."""
    calls: dict[str, dict[str, list[JsonObject]]] = defaultdict(lambda: defaultdict(list))
    for tool in tools:
        facts = _object({name: _plain(shape) for name, shape in tool.fact_shapes.items()})
        calls[tool.service][tool.operation].append(_object({"arguments": _plain(tool.arguments), "facts": facts}))
    for name in unpinned:
        calls[LOCAL][name].append(_object({"arguments": {"type": "object"}, "facts": _object({})}))
    texts = dict.fromkeys(("name", "executor", "service", "operation", "effect", "permission"), _TEXT)
    context = get_type_hints(Context)
    return _object(
        {
            "principal": _object({"id": _TEXT, "tenant": _TEXT, "permissions": _TEXTS}),
            "tool": _object(texts | {"local": _FLAG}),
            "call": _object(
                {
                    service: _object({name: _any_of(versions) for name, versions in operations.items()})
                    for service, operations in calls.items()
                }
            ),
            **{name: {"type": "array", "items": _VALUE} for name in ("values", "implied")},
            "defaults": {"type": "array", "items": {"type": "array"}},
            "as_sent": {"type": "array", "items": _object({"path": {"type": "array"}, "value": {}})},
            "paths": {"type": "array", "items": _PATH},
            **{name: _of_type(hint) for name, hint in get_type_hints(Syntax).items()},
            "local": _object({name: _of_type(context[name]) for name in Context.model_fields}),
            "session": _SESSION,
            "now": _NUMBER,
            "asks_for": _TEXT,
        }
    )


def of_data(value: Json) -> JsonObject:
    """Return a schema that has exactly the keys of `value`. What they hold may change type with the next edit."""
    return (
        _object({name: of_data(member) for name, member in value.items()}) if isinstance(value, dict) and value else {}
    )


def _of_type(hint: Json, depth: int = 0) -> JsonObject:
    """Return the schema of what a type annotation allows, as JSON."""
    origin: object = get_origin(hint) or hint
    parts = get_args(hint)
    if depth > _MAX_DEPTH:
        return {}
    if is_typeddict(hint):
        return _object({name: _of_type(member, depth + 1) for name, member in get_type_hints(hint).items()})
    if origin in (Union, UnionType, Literal):
        return _any_of([_of_type(type(each) if origin is Literal else each, depth) for each in parts])
    if origin in (list, tuple):
        return {"type": "array", "items": _any_of([_of_type(each, depth + 1) for each in parts if each is not ...])}
    if origin is dict:
        return {"type": "object"}
    return {"type": _SCALARS[hint]} if hint in _SCALARS else {}


def _plain(shape: Shape, depth: int = 0) -> JsonObject:
    if depth > _MAX_DEPTH:
        return {}
    return _any_of([_typed(form, name, depth) for form in shape.forms for name in sorted(form.types)])


def _typed(form: Form, name: str, depth: int) -> JsonObject:
    if name == "array":
        return {"type": name} | ({} if "prefixItems" in form.schema else {"items": _plain(form.item(0), depth + 1)})
    if name == "object" and not (form.member("(any other)") or form.schema.get("patternProperties")):
        return _object({key: _plain(member, depth + 1) for key, member in form.properties.items()})
    return {"type": "number" if name == "integer" else name}


def _any_of(schemas: list[JsonObject]) -> JsonObject:
    distinct = list({wire.canonical(each): each for each in schemas}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct} if distinct else {}
