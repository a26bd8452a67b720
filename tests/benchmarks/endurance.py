"""The gateway's memory over 200,000 calls, and its speed with a million in the store. Fails past either target."""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import uvloop

from benchmarks import rig
from benchmarks.load import caller_of, check_the_audit_log
from regogate.edges.cli.common import print_table
from regogate.runtime.children import regogate_command

ROUNDS, SECONDS = 15, 2
_COPY = "'call_0' || printf('%026x', n)"
_ANOTHER_IDENTITY = "lower(hex(randomblob(16)))"


async def memory(folder, calls):
    """Return the gateway's resident megabytes once a quarter of the calls have filled its caches, and at the most."""
    async with rig.running(folder) as running:
        caller, sizes = await caller_of(running), []
        while caller.calls < calls:
            await caller.run(32, 1)
            if caller.calls >= calls / 4:
                sizes.append(running.gateway.memory_info().rss / 1e6)
    check_the_audit_log(running.config, [caller])
    return sizes[0], max(sizes)


def fill(path, calls):
    """Copy the rows of the latest call. The copies are stand-ins: they would neither decrypt nor verify."""
    with closing(sqlite3.connect(path)) as store, store:
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
        ((call,),) = store.execute("SELECT subject FROM audit ORDER BY id DESC LIMIT 1")
        line = f"json_set(line, '$.call', {_COPY}, '$.seq', seq + 2 * n)"
        for table, key, changes in (
            ("calls", "id", {"identity": _ANOTHER_IDENTITY}),
            ("attempts", "call_id", {"identity": _ANOTHER_IDENTITY}),
            ("reservations", "call_id", {}),
            ("mentions", "subject", {}),
            ("payloads", "subject", {"id": "NULL"}),
            ("audit", "subject", {"id": "NULL", "line": line}),
        ):
            names = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join((changes | {key: _COPY}).get(name, name) for name in names)
            store.execute(f"CREATE TEMP TABLE one_{table} AS SELECT * FROM {table} WHERE {key} = ?", [call])
            store.execute(
                f"""INSERT INTO {table} WITH RECURSIVE ns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns LIMIT ?)
                    SELECT {columns} FROM ns CROSS JOIN one_{table}""",
                [calls],
            )
        store.execute("UPDATE counters SET used = (SELECT sum(amount) FROM reservations)")
        return store.execute("SELECT count(*) FROM audit WHERE tool != 'bench_contact'").fetchone()[0]


async def slowdown(empty, full, calls):
    """Return the rate on a full store as a share of that on an empty one."""
    async with rig.running(full, deployed=(deployed := rig.deploy(full))) as running:
        await (await caller_of(running)).run(1, 0.01)
    earlier = fill(running.config.store.path, calls)
    async with rig.running(empty) as small, rig.running(full, deployed=deployed) as large:
        callers, shares = [await caller_of(small), await caller_of(large)], []
        for turn in range(ROUNDS + 1):
            rates = {side: (await callers[side].run(32, SECONDS))[0] for side in (turn % 2, 1 - turn % 2)}
            shares.append(rates[1] / rates[0])
    check_the_audit_log(small.config, callers[:1])
    check_the_audit_log(large.config, callers[1:], earlier)
    return statistics.median(shares[1:])  # The first is a warm-up.


def help_seconds():
    started = time.perf_counter()
    subprocess.run(regogate_command("--help"), check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200_000)
    parser.add_argument("--stored", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        first, empty, full = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(3))
        settled, most = uvloop.run(memory(first, options.calls))
        share = uvloop.run(slowdown(empty, full, options.stored))
    figures = [
        (f"memory over {options.calls:,} calls: MB", most, 120),
        ("its growth after the first quarter: %", 100 * (most / settled - 1), 2),
        (f"fewer calls a second with {options.stored:,} in the store: %", 100 * (1 - share), 20),
        ("regogate --help: ms", 1000 * statistics.median(help_seconds() for _ in range(9)), 300),
    ]
    rows = [(name, f"{found:.1f}", most, "met" if found <= most else "MISSED") for name, found, most in figures]
    print_table(("", "MEASURED", "AT MOST", "TARGET"), rows)
    sys.exit(any(found > most for _, found, most in figures))


if __name__ == "__main__":
    main()
