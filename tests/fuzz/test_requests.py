"""Damaged call bodies and MCP messages, through the whole gateway: the back end gets what was sent, or nothing."""

import json
from base64 import b64encode
from uuid import uuid4

import pytest
from hypothesis import strategies as st

from fuzz.documents import UNREADABLE, damaged, reading
from fuzz.search import search_beside_servers
from regogate.executor import Executor
from regogate.tools.catalog import WAIT_TOOL
from support.permits import PRINCIPALS
from support.site import running_site

# The tools that the lab's policy allows: each argument's type, and the defaults.
TOOLS = {
    "lab_note": ({"text": str, "tags": list}, {"text": "", "tags": None}),
    "lab_prune": ({"everything": bool}, {"everything": True}),
    "shop_order": ({"item": str, "count": int}, {}),
}
CALLS = [
    ("lab_note", {"text": "call 203.0.113.45", "tags": ["a", "b"]}),
    ("shop_order", {"item": "bolt", "count": 7}),
    ("lab_wipe", {}),
    ("lab_prune", {"everything": False}),
]
WORDS = [*TOOLS, "lab_wipe", "lab_hidden", "LAB_NOTE", "lab_note ", "tool", "arguments", "text", "count", "tenant"]
REFUSED = object()

OLD, NEW, META = "2025-11-25", "2026-07-28", "io.modelcontextprotocol/"
METHODS = ["tools/call", "tools/list", "initialize", "ping", "server/discover", "notifications/initialized"]
MCP_WORDS = [*WORDS, *METHODS, OLD, NEW, WAIT_TOOL, "id", "name", "_meta", "inputResponses", f"{META}protocolVersion"]
HEADERS = ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Text", "traceparent"]


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    shop = Executor("lab")

    @shop.tool(permission="lab")
    async def order(item: str, count: int) -> None:
        """Allowed."""
        site.lab_writes.append({"item": item, "count": count})

    changes = {"more": {"shop": (shop, {})}, "principals": PRINCIPALS}
    async with running_site(tmp_path_factory.mktemp("fuzz"), **changes) as site:
        yield site


def as_type(wanted, value):
    """Mend a value as docs/agents.md says."""
    if isinstance(value, str) and wanted is not str:
        value = reading(value.encode())
    elif wanted is int and type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    is_right = type(value) is wanted and (wanted is not list or all(type(item) is str for item in value))
    return value if is_right else REFUSED


def writes_for(tool, arguments):
    """Return what the back end must see of a call."""
    arguments = as_type(dict, {} if arguments is None else arguments)
    if not isinstance(tool, str) or tool not in TOOLS or arguments is REFUSED:
        return []
    types, defaults = TOOLS[tool]
    if arguments.keys() - types.keys():
        return []
    meant = defaults | {name: as_type(types[name], value) for name, value in arguments.items() if value is not None}
    if meant.keys() != types.keys() or REFUSED in meant.values() or meant.get("everything"):
        return []
    return [{"note": meant["text"], "tags": meant["tags"]} if tool == "lab_note" else meant]


async def send(site, path, data, headers=None):
    """Return the response, what the body says, and the back end's writes."""
    site.lab_writes.clear()
    # With no key of its own, a call could be taken for a retry of an earlier one.
    response = await site.agent("POST", path, content=data, headers={"Idempotency-Key": uuid4().hex} | (headers or {}))
    assert response.status_code < 500
    assert "internal_error" not in response.text
    assert "tokenizing_failed" not in response.text
    return response, reading(data.removeprefix(b"\xef\xbb\xbf"), depth=32), list(site.lab_writes)


def assert_same(writes, expected):
    assert json.dumps(writes, sort_keys=True) == json.dumps(expected, sort_keys=True)  # Here 1, 1.0 and true differ.


async def test_a_call_body_runs_exactly_as_it_reads_or_not_at_all(site):
    async def check(data):
        response, body, writes = await send(site, "/v1/calls", data)
        if not (isinstance(body, dict) and type(body.get("tool")) is str and body.keys() <= {"tool", "arguments"}):
            code = "bad_json" if body is UNREADABLE else "bad_request"
            assert (response.status_code, response.json()["error"]["code"], writes) == (400, code, [])
            return "refused"
        assert_same(writes, writes_for(body["tool"], body.get("arguments")))
        assert response.json()["status"] == ("succeeded" if writes else "denied")
        assert len(await site.records(response)) == (2 if writes else 1)
        return response.json()["status"]

    bodies = st.sampled_from([{"tool": tool, "arguments": arguments} for tool, arguments in CALLS])
    await search_beside_servers(damaged(bodies, WORDS), check, examples=50, reaching=["succeeded", "denied", "refused"])


