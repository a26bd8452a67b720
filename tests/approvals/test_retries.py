"""Which requests are taken for retries, and what becomes of unknown outcomes."""

import asyncio
import time

import pytest

from regogate.core.reconciler import Reconciler
from regogate_agents.faults import Fault
from support.pacing import stall_writes, watch
from support.site import eventually, id_of, verdict


@pytest.fixture
async def key(site):
    return (await site.session())["key"]


async def keyed(site, who, key, tool="lab_note", **arguments):
    return await site.agent(
        "POST", "/v1/calls", who, {"Idempotency-Key": key}, json={"tool": tool, "arguments": arguments}
    )


def later(site, seconds):
    site.gateway.transitions.clock.source = lambda: time.time() + seconds


async def settled(site, response):
    async def known():
        answer = await site.collect(response)
        return answer.json()["status"] != "unknown" and answer

    return await eventually(known)


async def test_a_key_stands_for_one_action_in_one_session(site, key):
    answers = await asyncio.gather(*(keyed(site, key, "a", text="1") for _ in range(10)))
    assert len({each.json()["id"] for each in answers}) == 1
    assert sorted(each.json().get("replayed", False) for each in answers) == [False] + [True] * 9
    assert {verdict(each)[1] for each in answers} == {"succeeded"}
    assert (await keyed(site, key, "a", text="2")).status_code == 409
    assert (await keyed(site, key, "x" * 256, text="2")).status_code == 400
    assert len(site.lab_writes) == 1
    await keyed(site, key, "b", text="1")
    await keyed(site, (await site.session())["key"], "a", text="1")
    assert len(site.lab_writes) == 3


async def test_ban_unban_ban_works_but_money_is_not_moved_twice(site, key):
    for text in ("ban", "unban", "ban"):
        await site.call("lab_note", who=key, text=text)
    assert [each["note"] for each in site.lab_writes] == ["ban", "unban", "ban"]
    charge = site.charge()
    for amount in (100, 200, 100):
        await site.refund(charge, amount, who=key)
    assert site.refunds(charge) == [100, 200]


async def test_reads_denials_and_failures_are_judged_afresh(site):
    key = (await site.session("Write to a@example.com"))["key"]
    site.mail.faults.add(Fault(mode="fail", count=2))
    mail = {"to": "a@example.com", "subject": "", "body": ""}
    calls = [await site.call(tool, who=key) for tool in ("lab_read", "lab_wipe") * 2]
    calls += [
        await site.call("mail_send", who=key, **mail),
        *[await keyed(site, key, "k", "mail_send", **mail) for _ in range(2)],
    ]
    assert len({each.json()["id"] for each in calls}) == 7
    assert (verdict(calls[-1])[1], len(site.mail.messages)) == ("succeeded", 1)


async def test_an_unknown_write_is_joined_from_any_session_until_a_person_settles_it(site, key):
    lost, other = await site.call("lab_crash", who=key, text="settle me"), (await site.session())["key"]
    call = lost.json()["id"]
    assert (await site.call("lab_crash", who=other, text="settle me")).json()["id"] == call
    assert call in (await site.operator("GET", "/v1/calls?status=unknown", "approver")).text

    async def settle(who, status="succeeded"):
        return await site.operator(
            "POST", f"/v1/calls/{call}/settle", who, json={"status": status, "note": "on 203.0.113.9"}
        )

    assert [(await settle(who)).status_code for who in ("approver", "globex-admin", "operator")] == [403, 404, 200]
    assert (await settle("operator", "failed")).status_code == 409
    retried = await site.call("lab_crash", who=other, text="settle me")
    assert (verdict(retried), "203.0" in retried.text) == ((200, "succeeded", ["settled"]), False)
    assert site.lab_writes == ["crash"]


