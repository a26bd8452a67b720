"""Calls a second and latency for the whole path, beside a bare aiohttp proxy to the same executor.

Everything is a process of its own on loopback. The contenders take turns, so that a noisy
machine slows them alike. Every reply is checked, and so is the number of audit records.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import orjson
import uvloop

from benchmarks import rig
from regogate.cli.common import print_table
from regogate.store import snapshot

PROXY = "bare aiohttp proxy"
amounts = itertools.count(1)


async def over_http(session, url, arguments):
    async with session.post(f"{url}/v1/calls", json={"tool": "bench_write", "arguments": arguments}) as response:
        return orjson.loads(await response.read())


async def over_mcp(session, url, arguments):
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "bench_write", "arguments": arguments},
    }
    async with session.post(f"{url}/mcp", json=body) as response:
        return orjson.loads(await response.read())["result"]["structuredContent"]


async def load(send, connections, seconds):
    latencies, started = [], time.perf_counter()

    async def caller():
        while (before := time.perf_counter()) < started + seconds:
            amount = next(amounts)
            answer = await send({"to": "jane@example.com", "amount": amount})
            latencies.append(time.perf_counter() - before)
            if (answer.get("status"), answer.get("result")) != ("succeeded", {"amount": amount}):
                raise SystemExit(f"wrong reply: {answer}")

    await asyncio.gather(*(caller() for _ in range(connections)))
    return len(latencies) / (time.perf_counter() - started), latencies


async def measure(folder, rounds, seconds):
    rates, latencies, gated = defaultdict(list), defaultdict(list), 0
    async with rig.running(folder) as (config, proxy, session):
        contenders = {
            "Regogate over HTTP": partial(over_http, session, config.agent_port.url),
            "Regogate over MCP": partial(over_mcp, session, config.agent_port.url),
            PROXY: partial(over_http, session, proxy),
        }
        for turn, connections, name in itertools.product(range(rounds + 1), (1, 32), contenders):
            rate, times = await load(contenders[name], connections, seconds if turn else seconds / 4)
            gated += len(times) * (name != PROXY)
            if turn:  # The first is a warm-up.
                rates[connections, name].append(rate)
                latencies[connections, name] += times
    with snapshot(config.store.location) as view:
        (records,) = view.one("SELECT count(*) FROM audit")
    if records != 2 * gated:
        raise SystemExit(f"{gated} calls left {records} audit records")
    return rates, latencies, gated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rates, latencies, gated = uvloop.run(measure(Path(folder), options.rounds, options.seconds))
    rows = []
    for (connections, name), found in rates.items():
        rate, cuts = statistics.median(found), statistics.quantiles(latencies[connections, name], n=100)
        share = rate / statistics.median(rates[connections, PROXY])
        rows.append(
            (connections, name, f"{rate:,.0f}", f"{share:.2f}", f"{cuts[49] * 1e3:.2f}", f"{cuts[98] * 1e3:.2f}")
        )
    print_table(("CONNECTIONS", "PATH", "CALLS/S", "OF PROXY", "P50 MS", "P99 MS"), rows)
    print(
        f"{gated:,} calls through the gateway, each checked, each with its two audit records; {os.cpu_count()} cores."
    )


if __name__ == "__main__":
    main()
