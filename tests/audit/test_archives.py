"""Pruning loses nothing, and leaves a log in which tampering still shows."""

import json
import os
from itertools import count

import pytest

from regogate.ledger.audit import stored
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.retention import archive


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(archive, "FILE_RECORDS", 5)
    monkeypatch.setattr(archive, "STEP_RECORDS", 2)


async def three_archives(log):
    kept = [await log.add(5) for _ in range(3)]
    done = await log.prune()
    assert (done["removed"], len(done["archives"]), done["problem"]) == ({"audit": 15}, 3, None)
    return kept, [log.archives / name for name in done["archives"]]


async def test_archives_verify_alone_and_together_and_the_pruning_is_on_record(log):
    kept, files = await three_archives(log)
    assert [(log.verify(each).problems, log.verify(each).records) for each in files] == [([], 5)] * 3
    left = [json.loads(line) for (line,) in await log.sql("SELECT line FROM audit ORDER BY id")]
    assert [(each["event"], each["archive"]) for each in left] == [("records_pruned", each.name) for each in files]
    store = log.verify(kept=kept)
    assert (store.problems, store.starts_after, store.unsigned) == ([], {"main": 15}, 0)
    export = log.save(log.export())
    whole = log.verify(export, *reversed(files), kept=kept[::-1])
    assert (whole.problems, whole.records, whole.starts_after, whole.unsigned) == ([], 18, {}, 0)
    (problem,) = log.verify(files[0], files[2], export).problems
    assert problem == f"records 6 to 10 of chain main are missing before state/archive/{files[2].name}"
    assert (await log.prune())["removed"] == {}, "records of pruning alone cause no more archives"


async def test_only_what_was_signed_long_enough_ago_goes(log):
    await log.add(5)
    await log.store.write(lambda transaction: log.audit.append(transaction, 0, {"event": "unsigned"}))
    assert (await log.prune(days_later=29))["removed"] == {}
    assert (await log.prune(days_later=31))["removed"] == {"audit": 5}


async def test_deleting_the_oldest_records_by_hand_is_still_caught(log):
    _, files = await three_archives(log)
    await log.sql("DELETE FROM audit WHERE seq = 16")
    assert (
        log.verify().problems == log.verify(log.save(log.export())).problems == ["record 16 of chain main is missing"]
    )
    await log.sql("UPDATE meta SET value = ? WHERE name = 'audit_start'", files[2].read_text().splitlines()[0])
    assert "records 1 to 16 of chain main are missing" in log.verify().problems


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        (
            "UPDATE audit SET line = replace(line, 'denied', 'failed') WHERE seq = 2",
            "record 2 of chain main was edited",
        ),
        ("DELETE FROM audit WHERE seq = 1", "record 1 of chain main is missing"),
        ("DELETE FROM audit WHERE seq = 5", "record 5 of chain main is missing"),
    ],
)
async def test_records_that_do_not_verify_are_not_pruned(log, tampering, problem):
    await log.add(5)
    await log.sql(tampering)
    done = await log.prune()
    assert (done["removed"], done["problem"].startswith(problem), log.archives.exists()) == ({}, True, False)
    assert log.metrics.registry.get_sample_value("regogate_retention_failing") == 1


async def test_nothing_is_pruned_until_the_archive_can_be_written(log):
    log.archives.parent.mkdir(exist_ok=True)
    await log.add(5)
    log.archives.write_text("a file is in the way")
    done = await log.prune()
    assert (done["removed"], "can't write to" in done["problem"], log.verify().records) == ({}, True, 5)
    log.archives.unlink()
    assert (await log.prune())["removed"] == {"audit": 5}


class Crash(Exception):
    pass


async def test_stopping_at_any_step_loses_nothing(log, monkeypatch, caplog):
    """An exception after a sync or a deletion stands in for a crash there."""

    def failing(real, left):
        def step(*arguments):
            result = real(*arguments)
            if next(left) == 0:
                raise Crash
            return result

        return step

    for steps in count():
        await log.add(5)
        with monkeypatch.context() as patch:
            left = count(steps, -1)
            patch.setattr(os, "fsync", failing(os.fsync, left))
            patch.setattr(stored, "prune", failing(stored.prune, left))
            try:
                await log.prune()
            except Crash:
                pass
            else:
                break
        log.audit = AuditLog("main", log.store, log.keyring, log.config.audit)
        await log.audit.start()
        assert log.verify().problems == []
        await log.prune()
        whole = log.verify(log.archives, log.save(log.export()))
        assert (whole.problems, whole.starts_after) == ([], {})
    assert steps >= 5
    assert "DOES NOT MATCH" not in caplog.text


async def test_a_chain_that_was_pruned_whole_goes_on_where_it_ended_and_no_id_is_used_again(log):
    def old():
        return AuditLog("old", log.store, log.keyring, log.config.audit)

    await log.add(3, old())
    await log.add(3)
    await log.prune()
    assert log.verify().starts_after == {"main": 3, "old": 3}
    await log.add(1, old())
    assert await log.sql("SELECT id, chain, seq FROM audit ORDER BY id") == [(7, "main", 4), (8, "old", 4)]
    assert log.verify().problems == log.verify(log.archives, log.save(log.export())).problems == []
