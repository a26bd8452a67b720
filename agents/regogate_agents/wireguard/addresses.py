"""Which addresses are free.

WireGuard gives an address to the peer that claimed it last, and so silently cuts off the one that had it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from itertools import combinations

from regogate.executor import Failed
from regogate_agents.wireguard.host import Interface
from regogate_agents.wireguard.state import Network, Route

_RESERVED = [
    ip_network(each)
    for each in ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/64", "fe80::/10", "ff00::/8")
]

Claim = tuple[Network, str]
"""A network, and what it is in use as."""


@dataclass(frozen=True)
class Survey:
    """Every managed interface, and the host's routes."""

    interfaces: Sequence[Interface]
    routes: Sequence[Route]

    def tunnel_addresses(self, own: Interface, named: str | None) -> list[Network]:
        """Return `named` if it is free, or else the first free address of each IP version that `own` has."""
        subnets = [each.network for each in own.running().addresses]
        if named:
            wanted = ip_network(named)
            subnet = next((each for each in subnets if wanted[0] in each), None)
            if not subnet or int(wanted[0]) not in _usable(subnet):
                message = f"That is not a host's address in the network of {own.name}. Leave it out to get a free one."
                raise Failed(message, code="address_outside")
            _refuse_overlap(wanted, list(self._within(own, subnet)))
            return [wanted]
        picked: dict[int, Network] = {}
        for subnet in subnets:
            if free := _first_free(subnet, [network for network, _ in self._within(own, subnet)]):
                picked.setdefault(subnet.version, free)
        if not picked:
            raise Failed(f"{own.name} has no free address. Tell the user.", code="addresses_exhausted")
        return list(picked.values())

    def require_unused(self, networks: Sequence[Network], own: str, endpoint: str | None = None) -> None:
        """Raise `Failed` unless `networks` can be routed to the interface `own` without taking anything over."""
        claims: list[Claim] = [(each, "reserved") for each in _RESERVED]
        claims += self._managed(own)
        hosts = [endpoint]
        for interface in self.interfaces:
            for version in interface.versions:
                claims += [(each.network, f"the network of {interface.name}") for each in version.addresses]
                hosts += [peer.host for peer in version.peers.values()]
        claims += self._routed(own)
        claims += [(ip_network(route.gateway), "a gateway of this host") for route in self.routes if route.gateway]
        for host in filter(None, hosts):
            with suppress(ValueError):  # A name. The device's version has its address.
                claims.append((ip_network(host), "a peer's endpoint, which must be reached outside the tunnel"))
        for network in networks:
            _refuse_overlap(network, claims)
        for first, second in combinations(networks, 2):
            _refuse_overlap(first, [(second, "also in this call")])

    def _within(self, own: Interface, subnet: Network) -> Iterator[Claim]:
        yield from self._managed(own.name)
        # A wider route elsewhere has already lost this subnet to the interface.
        yield from (claim for claim in self._routed(own.name) if claim[0].prefixlen >= subnet.prefixlen)

    def _managed(self, own: str) -> Iterator[Claim]:
        for interface in self.interfaces:
            is_own = interface.name == own
            for version in interface.versions:
                for address in version.addresses:
                    yield (
                        (ip_network(address.ip), f"the address of {own}")
                        if is_own
                        else (address.network, f"the network of {interface.name}")
                    )
                for peer in version.peers.values():
                    # On another interface, a /0 is a default route.
                    held = (each for each in peer.networks if is_own or each.prefixlen)
                    yield from ((each, f"held by a peer of {interface.name}") for each in held)

    def _routed(self, own: str) -> Iterator[Claim]:
        for route in self.routes:
            if route.network.prefixlen and route.device != own:
                yield route.network, "already routed by this host"


def _refuse_overlap(wanted: Network, claims: Sequence[Claim]) -> None:
    for network, use in claims:
        if wanted.version == network.version and wanted.overlaps(network):
            clash = "" if wanted == network else f"overlaps {network}, which "
            raise Failed(f"{wanted} {clash}is {use}. Choose other addresses.", code="address_overlap")


def _usable(subnet: Network) -> range:
    first, last = int(subnet[0]), int(subnet[-1])
    if subnet.num_addresses <= 2:
        return range(first, last + 1)
    return range(first + 1, last if subnet.version == 4 else last + 1)


def _first_free(subnet: Network, taken: Sequence[Network]) -> Network | None:
    # By ranges, since one peer may hold more addresses than could be counted through.
    usable = _usable(subnet)
    candidate = usable.start
    for first, last in sorted((int(each[0]), int(each[-1])) for each in taken if each.version == subnet.version):
        if first <= candidate <= last:
            candidate = last + 1
    return ip_network(subnet[candidate - int(subnet[0])]) if candidate in usable else None