async def test_no_trace_of_a_refund_proves_nothing(own_site, monkeypatch):
    site = await own_site(executors={"payments": {"settings": {"timeout_seconds": 1.5}}})
    late, lost = site.charge(), site.charge()
    may_land, checks = asyncio.Event(), watch(monkeypatch, Reconciler, "_check")
    stall_writes(monkeypatch, site.payments.faults, may_land.wait)
    stalled = await site.refund(late)
    site.payments.faults.add(Fault(mode="fail"))
    failed = await site.refund(lost)
    assert verdict(stalled)[1] == verdict(failed)[1] == "unknown"
    later(site, 800)
    await eventually(lambda: {call for _, call, age in checks.ended if age >= 800} >= {id_of(stalled), id_of(failed)})
    assert verdict(await site.collect(failed))[1] == verdict(await site.collect(stalled))[1] == "unknown"
    may_land.set()
    await eventually(lambda: site.refunds(late))
    later(site, 2000)
    assert (await settled(site, stalled)).json()["result"]["amount_minor"] == 4000
    await eventually(lambda: any(call == id_of(failed) and age >= 2000 for _, call, age in checks.ended))
    retried = await site.refund(lost)
    assert (id_of(retried), verdict(retried)[1], site.refunds(lost)) == (id_of(failed), "unknown", [])
    site.payments.complete(id_of(failed))
    assert (site.refunds(late), site.refunds(lost)) == ([4000], [4000])


async def test_a_question_that_fails_settles_nothing(own_site):
    site = await own_site()
    site.payments.faults.add(Fault(mode="drop"))
    with site.standing_still():
        response = await site.refund(charge := site.charge())
        await site.stop("payments")
    later(site, 5000)

    def asked():
        with site.database() as database:
            return database.execute("SELECT next_check > ? FROM calls", (time.time() + 5000,)).fetchone()[0]

    await eventually(asked)
    await asyncio.sleep(0.2)
    assert verdict(await site.collect(response))[1] == "unknown"
    await site.start("payments")
    later(site, 6000)
    assert verdict(await settled(site, response))[1] == "succeeded"
    assert site.refunds(charge) == [4000]


async def test_writes_on_one_resource_take_turns_from_facts_to_outcome(site, key):
    site.executors["lab"].stock = 0
    answers = await asyncio.gather(*(site.call("lab_take", who=key, shelf="a", by=str(number)) for number in range(5)))
    assert sorted(verdict(each)[1] for each in answers) == ["denied"] * 3 + ["succeeded"] * 2
    assert site.executors["lab"].stock == 2


async def test_an_unknown_write_keeps_its_resource_until_it_is_settled(site, key):
    site.executors["lab"].stock = 0
    lost = await site.call("lab_take", who=key, shelf="b", by="crash")
    assert verdict(await site.call("lab_take", who=key, shelf="b", by="next")) == (403, "denied", ["resource_busy"])
    assert site.executors["lab"].stock == 0
    assert verdict(await site.call("lab_take", who=key, shelf="c", by="next"))[1] == "succeeded"
    await site.operator("POST", f"/v1/calls/{lost.json()['id']}/settle", json={"status": "failed"})
    assert verdict(await site.call("lab_take", who=key, shelf="b", by="next"))[1] == "succeeded"


async def test_no_new_key_spelling_or_session_gets_a_lost_refund_paid_again(site, key):
    site.payments.faults.add(Fault(mode="drop"))
    with site.standing_still():
        lost = await site.refund(charge := site.charge(), who=key)
        again = await keyed(site, key, "new", "payments_refund", charge_id=charge, amount_minor=4000, currency="USD")
    await eventually(lambda: site.records(lost, status="succeeded"))
    elsewhere = await site.refund(charge, who=(await site.session())["key"])
    assert lost.json()["id"] == again.json()["id"] == elsewhere.json()["id"]
    assert site.refunds(charge) == [4000]


async def test_a_call_cannot_be_settled_as_failed_while_the_executor_is_at_work(own_site):
    site = await own_site(executors={"lab": {"timeout_seconds": 1.5}})
    call = (await site.call("lab_wait")).json()["id"]
    assert (await site.operator("POST", f"/v1/calls/{call}/settle", json={"status": "failed"})).status_code == 409
    assert ((await site.call("lab_wait")).json()["id"], site.lab_writes) == (call, ["wait"])
    site.executors["lab"].released.set()


async def test_an_agent_that_gave_up_waiting_has_not_read_the_outcome(site, key, monkeypatch):
    held, waits = await site.call("lab_shred", who=key), watch(monkeypatch, site.gateway.intake, "look_up")
    client = asyncio.create_task(site.collect(held, key, wait=50))
    await eventually(lambda: waits.begun)
    client.cancel()
    await eventually(lambda: waits.ended)
    await site.decide(held, "reject")
    assert verdict(await site.call("lab_shred", who=key))[1] == "rejected"
