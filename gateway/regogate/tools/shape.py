"""Reads a JSON Schema alongside a value, through `$ref`, `allOf`, `anyOf` and `oneOf`.

Each part of a schema is normalised when it is first needed, and then kept. Equal parts share one `Shape`, so a
recursive schema becomes a cycle, and no value can make it grow.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import jsonschema_rs

from regogate.protocol.wire import Json, JsonObject, Number, pointed_at, scalars

_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    Number: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_KEYWORDS = {
    "x-kind": "[a-z][a-z0-9_]*",
    "x-role": "destination|target|object|message",
    "x-syntax": "shell|sql|none",
    "x-tokens": "keep|restore|refuse",
}

SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
SCHEMAS = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf")
"""The keywords that hold further schemas."""

_MAX_HOPS = 32
_ENCODED_FORMATS = ("binary", "byte", "base64", "base64url")


class _Root:
    """A whole schema, and the shapes of its parts."""

    def __init__(self, schema: JsonObject | bool, names: Mapping[str, str] | None = None) -> None:
        self.schema = schema if isinstance(schema, dict) else {}
        self.names = names or {}
        self._shapes: dict[tuple[str, ...], Shape] = {}

    def shape(self, *schemas: JsonObject | bool) -> "Shape":
        """Return the one shape for all of these together."""
        parts = [(repr(part), part) for schema in schemas for part in _parts(schema)]
        # Where recursive schemas extend each other, each level repeats a part. Only its first and last place count.
        first = {text: index for index, (text, _) in reversed(list(enumerate(parts)))}
        last = {text: index for index, (text, _) in enumerate(parts)}
        kept = [parts[index] for index in sorted({*first.values(), *last.values()})]
        shape = Shape(kept[0][1] if len(kept) == 1 else {"allOf": [part for _, part in kept]}, self)
        return self._shapes.setdefault(tuple(text for text, _ in kept), shape)


class Form:
    """One alternative of a schema, with all that applies to it merged."""

    def __init__(self, schema: JsonObject, root: _Root, *, may_be_free_form: bool) -> None:
        self.schema = schema
        self._root, self._may_be_free_form = root, may_be_free_form

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that this form admits."""
        if declared := self.schema.get("type"):
            names = {declared} if isinstance(declared, str) else set(declared)
        elif choices := [self.schema["const"]] if "const" in self.schema else self.schema.get("enum"):
            names = {_TYPE_NAMES[type(choice)] for choice in choices}
        else:
            names = set(_TYPE_NAMES.values())
        return frozenset(names | {"integer"} if "number" in names else names)

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        """The shapes of the named members."""
        return {name: self._root.shape(schema) for name, schema in self.schema.get("properties", {}).items()}

    @cached_property
    def required(self) -> list[str]:
        """The members that must be present."""
        return list(self.schema.get("required", ()))

    @cached_property
    def optional(self) -> frozenset[str]:
        """The named members that may be left out."""
        return frozenset(self.properties.keys() - self.required)

    @cached_property
    def with_defaults(self) -> dict[str, "Shape"]:
        """The optional members whose default is not null."""
        return {
            name: shape
            for name, shape in self.properties.items()
            if name in self.optional and shape.keyword("default") is not None
        }

    @cached_property
    def own_names(self) -> dict[str, str]:
        """For each member that models know by another name: that name, and its own."""
        return {self._root.names[name]: name for name in self.properties if name in self._root.names}

    def member(self, name: str) -> "Shape | None":
        """Return the shape of a member. An object that lists some members has no others unless it says so."""
        if name in self.properties:
            return self.properties[name]
        if name in self.own_names:
            return self.properties[self.own_names[name]]
        return next((shape for matches, shape in self.other_members if matches(name)), None)

    def item(self, index: int) -> "Shape":
        """Return the shape of an array's item."""
        return self.items[min(index, len(self.items) - 1)]

    @cached_property
    def other_members(self) -> list[tuple[Callable[[str], bool], "Shape"]]:
        """The shapes of the members that are not named, each with the test of their keys."""
        # The validator's own patterns, since Python reads some of them otherwise, or not at all.
        tests: list[tuple[Callable[[str], bool], Json]] = [
            (jsonschema_rs.validator_for({"pattern": pattern}).is_valid, schema)
            for pattern, schema in self.schema.get("patternProperties", {}).items()
        ]
        others = self.schema.get("additionalProperties", self._may_be_free_form and not (self.properties or tests))
        if others is not False:
            tests.append((lambda _: True, others))
        return [(matches, self._root.shape(schema)) for matches, schema in tests]

    @cached_property
    def items(self) -> list["Shape"]:
        """The shapes of an array's first items, and then that of all the others."""
        first, rest = self.schema.get("prefixItems", []), self.schema.get("items", {})
        if isinstance(rest, list):
            first, rest = rest, self.schema.get("additionalItems", {})
        # A keyword on a list, such as its kind, holds for each item.
        inherited = {key: value for key, value in self.schema.items() if key.startswith("x-")}
        return [self._root.shape(schema, inherited) for schema in (*first, rest)]

    def suits(self, value: JsonObject) -> bool:
        """Whether an object has this form's members and its constant tags."""
        return all(name in value or self._root.names.get(name) in value for name in self.required) and all(
            (shape := self.member(name)) is not None
            and any(form.schema.get("const", member) == member for form in shape.forms)
            for name, member in value.items()
        )


