"""An error is an answer, a slow call stays `running`, and an approval outlives an outage."""

import asyncio

import pytest

from regogate.core.executors import pool
from regogate.executor import Failed, server
from regogate.protocol.execution import Outcome
from support.site import eventually, verdict

ANSWERED = ("failed", "tool_error", "may_have_changed")


async def settle(site, call_id):
    return (await site.operator("POST", f"/v1/calls/{call_id}/settle", json={"status": "failed"})).status_code


async def standing(site, call, status):
    async def has_it():
        answer = (await site.collect(call)).json()
        return answer["status"] == status and answer

    return await eventually(has_it)


async def test_a_tools_own_error_is_read_and_the_call_can_be_made_again(site, use):
    missing = await use("files_read_many", paths=["new"])
    assert (missing.verdict, missing.isError, missing.content[0]["text"]) == (ANSWERED, True, "No such file.")
    assert "may have done part" in missing.content[1]["text"]
    assert "Nothing changed" not in missing.text
    assert [each["text"] for each in (await use("files_read", path="new")).content] == ["No such file."]
    site.files.files["new"] = "Here."
    assert (await use("files_read_many", paths=["new"])).text == "Here."


async def test_it_keeps_its_share_of_a_limit(use):
    verdicts = [(await use("files_append", text=f"error, limited {number}")).verdict for number in range(3)]
    assert verdicts == [ANSWERED, ANSWERED, ("denied", "limit_exceeded")]


async def test_under_its_own_key_it_is_not_sent_again(site, use):
    first, again = [await use("files_append", headers={"Idempotency-Key": "k"}, text="error") for _ in range(2)]
    assert (again.id, len(site.files.calls)) == (first.id, 1)


async def test_for_money_it_stays_unknown(site, use):
    first, again = [await use("files_pay", text="error") for _ in range(2)]
    assert (first.verdict, again.id, len(site.files.calls)) == (
        ("unknown", "tool_error", "outcome_unknown"),
        first.id,
        1,
    )


@pytest.mark.parametrize("tool", ["files_append", "files_destroy"])
async def test_an_approval_outlives_its_executors_outage(site, use, tool):
    held = await use(tool, text="ban")
    await site.stop("files")
    try:
        assert verdict(await site.decide(held.id)) == (202, "pending", ["executor_unreachable"])
        assert (await use("regogate_wait", call_id=held.id, seconds=0)).verdict == held.verdict
        assert (await site.held(held.id))["needs"][0]["approved_by"] == ["approver"]
    finally:
        await site.start("files")
    assert site.files.calls == []
    assert verdict(await site.decide(held.id)) == (200, "succeeded", [])
    assert len(site.files.calls) == 1


async def test_a_slow_write_is_running_for_as_long_as_its_executor_shows_signs_of_life(own_site, monkeypatch):
    signs, send = [], server._send

    async def counted(*arguments):
        signs.append(arguments[-1])
        await send(*arguments)

    monkeypatch.setattr(server, "_send", counted)
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(pool, "SILENCE_SECONDS", 3)
    site = await own_site(limits={"answer_seconds": 0.05})
    call = await site.call("lab_wait")
    await eventually(lambda: len(signs) > 35)
    assert (verdict(await site.collect(call))[1], await settle(site, call.json()["id"])) == ("running", 409)
    site.executors["lab"].released.set()
    assert (await standing(site, call, "succeeded"))["result"] == "done"


@pytest.mark.full
async def test_with_default_settings_a_write_of_32_seconds_gives_its_receipt(site):
    call = await site.call("lab_slow", seconds=32)
    assert verdict(call) == (202, "running", ["still_running"])
    assert (await site.collect(call, wait=60)).json()["result"] == "done"


async def test_a_write_that_outlasts_the_gateways_patience_gets_its_real_outcome(own_site):
    site = await own_site(executors={"lab": {"timeout_seconds": 0.5}})
    call = await site.call("lab_wait")
    assert verdict(call) == (200, "unknown", ["executor_timeout", "outcome_unknown"])
    site.executors["lab"].released.set()
    assert (await standing(site, call, "succeeded"))["result"] == "done"
    assert site.lab_writes == ["wait"]


async def test_it_cannot_be_settled_as_failed_while_its_executor_cannot_be_asked(own_site):
    site = await own_site(executors={"lab": {"timeout_seconds": 0.5}})
    call_id = (await site.call("lab_wait")).json()["id"]
    await site.stop("lab")
    assert await settle(site, call_id) == 409
    await site.start("lab")
    assert await settle(site, call_id) == 200
    site.executors["lab"].released.set()
    await asyncio.sleep(0)


async def lost(site, monkeypatch, sending):
    """Return a call whose report the gateway dropped, once it has been fetched again."""
    run = site.gateway.executors.run

    async def dropping(permit):
        await run(permit)
        return Outcome.because("unknown", "executor_lost", "The connection broke.")

    with monkeypatch.context() as patch:
        patch.setattr(site.gateway.executors, "run", dropping)
        call = (await sending).json()["id"]
    await site.gateway.reconciler._check(call, 0)
    return call


async def test_an_outages_report_is_not_taken_for_that_of_the_next_attempt(site, use, monkeypatch):
    async def unreachable():
        raise Failed("Nothing ran.", code="backend_unreachable")

    held = await use("files_destroy", text="x")
    site.files.faults.append(unreachable)
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 1e-6)  # So that every report is kept.
    assert (await site.decide(held.id)).json()["status"] == "pending"
    await lost(site, monkeypatch, site.decide(held.id))
    assert (await site.collect(held.id)).json()["status"] == "succeeded"


async def test_a_reconciled_call_is_joined_only_once_by_another_session(site, use, monkeypatch):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 1e-6)
    await lost(site, monkeypatch, site.call("files_append", text="up"))
    other = await site.session()
    for text in ("up", "down", "up"):
        await use("files_append", who=other["key"], text=text)
    assert [each["text"] for _, each in site.files.calls] == ["up", "down", "up"]
