"""The WireGuard tools."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from ipaddress import ip_network
from pathlib import Path

from regogate.executor import Call, Executor, Failed
from regogate_agents.wireguard import changes, keys, plans, readers, views
from regogate_agents.wireguard.addresses import Survey
from regogate_agents.wireguard.arguments import (
    Endpoint,
    InterfaceName,
    NewName,
    OwnKey,
    Port,
    Reaches,
    Routed,
    SiteNetworks,
    TunnelAddress,
    WhichPeer,
)
from regogate_agents.wireguard.host import Host, Settings, endpoint_of
from regogate_agents.wireguard.state import Peer

READ, WRITE, REVOKE = "wireguard.read", "wireguard.write", "wireguard.revoke"
_RESOURCE = ["interface"]
_CAP_NET_ADMIN = 1 << 12

executor = Executor("wireguard", settings=Settings)


@executor.connect
async def connect(settings: Settings, credentials: Mapping[str, str]) -> AsyncIterator[Host]:
    """There is no credential: the executor's own privileges are what it guards."""
    yield Host(settings)


@executor.check
async def check(host: Host) -> None:
    """See that the programs are there, that changes are permitted, and that every interface can be read."""
    if missing := [each for each in ("wg", "wg-quick", "ip", "ss", "setsid") if not shutil.which(each)]:
        raise Failed(f"The PATH lacks {', '.join(missing)}; install wireguard-tools, iproute2 and util-linux.")
    held = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    if not int(held[0], 16) & _CAP_NET_ADMIN:
        raise Failed("The executor lacks CAP_NET_ADMIN.")
    await host.devices()
    await host.interfaces()
    if not os.access(host.folder.path, os.W_OK):
        raise Failed("The executor can't write to the config folder.")


@executor.tool(effect="read", permission=READ)
async def status(call: Call[Host]) -> views.Status:
    """List the WireGuard interfaces: whether each is up, its public key, port, network and number of peers."""
    found = views.Status(interfaces=[], unreadable=[])
    for name in call.client.folder.interfaces():
        try:
            found.interfaces.append(views.interface_view(await call.client.interface(name)))
        except Failed as error:
            found.unreadable.append(views.Unreadable(interface=name, problem=str(error)))
    return found


@executor.tool(effect="read", permission=READ)
async def list_peers(call: Call[Host], interface: InterfaceName) -> views.Peers:
    """List an interface's peers, with their names, addresses, latest handshakes and traffic."""
    own = await call.client.interface(interface)
    return views.Peers(peers=[views.peer_view(own, peer) for peer in own.peers.values()])


@executor.tool(effect="write", permission=WRITE, resource=_RESOURCE, reconcile=readers.find_interface)
async def create_interface(
    call: Call[Host], interface: InterfaceName, network: Routed, listen_port: Port = 51820
) -> views.InterfaceView:
    """Create an interface and bring it up. It takes the first address of `network`, and its peers get the rest."""
    host = call.client
    if os.geteuid():  # wg-quick would turn to sudo.
        raise Failed("Only an executor that runs as root can create an interface. Tell the user.", code="not_root")
    async with host.changing:
        # To `wg show`, these two words are not names.
        if interface in ("all", "interfaces") or await host.name_is_taken(interface):
            raise Failed(f"The name {interface} is taken. Choose another.", code="name_in_use")
        survey = Survey(await host.interfaces(), await host.routes())
        survey.require_unused([ip_network(network)], interface)
        if listen_port in (each.config.state.port for each in survey.interfaces) or await host.port_is_taken(
            listen_port
        ):
            raise Failed(f"UDP port {listen_port} is taken. Choose another.", code="port_in_use")
        change = plans.create(interface, host.folder.config_path(interface), ip_network(network), listen_port)
        await changes.make(call, change)
    return views.interface_view(change.after)


