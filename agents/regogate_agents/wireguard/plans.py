"""Works out each kind of change, or refuses it. Nothing here reads or writes."""

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_interface
from pathlib import Path

from regogate.executor import Failed
from regogate_agents.wireguard import keys
from regogate_agents.wireguard.changes import Change
from regogate_agents.wireguard.config import Config, section
from regogate_agents.wireguard.folder import Notes
from regogate_agents.wireguard.host import Command, Interface
from regogate_agents.wireguard.state import Network, Peer, Route, in_order


def create(name: str, path: Path, network: Network, port: int) -> Change:
    """Make an interface that has the first address of `network`."""
    if network.num_addresses < 4:
        raise Failed("That network has no room for peers. Give a wider one, such as a /24.", code="invalid_arguments")
    address = ip_interface(f"{network[1]}/{network.prefixlen}")
    settings = {"PrivateKey": keys.new_private(), "Address": address, "ListenPort": port}
    config = Config(name, section("Interface", settings))
    # In a session of its own, wireguard-go outlives a signal to the executor's process group.
    up = Command(["setsid", "--wait", "wg-quick", "up", str(path)])
    down = Command(["wg-quick", "down", str(path)])
    return Change(None, Interface(name, config, config.state, Notes()), [up], [down])


def add(own: Interface, peer: Peer) -> Change:
    """Add a peer whose addresses are known to be free, with the routes that wg-quick would give it."""
    live, saved, key = own.running(), own.config.state, peer.public_key
    if saved.port != live.port or not live.private_key or saved.public_key not in (None, live.public_key):
        raise _drifted(
            f"The config of {own.name} lacks the running port or key, so the peer would not outlast a restart."
        )
    if key == live.public_key:
        raise Failed(f"That is the key of {own.name} itself. Give the peer's public key.", code="key_in_use")
    if key in own.peers:
        raise Failed(f"That key is already a peer of {own.name}.", code="key_in_use")
    for version in own.versions:
        if key == version.private_key or any(key == each.preshared_key for each in version.peers.values()):
            raise Failed("That is a secret key. Give the peer's public key.", code="key_in_use")
    if peer.name and own.called(peer.name):
        raise Failed(f"{own.name} already has a peer of that name. Choose another.", code="name_in_use")

    routes = _routes_for(own, peer)
    after = replace(live, peers={**live.peers, key: peer}, routes=live.routes | routes)
    return Change(
        own,
        replace(own, config=own.config.with_peer(peer), live=after),
        steps=[_set(own.name, peer), *_route("add", routes)],
        undo=[_unset(own.name, key), *_route("del", routes)],
        peer=key,
        routes=in_order({route.network for route in routes}),
    )


def remove(own: Interface, peer: Peer) -> Change:
    """Remove a peer from wherever it is, and the routes to its networks."""
    live, key = own.live, peer.public_key
    if not live:  # Nobody should have to let a stolen device in before they can revoke it.
        return Change(own, replace(own, config=own.config.without_peer(key)), [], [], peer=key)
    others = {other: each for other, each in live.peers.items() if other != key}
    kept = {network for each in others.values() for network in each.networks}
    kept |= {address.network for address in live.addresses}
    # Without its default route, what was meant for the tunnel would leave in clear.
    gone = {network for network in peer.networks - kept if network.prefixlen}
    routes = {route for route in live.routes if route.network in gone and not route.automatic}
    return Change(
        own,
        replace(
            own, config=own.config.without_peer(key), live=replace(live, peers=others, routes=live.routes - routes)
        ),
        steps=[*_route("del", routes), _unset(own.name, key)],
        undo=_route("add", routes),
        peer=key,
        routes=in_order({route.network for route in routes}),
    )


def rekey(own: Interface) -> Change:
    """Give the interface a new private key."""
    live, key = own.running(), keys.new_private()
    if not live.private_key or own.config.state.public_key != live.public_key:
        raise _drifted(f"The running key of {own.name} is not the one in its config, so a restart could undo this.")
    words = ["wg", "set", own.name, "private-key", "/dev/stdin"]
    after = replace(own, config=own.config.with_private_key(key), live=replace(live, private_key=key))
    return Change(own, after, [Command(words, key)], [Command(words, live.private_key)])


def rekey_peer(own: Interface, peer: Peer, preshared_key: str) -> Change:
    """Give a peer a new preshared key."""
    live, key = own.running(), peer.public_key
    if live.peers.get(key) != own.config.state.peers.get(key):
        raise _drifted(f"That peer differs between {own.name} and its config, so a restart could undo this.")
    rekeyed = replace(peer, preshared_key=preshared_key)
    return Change(
        own,
        replace(
            own,
            config=own.config.with_preshared_key(key, preshared_key),
            live=replace(live, peers={**live.peers, key: rekeyed}),
        ),
        # A session under the old key would go on for minutes, unless the peer is made anew.
        steps=[_unset(own.name, key), _set(own.name, rekeyed)],
        undo=[_set(own.name, peer)],
        peer=key,
    )


def _routes_for(own: Interface, peer: Peer) -> set[Route]:
    live, table = own.running(), own.config.table
    subnets = [each.network for each in live.addresses]
    beyond = {each for each in peer.networks if not any(each[0] in subnet for subnet in subnets)}
    if table == "off" and beyond:
        message = f"{own.name} has `Table = off`, so the site would get no routes. Tell the user to add it by hand."
        raise Failed(message, code="routing_off")
    if table in ("auto", "off"):
        routes = {Route(each, own.name) for each in beyond}
    else:
        routes = {Route(each, own.name, table) for each in peer.networks}
    return routes - live.routes


def _set(interface: str, peer: Peer) -> Command:
    words = ["wg", "set", interface, "peer", peer.public_key, "preshared-key", "/dev/stdin"]
    words += ["allowed-ips", ",".join(in_order(peer.networks)), "persistent-keepalive", str(peer.keepalive)]
    return Command(words + (["endpoint", peer.endpoint] if peer.endpoint else []), peer.preshared_key or "")


def _unset(interface: str, public_key: str) -> Command:
    return Command(["wg", "set", interface, "peer", public_key, "remove"])


def _route(verb: str, routes: Iterable[Route]) -> list[Command]:
    return [
        Command(["ip", "route", verb, str(route.network), "dev", str(route.device), "table", route.table])
        for route in sorted(routes, key=str)
    ]


def _drifted(problem: str) -> Failed:
    return Failed(f"{problem} Tell the user that an administrator must look at it.", code="config_differs")
