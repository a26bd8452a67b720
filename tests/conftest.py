from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

from support.site import running_site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
async def shared_site(tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(shared_site):
    """A gateway for tests that leave its config, policy and processes as they are."""
    shared_site.lab_writes.clear()
    shared_site.mail.messages.clear()
    return shared_site


@pytest.fixture
async def own_site(tmp_path):
    """Starts a gateway for this test alone, with changes to the config."""
    async with AsyncExitStack() as stack:
        yield lambda **changes: stack.enter_async_context(running_site(tmp_path, **changes))
