"""A million records verify, from the store and from an export, in under a minute and 200 MB."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from regogate.ledger.audit import chain, checkpoints
from regogate.ledger.keyring import Keyring
from regogate.ledger.store.sqlite import Sqlite
from support.commands import COMMAND, environment

RECORDS = 1_000_000
PER_CHECKPOINT = 10  # A call every two seconds, with a checkpoint every ten.
MAX_SECONDS, MAX_MEGABYTES = 60, 200


def fields(number):
    """Return a decision or an outcome, with the fields that the gateway writes for a mail."""
    digest = hashlib.sha256(str(number // 2).encode()).hexdigest()
    about = {"call": f"call_{number // 2:011x}{digest[:16]}", "tenant": "acme", "principal": "support-acme"}
    about |= {"session": f"ses_{number // 40:027x}", "tool": "mail_send"}
    if number % 2:
        return {"event": "outcome", **about, "status": "succeeded", "reasons": []}
    body = f"Dear PERSON_{digest[:12]}, we have refunded order {number}. It should reach your card within five days."
    arguments = {"to": f"EMAIL_{digest[12:24]}", "subject": f"Your order {number}", "body": body}
    grounds = {"digest": digest, "verdict": "allow", "detail": None, "policy_revision": "5f" * 32}
    return {"event": "decision", **about, "arguments": arguments, **grounds, "status": "running", "reasons": []}


def build(folder, records):
    """Write the log with the gateway's own format, keys and schema, in one transaction."""
    (folder / "regogate.yaml").write_text("principals: {a: {tenant: a, permissions: [x]}}\nstore: {path: log.db}")
    (keyring := Keyring.generate()).save(folder / "secrets")
    with Sqlite(folder / "log.db").writer() as database:
        database.begin_writing(None)
        head, began = chain.Head(), time.time() - records
        for number in range(records):
            line, head = chain.link("main", head, began + number, fields(number))
            database.execute("INSERT INTO audit (line) VALUES (?)", (line,))
            if head.seq % PER_CHECKPOINT == 0:
                line = checkpoints.sign(keyring, {"main": head}, began + number)
                database.execute("INSERT INTO checkpoints (record, line) VALUES (?, ?)", (head.seq, line))
        database.commit()


def measured(folder, *arguments):
    """Return the command's output, seconds and peak megabytes."""
    began = time.monotonic()
    command = [COMMAND, "audit", *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed: {output}")
    return output, time.monotonic() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main():
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name), RECORDS)
        (folder / "key.pem").write_text(measured(folder, "public-key")[0])
        _, seconds, megabytes = measured(folder, "export", "-o", "export.jsonl")
        size = (folder / "export.jsonl").stat().st_size / 1e6
        print(f"export of {size:.0f} MB: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        failed = False
        for source, arguments in {"store": (), "export": ("--file", "export.jsonl", "--public-key", "key.pem")}.items():
            output, seconds, megabytes = measured(folder, "verify", "--json", *arguments)
            report = json.loads(output)
            counts = report["records"], report["checkpoints"], report["unsigned"]
            print(f"{counts[0]:,} records, {counts[1]:,} checkpoints, from the {source}: ", end="")
            print(f"{seconds:.1f} s, {megabytes:.0f} MB", flush=True)
            failed |= counts != (RECORDS, RECORDS // PER_CHECKPOINT, 0)
            failed |= seconds >= MAX_SECONDS or megabytes >= MAX_MEGABYTES
    if failed:
        sys.exit(f"every record must verify in under {MAX_SECONDS} s and {MAX_MEGABYTES} MB")


if __name__ == "__main__":
    main()
