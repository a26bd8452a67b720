"""Retention in a running gateway: what goes, what stays, and that the store stops growing."""

import asyncio
import json
import re
import time
from datetime import datetime

import httpx
import jwt
import pytest

from regogate.ledger import tallies
from regogate.ledger.retention import rules
from regogate.ledger.retention.runner import Retention
from support.commands import as_operator, regogate
from support.site import codes, eventually, id_of, running_site, verdict

YEAR = 365 * 86400
UNCHECKED = {"verify_signature": False}

PRUNED = {"audit", "checkpoints", "calls", "attempts", "reviews", "payloads", "sessions", "issued", "vault"}
PRUNED |= {"mentions", "tallies", "origins", "phrases", "surroundings", "joined_keys"}
BOUNDED = {
    "meta": "a few fixed names",
    "sqlite_sequence": "a row for each table",
    "replicas": "a row for each running gateway",
    "turns": "a row for each resource in use",
    "tallied": "a row for each audit chain",
    "kinds": "a row for each tenant and kind",
    "holds": "goes when its call is decided or expires",
    "reservations": "lapses with its window",
    "counters": "goes with its last reservation",
    "allowlist": "goes when it expires or is revoked",
    "definitions": "a fixed number at most, and old ones go",
    "freezes": "a row for each freeze in force",
    "outbox": "sent, or given up after a day",
    "console_logins": "expired ones go at each login",
    "spent_states": "expired ones go at each sign-in",
    "identities": "lapsed ones are forgotten",
}


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    changes = {
        "retention": {"audit_days": 30, "data_days": 0.001, "every_seconds": YEAR},
        "audit": {"checkpoint_seconds": YEAR},  # The tests count checkpoints, and make their own.
        "sessions": {"ttl_seconds": YEAR, "idle_seconds": YEAR, "max_values": 100, "max_phrases": 100},
    }
    async with running_site(tmp_path_factory.mktemp("retention"), **changes) as site:
        yield site


@pytest.fixture
async def site(running):
    running.lab_writes.clear()
    await close_sessions(running)
    await later(running, 40)
    return running


async def close_sessions(site):
    for session in (await site.operator("GET", "/v1/sessions")).json()["sessions"]:
        await site.operator("DELETE", f"/v1/sessions/{session['id']}")


async def later(site, days, since=None):
    """Run retention as it would run in some days."""
    gateway = site.gateway
    await gateway.audit.checkpoint()
    await tallies.catch_up(gateway.store)
    parts = (site.config, gateway.store, gateway.keyring, gateway.audit, gateway.metrics)
    done = await Retention(*parts, lambda: (since or time.time()) + days * 86400).run()
    assert done["problem"] is None
    return done


def sizes(site):
    with site.database() as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}


async def read(site, stock, who="acme"):
    site.executors["lab"].stock = stock
    return await site.call("lab_read", who)


async def page_of(site, call):
    async with httpx.AsyncClient(base_url=site.config.operator_port.url, trust_env=False) as browser:
        csrf = re.search('name="csrf" value="([^"]*)"', (await browser.get("/login")).text)[1]
        await browser.post("/login", data={"csrf": csrf, "key": site.keys["operator"]})
        return await browser.get(f"/calls/{call}")


async def keyed(site, key="key", who="acme"):
    call = {"tool": "lab_note", "arguments": {"text": key}}
    return (await site.agent("POST", "/v1/calls", who, {"Idempotency-Key": key}, json=call)).json()


