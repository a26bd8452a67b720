from contextlib import AsyncExitStack

import pytest

from support.replicas import joined
from support.site import running_site


@pytest.fixture(scope="module")
async def three(tmp_path_factory, postgres_server):
    changes = {"store": {"url": postgres_server.new_database()}, "limits": {"answer_seconds": 50}}
    async with running_site(tmp_path_factory.mktemp("fleet"), **changes) as first, AsyncExitStack() as stack:
        yield first, *[await stack.enter_async_context(joined(first)) for _ in range(2)]


@pytest.fixture
def fleet(three):
    """Three gateways on one PostgreSQL database, with the same executors."""
    three[0].lab_writes.clear()
    three[0].mail.messages.clear()
    return three
