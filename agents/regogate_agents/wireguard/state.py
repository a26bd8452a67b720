"""What an interface holds. Its config file and the running device each have their own version of that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Address, IPv6Interface, IPv6Network

from regogate_agents.wireguard import keys

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
OwnAddress = IPv4Interface | IPv6Interface


@dataclass(frozen=True)
class Peer:
    """Two are equal if they grant the same access."""

    public_key: str
    networks: frozenset[Network]
    preshared_key: str | None = field(default=None, repr=False)
    name: str | None = field(default=None, compare=False)
    endpoint: str | None = field(default=None, compare=False)
    """As `HOST:PORT` or `[ADDRESS]:PORT`."""
    keepalive: int = field(default=0, compare=False)
    last_handshake: int = field(default=0, compare=False)
    received: int = field(default=0, compare=False)
    sent: int = field(default=0, compare=False)

    @property
    def host(self) -> str | None:
        """The endpoint without its port or zone."""
        return self.endpoint and self.endpoint.rpartition(":")[0].strip("[]").partition("%")[0]


@dataclass(frozen=True)
class Route:
    """One of the host's routes, in any table."""

    network: Network
    device: str | None
    table: str = "main"
    gateway: Address | None = None
    automatic: bool = False
    """The kernel made it for an address."""


@dataclass(frozen=True)
class State:
    """One version of an interface."""

    private_key: str | None = field(default=None, repr=False)
    port: int = 0
    addresses: tuple[OwnAddress, ...] = ()
    peers: Mapping[str, Peer] = field(default_factory=dict)
    routes: frozenset[Route] = frozenset()
    """Those that lead to the device. A file has none."""

    @property
    def public_key(self) -> str | None:
        """Compare this, since the device changes a few bits of a private key as it takes it."""
        return self.private_key and keys.public_of(self.private_key)


def in_order(networks: frozenset[Network] | set[Network]) -> list[str]:
    """Return networks as text, IPv4 first."""
    return [str(each) for each in sorted(networks, key=lambda each: (each.version, int(each[0]), each.prefixlen))]
