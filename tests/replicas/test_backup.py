"""A backup of a live store, and what a gateway assumes when it is put back."""

import asyncio
import json
import signal
import subprocess
import time
from functools import partial

import pytest

from regogate.config import Config
from regogate.core.recovery import Recovery
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, Unavailable
from regogate.operations.deployment import backup
from regogate.protocol.errors import RegogateError
from support import stores
from support.commands import as_operator, regogate
from support.replicas import joined, served
from support.site import eventually, id_of, verdict


async def run_program(server, url, program, *arguments):
    await asyncio.to_thread(subprocess.run, [server.programs / program, "-d", url, *arguments], check=True)


async def live_through(site, back_up, restore):
    """Back up while one call runs and one is held. Both then end, and the backup is put back."""
    session, lab = await site.session("Write to ann@example.com"), site.executors["lab"]
    done, held = await site.refund(site.charge()), await site.call("lab_shred")
    lab.released.clear()
    running = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    await back_up()
    lab.released.set()
    await site.decide(held)
    assert verdict(await site.collect(await running, wait=20))[1] == "succeeded"
    await site.stop("gateway")

    await restore()
    await site.start("gateway")

    assert [verdict(await site.collect(each))[1] for each in (done, held, await running)] == [
        "succeeded",
        "unknown",
        "unknown",
    ]
    assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])
    assert await site.reveal(session, session["request"]) == "Write to ann@example.com"
    await as_operator(site, "unfreeze")
    assert [id_of(await site.call(tool)) for tool in ("lab_shred", "lab_wait")] == [id_of(held), id_of(await running)]
    assert site.lab_writes == ["wait", "shred"]
    await site.restart("gateway")
    assert verdict(await site.call("lab_note"))[1] == "succeeded"
    assert [each["event"] for each in await site.records()].count("store_restored") == 1
    await as_operator(site, "audit", "verify")


@pytest.mark.sqlite
async def test_a_restored_store_starts_frozen_and_its_unfinished_calls_are_unknown(own_site):
    site = await own_site()
    copy, state = site.folder / "copy.db", site.config.store.path.parent

    async def restore():
        with pytest.raises(RegogateError, match=r"first move regogate\.db"):
            backup.restore(site.config, copy)
        state.rename(site.folder / "lost")
        Keyring.generate().save(other := site.folder / "other")
        with pytest.raises(RegogateError, match="not the one that the store was written with"):
            backup.restore(site.config.model_copy(update={"secrets_folder": other}), copy)
        with pytest.raises(RegogateError, match="not a database"):
            backup.restore(site.config, site.config_path)
        await as_operator(site, "restore", copy)

    await live_through(site, lambda: as_operator(site, "backup", copy), restore)
    with pytest.raises(RegogateError, match="already exists"):
        backup.back_up(site.config, copy)
    with pytest.raises(RegogateError, match="another gateway is using"):
        backup.restore(site.config, copy)


@pytest.mark.full
async def test_so_does_a_postgresql_dump_that_is_put_back(own_site, postgres_server):
    site = await own_site(store={"url": (url := postgres_server.new_database())})
    dump = site.folder / "dump"

    run = partial(run_program, postgres_server, url)

    async def restore():
        await run("pg_restore", "--clean", dump)
        await as_operator(site, "restore")

    await live_through(site, lambda: run("pg_dump", "-Fc", "-f", dump), restore)


@pytest.mark.full
async def test_a_gateway_that_outlives_a_restore_notices_it_and_runs_nothing_twice(own_site, postgres_server):
    site = await own_site(store={"url": (url := postgres_server.new_database())})
    lab, dump = site.executors["lab"], site.folder / "dump"
    await site.stop("gateway")
    async with served(site) as process:
        digest = (await site.held(held := await site.call("lab_shred")))["digest"]
        lab.released.clear()
        running = asyncio.create_task(site.call("lab_wait"))
        await eventually(lambda: site.lab_writes)
        await run_program(postgres_server, url, "pg_dump", "-Fc", "-f", dump)
        lab.released.set()
        await site.collect(await running, wait=20)
        await site.decide(held)

        process.send_signal(signal.SIGSTOP)  # To the gateway, this is a failover to a standby that lags.
        with stores.connected(site.config) as link:
            others = "datname = current_database() AND pid != pg_backend_pid()"
            link.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        await run_program(postgres_server, url, "pg_restore", "--clean", dump)
        late = asyncio.gather(site.decide(held, digest=digest), site.call("lab_note"), return_exceptions=True)
        process.send_signal(signal.SIGCONT)
        await late
        assert await eventually(process.poll, 60) == 1
    assert "restored under this gateway" in (site.folder / "serve.log").read_text()

    await site.start("gateway")
    assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])
    assert [verdict(await site.collect(each))[1] for each in (held, await running)] == ["unknown"] * 2
    assert site.lab_writes == ["wait", "shred"]
    await as_operator(site, "audit", "verify")


