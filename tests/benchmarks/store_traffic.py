"""What a call asks of the store, at one connection: round trips to PostgreSQL, and statements on SQLite.

An idle gateway's chores use the store too. Their rate is measured apart, and taken off.
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import uvloop

from benchmarks import rig, targets, traced
from benchmarks.load import FreshCaller, caller_of, check_the_audit_log
from benchmarks.relay import relayed
from regogate.edges.cli.common import print_table

ROUND_TRIPS = "PostgreSQL round trips"
MOST_ROUND_TRIPS = 8
SETTLING_SECONDS = 1.5
"""What a call leaves to be written later is the call's too."""


async def traffic(running, counts, options):
    """Return what is counted, the sort of call, the count a call, the same with the chores, and theirs a second."""

    async def during(work):
        before, started = counts(), time.perf_counter()
        await work
        await asyncio.sleep(SETTLING_SECONDS)
        return {name: count - before[name] for name, count in counts().items()}, time.perf_counter() - started

    callers, rows = {"plain": await caller_of(running), "fresh": FreshCaller(running)}, []
    for caller in callers.values():  # A warm-up, which also prepares statements.
        await caller.prepare()
        await caller.run(1, 1)
    await asyncio.sleep(SETTLING_SECONDS)
    idle, idle_seconds = await during(asyncio.sleep(options.seconds * options.rounds))
    for sort, caller in callers.items():
        before = caller.calls
        busy, seconds = await during(caller.run(1, options.seconds * options.rounds))
        calls = caller.calls - before
        for name, count in busy.items():
            if not count:
                raise SystemExit(f"no {name} were seen, so the count is broken")
            chores = idle[name] / idle_seconds
            rows.append((name, sort, (count - chores * seconds) / calls, count / calls, chores))
    await asyncio.to_thread(check_the_audit_log, running.config, callers.values())
    return rows


async def on_postgres(folder, options):
    with rig.durable_postgres() as server:
        async with (
            relayed(server) as relay,
            rig.running(folder, deployed=rig.deploy(folder, database=relay.new_database())) as running,
        ):
            relay.delay = 0.002  # So that no reply overtakes the rest of a pipeline, and splits it in two.
            return await traffic(running, lambda: {ROUND_TRIPS: relay.round_trips}, options)


async def on_sqlite(folder, options):
    def counts():
        found = Counter(trace.read_bytes())
        return {
            "SQLite statements that read or write": found[traced.QUERY[0]],
            "SQLite BEGIN, COMMIT, PRAGMA and the like": found[traced.CONTROL[0]],
        }

    trace = folder / "statements"
    async with rig.running(folder, serve=[sys.executable, "-m", "benchmarks.traced", str(trace), "serve"]) as running:
        return await traffic(running, counts, options)


def main():
    parts = {"postgres": on_postgres, "sqlite": on_sqlite}
    options, rows = targets.parser(__doc__, rounds=3, seconds=2, parts=parts).parse_args(), []
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            rows += uvloop.run(parts[name](Path(folder), options))
    shown = [(name, sort, *(f"{each:.1f}" for each in figures)) for name, sort, *figures in sorted(rows)]
    print_table(("", "CALL", "A CALL", "WITH CHORES", "IDLE, A SECOND"), shown)
    # To the decimal that is shown, since the chores' share is an estimate.
    targets.conclude(
        [
            targets.Target(f"{name}, a {sort} call", round(each, 1), most=MOST_ROUND_TRIPS)
            for name, sort, each, *_ in rows
            if name == ROUND_TRIPS
        ]
    )


if __name__ == "__main__":
    main()
