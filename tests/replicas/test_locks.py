"""Two gateways that record their verdicts at the same moment see each other's, on a real PostgreSQL database."""

import asyncio

import pytest

from support.replicas import joined
from support.site import eventually, id_of, verdict

pytestmark = pytest.mark.full

CAP = """package regogate.policy.team

limit contains {"key": "notes", "amount": 1, "max": 1, "window_seconds": 600} if input.call.lab.note
"""
WAITING = (
    "SELECT count(*) FROM pg_locks WHERE NOT granted AND (locktype = 'advisory' OR relation = 'payloads'::regclass)"
)


@pytest.fixture
async def two(own_site, postgres_server):
    first = await own_site(store={"url": postgres_server.new_database()}, audit={"checkpoint_seconds": 3600})
    await first.edit_policy("team.rego", CAP)
    async with joined(first) as second:
        for site in (first, second):
            await site.call("lab_read")
        yield first, second


async def at_once(site, *calls):
    """A verdict stores its payload after its reads. So each call gets as far as its locks allow before any commits."""
    with site.database() as database:
        database.execute("BEGIN; LOCK payloads IN SHARE MODE")
        answers = asyncio.gather(*calls)
        await eventually(lambda: database.execute(WAITING).fetchone() == (len(calls),))
        database.execute("COMMIT")
    return await answers


async def test_two_calls_do_not_both_take_the_last_of_a_cap(two):
    answers = await at_once(two[0], *(site.call("lab_note", text=text) for site, text in zip(two, "ab", strict=True)))

    assert sorted(map(verdict, answers)) == [(200, "succeeded", []), (403, "denied", ["limit_exceeded"])]
    assert len(two[0].lab_writes) == 1


async def test_a_write_and_its_retry_do_not_both_run(two):
    answers = await at_once(two[0], *(site.call("lab_slow", seconds=0) for site in two))

    assert (id_of(answers[0]), two[0].lab_writes) == (id_of(answers[1]), ["slow"])
