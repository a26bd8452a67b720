"""The console's counts, which are derived from the audit log."""

import asyncio
import json

import pytest

from regogate.config import Config
from regogate.ledger import tallies
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.store import Store, Transaction, Unavailable, schema
from support import stores


def decision(verdict="allow", code=None, **more):
    reasons = [{"code": code, "message": "\0"}, {"code": "second", "message": ""}] if code else []
    return {"event": "decision", "tenant": "acme", "tool": "t", "verdict": verdict, "reasons": reasons} | more


async def append(log, *records, at=600, audit=None):
    await log.store.write(lambda transaction: [(audit or log.audit).append(transaction, at, each) for each in records])


async def counted(store, tenants=None):
    return sorted(tuple(row.values()) for row in await tallies.verdicts(store, tenants, 0))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(tallies, "BATCH_RECORDS", 4)


async def test_decisions_are_counted_by_bucket_tenant_and_first_reason(log):
    await append(log, decision(), decision("hold", "big"), decision(tenant="globex"), decision(event="released"))
    await append(log, decision(), at=899.999)
    await append(log, decision(), decision("deny", "unknown_tool", policy_revision="a rule said so"), at=900)
    assert await counted(log.store, frozenset({"globex"})) == [(600, "t", "allow", "none", 1)]
    assert await counted(log.store) == [
        (600, "t", "allow", "none", 3),
        (600, "t", "hold", "big", 1),
        (900, "t", "allow", "none", 1),
        (900, "t", "deny", "unknown_tool", 1),
    ]


async def test_a_gateways_calls_are_counted_and_made_up_tools_are_one(site):
    async def totals():
        rows = await counted(site.gateway.store)
        return {labels: sum(row[4] for row in rows if row[1:4] == labels) for labels in {row[1:4] for row in rows}}

    before = await totals()
    for tool in ("made_up", "also_made_up", "lab_read"):
        await site.call(tool)
    await site.call("lab_read", surplus=1)
    added = {labels: more for labels, count in (await totals()).items() if (more := count - before.get(labels, 0))}
    assert added == {
        ("unknown", "deny", "unknown_tool"): 2,
        ("lab_read", "allow", "none"): 1,
        ("lab_read", "deny", "invalid_arguments"): 1,
    }


async def test_counters_that_race_count_each_record_of_each_chain_once(log, small_batches):
    other = AuditLog("other", log.store, log.keyring, log.config.audit)
    for total in (21, 42):
        await append(log, *[decision()] * 13)
        await append(log, *[decision()] * 8, audit=other)
        await asyncio.gather(*(tallies.catch_up(log.store) for _ in range(3)))
        assert await log.sql("SELECT count FROM tallies") == [(total,)]


async def test_a_record_that_commits_after_one_with_a_higher_id_is_counted(log):
    for chain, row in (("fast", 1000), ("slow", 999)):
        line = json.dumps({"chain": chain, "seq": 1, "time": "1970-01-01T00:10:00.000Z"} | decision())
        await log.sql("INSERT INTO audit (id, line) VALUES (?, ?)", row, line)
        await tallies.catch_up(log.store)
    assert await counted(log.store) == [(600, "t", "allow", "none", 2)]


async def test_a_count_that_fails_midway_goes_on_where_it_stopped(log, small_batches, monkeypatch):
    await append(log, *[decision()] * 10)
    send_rows, batches = Transaction.send_rows, []

    def failing(transaction, sql, rows):
        batches.append(rows)
        if len(batches) > 1:
            raise Unavailable("a stand-in for a full disk")
        send_rows(transaction, sql, rows)

    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "send_rows", failing)
        assert await counted(log.store) == [(600, "t", "allow", "none", 4)]
        with pytest.raises(Unavailable):
            await tallies.catch_up(log.store)
    assert await counted(log.store) == [(600, "t", "allow", "none", 10)]


async def test_nothing_is_written_when_nothing_is_new(log, monkeypatch):
    await append(log, decision(), {"event": "outcome"})
    await tallies.catch_up(log.store)
    monkeypatch.setattr(log.store, "write", lambda *_, **__: pytest.fail("it wrote"))
    assert await counted(log.store) == [(600, "t", "allow", "none", 1)]


async def test_damaged_records_do_not_stop_the_count(log):
    await append(log, decision(tenant=None), decision(verdict=None), decision(time="noon"), decision())
    assert await counted(log.store) == [(600, "t", "allow", "none", 1)]


async def test_records_are_counted_before_they_are_pruned(log):
    await append(log, decision(), decision())
    await log.audit.checkpoint()
    assert (await log.prune())["removed"]["audit"] == 2
    await append(log, decision())
    assert await counted(log.store) == [(600, "t", "allow", "none", 3)]


async def test_calls_that_counted_themselves_in_an_older_store_are_not_counted_again(tmp_path, monkeypatch):
    (tmp_path / "regogate.yaml").write_text(json.dumps({"principals": {"a": {}}, "store": stores.section()}))
    config = Config.load(tmp_path / "regogate.yaml")

    def record(seq):
        line = json.dumps({"chain": "main", "seq": seq, "time": "1970-01-01T00:10:00.000Z"} | decision())
        with stores.connected(config) as database:
            database.execute("INSERT INTO audit (line) VALUES (?)", [line])

    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", {kind: paths[:1] for kind, paths in schema.MIGRATIONS.items()})
        async with Store(config.store.location):
            record(1)
    with stores.connected(config) as database:
        database.execute("INSERT INTO tallies VALUES (600, 'acme', 't', 'allow', 'none', 1)")
    async with Store(config.store.location) as store:
        record(2)
        assert await counted(store) == [(600, "t", "allow", "none", 2)]
