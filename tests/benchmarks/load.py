"""Sending calls from many connections, and checking every reply."""

import asyncio
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from regogate.ledger.store import snapshot

_amounts = itertools.count(1)


async def over_http(session, url, tool, arguments):
    async with session.post(f"{url}/v1/calls", json={"tool": tool, "arguments": arguments}) as response:
        return orjson.loads(await response.read())


async def over_mcp(session, url, tool, arguments):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    async with session.post(f"{url}/mcp", json=body) as response:
        return orjson.loads(await response.read())["result"]["structuredContent"]


@dataclass
class Caller:
    """Sends one sort of call, with a new amount each time, so that none is taken for a retry."""

    send: Callable
    to: str
    tool: str = "bench_write"
    is_denied: bool = False
    calls: int = 0

    async def run(self, connections, seconds):
        """Return the calls a second, and each one's latency."""
        latencies, started = [], time.perf_counter()

        async def connection():
            while (before := time.perf_counter()) < started + seconds:
                amount = next(_amounts) * (-1 if self.is_denied else 1)
                answer = await self.send(self.tool, {"to": self.to, "amount": amount})
                latencies.append(time.perf_counter() - before)
                expected = ("denied", None) if self.is_denied else ("succeeded", {"amount": amount})
                if (answer.get("status"), answer.get("result")) != expected or answer.get("replayed"):
                    raise SystemExit(f"wrong reply: {answer}")

        await asyncio.gather(*(connection() for _ in range(connections)))
        self.calls += len(latencies)
        return len(latencies) / (time.perf_counter() - started), latencies


async def caller_of(rig, way=over_http, **options):
    """Return a caller that goes through the gateway, with a token for its address."""
    token = (await over_http(rig.session, rig.url, "bench_contact", {}))["result"]
    return Caller(lambda *call: way(rig.session, rig.url, *call), token, **options)


def check_the_audit_log(config, callers, earlier=0):
    """Exit unless each call has its decision on record, and each that ran its outcome and its reservation."""
    with snapshot(config.store.location) as view:
        (found,) = view.one("SELECT count(*) FROM audit WHERE tool != 'bench_contact'")
        (counted,) = view.one("SELECT coalesce(sum(used), 0) FROM counters")
    limited = sum(each.calls for each in callers if each.tool == "bench_write" and not each.is_denied)
    if counted - earlier // 2 != limited:
        raise SystemExit(f"the limit has counted {counted - earlier // 2} calls, and should have {limited}")
    if found - earlier != (due := sum(each.calls * (2 - each.is_denied) for each in callers)):
        raise SystemExit(f"there are {found - earlier} audit records, and should be {due}")
