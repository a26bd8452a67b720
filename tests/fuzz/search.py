"""Runs a check on generated inputs, and counts which side of the parser each one reached.

`REGOGATE_FUZZ_SEED=7 pytest tests/fuzz -s` tries forty times as many, from that seed.
"""

import asyncio
import os
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings

SEED = os.environ.get("REGOGATE_FUZZ_SEED")


def search(inputs, check, *, examples, reaching):
    """`check` asserts its properties and returns the side. A search that misses one of `reaching` proves nothing."""
    sides = Counter()

    # A busy machine would fail the health check of speed. Inputs are short, and shrinking one would take minutes.
    @settings(
        max_examples=examples * (40 if SEED else 1),
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    @given(inputs)
    def attempt(value):
        sides[check(value)] += 1

    (seed(int(SEED))(attempt) if SEED else attempt)()
    print(f"\n{sides.total()} inputs: {dict(sides.most_common())}")
    assert set(reaching) <= sides.keys()


async def search_beside_servers(inputs, check, **options):
    """The same with an async check. Hypothesis blocks, so it gets a thread and the servers keep the loop."""
    loop = asyncio.get_running_loop()
    await asyncio.to_thread(
        search, inputs, lambda value: asyncio.run_coroutine_threadsafe(check(value), loop).result(), **options
    )
