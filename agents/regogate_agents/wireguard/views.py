"""What the agent, policy and approvers are shown."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from regogate.executor import Kind, Material, System
from regogate_agents.wireguard.config import section
from regogate_agents.wireguard.host import Interface, Settings, endpoint_of
from regogate_agents.wireguard.state import Peer, State, in_order

KEEPALIVE_SECONDS = 25

Key = Annotated[str, Kind("public_key")]
Name = Annotated[str, Kind("peer")]
Cidr = Annotated[str, Kind("cidr")]
Ip = Annotated[str, Kind("ip")]
Secret = Annotated[str, Kind("secret")]


class InterfaceView(BaseModel):
    """An interface."""

    interface: str
    up: bool
    public_key: Key | None
    listen_port: int | None
    addresses: list[Ip]
    networks: list[Cidr]
    peer_count: int
    saved: bool = Field(description="Whether a restart would bring back the same peers.")


class Unreadable(BaseModel):
    """An interface that could not be read."""

    interface: str
    problem: str


class Status(BaseModel):
    """Every managed interface."""

    interfaces: list[InterfaceView]
    unreadable: list[Unreadable]


class PeerIdentity(BaseModel):
    """Who a peer is, and what it holds."""

    name: Name | None
    public_key: Key
    allowed_ips: list[Cidr]


class PeerView(PeerIdentity):
    """A peer, and how it is doing."""

    endpoint: Annotated[str, Kind("ip", "host")] | None
    last_handshake: int | None = Field(description="In seconds since 1970.")
    received_bytes: int
    sent_bytes: int
    has_preshared_key: bool
    live: bool
    saved: bool


class Peers(BaseModel):
    """The peers of one interface."""

    peers: list[PeerView]


class PeerFacts(BaseModel):
    """The peer that would lose access."""

    name: Annotated[Name | None, Material()]
    public_key: Annotated[Key, Material()]
    allowed_ips: Annotated[list[Cidr], Material()]
    last_handshake: int | None


class InterfaceFacts(BaseModel):
    """The key that would be replaced, and the peers that would lose access."""

    public_key: Annotated[Key | None, Material()]
    peers: Annotated[list[PeerIdentity], Material()]


class AddedPeer(PeerIdentity):
    """A new peer."""

    addresses: list[Ip] = Field(description="Its own, inside the tunnel.")
    config: Secret | None = Field(description="Its wg-quick config. Pass the token on: an operator can reveal it.")
    note: Annotated[str, System()] | None = None


class RemovedPeer(BaseModel):
    """A peer that is gone."""

    public_key: Key


class NewPresharedKey(BaseModel):
    """What the peer needs in order to connect again."""

    public_key: Key
    preshared_key: Secret


def interface_view(own: Interface) -> InterfaceView:
    """Describe what runs, or else the file."""
    state = own.versions[-1]
    return InterfaceView(
        interface=own.name,
        up=own.live is not None,
        public_key=state.public_key,
        listen_port=state.port or None,
        addresses=[str(each.ip) for each in state.addresses],
        networks=in_order({each.network for each in state.addresses}),
        peer_count=len(state.peers),
        saved=state.peers == own.config.state.peers,
    )


def peer_view(own: Interface, peer: Peer) -> PeerView:
    """Describe one of `own.peers`."""
    return PeerView(
        name=own.name_of(peer.public_key),
        public_key=peer.public_key,
        allowed_ips=in_order(peer.networks),
        endpoint=peer.host,
        last_handshake=peer.last_handshake or None,
        received_bytes=peer.received,
        sent_bytes=peer.sent,
        has_preshared_key=peer.preshared_key is not None,
        live=own.live is not None and peer.public_key in own.live.peers,
        saved=own.config.state.peers.get(peer.public_key) == peer,
    )


def added(
    settings: Settings, live: State, peer: Peer, private_key: str | None, reaches: Sequence[str], *, is_site: bool
) -> AddedPeer:
    """Describe a new peer, with the config for its end of the tunnel."""
    subnets = {each.network for each in live.addresses}
    inside = in_order({each for each in peer.networks if any(each[0] in subnet for subnet in subnets)})
    its_own = {
        "PrivateKey": private_key,
        "# PrivateKey": None if private_key else "the one that belongs to your public key",
        "Address": ", ".join(inside),
        "ListenPort": peer.endpoint and peer.endpoint.rpartition(":")[2],
        "DNS": None if is_site else ", ".join(map(str, settings.client_dns)),
    }
    ours = {
        "PublicKey": live.public_key,
        "PresharedKey": peer.preshared_key,
        "AllowedIPs": ", ".join(dict.fromkeys([*in_order(subnets), *reaches])),
        "Endpoint": endpoint_of(settings.endpoint, live.port),
        "PersistentKeepalive": KEEPALIVE_SECONDS,
    }
    return AddedPeer(
        name=peer.name,
        public_key=peer.public_key,
        allowed_ips=in_order(peer.networks),
        addresses=[each.partition("/")[0] for each in inside],
        config=f"{section('Interface', its_own)}\n{section('Peer', ours)}",
    )
