"""Transactions, migrations and the keys that a store belongs to."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from regogate.ledger.keyring import Keyring, Unreadable
from regogate.ledger.store import Store, Unavailable
from regogate.protocol.errors import SetupError
from support.stores import add_migration


def put(name):
    return lambda transaction: transaction.run("INSERT INTO meta VALUES (?, ?)", name, "x" * 100)


def names(view):
    return {name for (name,) in view.rows("SELECT name FROM meta")}


@pytest.mark.parametrize("brief", [False, True])
async def test_a_failing_transaction_takes_nothing_else_in_its_group_with_it(tmp_path, brief):
    async with Store(tmp_path / "s.db") as store:
        jobs = [put("a"), lambda transaction: (put("b")(transaction), 1 / 0), put("a"), put("c")]
        results = await asyncio.gather(*(store.write(job, brief=brief) for job in jobs), return_exceptions=True)
        assert [type(each) for each in results] == [int, ZeroDivisionError, Unavailable, int]
        assert await store.read(names) == {"a", "c"}
        assert await store.write(lambda transaction: transaction.one("PRAGMA synchronous")) == (2,)


@pytest.mark.parametrize("brief", [False, True])
async def test_on_a_full_disk_exactly_what_was_acknowledged_is_kept(tmp_path, brief):
    async with Store(tmp_path / "s.db") as store:
        await store.write(lambda transaction: transaction.run("PRAGMA max_page_count = 30"))
        kept = set()
        for start in range(0, 1000, 20):
            group = [str(number) for number in range(start, start + 20)]
            results = await asyncio.gather(
                *(store.write(put(name), brief=brief) for name in group), return_exceptions=True
            )
            kept |= {name for name, result in zip(group, results, strict=True) if not isinstance(result, Unavailable)}
        assert 0 < len(kept) < 1000
        assert await store.read(names) == kept


async def test_brief_work_that_meets_a_lock_leaves_the_event_loop_free_to_lift_it(tmp_path):
    async with Store(tmp_path / "s.db") as store:
        with closing(sqlite3.connect(tmp_path / "s.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            asyncio.get_running_loop().call_later(0.01, other.rollback)
            await store.write(put("a"), brief=True)
        assert await store.read(names, brief=True) == {"a"}


async def test_migrations_apply_once_and_whole(tmp_path, monkeypatch):
    async with Store(tmp_path / "s.db") as store:
        await store.write(put("old"))
    later = tmp_path / "later.sql"
    add_migration(monkeypatch, later, "INSERT INTO meta VALUES ('new', ''); SELECT * FROM missing")
    with pytest.raises(SetupError, match="no such table"):
        await Store(tmp_path / "s.db").__aenter__()
    later.write_text("INSERT INTO meta VALUES ('new', '')")
    for _ in range(2):
        async with Store(tmp_path / "s.db") as store:
            assert await store.read(names) == {"old", "new"}


async def test_a_store_that_is_in_use_newer_or_no_database_is_refused(tmp_path):
    async with Store(tmp_path / "s.db"):
        with pytest.raises(SetupError, match="another gateway is using"):
            await Store(tmp_path / "s.db").__aenter__()
    with closing(sqlite3.connect(tmp_path / "s.db")) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(SetupError, match="newer Regogate"):
        await Store(tmp_path / "s.db").__aenter__()
    (tmp_path / "text.db").write_text("not a database " * 100)
    with pytest.raises(SetupError, match="not a database"):
        await Store(tmp_path / "text.db").__aenter__()


async def test_a_store_takes_only_the_keyring_that_it_was_written_with(tmp_path):
    ours, other = Keyring.generate(), Keyring.generate()
    ours.save(tmp_path)
    async with Store(tmp_path / "s.db") as store:
        await store.write(ours.claim)
        await store.write(Keyring.load(tmp_path).claim)
        for wrong in (other, Keyring(**ours.model_dump() | {"digest_key": other.digest_key})):
            with pytest.raises(SetupError, match="not the one that the store was written with"):
                await store.write(wrong.claim)


def test_sealed_data_opens_only_in_its_own_place():
    keyring = Keyring.generate()
    sealed = keyring.seal(b"value", "call_1/input")
    assert keyring.unseal(sealed, "call_1/input") == b"value"
    with pytest.raises(Unreadable):
        keyring.unseal(sealed, "call_2/input")
