"""Each way of tampering with the log is found and named."""

import hashlib
import json
from contextlib import closing

import pytest

from regogate.config.audit import AuditConfig
from regogate.ledger.audit import chain, checkpoints, stored
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.audit.marks import Marks
from regogate.ledger.audit.verify import Verifier
from regogate.ledger.keyring import Key, Keyring
from regogate.ledger.store import Store

KEYRING = Keyring.generate()
KEYS = checkpoints.public_keys(KEYRING)


def verify(lines, kept, keys):
    with closing(Marks()) as marks:
        verifier = Verifier(keys, marks)
        for number, line in enumerate(kept, start=1):
            verifier.keep(line, f"checkpoint {number}")
        verifier.open(checkpoints.Opening("store", {}), "the store")
        for number, line in enumerate(lines, start=1):
            if verifier.record(line) is None:
                verifier.unreadable(f"entry {number}")
        return verifier.finish()


def make_log(statuses):
    head, lines = chain.Head(), []
    for status in statuses:
        line, head = chain.link("main", head, 0, {"status": status})
        lines.append(line.encode())
    return lines, checkpoints.sign(KEYRING, {"main": head}, 0).encode()


LINES, CHECKPOINT = make_log(["denied"] * 5)
REWRITTEN, _ = make_log(["denied", "succeeded", "denied", "denied", "denied"])


def test_a_sound_log_verifies_and_its_hashes_are_as_documented():
    report = verify(LINES, [CHECKPOINT], KEYS)
    assert (report.records, report.checkpoints, report.unsigned, report.problems) == (5, 1, 0, [])
    body, _, _ = LINES[0].rpartition(b',"hash":')
    assert hashlib.sha256(body + b"}").hexdigest() == json.loads(LINES[0])["hash"] == json.loads(LINES[1])["prev"]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([LINES[0], LINES[1].replace(b"denied", b"failed"), *LINES[2:]], "record 2 of chain main was edited"),
        ([LINES[0], REWRITTEN[1], *LINES[2:]], "record 3 of chain main does not follow"),
        (REWRITTEN, "record 5 of chain main is not the one that a checkpoint signed"),
        ([LINES[0], LINES[1].replace(b'"seq":2', b'"seq":9'), *LINES[2:]], "record 2 of chain main was edited"),
        (LINES[1:], "record 1 of chain main is missing"),
        ([LINES[0], *LINES[3:]], "records 2 to 3 of chain main are missing"),
        ([LINES[0], LINES[2], LINES[1], *LINES[3:]], "record 2 of chain main is out of order"),
        ([*LINES, LINES[4]], "record 5 of chain main is out of order"),
        (LINES[:-2], "records 4 to 5 of chain main are missing from the end"),
        ([], "records 1 to 5 of chain main are missing from the end"),
        ([*LINES, b"[]"], "entry 6 is not a record"),
        ([*LINES[:4], b'{"chain":"main","seq":5,"prev":"","hash":[]}'], "record 5 of chain main was edited"),
    ],
)
def test_tampering_is_named(lines, problem):
    assert any(found.startswith(problem) for found in verify(lines, [CHECKPOINT], KEYS).problems)


def test_a_forged_or_absent_checkpoint_fails():
    forger = Keyring.generate().model_copy(update={"signing": [Key(id=KEYRING.signing[0].id, secret=b"x" * 32)]})
    forged = checkpoints.sign(forger, {}, 0).encode()
    opening = checkpoints.sign_opening(KEYRING, checkpoints.Opening("export", {}, {}, 0), 0).encode()
    for line in (forged, b"{}", b"junk", b'{"checkpoint":7}', opening.replace(b"opening", b"checkpoint")):
        assert verify(LINES, [line], KEYS).problems == [
            "checkpoint 1 is damaged, or is not signed with this gateway's key"
        ]
    assert "there is no checkpoint" in verify(LINES, [], KEYS).problems[0]


async def test_the_chain_survives_rollbacks_and_restarts_and_checkpoints_name_every_chain(tmp_path):
    config = AuditConfig(checkpoint_file=tmp_path / "kept.jsonl")
    for name in ("a", "b", "a"):
        async with Store(tmp_path / "store.db") as store:
            log = AuditLog(name, store, KEYRING, config)
            await store.write(lambda transaction, log=log: log.append(transaction, 0, {}))
            with pytest.raises(ZeroDivisionError):
                await store.write(lambda transaction, log=log: (log.append(transaction, 0, {}), 1 / 0))
            await store.write(lambda transaction, log=log: log.append(transaction, 0, {}))
            await log.sign_if_grown()
            await log.sign_if_grown()
            lines = await store.read(
                lambda view: [each.line for each in stored.entries(view) if not each.is_checkpoint]
            )
    kept = config.checkpoint_file.read_bytes().splitlines()
    assert {name: head.seq for name, head in checkpoints.read(kept[-1], KEYS).chains.items()} == {"a": 4, "b": 2}
    report = verify(lines, kept, KEYS)
    assert (report.records, report.checkpoints, report.problems) == (6, 3, [])