@executor.tool(
    effect="write", permission=WRITE, facts=[readers.networks], resource=_RESOURCE, reconcile=readers.find_client
)
async def add_client(
    call: Call[Host],
    interface: InterfaceName,
    name: NewName,
    address: TunnelAddress | None = None,
    public_key: OwnKey | None = None,
    reaches: Reaches | None = None,
) -> views.AddedPeer:
    """Give one device access to the VPN. Its config comes back as a token, which an operator can reveal."""
    return await _add(call, interface, name, address, public_key, reaches or ())


@executor.tool(
    effect="write", permission=WRITE, facts=[readers.networks], resource=_RESOURCE, reconcile=readers.find_site
)
async def add_site(
    call: Call[Host],
    interface: InterfaceName,
    name: NewName,
    networks: SiteNetworks,
    address: TunnelAddress | None = None,
    public_key: OwnKey | None = None,
    reaches: Reaches | None = None,
    endpoint: Endpoint | None = None,
    endpoint_port: Port = 51820,
) -> views.AddedPeer:
    """Connect another site's router, and route its networks to it. Its config comes back as a token."""
    where = endpoint and endpoint_of(endpoint, endpoint_port)
    return await _add(call, interface, name, address, public_key, reaches or (), networks, where)


@executor.tool(
    effect="irreversible", permission=REVOKE, facts=[readers.peer], resource=_RESOURCE, reconcile=readers.find_removed
)
async def remove_peer(call: Call[Host], interface: InterfaceName, peer: WhichPeer) -> views.RemovedPeer:
    """Revoke a client's or a site's access. Its tunnel is cut at once."""
    async with call.client.changing:
        own = await call.client.interface(interface)
        found = own.peer(peer)
        await changes.make(call, plans.remove(own, found))
    return views.RemovedPeer(public_key=found.public_key)


@executor.tool(
    effect="irreversible",
    permission=REVOKE,
    facts=[readers.interface],
    resource=_RESOURCE,
    reconcile=readers.find_interface,
)
async def rotate_key(call: Call[Host], interface: InterfaceName) -> views.InterfaceView:
    """Replace the interface's key pair. Every peer is cut off until its config has the new public key."""
    async with call.client.changing:
        change = plans.rekey(await call.client.interface(interface))
        await changes.make(call, change)
    return views.interface_view(change.after)


@executor.tool(
    effect="irreversible",
    permission=REVOKE,
    facts=[readers.peer],
    resource=_RESOURCE,
    reconcile=readers.find_preshared_key,
)
async def rotate_preshared_key(call: Call[Host], interface: InterfaceName, peer: WhichPeer) -> views.NewPresharedKey:
    """Replace one peer's preshared key. It is cut off until its config has the new one, which comes as a token."""
    async with call.client.changing:
        own = await call.client.interface(interface)
        found, key = own.peer(peer), keys.new_preshared()
        await changes.make(call, plans.rekey_peer(own, found, key))
    return views.NewPresharedKey(public_key=found.public_key, preshared_key=key)


async def _add(
    call: Call[Host],
    interface: str,
    name: str,
    address: str | None,
    public_key: str | None,
    reaches: Sequence[str],
    networks: Sequence[str] = (),
    endpoint: str | None = None,
) -> views.AddedPeer:
    host, behind, private_key = call.client, list(map(ip_network, networks)), None
    if not public_key:
        private_key = keys.new_private()
        public_key = keys.public_of(private_key)
    async with host.changing:
        own = await host.interface(interface)
        survey = Survey(await host.interfaces(), await host.routes())
        inside = survey.tunnel_addresses(own, address)
        if host.judged.pop(call.id, None) != list(map(str, inside)):
            raise Failed("The free address is no longer the one that was judged. Call again.", code="address_changed")
        peer = Peer(
            public_key,
            frozenset([*inside, *behind]),
            keys.new_preshared(),
            name=name,
            endpoint=endpoint,
            keepalive=views.KEEPALIVE_SECONDS if endpoint else 0,
        )
        survey.require_unused(behind, interface, peer.host)
        change = plans.add(own, peer)
        # Made first, so that nothing can go wrong between the change and its answer.
        view = views.added(host.settings, own.running(), peer, private_key, reaches, is_site=bool(behind))
        await changes.make(call, change)
    return view
