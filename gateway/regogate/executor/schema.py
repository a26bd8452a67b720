"""From a typed function to JSON Schemas, and Regogate's own schema keywords as annotations."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from regogate.executor.calls import Call
from regogate.protocol import wire
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import Json, JsonObject

AsyncFunction = Callable[..., Awaitable[Any]]


class Keyword:
    """Adds one keyword to a field's schema, as in `Annotated[str, Kind("email")]`."""

    def __init__(self, name: str, value: Json) -> None:
        self._keyword: JsonObject = {name: value}

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {**handler(schema), **self._keyword}


class Kind(Keyword):
    """`x-kind`: what sort of value this is, such as `ip` or `email`. With several, the first that fits."""

    def __init__(self, kind: str, *others: str) -> None:
        super().__init__("x-kind", [kind, *others] if others else kind)


class Role(Keyword):
    """`x-role`: the part that an argument plays in the action."""

    def __init__(self, role: Literal["destination", "target", "object", "message"]) -> None:
        super().__init__("x-role", role)


class Tokens(Keyword):
    """`x-tokens`, for free text: `restore` takes any token with no hold, `keep` passes them on, `refuse` takes none."""

    def __init__(self, mode: Literal["keep", "restore", "refuse"]) -> None:
        super().__init__("x-tokens", mode)


class Syntax(Keyword):
    """`x-syntax`, on text that policy reads as `input.shell` or `input.sql`. With `none`, its name suggests neither."""

    def __init__(self, syntax: Literal["shell", "sql", "none"]) -> None:
        super().__init__("x-syntax", syntax)


class LowerCase(Keyword):
    """`x-case: lower`, on text whose case means nothing, so that `USD` and `usd` are one action."""

    def __init__(self) -> None:
        super().__init__("x-case", "lower")


class Alias(Keyword):
    """`x-alias`, on an id: one that starts with `prefix` is another name for the id in `field` of the tool's `fact`.

    The gateway puts that id in its place, so that retries, locks, policy and the tool all see one name.
    """

    def __init__(self, prefix: str, *, fact: str, field: str) -> None:
        super().__init__("x-alias", {"prefix": prefix, "fact": fact, "field": field})


class Incidental(Keyword):
    """`x-incidental`, on an optional choice that only labels a write: calls that differ in it alone are retries."""

    def __init__(self) -> None:
        super().__init__("x-incidental", True)


class System(Keyword):
    """`x-trust: system`, on a result field that neither an outsider nor an agent can write."""

    def __init__(self) -> None:
        super().__init__("x-trust", "system")


class Created(Keyword):
    """`x-trust: created`, on the id or name of an object that the call made, and that did not exist before."""

    def __init__(self) -> None:
        super().__init__("x-trust", "created")


class Owned(Keyword):
    """`x-trust: owned`, on the id or name of an object of the user's own.

    With `owner`, only where that field of the same record holds one of the names in the principal's `acts_for`.
    """

    def __init__(self, owner: str | None = None) -> None:
        super().__init__("x-trust", "owned")
        self._keyword |= {"x-owner": owner} if owner else {}


class Material(Keyword):
    """`x-material`, on a fact or a part of one: if it changes while a call is held, the approval is void."""

    def __init__(self) -> None:
        super().__init__("x-material", True)


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        # As text, "1_000" would reach policy as a string and the function as a number.
        described = super().decimal_schema(schema)
        return dict(described["anyOf"][0]) if self.mode == "validation" else described

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        # Policy must see every default, also one that a factory makes.
        factory: Any = schema.get("default_factory")
        return factory() if factory else super().get_default_value(schema)


class TypedFunction:
    """An async function that takes and returns JSON by way of its annotations."""

    def __init__(self, function: AsyncFunction) -> None:
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""
        if not inspect.iscoroutinefunction(function):
            raise SetupError(f"`{self.name}` must be an `async def` function")
        hints = get_type_hints(function, include_extras=True)
        self._function = function
        self._call_parameters: list[str] = []
        self.parameters: list[str] = []
        declared: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(name)
            if hint is None or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise SetupError(f"`{self.name}`: `{name}` must be a named parameter with a type annotation")
            if (get_origin(hint) or hint) is Call:
                self._call_parameters.append(name)
                continue
            self.parameters.append(name)
            declared[f"field_{name}"] = _field(name, hint, parameter.default)
        self._arguments = create_model(self.name, __config__=ConfigDict(extra="forbid"), **declared)
        self._result: TypeAdapter[Any] = TypeAdapter(hints.get("return", Any))

    def arguments_schema(self) -> JsonObject:
        """Return the schema of the arguments, as one object."""
        schema: JsonObject = self._arguments.model_json_schema(schema_generator=_Schemas)
        del schema["title"]
        return schema

    def result_schema(self) -> JsonObject:
        """Return the schema of the result."""
        return self._result.json_schema(mode="serialization", schema_generator=_Schemas)

    def bind(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        """Check `arguments` with no coercion, and return the call, not yet started."""
        parsed = self._parse(arguments)
        named = {name: getattr(parsed, f"field_{name}") for name in self.parameters}
        return self._function(**named, **dict.fromkeys(self._call_parameters, call))

    def _parse(self, arguments: JsonObject) -> Any:
        """Pydantic reads a fraction as a float even for a `Decimal`, so those are given to it as text."""
        parsed = self._arguments.model_validate_json(wire.dumps(arguments), strict=True)
        exact = {
            name: _with_decimals_as_text(sent, getattr(parsed, f"field_{name}")) for name, sent in arguments.items()
        }
        return parsed if exact == arguments else self._arguments.model_validate_json(wire.dumps(exact), strict=True)

    def bind_own(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        """Like `bind`, with only those of a tool's arguments that this function takes."""
        return self.bind({name: value for name, value in arguments.items() if name in self.parameters}, call)

    def encode(self, result: Any) -> Json:
        """Return `result` as JSON, cut down to the fields of the declared type."""
        return self._result.dump_python(self._result.validate_python(result), mode="json", by_alias=True)


def _with_decimals_as_text(sent: Json, read: Any) -> Json:
    if isinstance(read, BaseModel):
        read = {field.alias or name: getattr(read, name) for name, field in type(read).model_fields.items()}
    elif is_dataclass(read):
        read = {field.name: getattr(read, field.name) for field in fields(read)}
    if isinstance(sent, dict) and isinstance(read, dict):
        return {name: _with_decimals_as_text(member, read.get(name)) for name, member in sent.items()}
    if isinstance(sent, list) and isinstance(read, list | tuple) and len(sent) == len(read):
        return list(map(_with_decimals_as_text, sent, read))
    if isinstance(sent, list) and isinstance(read, set | frozenset) and all(type(each) is Decimal for each in read):
        return list(map(str, sent))
    return str(sent) if isinstance(read, Decimal) else sent


def _field(name: str, hint: Any, default: Any) -> Any:
    # An alias lets a parameter be called `schema` or `copy`, which pydantic keeps for itself.
    return (Annotated[hint, Field(alias=name)], ... if default is inspect.Parameter.empty else default)
