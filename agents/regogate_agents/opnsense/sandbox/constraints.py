"""The rules of a model that span several fields or several items."""

import re
from collections.abc import Callable, Iterator

from regogate_agents.opnsense.sandbox.calls import split
from regogate_agents.opnsense.sandbox.device import Device, Item
from regogate_agents.opnsense.sandbox.fields import HOSTNAME, is_port, network

Problems = Iterator[tuple[str, str]]

_UNIQUE = {"alias": ("name",), "category": ("name",), "wireguard_client": ("pubkey", "serveraddress", "serverport")}
_TCP, _PORTS = ("TCP", "TCP/UDP"), ("TCP", "UDP", "TCP/UDP")
_NEEDS_PROTOCOL = {
    **dict.fromkeys(("source_port", "destination_port", "source.port", "destination.port", "local-port"), _PORTS),
    **dict.fromkeys(("statetimeout", "tcpflags1", "tcpflags2", "overload"), _TCP),
    **dict.fromkeys(("max-src-conn", "max-src-conn-rate", "max-src-conn-rates"), _TCP),
    "icmptype": ("ICMP",),
    "icmp6type": ("IPV6-ICMP",),
}
_INVERTS = {"source_not": "source_net", "destination_not": "destination_net", "interfacenot": "interface"}
_RECORD_NEEDS = {"A": ("server",), "AAAA": ("server",), "MX": ("mx", "mxprio"), "TXT": ("txtdata",)}


def problems(device: Device, kind: str, uuid: str, item: Item) -> Problems:
    """Yield a field and a message for each rule that the item breaks."""
    if key := _UNIQUE.get(kind):
        others = (other for each, other in device.saved[kind].items() if each != uuid)
        if any(all(other[name] == item[name] for name in key) for other in others):
            yield key[0], "This value is already in use."
    if kind in _RULES:
        yield from _RULES[kind](device, item)


def _rule(_: Device, rule: Item) -> Problems:
    for name, protocols in _NEEDS_PROTOCOL.items():
        if rule.get(name) and rule["protocol"].upper() not in protocols:
            yield name, f"Only valid for {', '.join(protocols)}."
    for name in ("source_net", "destination_net"):
        values = split(rule.get(name, ""))
        if len(values) > 1 and any(value == "any" or network(value) for value in values):
            yield name, "A list may hold only aliases and interface networks."
        family = {4: "inet", 6: "inet6"}
        if any(family[net.version] != rule["ipprotocol"] for value in values if (net := network(value))):
            yield name, "The address does not match the TCP/IP version."
    for flag, name in _INVERTS.items():
        if rule.get(flag) == "1" and len(split(rule[name])) != 1:
            yield flag, "Only a single value can be inverted."
    if rule.get("target") == "any":
        yield "target", "The target cannot be any."
    if rule.get("nordr") == "1" and (rule["target"] or rule["local-port"]):
        yield "nordr", "A rule that does not redirect has no target."


def _alias(device: Device, alias: Item) -> Problems:
    if alias["type"] == "dynipv6host" and not alias["interface"]:
        yield "interface", "An interface is required."
    for entry in split(alias["content"], "\n"):
        bare = entry.removeprefix("!")
        host = re.fullmatch(HOSTNAME, bare, re.ASCII) or all(network(end) and "/" not in end for end in bare.split("-"))
        valid = {
            "host": host,
            "network": host or network(bare),
            "port": is_port(entry, ranges=":"),
            "geoip": re.fullmatch("[A-Z]{2}", entry),
            "networkgroup": False,
        }
        if not (valid.get(alias["type"], True) or device.alias(entry)):
            yield "content", f'Entry "{entry}" is not valid in this type of alias.'


def _host_override(_: Device, host: Item) -> Problems:
    for name in _RECORD_NEEDS.get(host["rr"], ()):
        if not host[name]:
            yield name, "A value is required."


def _reservation(device: Device, reservation: Item) -> Problems:
    subnet = network(device.saved["kea_subnet"].get(reservation["subnet"], {}).get("subnet", ""))
    if subnet and (address := network(reservation["ip_address"])) and address.network_address not in subnet:
        yield "ip_address", "The address is not in the subnet."


def _instance(_: Device, server: Item) -> Problems:
    if server["gateway"] and server["disableroutes"] != "1":
        yield "gateway", "A gateway needs routes to be disabled."


_RULES: dict[str, Callable[[Device, Item], Problems]] = {
    "alias": _alias,
    "destination_nat_rule": _rule,
    "dns_host_override": _host_override,
    "filter_rule": _rule,
    "kea_reservation": _reservation,
    "source_nat_rule": _rule,
    "wireguard_server": _instance,
}
