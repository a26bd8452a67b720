"""A VPN server and a remote machine, each a namespace with real wireguard-go, behind the real gateway and OPA."""

import asyncio
import os
import secrets
import signal
import subprocess
from contextlib import suppress
from itertools import count

import pytest

from regogate_agents import wireguard
from support.commands import is_alive, wait_for
from support.namespaces import two_hosts
from support.site import id_of, running_site

PRINCIPALS = {
    "netops": {"tenant": "acme", "permissions": ["wireguard.read", "wireguard.write", "wireguard.revoke"]},
    "helpdesk": {"tenant": "acme", "permissions": ["wireguard.read", "wireguard.write"]},
}
_numbers = count(1)


def unique_name():
    return f"wgt{secrets.token_hex(4)}"


class Vpn:
    """One interface on the server, with a network and a port of its own."""

    def __init__(self, site, server, remote, scratch):
        self.site, self.server, self.remote, self.scratch = site, server, remote, scratch
        self.name, number = unique_name(), next(_numbers)
        self.net, self.port = f"10.8.{number}", 51000 + number
        self.path = site.folder / "wireguard" / f"{self.name}.conf"
        self.answers = []

    async def ask(self, tool, who="netops", **arguments):
        arguments = arguments if tool == "status" else {"interface": self.name} | arguments
        response = await self.site.call(f"wireguard_{tool}", who, **arguments)
        self.answers.append(response.text)
        return response

    async def approve(self, held, who="netops"):
        assert held.json()["status"] == "pending", held.text
        (await self.site.decide(held)).raise_for_status()
        response = await self.site.collect(held, who, wait=30)
        self.answers.append(response.text)
        return response

    async def approved(self, tool, who="netops", **arguments):
        return await self.approve(await self.ask(tool, who, **arguments), who)

    async def do(self, tool, **arguments):
        response = await self.approved(tool, **arguments)
        assert response.json()["status"] == "succeeded", response.text
        return response

    async def create(self):
        return await self.do("create_interface", network=f"{self.net}.0/24", listen_port=self.port)

    async def reveal(self, call, field):
        session = (await self.site.records(call=id_of(call)))[0]["session"]
        return await self.site.reveal({"id": session}, call.json()["result"][field])

    def connect(self, config):
        """Bring the remote machine's end up, in place of any earlier one."""
        for old in self.scratch.glob("*.conf"):
            self.remote.run("wg-quick", "down", old)
            old.unlink()
        path = self.scratch / f"{unique_name()}.conf"
        path.write_text(config)
        self.remote.run("wg-quick", "up", path)

    async def client(self, name="ann", tool="add_client", **arguments):
        config = await self.reveal(await self.do(tool, name=name, **arguments), "config")
        self.connect(config)
        assert await self.works()
        return config

    async def works(self, address=None, host=None):
        """A first packet waits for the handshake, and one that is lost is tried again only after five seconds."""
        return await (host or self.remote).pings(address or f"{self.net}.1", seconds=20)

    async def is_cut(self):
        return not await self.remote.pings(f"{self.net}.1")

    async def restart(self):
        running = processes(self.server)
        self.server.run("wg-quick", "down", self.path)
        await asyncio.to_thread(wait_for, lambda: not all(map(is_alive, running)))
        self.server.run("wg-quick", "up", self.path)

    def show(self, what):
        return self.server.run("wg", "show", self.name, what).stdout

    def everything(self):
        shown = [self.show(what) for what in ("private-key", "preshared-keys", "allowed-ips")]
        return self.path.read_bytes(), [sorted(each.splitlines()) for each in shown], self.routes()

    def routes(self):
        return self.server.run("ip", "route").stdout


def processes(host):
    """Nothing but these tests starts a process in their namespaces."""
    return list(map(int, subprocess.check_output(["ip", "netns", "pids", host.name]).split()))


@pytest.fixture(scope="module")
async def vpn_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vpn")
    (folder / "wireguard").mkdir()
    with two_hosts("198.51.100.1/24", "198.51.100.2/24") as (server, remote):
        settings = {"folder": str(folder / "wireguard"), "endpoint": "198.51.100.1", "namespace": server.name}
        more = {"wireguard": (wireguard.executor, settings)}
        async with running_site(folder, more=more, principals=PRINCIPALS) as site:
            yield site, server, remote


@pytest.fixture
async def vpn(vpn_site, tmp_path):
    """Its interface is not yet created."""
    site, *hosts = vpn_site
    yield Vpn(site, *hosts, tmp_path)
    started = [pid for host in hosts for pid in processes(host)]
    for pid in started:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not any(map(is_alive, started)))
    for file in (site.folder / "wireguard").iterdir():
        file.unlink()
