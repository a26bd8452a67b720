"""Asking several executors about their unknown writes."""

import asyncio

from regogate.executor import Executor, Unknown
from support.site import eventually, running_site

POLICY = "package regogate.policy.switches\n\nallow contains true if input.call.switch\n"


def switch(answering, asked):
    executor = Executor("switch")

    async def find() -> None:
        asked.set()
        await answering.wait()

    @executor.tool(permission="lab", reconcile=find)
    async def flip() -> None:
        """Never learns how it went."""
        raise Unknown("The reply was lost.")

    return executor, {}


async def test_an_executor_that_hangs_delays_no_other(tmp_path):
    repaired, was_asked, healthy = asyncio.Event(), asyncio.Event(), asyncio.Event()
    healthy.set()
    # One name begins with the other, and the hung one would keep the gateway waiting for longer than this test does.
    more = {"hall": switch(repaired, was_asked), "hall_b": switch(healthy, asyncio.Event())}
    async with running_site(tmp_path, more=more, executors={"hall": {"timeout_seconds": 120}}) as site:
        await site.edit_policy("switches.rego", POLICY)

        async def status(call):
            return (await site.collect(call)).json()["status"]

        async def is_reconciled(call):
            await site.gate.ledger.store.write(lambda transaction: transaction.run("UPDATE calls SET next_check = 0"))
            return await status(call) == "succeeded"

        stuck = await site.call("hall_flip")
        await eventually(lambda: was_asked.is_set())
        other = await site.call("hall_b_flip")
        assert other.json()["status"] == "unknown"
        await eventually(lambda: is_reconciled(other))
        assert await status(stuck) == "unknown"
        repaired.set()
        await eventually(lambda: is_reconciled(stuck))