async def test_every_table_is_pruned_or_bounded_by_nature(site):
    session = await site.session("Write to ann@example.com", "A ticket of five or more words")
    await site.decide(await site.call("lab_notify", session["key"], to="ann@example.com"))
    await site.call("lab_wipe")
    await site.call("lab_echo", kept="password=Tr0ub4dor3x")
    for key in ("first", "second"):
        held = await site.agent(
            "POST", "/v1/calls", headers={"Idempotency-Key": f"W/{key}"}, json={"tool": "lab_shred"}
        )
    await site.decide(held, "reject")
    await close_sessions(site)
    await tallies.catch_up(site.gateway.store)
    before = sizes(site)
    assert before.keys() | {"sqlite_sequence"} == PRUNED | BOUNDED.keys(), (
        "a new table needs a rule, or a reason to need none"
    )
    assert all(before[name] for name in PRUNED)
    assert (await later(site, 0))["removed"] == {}
    await later(site, 40)
    assert [each["event"] for each in await site.records()] == ["data_cleared", "records_pruned"]
    assert {name: size for name, size in sizes(site).items() if size and name in PRUNED} == {
        "audit": 2,
        "checkpoints": 2,
    }


@pytest.mark.sqlite
async def test_the_file_stops_growing_under_a_standing_session_that_never_idles(site):
    pages = []
    for turn in range(6):
        for number in range(3):
            await read(site, [f"user{turn}.{number}.{each}@example.com" for each in range(300)])
        assert sizes(site)["vault"] == 900
        await later(site, 40)
        with site.database() as database:
            pages.append(database.execute("PRAGMA page_count").fetchone()[0])
    assert sizes(site)["sessions"] == 1
    assert pages[-1] <= pages[1] * 1.1, pages


async def test_a_standing_session_keeps_keys_and_tokens_for_a_day_and_then_forgets_them(site):
    first, token = await keyed(site), (await read(site, "203.0.113.9")).json()["result"]
    site.executors["lab"].stock = {"name": "Zelda Quince"}
    await site.call("lab_customer")
    await later(site, 0.9)
    assert (await keyed(site))["id"] == first["id"]
    assert "Zelda" not in (await read(site, "Quince, Zelda? Late.")).text
    assert verdict(await site.call("lab_block", address=token))[1] == "succeeded"
    await later(site, 1.1)
    assert (await site.collect(first["id"])).status_code == 404
    assert codes(await site.call("lab_block", address=token)) == ["unknown_token"]
    assert "Zelda" in (await read(site, "Quince, Zelda? Late.")).text, "the cache must forget it too"
    assert site.lab_writes == [{"note": "key", "tags": None}, {"block": "203.0.113.9"}]
    assert len(await site.records(value="203.0.113.9")) == 4, "the log is still searchable by value"


async def test_only_a_session_that_loses_a_token_gets_a_new_version(site):
    def versions():
        with site.database() as database:
            return {row[0]: row[1:] for row in database.execute("SELECT id, version, erased FROM sessions")}

    opened = (await site.session("203.0.113.7"))["id"]
    await read(site, ["203.0.113.8", "203.0.113.9"])
    before = versions()
    (standing,) = before.keys() - {opened}
    assert (await later(site, 1.1))["removed"]["issued"] == 2
    assert versions() == {opened: before[opened], standing: (before[standing][0] + 1,) * 2}


async def test_a_live_opened_session_keeps_everything_and_its_values_outlive_other_sessions(site):
    session = await site.session("203.0.113.7")
    first = await keyed(site, who=session["key"])
    await read(site, "203.0.113.7")
    await later(site, 40)
    assert (await keyed(site, who=session["key"]))["id"] == first["id"]
    assert await site.reveal(session, session["request"]) == "203.0.113.7"
    assert len(site.lab_writes) == 1


async def test_pending_running_and_unknown_calls_keep_all_that_they_need(site):
    await site.call("lab_wipe")
    await site.gateway.audit.checkpoint()
    unknown = await site.call("lab_crash", text="bob@example.com")
    held = await site.call("lab_notify", to="ann@example.com")
    slow = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: "wait" in site.lab_writes)
    done = await later(site, 40)
    assert (done["held_back_by"], done["removed"]["calls"], done["removed"]["audit"] > 0) == (id_of(unknown), 1, True)
    site.executors["lab"].released.set()
    assert verdict(await slow)[1] == "succeeded"
    decision = (await site.records(held))[0]
    assert await site.reveal({"id": decision["session"]}, decision["arguments"]["to"]) == "ann@example.com"
    assert id_of(await site.call("lab_crash", text="bob@example.com")) == id_of(unknown)
    assert verdict(await site.decide(held))[1] == "succeeded"
    await site.operator("POST", f"/v1/calls/{id_of(unknown)}/settle", json={"status": "succeeded"})
    assert site.lab_writes == ["crash", "wait", {"notify": "ann@example.com"}]
    assert ((await later(site, 40))["held_back_by"], sizes(site)["calls"]) == (None, 0)


