"""A machine's clock goes wrong and is corrected, under the gateway and its executors alike."""

import time
from functools import partial

import pytest

from regogate.core import arrivals
from regogate.executor import server
from regogate.protocol.grant import GrantTaker
from support.site import verdict

pytestmark = pytest.mark.full

HOUR = 3600
SUCCEEDED = (200, "succeeded", [])


@pytest.fixture
def clock(monkeypatch):
    real, clock = time.time, {"off_by": 0}
    monkeypatch.setattr(time, "time", lambda: real() + clock["off_by"])
    monkeypatch.setattr(server, "GrantTaker", partial(GrantTaker, clock=time.time))
    return clock


async def test_sessions_keys_limits_and_holds_outlast_a_wrong_clock(own_site, clock):
    site = await own_site()
    site.gateway.transitions.clock.source = time.time
    key, charge = (await site.session())["key"], site.charge()
    refund = {"tool": "payments_refund", "arguments": {"charge_id": charge, "amount_minor": 100, "currency": "usd"}}
    for number, clock["off_by"] in enumerate([0, HOUR, 0, -HOUR, 0]):
        assert (await site.agent("GET", "/readyz")).status_code == 200
        assert verdict(await site.call("lab_note", key, text=str(number))) == SUCCEEDED
        assert (
            verdict(await site.agent("POST", "/v1/calls", json=refund, headers={"Idempotency-Key": "k"})) == SUCCEEDED
        )
        held = await site.call("lab_notify", to=f"{number}@example.com")
        await site.decide(held)
        assert verdict(await site.collect(held, wait=20)) == SUCCEEDED
    assert (site.refunds(charge), len(site.lab_writes)) == ([100], 10)
    assert len((await site.operator("GET", "/v1/sessions")).json()["sessions"]) == 2
    assert {each["used"] for each in (await site.operator("GET", "/v1/limits")).json()["limits"]} >= {100}


async def test_an_agent_stays_in_its_new_standing_session_when_the_clock_is_corrected(own_site, clock):
    site = await own_site(sessions={"idle_seconds": HOUR / 2})
    await site.call("lab_note", text="in the first session")
    clock["off_by"] = HOUR
    call = await site.call("lab_note", text="in the second")
    clock["off_by"] = 0
    await site.restart("gateway")
    assert verdict(await site.collect(call)) == SUCCEEDED


async def test_a_write_that_was_heard_under_a_fast_clock_can_be_made_again(own_site, clock):
    site = await own_site(limits={"late_seconds": 60})
    site.gateway.transitions.clock.source = time.time
    for text, clock["off_by"] in [("x", HOUR), ("other", 0), ("x", 0)]:
        await site.call("lab_note", text=text)
    assert len(site.lab_writes) == 3


def test_a_jump_of_the_clock_that_was_undone_is_no_stall(clock):
    watcher = arrivals.Arrivals()
    watcher._due = time.time()
    for clock["off_by"] in (HOUR, 0):
        watcher.note(None)
    assert arrivals.current().stalls == ()