@pytest.mark.full
async def test_no_write_runs_between_a_restore_and_the_stop(own_site, postgres_server, monkeypatch):
    monkeypatch.setattr(Recovery, "recover", lambda _: asyncio.sleep(0))  # It would stop the tests' own process.
    site = await own_site(store={"url": postgres_server.new_database()})
    lab, held = site.executors["lab"], await site.call("lab_shred")
    lab.released.clear()
    forgotten = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    with stores.connected(site.config) as link:  # A stand-in for a restore to before that call.
        link.execute("UPDATE writers SET commits = 0")
        link.execute("DELETE FROM calls WHERE status = 'running'")
    lab.released.set()

    assert verdict(await forgotten) == (200, "unknown", ["store_restored", "outcome_unknown"])
    assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])
    assert ((await site.decide(held)).status_code, site.lab_writes) == (409, ["wait"])


@pytest.mark.full
async def test_a_gateway_notices_its_lost_commits_though_another_has_made_more(own_site, postgres_server, monkeypatch):
    monkeypatch.setattr(Recovery, "recover", lambda _: asyncio.sleep(0))
    site = await own_site(store={"url": postgres_server.new_database()})
    store = site.gateway.store
    await store.write(lambda _: None)
    with stores.connected(site.config) as link:
        (own,) = link.execute("SELECT id FROM writers").fetchone()
        async with joined(site) as other:
            for _ in range(5):
                await other.call("lab_wipe")
            assert await store.write(lambda transaction: transaction.meta(BACKUP)) is None
            link.execute("UPDATE writers SET commits = commits - 1 WHERE id = ?", [own])
            assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])
            assert verdict(await other.call("lab_note")) == (403, "denied", ["frozen"])
    assert site.lab_writes == []


@pytest.mark.full
async def test_no_hold_ends_between_a_restore_and_the_stop(own_site, postgres_server, monkeypatch):
    monkeypatch.setattr(Recovery, "recover", lambda _: asyncio.sleep(0))
    site = await own_site(store={"url": postgres_server.new_database()})
    lab, held = site.executors["lab"], await site.call("lab_shred")
    digest = (await site.held(held))["digest"]
    lab.released.clear()
    released = asyncio.create_task(site.call("lab_wait"))
    await eventually(lambda: site.lab_writes)
    with stores.connected(site.config) as link:  # A stand-in for a restore to when both calls were held.
        link.execute("UPDATE writers SET commits = 0; UPDATE calls SET status = 'pending'")
    lab.released.set()
    assert verdict(await released) == (200, "unknown", ["store_restored", "outcome_unknown"])

    assert (await site.decide(held, "reject", digest=digest)).status_code == 503
    site.gateway.transitions.clock.source = lambda: time.time() + 86_400
    with pytest.raises(Unavailable, match="restored"):
        await site.gateway.recovery.sweep()
    await site.restart("gateway")
    assert verdict(await site.collect(held))[1] == "unknown"
    await as_operator(site, "unfreeze")
    assert (id_of(await site.call("lab_shred")), site.lab_writes) == (id_of(held), ["wait"])


@pytest.mark.full
async def test_a_restore_can_be_marked_from_outside_with_the_keyring_alone(own_site, postgres_server, tmp_path_factory):
    site = await own_site(store={"url": (url := postgres_server.new_database())})
    await site.stop("gateway")
    outside = tmp_path_factory.mktemp("outside")
    site.gateway.keyring.save(outside / "secrets")
    (outside / "regogate.yaml").write_text(f"principals: {{any: {{}}}}\nstore: {{url: '{url}'}}\n")
    done = await asyncio.to_thread(regogate, "restore", cwd=outside)
    assert done.returncode == 0, done.stderr
    await site.start("gateway")
    assert verdict(await site.call("lab_note")) == (403, "denied", ["frozen"])


async def test_a_store_that_no_gateway_has_used_is_not_taken_for_the_backup(tmp_path):
    (path := tmp_path / "r.yaml").write_text(json.dumps({"principals": {"a": {}}, "store": stores.section()}))
    with pytest.raises(RegogateError, match=r"put (it|the backup) (back|into it) first"):
        await backup.mark_restored(Config.load(path))
