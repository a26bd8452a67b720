"""A gateway with the tools that the official conformance suite calls by name."""

import dataclasses

import pytest

from regogate.executor import Executor, Failed
from support.site import running_site

POLICY = """package regogate.policy.fixtures

allow contains "fixture" if input.tool.service in {"test", "json"}
"""
SCHEMA_2020_12 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "place", "type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {"type": "string"}, "email": {"type": "string"}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
MIRRORED = {
    "type": "object",
    "properties": {
        "region": {"type": "string", "x-mcp-header": "Region"},
        "count": {"type": "integer", "x-mcp-header": "Count"},
        "options": {"type": "object", "properties": {"dry": {"type": "boolean", "x-mcp-header": "Dry"}}},
        # MCP forbids each of these.
        "ratio": {"type": "number", "x-mcp-header": "Ratio"},
        "twin": {"type": "string", "x-mcp-header": "region"},
        "spaced": {"type": "string", "x-mcp-header": "Not a name"},
        "tags": {"type": "array", "items": {"type": "string", "x-mcp-header": "Tag"}},
    },
}


def give_schema(executor, name, schema):
    tool = executor.tools[name]
    executor.tools[name] = dataclasses.replace(tool, operation=tool.operation.model_copy(update={"arguments": schema}))


def fixture_executors(writes):
    test, json = Executor("test"), Executor("json")

    @test.tool(effect="read", permission="lab")
    async def simple_text() -> str:
        """Returns text."""
        return "This is a simple text response for testing."

    @test.tool(effect="read", permission="lab")
    async def error_handling() -> str:
        """Always fails."""
        raise Failed("This tool always fails.")

    @test.tool(effect="read", permission="lab")
    async def logging_tool() -> str:
        """Sends no log messages."""
        return "done"

    @test.tool(effect="read", permission="lab")
    async def streaming_elicitation() -> str:
        """Sends no requests of its own."""
        return "done"

    @test.tool(permission="lab")
    async def headers(region: str = "", count: int = 0, options: dict | None = None) -> None:
        """Has its arguments repeated in headers."""
        writes().append({"region": region, "count": count, "options": options})

    @json.tool(effect="read", permission="lab")
    async def schema_2020_12_tool() -> None:
        """Is only ever listed."""

    give_schema(test, "headers", MIRRORED)
    give_schema(json, "schema_2020_12_tool", SCHEMA_2020_12)
    return {"test": test, "json": json}


@pytest.fixture(scope="session")
async def shared_fixture_site(tmp_path_factory):
    more = {name: (executor, {}) for name, executor in fixture_executors(lambda: site.lab_writes).items()}
    async with running_site(tmp_path_factory.mktemp("mcp"), more) as site:
        await site.edit_policy("regogate/policy/fixtures/fixtures.rego", POLICY)
        yield site


@pytest.fixture
def edge(shared_fixture_site):
    shared_fixture_site.lab_writes.clear()
    shared_fixture_site.executors["lab"].released.clear()
    return shared_fixture_site
