"""What is said and recorded when the back end, the executor or the store lets us down."""

import asyncio
import gc

import pytest
from aiohttp import web

from regogate.executor import Executor
from regogate.ledger.store import Unavailable
from regogate.protocol.frames import EMPTY, ORDERS_PATH, Reply
from regogate.runtime import grant_keys
from regogate.runtime.serving import listening
from regogate_agents.faults import Fault
from support.pacing import stall_writes, watch
from support.site import eventually, verdict


async def statuses(site, response):
    return [record["status"] for record in await site.records(response)]


@pytest.mark.parametrize(
    ("mode", "code", "refunds"),
    [
        ("fail", "backend_error", []),
        ("garble", "backend_error", []),
        ("drop", "backend_error", [4000]),
    ],
)
async def test_a_doubtful_reply_from_the_back_end_is_unknown(site, mode, code, refunds):
    charge = site.charge()
    site.payments.faults.add(Fault(mode=mode))
    with site.standing_still():
        response = await site.refund(charge)
        assert verdict(response) == (200, "unknown", [code, "outcome_unknown"])
        assert await statuses(site, response) == ["running", "unknown"]
    assert site.refunds(charge) == refunds


@pytest.mark.parametrize("mode", ["fail", "garble", "drop"])
async def test_without_facts_nothing_runs(site, mode):
    charge = site.charge()
    site.payments.faults.add(Fault(mode=mode, on="read"))
    assert verdict(await site.refund(charge)) == (403, "denied", ["facts_unavailable"])
    assert site.refunds(charge) == []


async def test_a_refusal_by_the_back_end_is_failed(site, monkeypatch):
    charge = site.charge(5000)

    async def someone_else_refunds_it():
        site.payments.charges[charge]["amount_refunded"] = 3000

    stall_writes(monkeypatch, site.payments.faults, someone_else_refunds_it)
    assert verdict(await site.refund(charge, 4000)) == (200, "failed", ["backend_error"])
    assert site.refunds(charge) == []


async def test_an_exception_in_a_write_is_unknown(site):
    assert verdict(await site.call("lab_crash")) == (200, "unknown", ["executor_error", "outcome_unknown"])
    assert site.lab_writes == ["crash"]


async def test_the_decision_is_on_disk_before_the_action_starts(site):
    call = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    with site.database() as database:
        last = database.execute("SELECT subject, status FROM audit ORDER BY id DESC LIMIT 1").fetchone()
    site.executors["lab"].released.set()
    assert last == ((await call).json()["id"], "running")


async def test_a_client_that_hangs_up_cancels_nothing(site, monkeypatch):
    requests = watch(monkeypatch, site.gateway.intake, "submit")
    client = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    client.cancel()
    await eventually(lambda: requests.ended)
    site.executors["lab"].released.set()
    (record,) = await site.records(tool="lab_wait", order="desc", limit=1)
    answer = (await site.agent("GET", f"/v1/calls/{record['call']}", params={"wait": 30})).json()
    assert (answer["status"], answer["result"], site.lab_writes) == ("succeeded", "done", ["wait"])


async def test_a_slow_call_answers_running_and_a_silent_executor_is_unknown(own_site):
    site = await own_site(limits={"answer_seconds": 0.1}, executors={"lab": {"timeout_seconds": 2}})
    response = await site.call("lab_slow", seconds=5)
    assert verdict(response) == (202, "running", ["still_running"])
    later = await site.agent("GET", f"/v1/calls/{response.json()['id']}", params={"wait": 30})
    assert verdict(later) == (200, "unknown", ["executor_timeout", "outcome_unknown"])
    assert site.lab_writes == ["slow"]


async def test_the_gateway_starts_while_executors_are_down(own_site):
    site = await own_site()
    await site.stop("lab")
    await site.stop("payments")
    await site.restart("gateway")
    charge = site.charge()
    assert verdict(await site.call("lab_note")) == (200, "failed", ["executor_unreachable"])
    assert verdict(await site.refund(charge)) == (403, "denied", ["facts_unavailable"])
    assert (site.lab_writes, site.refunds(charge)) == ([], [])


