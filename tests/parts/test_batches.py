"""When questions to OPA stop going together. A function stands in for OPA, to inject the fault."""

import asyncio

import pytest

from regogate.policy.batches import Batches


@pytest.mark.parametrize(("fault", "batches_sent"), [(TimeoutError, 1), (ValueError, 2)])
async def test_a_batch_that_ran_out_of_time_is_not_followed_by_another(fault, batches_sent):
    sent = []

    async def query(questions):
        sent.append(questions)
        raise fault

    batches = Batches(query)
    for _ in range(2):
        assert await asyncio.gather(batches.answer({"n": 1}), batches.answer({"n": 2})) == [None, None]
    assert len(sent) == batches_sent
