"""What one caller holds (threads, memory, connections, the store) is bounded, and leaves room for the others."""

import asyncio
import json
import socket
import threading
import tracemalloc
from contextlib import ExitStack
from itertools import product

import aiohttp
import pytest

from regogate.core.arrivals import current as current_arrival
from regogate.ledger import sessions
from regogate.runtime.scheduling import SHORT_BYTES, Owner, Scheduler
from support.site import eventually, id_of, verdict

BIG = 1_000_000
SUCCEEDED = (200, "succeeded", [])
ONE_TRANSFER = {"transfer_bytes": 1024}
SHARED = {"lab": {"tenants": ["acme", "globex"]}}


@pytest.fixture
def connect():
    """Opens a connection that sends what it is given, and reads nothing."""
    with ExitStack() as stack:

        def connect(site, data=b"", port="agent_port"):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", getattr(site.config, port).listen.port))
            client.sendall(data)
            client.setblocking(False)
            return client

        yield connect


def request(site, line, body=None, who="acme", length=None):
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{line} HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer {site.keys.get(who, who)}\r\n"
    return f"{head}Content-Length: {length or len(content)}\r\n\r\n".encode() + content


def tool_call(name, request_id=1, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}


def peek(client):
    """Return the start of what has arrived, which is empty once the connection is closed, or None."""
    try:
        return client.recv(12, socket.MSG_PEEK)
    except BlockingIOError:
        return None
    except ConnectionError:
        return b""


async def statuses(*clients):
    await eventually(lambda: all(map(peek, clients)))
    return [int(peek(each)[-3:]) for each in clients]


async def with_its_share_in_use(own_site, connect, **limits):
    """Return a site where `acme` is not reading a reply, the call that it is of, and its connection."""
    site = await own_site(limits=ONE_TRANSFER | limits, executors=SHARED)
    call = id_of(await site.call("lab_read_big", size=BIG))
    client = connect(site, request(site, f"GET /v1/calls/{call}"))
    assert await statuses(client) == [200]
    return site, call, client


async def is_sent(site, call):
    return (response := await site.collect(call)).status_code == 200 and len(response.json()["result"]) == BIG


async def test_one_agents_long_scans_do_not_hold_up_another_tenants_write(own_site, monkeypatch):
    site = await own_site(executors=SHARED)
    scanner, may_go_on, stuck = site.gateway.vault.scanner, threading.Event(), []

    def slow_on_logs(text, shown, scan=scanner.scan):
        if len(text) > SHORT_BYTES:
            stuck.append(text)
            may_go_on.wait(30)
        return scan(text, shown)

    monkeypatch.setattr(scanner, "scan", slow_on_logs)
    reads = [asyncio.create_task(site.call("lab_read_big", size=100_000 + number)) for number in range(8)]
    try:
        await eventually(lambda: stuck)
        assert verdict(await site.call("lab_note", who="globex", text="word " * 1000)) == SUCCEEDED
        assert (len(stuck), any(each.done() for each in reads)) == (1, False)
    finally:
        may_go_on.set()
    assert [verdict(each) for each in await asyncio.gather(*reads)] == [SUCCEEDED] * 8


async def test_a_tenant_leaves_a_thread_for_others_even_if_its_callers_hang_up():
    scheduler, may_go_on, started, long = Scheduler("test"), threading.Event(), [], SHORT_BYTES + 1

    def stuck():
        started.append(None)
        may_go_on.wait(30)

    jobs = [asyncio.create_task(scheduler.run(Owner("acme", name), stuck, long)) for name in "aabcd"]
    try:
        await eventually(lambda: len(started) == 2)
        jobs[0].cancel()
        assert await scheduler.run(Owner("globex", "e"), lambda: "long", long) == "long"
        assert await scheduler.run(Owner("acme", "a"), lambda: "short", SHORT_BYTES) == "short"
        assert (len(started), any(each.done() for each in jobs)) == (2, False)
    finally:
        may_go_on.set()
        await asyncio.wait(jobs)
    assert len(started) == 5


@pytest.mark.parametrize(
    ("limits", "sent"), [({"transfer_bytes": 6 * BIG}, 3), ({"in_flight_per_principal": 2}, 2)], ids=["bytes", "count"]
)
async def test_unread_replies_stop_at_the_principals_share(own_site, connect, limits, sent):
    site = await own_site(limits=limits)
    asking = request(site, f"GET /v1/calls/{id_of(await site.call('lab_read_big', size=BIG))}")
    found = [status for _ in range(6) for status in await statuses(connect(site, asking))]
    assert found == [200] * sent + [429] * (6 - sent)


