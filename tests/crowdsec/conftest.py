import asyncio
from collections import deque
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from regogate.runtime.serving import listening
from regogate_agents.crowdsec import executor_type
from support import crowdsec, namespaces
from support.site import running_site

PERMISSIONS = ["crowdsec.read", "crowdsec.ban", "crowdsec.unban", "crowdsec.admin"]


class Proxy:
    """Stands before the real API to inject faults, and as a stand-in for the allowlists of CrowdSec 1.6.6."""

    def __init__(self, http):
        self.http = http
        self.faults, self.writes, self.allowlist = deque(), [], None

    async def handle(self, request):
        if self.allowlist and request.path.startswith("/v1/allowlists"):
            return self.allowlists(request)
        fault = None
        if request.method != "GET" and "login" not in request.path:
            self.writes.append(request.path)
            fault = self.faults.popleft() if self.faults else None
        if fault == "fail":
            return web.json_response({"message": "database is locked"}, status=500)
        if fault == "pretend":
            return web.json_response({"nbDeleted": "1"} if request.method == "DELETE" else ["1"])
        headers = {name: request.headers[name] for name in ("Authorization", "User-Agent") if name in request.headers}
        async with self.http.request(
            request.method, request.path_qs, data=await request.read(), headers=headers
        ) as got:
            if fault == "drop":
                request.transport.abort()
            return web.Response(body=await got.read(), status=got.status, headers={"Date": got.headers["Date"]})

    def allowlists(self, request):
        if request.path == "/v1/allowlists":
            return web.json_response(
                [{"name": "partners", "items": [{"value": self.allowlist}], "console_managed": False}]
            )
        listed = request.raw_path == f"/v1/allowlists/check/{self.allowlist.replace('/', '%2F')}"
        return web.json_response({"allowlisted": True, "reason": f"{self.allowlist} from partners"} if listed else {})


@pytest.fixture(scope="session")
async def network(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        server, scanner = stack.enter_context(namespaces.two_hosts("203.0.113.1/24", "203.0.113.7/24"))
        real = crowdsec.Crowdsec(server, tmp_path_factory.mktemp("crowdsec"))
        real.process = await enter(AsyncExitStack())
        real.process.enter_context(real.running())
        stack.enter_context(real.bouncing())
        real.url = f"http://127.0.0.1:{await enter(server.forwarding(crowdsec.PORT))}"
        proxy = Proxy(await enter(aiohttp.ClientSession(real.url, connector=aiohttp.TCPConnector(force_close=True))))
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        settings = {
            "url": f"http://127.0.0.1:{await enter(listening(app, '127.0.0.1', 0, drain=0.05))}",
            "bouncers_poll_seconds": 1,
            "cscli": real.command,
            "reload": ["sh", "-c", f"kill -HUP $(cat {real.folder}/pid)"],
        }
        executor = executor_type.make("crowdsec", executor_type.settings.model_validate(settings))
        site = await enter(
            running_site(
                tmp_path_factory.mktemp("site"),
                more={"crowdsec": (executor, settings)},
                credentials={"CROWDSEC_PASSWORD": crowdsec.PASSWORD},
                principals={"acme": {"permissions": PERMISSIONS}, "globex": {"permissions": PERMISSIONS}},
            )
        )
        site.crowdsec, site.proxy, site.scanner = real, proxy, scanner
        yield site


@pytest.fixture
async def site(network):
    await asyncio.to_thread(network.crowdsec.cscli, "alerts", "delete", "--all")
    for session in (await network.operator("GET", "/v1/sessions")).json()["sessions"]:
        await network.operator("DELETE", f"/v1/sessions/{session['id']}")
    network.proxy.writes.clear()
    network.proxy.allowlist = None
    return network
