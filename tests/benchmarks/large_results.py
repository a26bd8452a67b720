"""How long a large result takes through the whole gateway, and whether others are answered meanwhile.

Every address is new to the vault, so each is hashed, encrypted and committed before the answer.
Exits non-zero if a target is missed.
"""

import asyncio
import itertools
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import orjson
import uvloop

from benchmarks import rig
from regogate.edges.cli.common import print_table

ROUNDS, SMALL, LARGE = 3, 10_000, 100_000
firsts = itertools.count(0, LARGE)


async def timed(request):
    started = time.perf_counter()
    async with request as response:
        body = await response.read()
    return time.perf_counter() - started, body


async def one_result(session, url, lines):
    body = {"tool": "bench_log", "arguments": {"first": next(firsts), "lines": lines}}
    call, slowest = asyncio.create_task(timed(session.post(f"{url}/v1/calls", json=body))), 0
    while not call.done():
        slowest = max(slowest, (await timed(session.get(f"{url}/healthz")))[0])
        await asyncio.wait([call], timeout=0.02)
    seconds, answer = call.result()
    text = orjson.loads(answer)["result"]
    if len(set(re.findall(r"from (IP_\w{12}) port", text))) != lines:
        raise SystemExit("the result does not hold one token for each address")
    return seconds, slowest


async def measure(folder):
    async with rig.running(folder) as running:
        session, url = running.session, running.url
        await one_result(session, url, 100)
        return [[await one_result(session, url, lines) for lines in (SMALL, LARGE)] for _ in range(ROUNDS)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rounds = uvloop.run(measure(Path(folder)))
    small, large = (statistics.median(each[size][0] for each in rounds) for size in (0, 1))
    figures = [
        ("1 MB, 10,000 addresses, into an empty vault: seconds", rounds[0][0][0], 1),
        ("the same, as the vault fills: seconds", small, 1),
        (f"10 MB, 100,000 addresses ({large:.1f} s): times as long", large / small, 12),
        ("slowest /healthz meanwhile: ms", 1000 * max(slowest for each in rounds for _, slowest in each), 250),
    ]
    rows = [(name, f"{found:.2f}", most, "met" if found <= most else "MISSED") for name, found, most in figures]
    print_table(("", "MEASURED", "AT MOST", "TARGET"), rows)
    sys.exit(any(found > most for _, found, most in figures))


if __name__ == "__main__":
    main()
