"""Calls a second, latency and CPU for the whole path, on each store, beside FastMCP with OPA and a bare proxy.

Everything is a process of its own on loopback. The contenders take turns, so that a noisy machine slows them alike.
"""

import itertools
import os
import statistics
import tempfile
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
import uvloop

from benchmarks import rig, targets
from benchmarks.load import Caller, FreshCaller, caller_of, check_the_audit_log, over_http, over_mcp
from benchmarks.servers import ADDRESS
from benchmarks.targets import Target
from regogate.edges.cli.common import print_table

PATHS = {
    "http": "Regogate over HTTP",
    "mcp": "Regogate over MCP",
    "facts": "Regogate, with facts",
    "denied": "Regogate, denied",
    "fresh": "Regogate, fresh values",
    "postgres": "Regogate on PostgreSQL",
    "postgres-fresh": "Regogate on PostgreSQL, fresh values",
    "fastmcp": "FastMCP with OPA",
    "proxy": "bare aiohttp proxy",
}
RIVALS = ("fastmcp", "proxy")
ON_SQLITE = {"postgres": "http", "postgres-fresh": "fresh"}
PROCESSES = ("gateway", "OPA", "executor", "PostgreSQL")
MOST_MEGABYTES = 120


@dataclass
class Figures:
    """What one path did at one number of connections."""

    rates: list = field(default_factory=list)
    medians: list = field(default_factory=list)
    latencies: list = field(default_factory=list)
    cpu: Counter = field(default_factory=Counter)


async def caller_for(path, running):
    if path == "fastmcp":
        return Caller(partial(over_mcp, running.session, await running.assembled()), ADDRESS)
    if path == "proxy":
        return Caller(partial(over_http, running.session, await running.proxy()), ADDRESS)
    if path.endswith("fresh"):
        return FreshCaller(running)
    options = {"mcp": {"way": over_mcp}, "facts": {"tool": "bench_checked"}, "denied": {"is_denied": True}}
    return await caller_of(running, **options.get(path, {}))


def cpu_so_far(running, server):
    found = {"gateway": running.gateway, "OPA": running.opa, "executor": running.executor}
    seconds = {name: rig.cpu_seconds(process) for name, process in found.items()}
    if running.config.store.url:
        seconds["PostgreSQL"] = rig.cpu_seconds(psutil.Process(server.process.pid), with_children=True)
    return seconds


async def measure(folder, options):
    """Return the figures by connections and path, and the most memory that each store's gateway was seen to hold."""
    figures, megabytes, rigs, server = defaultdict(Figures), Counter(), {}, None
    stores = {path: "PostgreSQL" if path in ON_SQLITE else "SQLite" for path in PATHS if path in options.only}
    async with AsyncExitStack() as stack:
        for store in dict.fromkeys(stores.values()):
            server = stack.enter_context(rig.durable_postgres()) if store == "PostgreSQL" else server
            deployed = rig.deploy(folder / store, database=server.new_database() if store == "PostgreSQL" else None)
            rigs[store] = await stack.enter_async_context(rig.running(folder / store, deployed=deployed))
        callers = {path: await caller_for(path, rigs[store]) for path, store in stores.items()}
        for turn, connections, path in itertools.product(range(options.rounds + 1), options.connections, callers):
            running = rigs[store := stores[path]]
            await callers[path].prepare()
            before = cpu_so_far(running, server)
            rate, latencies = await callers[path].run(connections, options.seconds)
            if turn:  # The first is a warm-up.
                found = figures[connections, path]
                found.cpu.update({name: now - before[name] for name, now in cpu_so_far(running, server).items()})
                found.rates.append(rate)
                found.medians.append(statistics.median(latencies))
                found.latencies += latencies
            megabytes[store] = max(megabytes[store], running.gateway.memory_info().rss / 1e6)
        for store, running in rigs.items():
            ours = [caller for path, caller in callers.items() if stores[path] == store and path not in RIVALS]
            check_the_audit_log(running.config, ours)
    return dict(figures), megabytes


def ratio(figures, connections, path, other, of="rates"):
    """Return None unless both were measured."""
    pair = [figures.get((connections, each)) for each in (path, other)]
    return targets.median_ratio(*(getattr(each, of) for each in pair)) if all(pair) else None


def row(figures, connections, path):
    found = figures[connections, path]
    ratios = [ratio(figures, connections, path, other) for other in (*RIVALS, ON_SQLITE.get(path))]
    in_order = sorted(found.latencies)
    return (
        connections,
        PATHS[path],
        f"{statistics.median(found.rates):,.0f}",
        *("-" if each is None else f"{each:.2f}" for each in ratios),
        f"{statistics.median(found.medians) * 1e3:.2f}",
        f"{in_order[len(in_order) * 99 // 100] * 1e3:.2f}",
    )


def cpu_row(connections, path, found):
    each = (f"{found.cpu[name] / len(found.latencies) * 1e3:.2f}" if name in found.cpu else "-" for name in PROCESSES)
    return connections, PATHS[path], *each


def targets_of(figures, megabytes):
    found = []
    for path in ("http", "mcp"):
        rate, p50 = ratio(figures, 32, path, "fastmcp"), ratio(figures, 1, path, "fastmcp", "medians")
        of_rate, of_p50 = f"{PATHS[path]}: calls a second, to FastMCP's", f"{PATHS[path]}: p50, to FastMCP's"
        of_proxy = f"{PATHS[path]}: calls a second, to the proxy's"
        found += [
            Target(of_rate, rate, least=1.8),
            Target(of_p50, p50, most=1.4),
            Target(of_rate, rate, least=2.5, is_aim=True),
            Target(of_p50, p50, most=1, is_aim=True),
            Target(of_proxy, ratio(figures, 32, path, "proxy"), least=0.25, is_aim=True),
        ]
    for path, other in ON_SQLITE.items():
        found.append(Target(f"{PATHS[path]}: calls a second, to SQLite's", ratio(figures, 32, path, other), least=0.6))
    for store, most in megabytes.items():
        found.append(Target(f"the gateway's memory on {store}: MB", most, most=MOST_MEGABYTES))
    return sorted((each for each in found if each.found is not None), key=lambda each: each.is_aim)


def main():
    parser = targets.parser(__doc__, rounds=7, seconds=1.5, parts=PATHS)
    parser.add_argument("--connections", type=int, nargs="+", default=[1, 32])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures, megabytes = uvloop.run(measure(Path(folder), options))
    heading = ("CONNECTIONS", "PATH", "CALLS/S", "OF FASTMCP", "OF PROXY", "OF SQLITE", "P50 MS", "P99 MS")
    print_table(heading, [row(figures, *each) for each in figures])
    if ours := [cpu_row(*key, found) for key, found in figures.items() if key[1] not in RIVALS]:
        print()
        print_table(("CONNECTIONS", "CPU MS A CALL", *map(str.upper, PROCESSES)), ours)
    print(f"Every reply was right, and so was the number of audit records; {os.cpu_count()} cores.")
    targets.conclude(targets_of(figures, megabytes))


if __name__ == "__main__":
    main()
