"""Calls a second and latency for the whole path, beside FastMCP with OPA, and a bare proxy. Fails below the bar.

Everything is a process of its own on loopback. The contenders take turns, so that a noisy machine slows them alike.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import uvloop

from benchmarks import rig
from benchmarks.load import Caller, caller_of, check_the_audit_log, over_http, over_mcp
from benchmarks.servers import ADDRESS
from regogate.edges.cli.common import print_table

HTTP, MCP, FASTMCP, PROXY = "Regogate over HTTP", "Regogate over MCP", "FastMCP with OPA", "bare aiohttp proxy"
TIMES_FASTMCP, OF_THE_PROXY = 2.5, 0.25


async def measure(folder, rounds, seconds):
    rates, medians, tails = defaultdict(list), defaultdict(list), defaultdict(list)
    async with rig.running(folder) as running:
        ours = {
            HTTP: await caller_of(running),
            MCP: await caller_of(running, over_mcp),
            "Regogate, with facts": await caller_of(running, tool="bench_checked"),
            "Regogate, denied": await caller_of(running, is_denied=True),
        }
        rivals = {
            FASTMCP: Caller(partial(over_mcp, running.session, await running.assembled()), ADDRESS),
            PROXY: Caller(partial(over_http, running.session, await running.proxy()), ADDRESS),
        }
        for turn, connections, (name, caller) in itertools.product(range(rounds + 1), (1, 32), (ours | rivals).items()):
            rate, latencies = await caller.run(connections, seconds)
            if turn:  # The first is a warm-up.
                rates[connections, name].append(rate)
                medians[connections, name].append(statistics.median(latencies))
                tails[connections, name] += latencies
    check_the_audit_log(running.config, ours.values())
    return rates, medians, tails


def ratio(figures, connections, name, rival):
    """Return the median of each round's ratio."""
    pairs = zip(figures[connections, name], figures[connections, rival], strict=True)
    return statistics.median(ours / theirs for ours, theirs in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1.5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rates, medians, tails = uvloop.run(measure(Path(folder), options.rounds, options.seconds))
    rows = [
        (
            *each,
            f"{statistics.median(rates[each]):,.0f}",
            *(f"{ratio(rates, *each, rival):.2f}" for rival in (FASTMCP, PROXY)),
            f"{statistics.median(medians[each]) * 1e3:.2f}",
            f"{statistics.quantiles(tails[each], n=100)[98] * 1e3:.2f}",
        )
        for each in rates
    ]
    print_table(("CONNECTIONS", "PATH", "CALLS/S", "OF FASTMCP", "OF PROXY", "P50 MS", "P99 MS"), rows)
    print(f"Every reply was right, and so was the number of audit records; {os.cpu_count()} cores.")
    missed = []
    for name in (HTTP, MCP):
        for rival, least in ((FASTMCP, TIMES_FASTMCP), (PROXY, OF_THE_PROXY)):
            if (found := ratio(rates, 32, name, rival)) < least:
                missed.append(f"MISSED: {name} makes {found:.2f} of the calls of {rival}, and should make {least}")
        if (found := ratio(medians, 1, name, FASTMCP)) > 1:
            missed.append(f"MISSED: at one connection, {name} has {found:.2f} times the p50 of {FASTMCP}")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