async def test_a_limit_still_counts_a_call_that_was_cleared(site):
    charge = site.charge()
    assert verdict(await site.refund(charge, 9000))[1] == "succeeded"
    assert (await later(site, 40))["removed"]["calls"] == 1
    over = await site.refund(charge, 2000)
    assert codes(over) == ["limit_exceeded"]
    assert site.refunds(charge) == [9000]
    await site.decide(over, "reject")


async def test_a_half_pruned_call_can_still_be_looked_at(site):
    held = await site.call("lab_shred")
    first_part = await site.gateway.audit.checkpoint()
    await asyncio.sleep(0.002)  # Checkpoints are timed to the millisecond.
    await site.decide(held)
    signed = datetime.fromisoformat(jwt.decode(json.loads(first_part)["checkpoint"], options=UNCHECKED)["time"])
    await later(site, 30, signed.timestamp() + 0.0015)
    assert (await site.records(held))[0]["event"] == "approval_viewed"
    assert "It ran, and succeeded" in (await page_of(site, id_of(held))).text

    session = await site.session()
    call = (await keyed(site, who=session["key"]))["id"]
    await later(site, 40)
    await keyed(site, who=session["key"])
    assert [each["event"] for each in await site.records(call=call)] == ["replayed"]
    shown = await asyncio.to_thread(regogate, "audit", "show", call, cwd=site.folder)
    assert (shown.returncode, "Its first records were pruned" in shown.stdout) == (0, True)
    page = await page_of(site, call)
    assert (page.status_code, "were pruned" in page.text) == (404, True)


async def test_only_an_admin_of_every_tenant_runs_it_on_demand(site):
    for who in ("requester", "globex-admin"):
        assert (await site.operator("POST", "/v1/audit/prune", who)).status_code == 403
    await site.call("lab_wipe")
    with site.database() as database:
        database.execute("UPDATE calls SET created = created - ?", (2 * rules.DAY,))
    assert (await as_operator(site, "audit", "prune")).stdout == "Rows removed: calls 1.\n"
    assert [(each["event"], each["operator"]) for each in await site.records(order="desc", limit=1)] == [
        ("data_cleared", "operator")
    ]


@pytest.mark.full
async def test_it_is_off_unless_configured(own_site):
    assert (await (await own_site()).operator("POST", "/v1/audit/prune")).status_code == 409


@pytest.mark.full
async def test_it_runs_by_itself_beside_calls_and_the_stream(own_site):
    site = await own_site(
        retention={"audit_days": 1e-6, "data_days": 1e-6, "every_seconds": 0.05},
        audit={"checkpoint_seconds": 0.05, "stream": "stream.jsonl"},
    )
    for _ in range(10):
        session = await site.session("ann@example.com")
        calls = [site.call("lab_note", session["key"], text=f"{each}@example.com") for each in range(20)]
        assert {verdict(each)[1] for each in await asyncio.gather(*calls)} == {"succeeded"}
        await close_sessions(site)
    await eventually(lambda: sizes(site)["audit"] < 20 and not sizes(site)["sessions"] + sizes(site)["vault"])
    await site.stop("gateway")
    for files in ((), ("--from-start", "state/archive", "stream.jsonl")):
        verified = await asyncio.to_thread(regogate, "audit", "verify", *files, cwd=site.folder)
        assert verified.returncode == 0, verified.stdout
