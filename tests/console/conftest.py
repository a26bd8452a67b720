import re
from contextlib import AsyncExitStack

import httpx
import pytest

from support.site import running_site


class Visitor:
    """A browser without JavaScript."""

    def __init__(self, site, http):
        self.site, self.http = site, http
        self.get = http.get

    async def hidden(self, path, name="csrf"):
        return re.search(f'name="{name}" value="([^"]*)"', (await self.get(path)).text)[1]

    async def log_in(self, who, **form):
        form = {"csrf": await self.hidden("/login"), "key": self.site.keys.get(who, who)} | form
        return await self.http.post("/login", data=form)

    async def post(self, path, **form):
        return await self.http.post(path, data={"csrf": await self.hidden("/history")} | form)

    async def decide(self, call, choice, **form):
        """Press a button on the call's page, and return the page that follows."""
        form = {"digest": await self.hidden(f"/calls/{call}", "digest")} | form
        response = await self.post(f"/calls/{call}/{choice}", **form)
        return await self.get(response.headers["Location"]) if response.is_redirect else response


@pytest.fixture(scope="package")
async def site(tmp_path_factory):
    """The console's own gateway, so that the calls it leaves waiting fill nobody else's queue."""
    operators = {
        "second-approver": {"roles": ["approver", "requester"], "tenants": ["acme"]},
        "globex-approver": {"roles": ["approver"], "tenants": ["globex"]},
    }
    folder = tmp_path_factory.mktemp("console")
    async with running_site(folder, operators=operators, limits={"pending_per_principal": 100}) as site:
        yield site


@pytest.fixture
async def visit(site):
    """Opens a browser, logged in if an operator is named."""
    async with AsyncExitStack() as stack:

        async def visit(who=None, at=site):
            client = httpx.AsyncClient(base_url=at.config.operator_port.url, trust_env=False, timeout=60)
            visitor = Visitor(at, await stack.enter_async_context(client))
            if who:
                assert (await visitor.log_in(who)).status_code == 303
            return visitor

        yield visit


@pytest.fixture
def hold(site):
    """Makes a refund that waits for a person, and returns its charge and its call."""

    async def hold(at=site, who="acme", **form):
        charge = at.charge(**form)
        answer = (await at.refund(charge, 10_001, who=who)).json()
        assert answer["status"] == "pending"
        return charge, answer["id"]

    return hold