async def test_an_executor_with_another_key_runs_nothing(own_site):
    site = await own_site()
    grant_keys.path_of(site.config.secrets_folder, "lab").write_text("ab" * 32)
    await site.restart("lab")
    assert verdict(await site.call("lab_note")) == (200, "failed", ["grant_refused"])
    assert site.lab_writes == []


async def test_a_garbled_report_is_unknown_and_never_sent_again(own_site):
    site, seen = await own_site(limits={"result_bytes": 100_000}), []
    replies = [
        (b'{"result": "failed"}', "executor_error"),
        (b'{"status": "failed"}', "executor_error"),
        (b"", "executor_error"),
        (b" " * 4 * site.config.limits.result_bytes, "result_too_large"),
    ]

    async def stand_in_executor(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            if message.data != EMPTY:
                seen.append(message.data)
            await socket.send_bytes(Reply("next", message.data and replies[len(seen) - 1][0]).encode())
        return socket

    app = web.Application()
    app.router.add_get(ORDERS_PATH, stand_in_executor)
    await site.stop("lab")
    async with listening(app, "127.0.0.1", site.config.executors["lab"].address.port, drain=0.05):
        for number, (_, code) in enumerate(replies):
            response = await site.call("lab_note", text=str(number))
            assert verdict(response) == (200, "unknown", [code, "outcome_unknown"])
    assert len(seen) == len(replies)


async def test_a_tool_that_drifts_is_refused_until_it_is_pinned_again(own_site):
    site = await own_site()
    changed = site.executors["lab"] = Executor("lab")

    @changed.tool(permission="lab")
    async def note() -> None:
        """Now it says something else."""
        site.lab_writes.append("changed")

    await site.restart("lab")
    assert verdict(await site.call("lab_note")) == (200, "failed", ["tool_changed"])
    assert site.lab_writes == []
    site.pin()
    await eventually(lambda: "lab_wipe" not in site.gateway.catalog.tools)
    assert verdict(await site.call("lab_note")) == (200, "succeeded", [])
    assert site.lab_writes == ["changed"]


async def test_an_unwritable_store_runs_nothing_and_loses_no_outcome(own_site, monkeypatch):
    monkeypatch.setattr("regogate.ledger.store.sqlite.BUSY_SECONDS", 0.1)
    site = await own_site(limits={"answer_seconds": 3})
    in_flight = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    with site.database() as database:
        database.execute("BEGIN IMMEDIATE")
        site.executors["lab"].released.set()
        refused = await site.call("lab_note")
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "store_unavailable")
        assert (await site.agent("GET", "/readyz")).json()["store"] is False
        assert verdict(await in_flight) == (202, "running", ["still_running"])
    assert site.lab_writes == ["wait"]
    later = await site.agent("GET", f"/v1/calls/{(await in_flight).json()['id']}", params={"wait": 30})
    assert verdict(later) == (200, "succeeded", [])
    assert [record["seq"] for record in await site.records()] == [1, 2]


async def test_a_refusal_that_nobody_waits_for_is_logged_once(site, monkeypatch, caplog):
    reached, gone = asyncio.Event(), asyncio.Event()

    async def outage(call):
        reached.set()
        await gone.wait()
        raise Unavailable("a stand-in for an outage")

    monkeypatch.setattr(site.gateway.gate.preparer, "with_action", outage)
    submit = site.gateway.intake.submit

    async def until_the_client_goes(call):
        try:
            return await submit(call)
        finally:
            gone.set()

    monkeypatch.setattr(site.gateway.intake, "submit", until_the_client_goes)
    client = asyncio.create_task(site.call("lab_note"))
    await reached.wait()
    client.cancel()
    await eventually(lambda: "could not be recorded" in caplog.text)
    await site.agent("GET", "/healthz")
    gc.collect()
    assert "never retrieved" not in caplog.text
    assert site.lab_writes == []
