"""The gateway's CPU for looking up one customer on PostgreSQL, in a session with 20,000 names and in a new one.

It is measured alone, and while a second replica keeps learning names in the same session.
"""

import asyncio
import statistics
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import uvloop

from benchmarks import rig, targets
from benchmarks.load import Caller, is_token, over_http, wrong
from benchmarks.servers import name_of
from regogate.edges.cli.common import print_table

PARTS = {"alone": "alone", "shared": "while another replica learns"}
PAGE, MOST_GROWTH = 1000, 1.25
"""The growth that is allowed is the measurement's noise."""
_FIRST_LOADED = 10**9
_LEARNER_PAUSE = 0.02


class Lookups(Caller):
    """Each call reads a customer whom the session has not seen."""

    async def call(self, amount):
        await self.read(amount, 1)

    async def read(self, first, count, **more):
        answer = await self.send("bench_customers", {"first": first, "count": count} | more)
        names = {each["name"] for each in answer.get("result") or ()}
        if answer.get("status") != "succeeded" or len(names) != count or not all(is_token("PERSON", n) for n in names):
            raise wrong(str(answer)[:1000])
        return answer["result"]

    async def knows(self, number):
        """Whether the session hides this customer's name in free text."""
        (customer,) = await self.read(0, 1, mentioning=number)
        return name_of(number).lower() not in customer["note"]


async def new_session(gateways):
    """Return a caller for each gateway, all in one session."""
    client = await gateways[0].client((await gateways[0].open_session())["key"])
    return [Lookups(partial(over_http, client, each.url), None) for each in gateways]


async def cpu_of_a_call(gateway, caller, learner, seconds):
    ended = asyncio.Event()

    async def learn():
        while learner and not ended.is_set():
            await learner.run(1, 0.001)
            await asyncio.sleep(_LEARNER_PAUSE)

    async def look_up():
        before = rig.cpu_seconds(gateway)
        _, latencies = await caller.run(1, seconds)
        ended.set()
        return (rig.cpu_seconds(gateway) - before) / len(latencies)

    return (await asyncio.gather(look_up(), learn()))[0]


async def measure(folder, server, options):
    found = defaultdict(list)
    async with rig.running(folder, deployed=rig.deploy(folder, database=server.new_database())) as first:
        gateways = [first, await first.with_gateway()]
        large, loaded = await new_session(gateways), range(_FIRST_LOADED, _FIRST_LOADED + options.names)
        for start in loaded[::PAGE]:
            await large[0].read(start, min(PAGE, loaded.stop - start))
        known = [await caller.knows(number) for caller in large for number in (loaded[0], loaded[-1])]
        if not all(known) or await (await new_session(gateways))[0].knows(loaded[0]):
            raise SystemExit("the names should be known in the large session, on both replicas, and in no other")
        for turn in range(options.rounds + 1):
            for part in options.only:
                for size, (caller, other) in {"new": await new_session(gateways), "large": large}.items():
                    learner = other if part == "shared" else None
                    cpu = await cpu_of_a_call(first.gateway, caller, learner, options.seconds)
                    if turn:  # The first is a warm-up.
                        found[part, size].append(cpu)
    return found


def main():
    parser = targets.parser(__doc__, rounds=5, seconds=1.5, parts=PARTS)
    parser.add_argument("--names", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, rig.durable_postgres() as server:
        found = uvloop.run(measure(Path(folder), server, options))
    rows = [
        (PARTS[part], *(f"{statistics.median(found[part, size]) * 1e3:.2f}" for size in ("new", "large")))
        for part in options.only
    ]
    print_table(("GATEWAY CPU MS A LOOKUP", "NEW SESSION", f"{options.names:,} NAMES"), rows)
    growth = {part: targets.median_ratio(found[part, "large"], found[part, "new"]) for part in options.only}
    targets.conclude(
        [
            targets.Target(f"a large session's CPU to a new one's, {PARTS[part]}", times, most=MOST_GROWTH)
            for part, times in growth.items()
        ]
    )


if __name__ == "__main__":
    main()
