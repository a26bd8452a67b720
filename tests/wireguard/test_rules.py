"""Which addresses and keys a new peer may have, and which changes are refused."""

from dataclasses import replace
from ipaddress import ip_address, ip_network

import pytest

from regogate.executor import Failed
from regogate_agents.wireguard import keys, plans
from regogate_agents.wireguard.addresses import Survey
from regogate_agents.wireguard.config import Config
from regogate_agents.wireguard.folder import Notes
from regogate_agents.wireguard.host import Interface
from regogate_agents.wireguard.state import Peer, Route


def peer(*networks, **more):
    return Peer(keys.new_private(), frozenset(map(ip_network, networks)), **more)


def interface(name, address, *peers, saved_only=(), live_only=(), extra=""):
    text = f"[Interface]\nAddress = {address}\nListenPort = 1\nPrivateKey = {keys.new_private()}\n{extra}"
    config = Config(name, text)
    for each in (*peers, *saved_only):
        config = config.with_peer(each)
    live = replace(config.state, peers={each.public_key: each for each in (*peers, *live_only)})
    return Interface(name, config, live, Notes())


ANN = peer("10.8.0.2/32", "10.20.0.0/24", name="ann", endpoint="203.0.113.9:1", preshared_key=keys.new_preshared())
OWN = interface(
    "wg0",
    "10.8.0.1/24",
    ANN,
    saved_only=[peer("10.8.0.3/32", "10.21.0.0/24")],
    live_only=[peer("10.8.0.4/30", "10.22.0.0/24")],
)
DOWN = replace(interface("wg1", "10.9.0.1/24", peer("10.23.0.0/24", "0.0.0.0/0")), live=None)
ROUTES = [
    Route(ip_network("0.0.0.0/0"), "eth0", gateway=ip_address("198.51.100.1")),
    Route(ip_network("10.8.0.0/16"), "eth1"),
    Route(ip_network("10.8.0.8/32"), "eth1"),
    Route(ip_network("172.16.0.0/16"), "eth1", "7"),
]
SURVEY = Survey([OWN, DOWN], ROUTES)


def refusal(function, *arguments):
    with pytest.raises(Failed) as refused:
        function(*arguments)
    return refused.value.reason


def test_the_next_address_is_free_in_the_file_the_device_and_the_routes():
    assert SURVEY.tunnel_addresses(OWN, None) == [ip_network("10.8.0.9/32")]
    assert SURVEY.tunnel_addresses(OWN, "10.8.0.254") == [ip_network("10.8.0.254/32")]


def test_a_peer_gets_an_address_of_each_version():
    own = interface("wg0", "10.8.0.2/24, fd00::1/64", peer("fd00::/65"))
    assert list(map(str, Survey([own], []).tunnel_addresses(own, None))) == ["10.8.0.1/32", "fd00::8000:0:0:0/128"]


def test_a_full_network_is_refused():
    own = interface("wg0", "10.8.0.1/30", peer("10.8.0.2/32"))
    assert refusal(Survey([own], []).tunnel_addresses, own, None).code == "addresses_exhausted"


@pytest.mark.parametrize(
    ("address", "code"),
    [(f"10.8.0.{last}", "address_overlap") for last in (1, 2, 3, 6, 8)]
    + [(each, "address_outside") for each in ("10.8.0.0", "10.8.0.255", "10.8.1.2", "fd00::2")],
)
def test_a_named_address_must_be_free_and_in_the_network(address, code):
    assert refusal(SURVEY.tunnel_addresses, OWN, address).code == code


@pytest.mark.parametrize(
    ("networks", "use"),
    [
        ("10.20.0.128/25", "held by a peer of wg0"),
        ("10.21.0.0/16", "held by a peer of wg0"),
        ("10.22.0.0/24", "held by a peer of wg0"),
        ("10.23.0.0/24", "held by a peer of wg1"),
        ("10.8.0.0/31", "the address of wg0"),
        ("10.8.0.128/25", "the network of wg0"),
        ("10.9.0.0/28", "the network of wg1"),
        ("172.16.5.0/24", "already routed"),
        ("198.51.100.0/24", "a gateway"),
        ("203.0.113.0/24", "a peer's endpoint"),
        ("192.0.2.0/24", "a peer's endpoint"),
        ("169.254.0.0/24", "reserved"),
        ("0.0.0.0/0", "reserved"),
        ("10.30.0.0/16 10.30.1.0/24", "also in this call"),
    ],
)
def test_a_site_takes_nothing_over(networks, use):
    reason = refusal(SURVEY.require_unused, list(map(ip_network, networks.split())), "wg0", "192.0.2.7")
    assert reason.code == "address_overlap"
    assert f" is {use}" in reason.message


def test_a_default_route_leaves_room_for_a_site():
    site = peer("10.8.0.9/32", "10.30.0.0/24")
    SURVEY.require_unused([ip_network("10.30.0.0/24")], "wg0", "branch.example.com")
    assert plans.add(OWN, site).routes == ["10.30.0.0/24"]


@pytest.mark.parametrize(
    "key",
    [OWN.live.public_key, OWN.live.private_key, ANN.preshared_key, *OWN.peers],
    ids=["own", "private", "preshared", "peer", "saved peer", "live peer"],
)
def test_a_key_in_use_is_refused(key):
    assert refusal(plans.add, OWN, replace(peer("10.8.0.9/32"), public_key=key)).code == "key_in_use"


def test_a_name_is_given_once():
    assert refusal(plans.add, OWN, peer("10.8.0.9/32", name="ANN")).code == "name_in_use"


def test_routes_follow_the_table_setting():
    site = peer("10.8.0.2/32", "10.30.0.0/24")
    routes = plans.add(interface("wg0", "10.8.0.1/24", extra="Table = 7"), site).after.live.routes
    assert routes == {Route(network, "wg0", "7") for network in site.networks}
    off = interface("wg0", "10.8.0.1/24", extra="Table = off")
    assert refusal(plans.add, off, site).code == "routing_off"
    assert plans.add(off, peer("10.8.0.2/32")).routes == []


def test_what_a_restart_would_undo_is_refused():
    other_key = replace(OWN, live=replace(OWN.live, private_key=keys.new_private()))
    other_port = replace(OWN, live=replace(OWN.live, port=2))
    assert refusal(plans.rekey, other_key).code == "config_differs"
    assert refusal(plans.add, other_port, peer("10.8.0.9/32")).code == "config_differs"
    assert refusal(plans.rekey_peer, OWN, list(OWN.peers.values())[-1], "").code == "config_differs"
    assert refusal(plans.rekey, DOWN).code == "interface_down"


def test_no_secret_is_on_a_command_line():
    shared = keys.new_preshared()
    new = peer("10.8.0.9/32", preshared_key=shared)
    changes = [plans.add(OWN, new), rekeyed := plans.rekey(OWN), plans.rekey_peer(OWN, ANN, shared)]
    commands = [command for change in changes for command in (*change.steps, *change.undo)]
    secrets = {shared, ANN.preshared_key, OWN.live.private_key, rekeyed.after.live.private_key}
    assert {command.stdin for command in commands} - {""} == secrets
    assert not secrets & {word for command in commands for word in command.words}
