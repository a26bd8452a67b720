"""Opening, ending and revealing sessions, and who may."""

import asyncio
import json

import pytest

from regogate.operations import sessions as operator_sessions
from regogate.sessions import registry
from support.pacing import stopped_clock
from support.site import verdict


async def test_a_session_tokenizes_its_request_and_its_key_acts_as_the_principal(site):
    session = await site.session("Block 203.0.113.45", "seen: 203.0.113.45")
    token = session["request"].removeprefix("Block ")
    assert (session["attachments"], session["hints"]) == ([f"seen: {token}"], {token: "public IPv4"})
    response = await site.call("lab_block", who=session["key"], address=token)
    assert site.lab_writes == [{"block": "203.0.113.45"}]
    opened, decided, _ = await site.records(session=session["id"])
    assert (opened["event"], opened["operator"], opened.get("request")) == ("session_opened", "operator", None)
    assert (decided["principal"], decided["arguments"]) == ("acme", {"address": token})
    assert (await site.agent("GET", f"/v1/calls/{response.json()['id']}", "acme")).status_code == 404
    assert (await site.operator("GET", "/v1/audit", session["key"])).status_code == 401


async def test_a_reveal_is_recorded_and_shows_only_that_sessions_values(site):
    mine, other = await site.session("a@example.com"), await site.session("b@example.com")
    assert await site.reveal(mine, f"{mine['request']}, {other['request']}") == f"a@example.com, {other['request']}"
    record = (await site.records(session=mine["id"]))[-1]
    assert (record["event"], record["operator"], record["tokens"]) == ("revealed", "operator", [mine["request"]])


async def test_nothing_is_revealed_that_cannot_be_recorded(own_site, monkeypatch):
    monkeypatch.setattr("regogate.ledger.store.sqlite.BUSY_SECONDS", 0.1)
    site = await own_site()
    session = await site.session("a@example.com")
    with site.database() as database:
        database.execute("BEGIN IMMEDIATE")
        response = await site.operator(
            "POST", f"/v1/sessions/{session['id']}/reveal", json={"text": session["request"]}
        )
    assert (response.status_code, "a@example" in response.text) == (503, False)


@pytest.mark.parametrize(
    ("who", "statuses"),
    [("acme", [401] * 3), ("approver", [403] * 3), ("globex-admin", [404] * 3), ("requester", [200, 403, 403])],
)
async def test_roles_and_tenants_bound_what_an_operator_can_do(site, who, statuses):
    session = await site.session("a@example.com")
    responses = [
        await site.operator("POST", "/v1/sessions", who, json={"principal": "acme"}),
        await site.operator("POST", f"/v1/sessions/{session['id']}/reveal", who, json={"text": session["request"]}),
        await site.operator("DELETE", f"/v1/sessions/{session['id']}", who),
    ]
    assert [each.status_code for each in responses] == statuses
    assert session["id"] not in (await site.operator("GET", "/v1/sessions", who)).text


async def test_a_session_ends_by_expiry_or_closing_and_can_still_be_revealed(site):
    brief, closed = await site.session("a@example.com", ttl_seconds=0.3), await site.session(by="requester")
    assert (await site.agent("GET", "/v1/tools", closed["key"])).status_code == 200
    await site.operator("DELETE", f"/v1/sessions/{closed['id']}", "requester")
    await asyncio.sleep(0.3)
    for session in (brief, closed):
        response = await site.call("lab_note", who=session["key"])
        assert (response.status_code, "session has ended" in response.text) == (401, True)
    assert site.lab_writes == []
    assert await site.reveal(brief, brief["request"]) == "a@example.com"


async def test_a_standing_session_survives_a_restart_and_can_be_reset(own_site):
    site = await own_site()
    site.executors["lab"].stock = "203.0.113.45"
    token = (await site.call("lab_read")).json()["result"]
    await site.restart("gateway")
    assert verdict(await site.call("lab_block", address=token))[1] == "succeeded"
    (standing,) = (await site.operator("GET", "/v1/sessions")).json()["sessions"]
    await site.operator("DELETE", f"/v1/sessions/{standing['id']}")
    assert verdict(await site.call("lab_block", address=token))[2] == ["unknown_token"]
    assert len(site.lab_writes) == 1


async def test_a_standing_session_lasts_while_used_and_rolls_over_when_idle(own_site):
    site = await own_site(sessions={"idle_seconds": 300})
    with stopped_clock(operator_sessions, registry) as clock:
        for _ in range(14):
            await site.call("lab_read")
            clock.now += 25
        assert len({each["session"] for each in await site.records()}) == 1

        clock.now += 300
        assert (await site.operator("GET", "/v1/sessions")).json()["sessions"] == []
        await site.call("lab_read")
        assert len({each["session"] for each in await site.records()}) == 2


async def test_the_log_says_who_touched_a_value_without_holding_it(own_site):
    site = await own_site()
    site.executors["lab"].stock = "seen ::ffff:203.0.113.45"
    touched = [
        await site.call("lab_read"),
        *[await site.call("lab_block", address=each) for each in ("203.0.113.45", "203.0.113.0/24")],
    ]
    await site.call("lab_block", address="203.0.113.4")
    session = await site.session("203.0.113.45", principal="globex")
    found = await site.records(value="203.0.113.45")
    assert {each.get("call") or each["session"] for each in found} == {
        session["id"],
        *(each.json()["id"] for each in touched),
    }
    assert "203.0.113" not in json.dumps(await site.records())
    scoped = await site.operator("GET", "/v1/audit", "globex-auditor", params={"value": "203.0.113.45"})
    assert [each["event"] for each in scoped.json()["records"]] == ["session_opened"]
    assert await site.records(value="198.51.100.9") == []