@pytest.mark.full
async def test_a_permit_has_exactly_the_arguments_that_its_request_reads_as(site):
    async def check(data):
        response, body, _ = await send(site, "/v1/permits", data)
        await site.gateway.definitions.save()
        if (status := response.json().get("status", "refused")) == "permitted":
            assert_same(response.json()["arguments"], body.get("arguments", {}))
        return status

    context, definition = {"hook": "codex", "cwd": "/a"}, {"arguments": {"properties": {"path": {"default": "/a"}}}}
    bodies = [
        {"tool": "update_plan", "arguments": {"plan": [{"step": "call 203.0.113.45"}]}, "context": context},
        {"tool": "Bash", "arguments": {"command": "rm -r b"}, "context": context, "paths": []},
        {"tool": "note", "arguments": {"path": "/a"}, "paths": [{"path": ["path"], "value": "/a"}]},
        {"tool": "note", "definition": definition},
    ]
    words = ["tool", "arguments", "context", "paths", "places", "definition", "hook", "command", "path", "/a"]
    requests = damaged(st.sampled_from(bodies), words)
    await search_beside_servers(requests, check, examples=30, reaching=["permitted", "denied", "refused"])


def encoded(header):
    return f"=?base64?{b64encode(header.encode()).decode()}?="


def exchange(revision, method, params):
    """Return damaged forms of one good message, each with its headers and what those say."""
    headers = {"MCP-Protocol-Version": revision}
    if revision == NEW:
        params = params | {"_meta": {f"{META}protocolVersion": NEW, f"{META}clientCapabilities": {}}}
        headers |= {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
    message = {"method": method, "params": params, "id": 7, "jsonrpc": "2.0"}
    values = st.none() | st.sampled_from([*TOOLS, *METHODS, OLD, NEW, "", "é", "\0"])
    changes = st.dictionaries(st.sampled_from(HEADERS), values, min_size=1, max_size=2)
    changed = st.sampled_from([False, False, False, True]).flatmap(lambda change: changes if change else st.just({}))
    said = changed.map(lambda change: {name: text for name, text in (headers | change).items() if text is not None})
    return st.tuples(damaged(st.just(message), MCP_WORDS), said)


def is_a_call(message, headers):
    """Whether a message is a `tools/call` that its revision and its headers permit."""
    if not isinstance(message, dict) or not isinstance(params := message.get("params"), dict):
        return False
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    routing = {"Mcp-Method": "tools/call", "Mcp-Name": params.get("name")}
    revision, responses = headers.get("MCP-Protocol-Version", OLD), params.get("inputResponses", {})
    if revision == OLD and f"{META}protocolVersion" not in meta:
        is_routed = all(headers.get(name, value) == value for name, value in routing.items())
    else:
        is_routed = revision == meta.get(f"{META}protocolVersion") == NEW and f"{META}clientCapabilities" in meta
        is_routed &= all(headers.get(name) == value for name, value in routing.items())
    return (
        is_routed
        and (message.get("jsonrpc"), message.get("method")) == ("2.0", "tools/call")
        and type(message.get("id")) in (int, str)
        and "Mcp-Param-Text" not in headers
        and isinstance(responses, dict)
        and all(isinstance(each, dict) for each in responses.values())
    )


async def test_an_mcp_message_runs_exactly_as_it_reads_or_not_at_all(site):
    async def check(sent):
        data, said = sent
        headers = {
            name: text if text.isascii() and text.isprintable() else encoded(text) for name, text in said.items()
        }
        response, message, writes = await send(site, "/mcp", data, headers)
        params = message["params"] if is_a_call(message, said) else {}
        assert_same(writes, writes_for(params.get("name"), params.get("arguments")))
        if response.status_code == 202:
            assert ("id" in message, response.content) == (False, b"")
            return "notification"
        reply, asked = response.json(), message.get("id") if isinstance(message, dict) else None
        assert (reply.pop("jsonrpc"), reply.pop("id")) == ("2.0", asked if type(asked) in (int, str) else None)
        assert list(reply) in (["result"], ["error"])
        assert (reply.get("error", {}).get("code") == -32700) == (message is UNREADABLE)
        assert (reply.get("result", {}).get("isError") is False) == bool(writes)
        return "succeeded" if writes else "refused" if "error" in reply else "answered"

    asks = [("tools/call", {"name": tool, "arguments": arguments}) for tool, arguments in CALLS]
    asks += [("tools/call", {"name": WAIT_TOOL, "arguments": {"call_id": "call_1", "seconds": 0}})]
    asks += [("initialize", {"protocolVersion": OLD}), ("tools/list", {})]
    messages = st.one_of([exchange(revision, *ask) for ask in asks for revision in (OLD, NEW)])
    await search_beside_servers(messages, check, examples=70, reaching=["succeeded", "answered", "refused"])
