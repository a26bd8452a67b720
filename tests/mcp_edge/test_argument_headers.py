"""Arguments that a schema asks clients to repeat in `Mcp-Param-*` headers."""

import pytest
from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

from regogate_agents.demo.stage import mcp_client

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


async def call(edge, arguments, mirrored, who="acme"):
    params = {"name": "test_headers", "arguments": arguments, "_meta": META}
    headers = [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", "test_headers")]
    headers += [("Authorization", f"Bearer {edge.keys[who]}"), *((f"Mcp-Param-{a}", b) for a, b in mirrored)]
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return (await edge.http.post(f"{edge.config.agent_port.url}/mcp", json=body, headers=headers)).json()


async def test_the_official_client_keeps_the_tool_and_calls_it(edge):
    arguments = {"region": " Zürich", "count": 3, "options": {"dry": True}}
    async with mcp_client(edge.config.agent_port.url, edge.keys["acme"]) as client:
        (schema,) = [tool.input_schema for tool in (await client.list_tools()).tools if tool.name == "test_headers"]
        assert not (await client.call_tool("test_headers", arguments)).is_error
    assert find_invalid_x_mcp_header(schema) is None
    assert set(x_mcp_header_map(schema).values()) == {"Region", "Count", "Dry"}
    assert edge.lab_writes == [arguments]


@pytest.mark.parametrize(
    ("arguments", "mirrored"),
    [
        ({"region": "eu"}, []),
        ({"region": "eu"}, [("Region", "us")]),
        ({"region": "eu"}, [("Region", "eu"), ("Region", "us")]),
        ({}, [("Region", "eu")]),
        ({"count": 10}, [("Count", "1e1")]),
        ({"count": 2**53 + 1}, [("Count", str(2**53))]),
        ({"options": {"dry": False}}, [("Dry", "true")]),
        ({"options": '{"dry": false}'}, []),
        ({"ratio": 1}, [("Ratio", "2")]),
    ],
)
async def test_a_call_that_its_headers_misstate_does_not_run(edge, arguments, mirrored):
    assert (await call(edge, arguments, mirrored))["error"]["code"] == -32020
    assert edge.lab_writes == []


async def test_headers_do_not_give_away_a_hidden_tool(edge):
    reply = await call(edge, {"region": "eu"}, [], who="reader")
    assert reply["result"]["structuredContent"]["reasons"][0]["code"] == "unknown_tool"
    assert edge.lab_writes == []
