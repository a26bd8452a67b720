"""A gateway with the OPNsense executor, in front of the sandbox, which stands in for a firewall."""

from contextlib import AsyncExitStack, asynccontextmanager
from typing import get_args

from aiohttp import web

from regogate.runtime.serving import listening
from regogate_agents.demo.ports import free_port
from regogate_agents.faults import Fault
from regogate_agents.opnsense import executor_type
from regogate_agents.opnsense.sandbox import OpnsenseSandbox
from regogate_agents.opnsense.settings import Group
from support.site import id_of, running_site, verdict

KEY, SECRET = "only-the-executor-has-this-key", "only-the-executor-has-this-secret"
GROUPS = list(get_args(Group))
SCANNER, RESOLVER = "203.0.113.7", "192.0.2.53"
ANY = {"name": "any"}
BLOCKING_ONLY = [
    f"/api/{pattern}"
    for pattern in (
        "firewall/filter/*",
        "firewall/alias/search*",
        "firewall/alias_util/*",
        "diagnostics/firewall/*_states*",
    )
]
"""The paths of the group `block`'s least privileges."""


def seeded(prefix, number=1):
    """The uuid of an item in the sandbox's site.yaml."""
    return f"{prefix}000000-0000-4000-8000-{number:012}"


BLOCK, SSH, LAN, DENY = (seeded("a1", number) for number in (1, 2, 3, 4))
SERVER, PEER = seeded("f1"), seeded("f2")
NEW_RULE = {"action": "block", "interface": "wan", "source": {"address": SCANNER}, "destination": ANY, "sequence": 50}


def outcome(response):
    return verdict(response)[1:]


def alias(box, name, config=None):
    return next((each for each in (config or box.saved)["alias"].values() if each["name"] == name), None)


@web.middleware
async def _hanging_up(request, handler):
    # A connection that is made just as a server stops can outlive it, and would lead to an earlier test's firewall.
    response = await handler(request)
    response.force_close()
    return response


@asynccontextmanager
async def running_rig(folder):
    port = free_port()
    settings = {"url": f"http://127.0.0.1:{port}", "groups": GROUPS, "wait_seconds": 0}
    executor = executor_type.make("opnsense", executor_type.settings.model_validate(settings))
    async with running_site(
        folder,
        more={"opnsense": (executor, settings)},
        credentials={"OPNSENSE_API_KEY": KEY, "OPNSENSE_API_SECRET": SECRET},
        principals={"netops": {"tenant": "acme", "permissions": [f"opnsense.{group}" for group in GROUPS]}},
    ) as site:
        rig = Rig(site, port)
        yield rig
        await rig.unplug()


class Rig:
    def __init__(self, site, port):
        self.site, self._port, self._serving = site, port, AsyncExitStack()

    async def renew(self, journal):
        """Start over with a firewall as it is seeded, and a gateway that takes nothing for a retry."""
        for call in (await self.site.operator("GET", "/v1/calls")).json()["calls"]:
            await self.site.operator("POST", f"/v1/calls/{call['id']}/settle", json={"status": "failed"})
        self.session = await self.site.session("Look after the firewall.", principal="netops")
        await self.unplug()
        self.box = OpnsenseSandbox(KEY, SECRET, journal)
        app = self.box.application()
        app.middlewares.insert(0, _hanging_up)
        await self._serving.enter_async_context(listening(app, "127.0.0.1", self._port, drain=0.05))

    async def unplug(self):
        await self._serving.aclose()

    def fault(self, path, mode, count=1):
        self.box.fault_at(f"/api/{path}", Fault(mode=mode, count=count))

    async def ask(self, tool, /, **arguments):
        return await self.site.call(f"opnsense_{tool}", self.session["key"], **arguments)

    async def approve(self, held):
        await self.site.decide(held)
        return await self.site.collect(held, self.session["key"], wait=20)

    async def run(self, tool, /, **arguments):
        """Call a tool, and approve the call if it is held."""
        response = await self.ask(tool, **arguments)
        return await self.approve(response) if response.json()["status"] == "pending" else response

    async def result(self, tool, /, **arguments):
        answer = (await self.run(tool, **arguments)).json()
        assert answer["status"] == "succeeded", answer
        return answer["result"]

    def device(self, **changed):
        """Open a client of the executor's own kind, with some settings changed."""
        executor = self.site.executors["opnsense"]
        settings = executor.settings.model_validate(self.site.config.executors["opnsense"].settings | changed)
        return executor.open(settings, self.site.credentials)

    async def doctor(self, **changed):
        """Return what the executor's check finds."""
        async with self.device(**changed) as device:
            return await self.site.executors["opnsense"].checker(device)

    async def reveal(self, text):
        return await self.site.reveal(self.session, text)

    async def reconciled(self, call, later=0):
        """Return a call's status once the executor has been asked about it, `later` seconds after it was sent."""
        writes = list(self.box.writes)
        # Not `check_due`: the gateway's own turn could take the call from under it.
        await self.site.gateway.reconciler._check(id_of(call), later)
        assert self.box.writes == writes
        return (await self.site.collect(call, self.session["key"])).json()["status"]
