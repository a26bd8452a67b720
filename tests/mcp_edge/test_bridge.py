"""`regogate mcp`, the stdio bridge."""

import asyncio
import io
import json
from subprocess import PIPE

import pytest
from aiohttp import web
from mcp import Client, StdioServerParameters

from regogate.edges.cli import relay
from regogate.runtime.serving import listening
from regogate_agents.demo.ports import free_port
from support.commands import COMMAND, environment
from support.site import eventually

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def line(request_id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}).encode()


async def relayed(url, key, *lines, output=None):
    """Run the bridge in this process, which saves starting one, and return its replies in the order written."""
    output = output or io.BytesIO()
    await asyncio.to_thread(relay.Relay(None, url, key, output).run, io.BytesIO(b"\n".join(lines)))
    return [json.loads(each) for each in output.getvalue().splitlines()]


def tool_error(reply):
    assert reply["result"]["isError"] is True
    return reply["result"]["content"][0]["text"]


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_the_official_client_is_allowed_denied_and_approved(edge, mode, revision):
    where = ["--config", str(edge.config_path)] if mode == "legacy" else ["--url", f"{edge.config.agent_port.url}/mcp"]
    key = (await edge.session())["key"]
    server = StdioServerParameters(command=COMMAND, args=["mcp", *where], env={"REGOGATE_KEY": key})
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == revision
        denied = await client.call_tool("lab_wipe", {})
        assert denied.is_error
        assert "no_wiping" in denied.content[0].text
        held = (await client.call_tool("lab_shred", {})).structured_content
        assert (held["status"], edge.lab_writes) == ("pending", [])

        waiting = asyncio.create_task(client.call_tool("regogate_wait", {"call_id": held["id"], "seconds": 50}))
        arguments = {"region": "Zürich", "count": 3, "options": {"dry": True}}
        assert not (await client.call_tool("test_headers", arguments)).is_error
        assert not waiting.done()
        await edge.decide(held["id"])
        assert (await waiting).structured_content["status"] == "succeeded"
    assert edge.lab_writes == [arguments, "shred"]


async def test_a_slow_call_blocks_no_ping_and_is_answered_after_the_input_ends(edge):
    env = environment(REGOGATE_URL=edge.config.agent_port.url, REGOGATE_KEY=edge.keys["acme"])
    process = await asyncio.create_subprocess_exec(COMMAND, "mcp", env=env, stdin=PIPE, stdout=PIPE)
    notification = b'{"jsonrpc": "2.0", "method": "notifications/initialized"}'
    lines = [line(1, "tools/call", name="lab_wait"), b"", notification, line(2, "ping")]
    process.stdin.write(b"\r\n".join(lines))
    process.stdin.close()
    first = await process.stdout.readline()
    edge.executors["lab"].released.set()
    rest, _ = await process.communicate()
    ping, call = map(json.loads, (first + rest).splitlines())
    assert (ping["id"], call["result"]["content"][0]["text"], process.returncode) == (2, "done", 0)


async def test_the_gateway_judges_the_bytes_that_came(edge):
    twice = line("twice", "tools/call", name="lab_note", arguments={"text": "a"}).replace(b'"a"', b'"a", "text": "b"')
    batch = b"[" + line(1, "tools/call", name="lab_note") + b"]"
    odd = line("odd", "tools/call", name="lab_note\r\nX: \ud800", _meta=META)
    replies = await relayed(edge.config.agent_port.url, edge.keys["acme"], twice, batch, odd, b"\xff{", b"[" * 10**5)
    by_id = {reply["id"]: reply for reply in replies}
    assert "duplicate key" in tool_error(by_id["twice"])
    assert "Nothing ran." in tool_error(by_id["odd"])
    assert sorted(reply["error"]["code"] for reply in replies if reply["id"] is None) == [-32700, -32700, -32600]
    assert edge.lab_writes == []


async def test_a_long_line_is_dropped_and_the_next_is_served(edge, monkeypatch):
    monkeypatch.setattr(relay, "MAX_LINE_BYTES", 2**24)
    long, longer = (line(size, "tools/call", name="lab_note", arguments={"text": "x" * 2**size}) for size in (23, 24))
    replies = await relayed(edge.config.agent_port.url, edge.keys["acme"], long, longer, line(2, "ping"))
    by_id = {reply["id"]: reply for reply in replies}
    assert "`limits.body_bytes`" in tool_error(by_id[23])
    assert (by_id[None]["error"]["code"], by_id[2]["result"], len(replies)) == (-32600, {}, 3)
    assert edge.lab_writes == []


async def test_a_call_beyond_the_bound_is_refused_while_a_ping_is_served(edge, monkeypatch):
    monkeypatch.setattr(relay, "MAX_CALLS", 1)
    slow = line(1, "tools/call", name="lab_wait", arguments={"label": "beyond"})
    lines = [slow, line(2, "tools/call", name="lab_note"), line(3, "ping")]
    output = io.BytesIO()
    replies = asyncio.create_task(relayed(edge.config.agent_port.url, edge.keys["acme"], *lines, output=output))
    await eventually(lambda: output.getvalue().count(b"\n") == 2)
    edge.executors["lab"].released.set()
    by_id = {reply["id"]: reply for reply in await replies}
    assert tool_error(by_id[2]).endswith("Nothing ran.")
    assert (by_id[3]["result"], edge.lab_writes) == ({}, ["wait"])


@pytest.mark.parametrize("meta", [{}, META])
async def test_a_wrong_key_or_a_stopped_gateway_says_what_to_do(edge, meta):
    lines = [line(1, "tools/call", name="lab_note", _meta=meta), line(2, "tools/list", _meta=meta)]
    for url, advice in [
        (edge.config.agent_port.url, "REGOGATE_KEY"),
        (f"http://127.0.0.1:{free_port()}", "regogate up"),
    ]:
        call, listing = sorted(await relayed(url, "wrong", *lines), key=lambda reply: reply["id"])
        assert advice in tool_error(call)
        assert tool_error(call).endswith("Nothing ran.")
        assert ("resultType" in call["result"]) == bool(meta)
        assert advice in listing["error"]["message"]
    assert edge.lab_writes == []


@pytest.mark.parametrize(("status", "said"), [(None, "may have run"), (503, "may have run"), (307, "Nothing ran")])
async def test_a_call_is_sent_once_whatever_comes_back(status, said):
    received = []

    async def proxy(request):
        received.append(await request.read())
        if status is None:
            request.transport.close()
        return web.Response(status=status or 200, text="<html>", headers={"Location": "/mcp"})

    app = web.Application()
    app.router.add_post("/mcp", proxy)
    sent = line(1, "tools/call", name="lab_note")
    async with listening(app, "127.0.0.1", 0, drain=0.05) as port:
        (reply,) = await relayed(f"http://127.0.0.1:{port}", "key", sent)
    assert said in tool_error(reply)
    assert received == [sent]
