"""The JSON Schema of a function's arguments, as the client sends them."""

from collections.abc import Sequence
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

from pydantic import ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from regogate.protocol.wire import JsonObject

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        return dict(super().decimal_schema(schema)["anyOf"][0])  # It is sent as a number.


def schema_of(parameters: Sequence[Parameter]) -> JsonObject:
    """Return one object's schema. It has none of the function's defaults, which each call sends and may be secret."""
    fields: dict[str, Any] = {}
    for each in parameters:
        hint = _describable(each.annotation)
        hint = list[hint] if each.kind is Parameter.VAR_POSITIONAL else hint  # type: ignore[valid-type]
        # An alias lets a parameter be called `schema` or `copy`, which pydantic keeps for itself.
        fields[f"field_{each.name}"] = (Annotated[hint, Field(alias=each.name, validation_alias=each.name)], ...)
    model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
    schema: JsonObject = model.model_json_schema(schema_generator=_Schemas)
    del schema["title"]
    # One with no annotation may be a framework's context, which is not sent.
    needed = [each for each in parameters if each.default is Parameter.empty and each.annotation is not Any]
    schema["required"] = [each.name for each in needed if each.kind not in _VARIADIC]
    for each in parameters:
        if each.kind is Parameter.VAR_KEYWORD:
            schema["additionalProperties"] = schema["properties"].pop(each.name) or True
    return schema


def _describable(hint: Any) -> Any:
    """A type that has no schema admits anything, and keeps its marks."""
    try:
        create_model("Probe", it=(hint, ...)).model_json_schema(schema_generator=_Schemas)
    except Exception:  # A type's own schema hook may raise anything.
        marks = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
        return Annotated[Any, *marks] if marks else Any
    return hint