async def test_a_used_up_share_stops_only_its_owners_large_transfers(own_site, connect):
    site, call, client = await with_its_share_in_use(own_site, connect)
    assert (await site.collect(call)).status_code == 429
    assert (await site.call("lab_note", text="x " * 50_000)).status_code == 429
    assert site.lab_writes == []
    assert verdict(await site.call("lab_note")) == SUCCEEDED
    assert len((await site.call("lab_read_big", who="globex", size=BIG)).json()["result"]) == BIG
    client.close()
    await eventually(lambda: is_sent(site, call))
    assert verdict(await site.call("lab_note", text="x " * 50_000)) == SUCCEEDED


@pytest.mark.parametrize("is_chunked", [False, True])
async def test_a_body_uses_no_more_of_the_share_than_its_size(own_site, is_chunked):
    site = await own_site(limits={"transfer_bytes": BIG, "in_flight_per_principal": 3}, executors=SHARED)

    async def send(client, who, label):
        body = json.dumps({"tool": "lab_wait", "arguments": {"label": label}}).encode().ljust(70_000)
        headers = {"Authorization": f"Bearer {site.keys[who]}"}
        async with client.post("/v1/calls", data=body, chunked=is_chunked or None, headers=headers) as response:
            return response.status

    async with aiohttp.ClientSession(site.config.agent_port.url) as client:
        calls = []
        for who, label in product(["acme", "globex"], "abc"):
            calls.append(asyncio.create_task(send(client, who, label)))
            await eventually(lambda: calls[-1].done() or len(site.lab_writes) == len(calls))
        site.executors["lab"].released.set()
        assert await asyncio.gather(*calls) == [200] * 6


async def test_a_client_that_stops_reading_is_cut_off(own_site, connect):
    site, call, client = await with_its_share_in_use(own_site, connect, stall_seconds=0.5)
    await eventually(lambda: is_sent(site, call))
    received = 0
    while chunk := await asyncio.get_running_loop().sock_recv(client, BIG):
        received += len(chunk)
    assert received < BIG


@pytest.mark.full
async def test_a_body_that_is_slow_to_arrive_uses_its_share(own_site, connect):
    site = await own_site(limits=ONE_TRANSFER)
    call, client = await site.call("lab_read_big", size=BIG), connect(site)
    await asyncio.get_running_loop().sock_sendall(client, request(site, "POST /v1/calls", "x" * 100_000, length=BIG))

    async def is_refused():
        return (await site.collect(call)).status_code == 429

    await eventually(is_refused)
    client.close()
    await eventually(lambda: is_sent(site, call))


@pytest.mark.full
async def test_a_chunked_body_uses_more_of_its_share_as_it_arrives(own_site, connect):
    site = await own_site(limits={"transfer_bytes": BIG})
    call = await site.call("lab_read_big", size=100_000)
    head = request(site, "POST /v1/calls").replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")
    client = connect(site, head)
    await asyncio.get_running_loop().sock_sendall(client, (b"10000\r\n" + b" " * 2**16 + b"\r\n") * 12)

    async def is_refused():
        return (await site.collect(call)).status_code == 429

    await eventually(is_refused)


@pytest.mark.parametrize("path", ["/v1/calls", "/mcp"])
async def test_a_write_whose_answer_has_no_room_is_running_and_its_retry_joins_it(own_site, connect, path):
    site, call, client = await with_its_share_in_use(own_site, connect, late_seconds=60)
    over_http = {"tool": "lab_write_big", "arguments": {"size": BIG}}
    body = tool_call("lab_write_big", size=BIG) if path == "/mcp" else over_http
    first = await site.agent("POST", path, json=body)
    assert first.status_code == (200 if path == "/mcp" else 202)
    assert "can't be sent yet" in first.text
    assert ("regogate_wait" in first.text) == (path == "/mcp")
    client.close()
    await eventually(lambda: is_sent(site, call))
    assert "x" * BIG in (await site.agent("POST", path, json=body)).text
    assert site.lab_writes == ["write_big"]
    await site.agent("POST", path, json=body)  # That answer was read, so this one is meant.
    assert site.lab_writes == ["write_big"] * 2


