"""`nullable: true` admits null wherever it stands, and changes a pin only where it must."""

import json

import jsonschema_rs
import pytest

from regogate.executor import Executor, Foreign, WrapperSettings, adopt
from regogate.tools.shape import Shape
from regogate_agents import openapi

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
NAME = {"$ref": "#/components/schemas/Name"}
COMPONENTS = {"schemas": {"Name": TEXT}}


def from_mcp(schema, **rules):
    executor, arguments = Executor("app"), {"properties": {"body": schema}, "components": COMPONENTS}
    assert adopt(executor, WrapperSettings(tools={"it": rules}), [Foreign("it", "", arguments, arguments, None)]) == []
    return executor.tools["it"].operation


@pytest.fixture
def from_openapi(tmp_path):
    def read(schema):
        content = {"content": {"application/json": {"schema": schema}}}
        paths = {"/a": {"put": {"operationId": "it", "requestBody": content, "responses": {"200": content}}}}
        (tmp_path / "a.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths, "components": COMPONENTS}))
        settings = openapi.executor_type.settings(document=tmp_path / "a.json", url="http://127.0.0.1:1", tools=["it"])
        return openapi.executor_type.make("app", settings).tools["it"].operation

    return read


def admits(operation, value):
    return jsonschema_rs.is_valid(operation.arguments, {"body": value})


@pytest.mark.parametrize(
    "schema",
    [
        TEXT,
        NAME,
        {"enum": ["a"]},
        {"const": "a"},
        TEXT | {"enum": ["a"]},
        {"oneOf": [TEXT, NUMBER]},
        {"oneOf": [TEXT | {"nullable": True}, NUMBER | {"nullable": True}]},
        {"anyOf": [TEXT, NUMBER]},
        TEXT | {"allOf": [NAME]},
    ],
    ids=json.dumps,
)
def test_null_is_admitted_and_nothing_else(schema, from_openapi):
    for read in (from_mcp, from_openapi):
        nullable, plain = read(schema | {"nullable": True}), read(schema)
        assert [admits(nullable, value) for value in (None, "a", [])] == [True, True, False]
        assert Shape(nullable.arguments).forms[0].member("body").admits(None)
        assert not admits(plain, None)
    assert from_mcp(schema | {"nullable": True}).result["properties"]["body"] == schema | {"nullable": True}


@pytest.mark.parametrize(
    "schema",
    [{}, {"anyOf": [TEXT, {"type": "null"}]}, {"enum": ["a", None]}, {"allOf": [{"minLength": 1}]}],
    ids=json.dumps,
)
def test_a_schema_that_admitted_null_is_pinned_as_before(schema, from_openapi):
    assert from_mcp(schema | {"nullable": True}).arguments["properties"]["body"] == schema | {"nullable": True}
    assert from_openapi(schema | {"nullable": True}).digest == from_openapi(schema).digest


def test_a_reference_follows_what_it_pointed_at():
    inner = {"type": "object", "properties": {"a/b": TEXT}}
    other = {"$ref": "#/properties/body/properties/one/allOf/0/properties/a~1b"}
    operation = from_mcp({"properties": {"one": {"nullable": True, "allOf": [inner]}, "other": other}})
    assert [admits(operation, {"one": None, "other": value}) for value in ("a", None)] == [True, False]


def test_a_mark_inside_a_nullable_object_holds_for_every_object():
    schema = {"type": "object", "nullable": True, "allOf": [{"type": "object", "properties": {"to": TEXT}}]}
    body = Shape(from_mcp(schema, arguments={"body.to": {"kind": "email"}}).arguments).forms[0].member("body")
    assert body.form_for({"to": "a", "extra": 1}).member("to").kinds == ("email",)