class Shape:
    """What a schema says about one place in a value."""

    def __init__(self, schema: JsonObject | bool, root: _Root | None = None) -> None:
        self._schema = schema
        self._root = root or _Root(schema)
        self._may_be_free_form = True

    @classmethod
    def of_arguments(cls, schema: JsonObject, names: Mapping[str, str]) -> "Shape":
        """Return the shape of a tool's arguments, which models know by `names`. If it lists none, it takes none."""
        shape = cls(schema, _Root(schema, names))
        shape._may_be_free_form = False
        return shape

    @cached_property
    def forms(self) -> list[Form]:
        """The alternatives."""
        return [
            Form(schema, self._root, may_be_free_form=self._may_be_free_form)
            for schema in self._expand(self._schema, 0)
        ]

    @cached_property
    def _forms_by_type(self) -> dict[type, list[Form]]:
        return {each: [form for form in self.forms if name in form.types] for each, name in _TYPE_NAMES.items()}

    def admits(self, value: Json) -> bool:
        """Whether the value's type is one that is wanted here."""
        return bool(self._forms_by_type[type(value)])

    def form_for(self, value: Json) -> Form | None:
        """Return the alternative that applies to `value`."""
        forms = self._forms_by_type[type(value)]
        if len(forms) > 1 and isinstance(value, dict):
            forms = [form for form in forms if form.suits(value)] or forms
        return forms[0] if forms else None

    def keyword(self, name: str) -> Json:
        """Return a keyword's value from the first alternative that has it."""
        return self._keywords.get(name)

    @cached_property
    def _keywords(self) -> JsonObject:
        return {name: value for form in reversed(self.forms) for name, value in form.schema.items()}

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """Every `x-kind` that a value here must have one of, in order."""
        return () if self.keyword("x-suggested") else self._kinds

    @cached_property
    def suggested_kinds(self) -> tuple[str, ...]:
        """The kinds that only tell policy about a value that fits. They neither change nor refuse one."""
        return self._kinds if self.keyword("x-suggested") else ()

    @cached_property
    def _kinds(self) -> tuple[str, ...]:
        declared = [form.schema.get("x-kind", []) for form in self.forms]
        return tuple(dict.fromkeys(kind for each in declared for kind in ([each] if isinstance(each, str) else each)))

    @cached_property
    def defaults_to_null(self) -> bool:
        """Whether leaving this out is declared to mean null."""
        return self._keywords.get("default", False) is None

    @cached_property
    def is_encoded(self) -> bool:
        """Whether this is content, such as an image, that can't be read as text."""
        return bool(self.keyword("contentEncoding")) or self.keyword("format") in _ENCODED_FORMATS

    @cached_property
    def says_anything(self) -> bool:
        """Whether there is any keyword here at all."""
        return any(form.schema for form in self.forms)

    def _expand(self, schema: JsonObject | bool, hops: int) -> list[JsonObject]:
        if isinstance(schema, bool):
            return [{}] if schema else []
        if hops > _MAX_HOPS:
            raise ValueError("a `$ref` leads back to itself")
        parts = [self._expand(part, hops + 1) for part in schema.get("allOf", ())]
        if "$ref" in schema:
            parts.append(self._expand(pointed_at(self._root.schema, schema["$ref"]), hops + 1))
        for choice in ("anyOf", "oneOf"):
            if choice in schema:
                parts.append([form for branch in schema[choice] for form in self._expand(branch, hops + 1)])
        forms = [{key: value for key, value in schema.items() if key not in ("allOf", "anyOf", "oneOf", "$ref")}]
        for part in parts:
            forms = [_merge(inner, outer) for outer in forms for inner in part]
        return forms


def check_keywords(schema: Json, in_keys: bool = False) -> None:
    """Raise `ValueError` at one of our keywords that would guard nothing, or a reference that can't be followed."""
    for part in schema if isinstance(schema, list) else ():
        check_keywords(part, in_keys)
    if not isinstance(schema, dict):
        return
    if isinstance(reference := schema.get("$ref"), str) and reference != "#" and not reference.startswith("#/"):
        raise ValueError(f"the `$ref` {reference} is not a pointer into the same schema")
    for name in schema.keys() & _KEYWORDS:
        for value in schema[name] if name == "x-kind" and isinstance(schema[name], list) else [schema[name]]:
            if not isinstance(value, str) or not re.fullmatch(_KEYWORDS[name], value):
                raise ValueError(f"{name} is {value!r}, but must match {_KEYWORDS[name]}")
        if in_keys:
            raise ValueError(f"{name} can't be put on an object's keys; use a list")
    for name in schema.keys() & SCHEMAS_BY_NAME:
        if isinstance(schema[name], dict):  # An old draft does not check what is under `$defs`.
            check_keywords(list(schema[name].values()), in_keys)
    for name in schema.keys() & {*SCHEMAS, "propertyNames"}:
        check_keywords(schema[name], in_keys or name == "propertyNames")


def keywords_in(schema: Json, name: str) -> set[str]:
    """Return every value that one of our keywords has anywhere in a schema."""
    return {
        value
        for path, value in scalars(schema)
        if name in path[-2:] and isinstance(value, str) and (path[-1] == name or isinstance(path[-1], int))
    }


def _parts(schema: JsonObject | bool) -> Iterator[JsonObject | bool]:
    if isinstance(schema, dict) and schema.keys() == {"allOf"}:
        for each in schema["allOf"]:
            yield from _parts(each)
    else:
        yield schema


def _merge(inner: JsonObject, outer: JsonObject) -> JsonObject:
    merged = inner | outer
    if "properties" in inner and "properties" in outer:
        first, second = inner["properties"], outer["properties"]
        shared = {name: {"allOf": [first[name], second[name]]} for name in first.keys() & second.keys()}
        merged["properties"] = first | second | shared
    if isinstance(inner.get("items"), dict) and isinstance(outer.get("items"), dict):
        merged["items"] = {"allOf": [inner["items"], outer["items"]]}
    if "required" in inner and "required" in outer:
        merged["required"] = [*inner["required"], *outer["required"]]
    return merged
