import asyncio

import httpx
import pytest

from regogate.client import AsyncClient, Client, ClientError, NoAnswer, RequestRefused
from support.pacing import watch
from support.site import eventually


def busy(status):
    return httpx.Response(status, json={"error": {"code": "busy", "message": "Later."}}, headers={"Retry-After": "0"})


async def test_the_environment_gives_the_defaults(site, monkeypatch):
    monkeypatch.setenv("REGOGATE_URL", site.config.agent_port.url + "/")
    monkeypatch.setenv("REGOGATE_KEY", site.keys["reader"] + "\n")
    async with AsyncClient() as client:
        tools = await client.tools()
    with Client() as blocking:
        assert await asyncio.to_thread(blocking.tools) == tools
    assert "payments_get_charge" in [tool["name"] for tool in tools]


@pytest.mark.parametrize(
    ("url", "key", "named"), [("", "k", "URL"), ("127.0.0.1:1", "k", "URL"), ("http://127.0.0.1:1", "a\nb", "KEY")]
)
def test_a_bad_setting_is_named(url, key, named):
    with pytest.raises(ClientError, match=f"REGOGATE_{named}"):
        Client(url, key)


async def test_a_refusal_is_an_answer(client, site):
    answer = await client.call("lab_wipe")
    assert (answer.status, answer.reasons[0].code, site.lab_writes) == ("denied", "no_wiping", [])


async def test_a_request_that_became_no_call_raises(connect, site, line):
    with pytest.raises(RequestRefused, match="401 unauthenticated"):
        await connect("wrong").call("lab_note")
    with pytest.raises(RequestRefused, match="400 bad_json"):
        await connect().call("lab_note", {"tags": float("nan")})
    assert (len(line.keys), site.lab_writes) == (2, [])


async def test_retries_keep_the_key_and_write_once(client, site, line):
    line.faults = [httpx.ConnectError("down"), busy(429), "lose", busy(503), httpx.Response(502, text="<html>")]
    answer = await client.call("lab_note")
    assert (answer.status, answer.replayed, len(site.lab_writes)) == ("succeeded", True, 1)
    assert line.keys == line.keys[:1] * 6


async def test_retries_end_and_the_error_says_whether_it_may_have_run(connect, site, line):
    client = connect(retries=1)
    line.faults = [busy(429), busy(429)]
    with pytest.raises(RequestRefused, match="429"):
        await client.call("lab_note")
    line.faults = [httpx.ConnectError("down")] * 2
    with pytest.raises(NoAnswer, match="Nothing was sent") as unsent:
        await client.call("lab_note")
    assert (unsent.value.may_have_run, site.lab_writes) == (False, [])

    line.faults = ["lose", busy(503)]
    with pytest.raises(NoAnswer) as lost:
        await client.call("lab_note")
    assert lost.value.may_have_run
    assert (await connect().call("lab_note", idempotency_key=lost.value.idempotency_key)).replayed
    assert (await client.call("lab_note")).replayed
    assert len(site.lab_writes) == 1


async def test_a_cancelled_call_is_not_run_twice(site, monkeypatch):
    waits = watch(monkeypatch, site.gateway.intake, "look_up")
    async with AsyncClient(site.config.agent_port.url, site.keys["acme"]) as client:
        first = asyncio.create_task(client.call("lab_wait"))
        await eventually(lambda: site.lab_writes)
        first.cancel()
        await asyncio.wait([first])
        again = asyncio.create_task(client.call("lab_wait"))
        await eventually(lambda: waits.begun)
        site.executors["lab"].released.set()
        assert (await again).status == "succeeded"
    assert site.lab_writes == ["wait"]


@pytest.mark.parametrize(("action", "status", "writes"), [("approve", "succeeded", 1), ("reject", "rejected", 0)])
async def test_a_held_call_is_waited_for(client, site, line, action, status, writes):
    held = await client.call("lab_shred", wait=0.02)
    assert (held.status, site.lab_writes) == ("pending", [])
    repeat = asyncio.create_task(client.call("lab_shred"))
    await eventually(lambda: len(line.keys) == 2)
    await site.decide(held.id, action)
    ended = await repeat
    assert (ended.id, ended.status, len(site.lab_writes)) == (held.id, status, writes)
    assert (await client.wait(held.id)).status == status


async def test_a_failed_wait_names_the_call(connect, site, line):
    line.faults = [None, busy(503)]
    with pytest.raises(NoAnswer, match="was pending") as raised:
        await connect(retries=0).call("lab_shred")
    assert (await site.decide(raised.value.call_id, "reject")).json()["status"] == "rejected"
    assert site.lab_writes == []


async def test_a_later_gateway_may_add_fields(client, line):
    reasons = [{"code": "no", "message": "No.", "link": "…"}]
    line.faults = [httpx.Response(403, json={"id": "call_1", "status": "denied", "reasons": reasons, "cost": 1})]
    assert (await client.call("lab_note")).reasons[0].message == "No."


async def test_a_key_can_be_a_function_so_that_a_token_is_renewed(connect, site):
    keys = [site.keys["reader"]]
    client = connect(lambda: keys[-1])
    assert (await client.call("lab_note")).status == "denied"
    keys.append(site.keys["acme"])
    assert (await client.call("lab_note")).status == "succeeded"


async def test_a_held_call_in_another_spelling_is_not_held_again(client, site):
    refund = {"charge_id": site.charge(), "currency": "usd"}
    first, again = [
        await client.call("payments_refund", refund | {"amount_minor": each}, wait=0) for each in (15000, "15000")
    ]
    assert (first.status, again.id) == ("pending", first.id)
