"""The machine that the interfaces are on: its settings, its programs, and what they report."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_interface, ip_network
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, IPvAnyAddress, field_validator

from regogate.executor import Failed, LocalPath, NotFound
from regogate_agents import programs
from regogate_agents.wireguard.config import Config
from regogate_agents.wireguard.folder import Folder, Notes
from regogate_agents.wireguard.state import OwnAddress, Peer, Route, State


class Settings(BaseModel):
    """`executors.<name>.settings`."""

    model_config = ConfigDict(extra="forbid")

    endpoint: str
    """The name or address at which peers reach this host."""
    folder: LocalPath = Path("/etc/wireguard")
    client_dns: list[IPvAnyAddress] = []
    namespace: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")
    """The network namespace that the interfaces are in, if not the executor's own."""
    timeout_seconds: float = Field(default=10, gt=0)

    @field_validator("endpoint")
    @classmethod
    def _has_no_port(cls, text: str) -> str:
        try:
            return text if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", text) else str(ip_address(text))
        except ValueError:
            raise ValueError("must be a host name or an IP address, with no port; each interface has its own") from None


@dataclass(frozen=True)
class Command:
    """A program to run. A secret goes in `stdin`, since every user can see `words`."""

    words: list[str]
    stdin: str = field(default="", repr=False)


@dataclass(frozen=True)
class Interface:
    """A managed interface, as it was just read."""

    name: str
    config: Config
    live: State | None
    """None while it is down."""
    notes: Notes

    @property
    def versions(self) -> list[State]:
        """What its file says, and then what runs."""
        return [self.config.state, *filter(None, [self.live])]

    @property
    def peers(self) -> dict[str, Peer]:
        """The peers of either version."""
        return {key: peer for version in self.versions for key, peer in version.peers.items()}

    def name_of(self, public_key: str) -> str | None:
        """Return a peer's name, if it has one."""
        saved = self.config.state.peers.get(public_key)
        return (saved and saved.name) or self.notes.names.get(public_key)

    def called(self, wanted: str) -> list[Peer]:
        """Return the peers with this public key or, in any case, this name."""
        peers = self.peers.items()
        return [peer for key, peer in peers if wanted == key or wanted.lower() == (self.name_of(key) or "").lower()]

    def peer(self, wanted: str) -> Peer:
        """Return the one peer that `wanted` names, or raise `NotFound`."""
        if len(found := self.called(wanted)) != 1:
            raise NotFound(f"No single peer of {self.name} has that name or key. List the peers, and give its key.")
        return found[0]

    def running(self) -> State:
        """Return the device's version, or raise `Failed`: a change that can't be read back is not made."""
        if not self.live:
            raise Failed(f"{self.name} is down. Tell the user that it must be brought up first.", code="interface_down")
        return self.live


class Host:
    """Each call's client."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = Folder(settings.folder)
        self.changing = asyncio.Lock()
        """One for all interfaces, since each change is checked against the others."""
        self.judged: dict[str, list[str]] = {}
        """The tunnel addresses that policy was last shown, by call."""

    async def run(self, command: Command) -> str:
        """Return its output. Raises `Failed` if it failed, perhaps half-way, and `Unknown` if it hung."""
        inside = ["ip", "netns", "exec", self.settings.namespace] if self.settings.namespace else []
        done = await programs.run(
            [*inside, *command.words],
            seconds=self.settings.timeout_seconds,
            stdin=command.stdin,
            env={"WG_ENDPOINT_RESOLUTION_RETRIES": "0"},
        )
        if done.status:
            # wg quotes a key that it can't read, and wg-quick echoes its steps after a `[`.
            said = [line for line in done.errors.splitlines() if line.strip() and not line.startswith("[")]
            reason = re.sub(r"[A-Za-z0-9+/]{30,}=*", "[key]", said[-1]) if said else f"status {done.status}"
            raise Failed(f"`{command.words[0]}` failed: {reason.rstrip('.')}.")
        return done.output

    async def interface(self, name: str) -> Interface:
        """Read an interface, or raise `NotFound` if it has no config in the folder."""
        if not (config := self.folder.config(name)):
            raise NotFound(f"No interface {name} is managed here. The status lists those that are.")
        return Interface(name, config, await self.live(name), self.folder.notes(name))

    async def interfaces(self) -> list[Interface]:
        """Read every managed interface."""
        return [await self.interface(name) for name in self.folder.interfaces()]

    async def live(self, name: str) -> State | None:
        """Return what the device holds, or None if there is no such device."""
        # `wg` can't tell: its error is the same for several causes, and it sees into other namespaces.
        if (addresses := (await self.devices()).get(name)) is None:
            return None
        own, *rows = (line.split("\t") for line in (await self._output("wg", "show", name, "dump")).splitlines())
        routes = frozenset(route for route in await self.routes() if route.device == name)
        return State(_given(own[0]), int(own[2]), addresses, {row[0]: _peer(row) for row in rows}, routes)

    async def devices(self) -> dict[str, tuple[OwnAddress, ...]]:
        """Return every network device, with its addresses."""
        return {
            device["ifname"]: tuple(
                ip_interface(f"{each['local']}/{each['prefixlen']}")
                for each in device.get("addr_info", ())
                if each["scope"] != "link"
            )
            for device in json.loads(await self._output("ip", "-json", "address", "show"))
        }

    async def routes(self) -> list[Route]:
        """Return the routes of every table."""
        return [
            Route(
                ip_network(everything if row["dst"] == "default" else row["dst"]),
                row.get("dev"),
                row.get("table", "main"),
                ip_address(row["gateway"]) if "gateway" in row else None,
                automatic=row.get("protocol") == "kernel",
            )
            for family, everything in (("-4", "0.0.0.0/0"), ("-6", "::/0"))
            for row in json.loads(await self._output("ip", "-json", family, "route", "show", "table", "all") or "[]")
        ]

    async def name_is_taken(self, name: str) -> bool:
        """Whether a file or a device has it. wireguard-go's names are shared by all namespaces."""
        if name in self.folder.interfaces() or name in await self.devices():
            return True
        return name in (await self._output("wg", "show", "interfaces")).split()

    async def port_is_taken(self, port: int) -> bool:
        """Whether a program listens on this UDP port."""
        return bool((await self._output("ss", "-Hanu", "sport", "=", f":{port}")).strip())

    async def _output(self, *words: str) -> str:
        return await self.run(Command(list(words)))


def endpoint_of(host: str, port: int) -> str:
    """Return an endpoint as `wg` reads it."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _given(text: str) -> str | None:
    return None if text in ("(none)", "off") else text


def _peer(row: list[str]) -> Peer:
    key, preshared, endpoint, networks, handshake, received, sent, keepalive = row
    return Peer(
        key,
        frozenset(map(ip_network, networks.split(",") if _given(networks) else ())),
        _given(preshared),
        endpoint=_given(endpoint),
        keepalive=int(_given(keepalive) or 0),
        last_handshake=int(handshake),
        received=int(received),
        sent=int(sent),
    )