async def test_the_retry_of_a_write_whose_answer_was_cut_off_joins_it(own_site, connect):
    site = await own_site(limits=ONE_TRANSFER | {"stall_seconds": 0.5, "late_seconds": 60})
    other = await site.call("lab_read_big", size=BIG)
    assert await statuses(connect(site, request(site, "POST /mcp", tool_call("lab_write_big", size=BIG)))) == [200]
    await eventually(lambda: is_sent(site, other))
    assert (await site.call("lab_write_big", size=BIG)).json()["replayed"]
    assert site.lab_writes == ["write_big"]


async def test_a_request_id_cannot_make_every_reply_large(site):
    assert (await site.agent("POST", "/mcp", json=tool_call("lab_note", "x" * 1025))).status_code == 400
    assert site.lab_writes == []
    assert (await site.agent("POST", "/mcp", json=tool_call("lab_note", "x" * 1024))).status_code == 200


@pytest.mark.parametrize("who", [pytest.param("globex", marks=pytest.mark.full), "made-up"])
async def test_past_the_limit_whoever_has_the_most_connections_loses_the_oldest(own_site, connect, who):
    site = await own_site(limits={"connections": 6})
    idle = connect(site, request(site, "GET /v1/calls/none", who="reader"))
    waiting = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    flood, loop = (
        [connect(site, request(site, "GET /v1/calls/none", who=who)) for _ in range(4)],
        asyncio.get_running_loop(),
    )
    for client in (idle, *flood):
        await loop.sock_recv(client, 4096)
    flood += [connect(site, request(site, "GET /v1/calls/none", who=who)) for _ in range(2)]
    await eventually(lambda: sum(peek(each) == b"" for each in flood) == 2)
    assert [peek(each) for each in (idle, *flood[:4])] == [None, b"", b"", None, None]
    site.executors["lab"].released.set()
    assert verdict(await waiting) == SUCCEEDED


async def test_made_up_keys_share_a_query_and_do_not_shut_out_a_real_one(own_site, connect, monkeypatch):
    site = await own_site(limits={"in_flight": 4})
    key, store, may_go_on, queries = (await site.session())["key"], site.gateway.store, asyncio.Event(), []

    async def slow_on_keys(work, *, read=store.read, **options):
        if getattr(work, "func", None) is sessions.by_keys:
            queries.append(work)
            await may_go_on.wait()
        return await read(work, **options)

    monkeypatch.setattr(store, "read", slow_on_keys)
    clients = [connect(site, request(site, "GET /v1/tools", who=f"rgs_{number}")) for number in range(40)]
    clients.append(connect(site, request(site, "GET /v1/tools", who=key)))
    assert verdict(await site.call("lab_note")) == SUCCEEDED
    assert len(queries) == 1
    may_go_on.set()
    assert await statuses(*clients) == [401] * 40 + [200]
    assert len(queries) <= 2


@pytest.mark.full
async def test_a_burst_of_requests_for_one_result_does_not_load_a_copy_for_each(own_site, connect):
    site = await own_site(limits=ONE_TRANSFER | {"late_seconds": 1e-6})  # So that each repeat is a retry.
    body = {"tool": "lab_write_big", "arguments": {"size": BIG}}
    call = id_of(await site.agent("POST", "/v1/calls", json=body))
    for asking in (request(site, f"GET /v1/calls/{call}"), request(site, "POST /v1/calls", body)):
        tracemalloc.start()
        try:
            await statuses(*(connect(site, asking) for _ in range(100)))
            assert tracemalloc.get_traced_memory()[1] < 50 * BIG
        finally:
            tracemalloc.stop()
    assert site.lab_writes == ["write_big"]


@pytest.mark.full
async def test_on_postgresql_authentication_is_one_statement(own_site, postgres_server, monkeypatch):
    site, statements = await own_site(store={"url": postgres_server.new_database()}), []
    keys = ["acme", (await site.session())["key"]]

    async def counting(work, *, read=site.gateway.store.read, **options):
        def counted(view):
            for name in ("rows", "one", "ask_rows"):
                ask = getattr(view, name)
                setattr(view, name, lambda *query, ask=ask: statements.append(options) or ask(*query))
            return work(view)

        return await read(work if current_arrival().connection is None else counted, **options)

    await site.agent("GET", "/v1/tools")  # Opens the standing session.
    monkeypatch.setattr(site.gateway.store, "read", counting)
    for key in keys * 2:
        assert (await site.agent("GET", "/v1/tools", key)).status_code == 200
    assert statements == [{"brief": True}] * 4
