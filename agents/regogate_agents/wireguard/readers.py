"""The facts that policy judges a call by, and the reconcilers. They only read."""

from dataclasses import replace

from regogate.executor import Call, Failed
from regogate_agents.wireguard import changes, views
from regogate_agents.wireguard.addresses import Survey
from regogate_agents.wireguard.host import Host, endpoint_of

_CALLS_REMEMBERED = 1000
_KEY_LOST = (
    "The peer was added, but the reply that held the only copy of its private key was lost. "
    "Nobody can use it: remove it, and add it again."
)


async def networks(call: Call[Host], interface: str, address: str | None = None) -> list[views.Cidr]:
    """Return the tunnel addresses that a new peer would get."""
    host = call.client
    own = await host.interface(interface)
    try:
        survey = Survey(await host.interfaces(), await host.routes())
        picked = list(map(str, survey.tunnel_addresses(own, address)))
    except Failed:
        picked = []  # The tool then refuses, and unlike a fact it can say why.
    host.judged.pop(call.id, None)
    host.judged[call.id] = picked
    if len(host.judged) > _CALLS_REMEMBERED:
        del host.judged[next(iter(host.judged))]
    return picked


async def peer(call: Call[Host], interface: str, peer: str) -> views.PeerFacts:
    """Return the peer that a call names."""
    own = await call.client.interface(interface)
    return views.PeerFacts.model_validate(views.peer_view(own, own.peer(peer)).model_dump())


async def interface(call: Call[Host], interface: str) -> views.InterfaceFacts:
    """Return the interface's public key, and all who rely on it."""
    own = await call.client.interface(interface)
    peers = [views.peer_view(own, each).model_dump() for _, each in sorted(own.peers.items())]
    return views.InterfaceFacts.model_validate({"public_key": own.versions[-1].public_key, "peers": peers})


async def find_interface(call: Call[Host], interface: str) -> views.InterfaceView:
    """Look for a new interface, or its new key."""
    await changes.find(call, interface)
    return views.interface_view(await call.client.interface(interface))


async def find_client(
    call: Call[Host],
    interface: str,
    name: str,
    public_key: str | None = None,
    reaches: list[str] | None = None,
) -> views.AddedPeer:
    """Look for a new client."""
    return await _added(call, interface, name, public_key, reaches, None, is_site=False)


async def find_site(
    call: Call[Host],
    interface: str,
    name: str,
    public_key: str | None = None,
    reaches: list[str] | None = None,
    endpoint: str | None = None,
    endpoint_port: int = 51820,
) -> views.AddedPeer:
    """Look for a new site."""
    where = endpoint and endpoint_of(endpoint, endpoint_port)
    return await _added(call, interface, name, public_key, reaches, where, is_site=True)


async def find_removed(call: Call[Host], interface: str) -> views.RemovedPeer:
    """See whether the peer is gone."""
    return views.RemovedPeer.model_validate({"public_key": (await changes.find(call, interface)).peer})


async def find_preshared_key(call: Call[Host], interface: str) -> views.NewPresharedKey:
    """Look for a peer's new preshared key."""
    mark = await changes.find(call, interface)
    found = (await call.client.interface(interface)).peer(str(mark.peer))
    return views.NewPresharedKey.model_validate(found, from_attributes=True)


async def _added(
    call: Call[Host],
    interface: str,
    name: str,
    public_key: str | None,
    reaches: list[str] | None,
    endpoint: str | None,
    *,
    is_site: bool,
) -> views.AddedPeer:
    mark = await changes.find(call, interface)
    own = await call.client.interface(interface)
    found = replace(own.peer(str(mark.peer)), name=name, endpoint=endpoint)
    view = views.added(call.client.settings, own.running(), found, None, reaches or (), is_site=is_site)
    return view if public_key else view.model_copy(update={"config": None, "note": _KEY_LOST})
