import asyncio
from contextlib import AsyncExitStack
from functools import partial

import pytest
import uvloop
from hypothesis import settings

from regogate.runtime.programs import OPA
from regogate_agents.demo.ports import free_port
from support import postgres, stores
from support.site import running_site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # As real processes have it. It differs from asyncio's own.

_LONGEST = ("tests/rollout/", "tests/commands/", "tests/chaos/", "tests/replicas/", "tests/examples/")
_WITHOUT_A_STORE = ("tests/detection/", "tests/shell/", "tests/sql/", "tests/coding/")
"""What they test is the same on either store."""


def pytest_addoption(parser):
    parser.addoption("--store", choices=["sqlite", "postgres"], default="sqlite", help="what the gateways run on")


def pytest_collection_modifyitems(config, items):
    if config.getoption("store") == "postgres":
        config.hook.pytest_deselected(items=[item for item in items if not _may_use_postgres(item)])
        items[:] = filter(_may_use_postgres, items)
    items.sort(
        key=lambda item: not item.nodeid.startswith(_LONGEST)
    )  # Or one worker would end minutes after the other.


def _may_use_postgres(item):
    return not item.get_closest_marker("sqlite") and not item.nodeid.startswith(_WITHOUT_A_STORE)


@pytest.fixture(scope="session")
async def opa():
    return await OPA.find()


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.running(free_port()) as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def chosen_store(request):
    if request.config.getoption("store") == "postgres":
        stores.server = request.getfixturevalue("postgres_server")


@pytest.fixture(autouse=True)
def saved_jobs_stay_out_of_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REGOGATE_JOBS", str(tmp_path / "jobs"))


@pytest.fixture(scope="session")
async def shared_site(tmp_path_factory):
    async with running_site(tmp_path_factory.mktemp("site"), limits={"pending_per_principal": 10_000}) as site:
        # Many tests' refunds add up here, so the tenants' cap is tested on sites of their own.
        name = "regogate/settings/data.yaml"
        await site.edit_policy(name, (site.folder / "policy" / name).read_text().replace("100000", "1000000000"))
        yield site


@pytest.fixture
async def site(shared_site):
    """A gateway for tests that leave its config, policy and processes as they are."""
    shared_site.lab_writes.clear()
    shared_site.mail.messages.clear()
    shared_site.executors["lab"].released.clear()
    # Otherwise a call would be taken for a retry of an earlier test's.
    for session in (await shared_site.operator("GET", "/v1/sessions")).json()["sessions"]:
        if not session["opened_by"]:
            await shared_site.operator("DELETE", f"/v1/sessions/{session['id']}")
    for call in (await shared_site.operator("GET", "/v1/calls")).json()["calls"]:
        settle = partial(shared_site.operator, "POST", f"/v1/calls/{call['id']}/settle")
        if (await settle(json={"status": "failed"})).status_code == 409:
            await settle(json={"status": "succeeded"})  # Or it would be reconciled in the middle of this test.
    return shared_site


@pytest.fixture
async def own_site(tmp_path):
    """Starts a gateway for this test alone, with changes to the config."""
    async with AsyncExitStack() as stack:
        yield lambda **changes: stack.enter_async_context(running_site(tmp_path, **changes))
