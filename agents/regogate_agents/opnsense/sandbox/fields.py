"""One field of a model: its choices, whether a value is valid, and how it looks in a form and in a row."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from regogate_agents.opnsense.sandbox.calls import integer, split
from regogate_agents.opnsense.sandbox.device import Device, Item, site
from regogate_agents.opnsense.sandbox.facts import MODELS, Object

REFERENCES = {
    "AcmeClient:accounts.account": "acme_account",
    "AcmeClient:validations.validation": "acme_validation",
    "Alias:aliases.alias": "alias",
    "Category:categories.category": "category",
    "Client:clients.client": "wireguard_client",
    "KeaDhcpv4:subnets.subnet4": "kea_subnet",
    "Server:servers.server": "wireguard_server",
    "TrafficShaper:pipes.pipe": "shaper_pipe",
    "TrafficShaper:queues.queue": "shaper_queue",
}
SERVICES = {"ftp": 21, "ssh": 22, "telnet": 23, "smtp": 25, "domain": 53, "http": 80, "ntp": 123, "https": 443}
HOSTNAME = r"(?:\*|\w(?:[\w-]{0,61}\w)?)(?:\.\w(?:[\w-]{0,61}\w)?)*\.?"

_PROTOCOLS = ("any", "TCP", "UDP", "TCP/UDP", "ICMP", "IPV6-ICMP", "IGMP", "ESP", "AH", "GRE", "CARP", "OSPF", "SCTP")
_RESERVED = {"all", "block", "pass", "out", "queue", "max", "min", *SERVICES, *map(str.lower, _PROTOCOLS)}
_LABELS = {
    "pass": "Pass",
    "block": "Block",
    "reject": "Reject",
    "in": "In",
    "out": "Out",
    "keep": "keep state",
    "inet": "IPv4",
    "inet6": "IPv6",
    "inet46": "IPv4+IPv6",
    "host": "Host(s)",
    "network": "Network(s)",
    "port": "Port(s)",
    "A": "A (IPv4 address)",
    "Kbit": "kbit/s",
    "Mbit": "Mbit/s",
    "binat": "BINAT",
}
_PATTERNS = {
    "bool": r"[01]",
    "number": r"-?[0-9]+(\.[0-9]+)?",
    "description": r".{1,255}",
    "base64": r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
    "mac": r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}",
}


def network(value: str) -> IPv4Network | IPv6Network | None:
    """Read an address or a CIDR, or return None."""
    try:
        return ip_network(value, strict=False) if re.fullmatch(r"[0-9a-fA-F:.]+(/[0-9]+)?", value) else None
    except ValueError:
        return None


def is_port(value: str, *, ranges: str = "") -> bool:
    """Whether this is a port, or two joined by the character `ranges`."""
    return all(1 <= integer(end, 0) <= 65535 for end in (value.split(ranges, 1) if ranges else [value]))


def entries(field: Object, value: str) -> list[str]:
    """Return the separate values that a field holds."""
    if field["type"] == "alias_content":
        return split(value, "\n")
    return split(value) if field.get("multiple") else [value] if value else []


def fold(field: Object, value: str) -> str:
    """Give a protocol the case that its model keeps."""
    if field["type"] != "protocol":
        return value
    return value.upper() if field["case"] == "upper" and value.lower() != "any" else value.lower()


def choices(device: Device, name: str, field: Object) -> dict[str, str] | None:
    """Return the labels by key, if the field is chosen from a list."""
    match field["type"]:
        case "option":
            return {key: _LABELS.get(key, key) for key in field["options"]}
        case "interface":
            return {row["identifier"]: row["description"] for row in site()["interfaces"]}
        case "protocol":
            return {fold(field, key): key for key in _PROTOCOLS if key != "any" or field["required"]}
        case "device_option" if name == "category":
            return {item["name"]: item["name"] for item in device.saved["category"].values()}
        case "device_option":
            return dict(site()["choices"].get(name, {}))
        case "uuid_ref":
            kinds = [REFERENCES[target] for target in field["refers_to"] if target in REFERENCES]
            items = {uuid: item for kind in kinds for uuid, item in device.saved[kind].items()}
            return {uuid: item.get("name") or item["description"] for uuid, item in items.items()}
    return None


def problems(device: Device, kind: str, item: Item) -> dict[str, str]:
    """Return a message for each field that is wrong by itself."""
    found = {}
    for name, field in MODELS[kind].items():
        if field["required"] and not item[name]:
            found[name] = "A value is required."
        for value in entries(field, item[name]):
            if (listed := choices(device, name, field)) is not None:
                if value not in listed:
                    found[name] = f"Option [{value}] not in list."
            elif not _valid(device, field, value):
                found[name] = f"[{value}] is not a valid {field['type']}."
    return found


def _valid(device: Device, field: Object, value: str) -> bool:
    alias, also = device.alias(value), field.get("also", ())
    match field["type"]:
        case "int" | "sequence" | "auto_int":
            return bool(field.get("min", 0) <= integer(value, -1) <= field.get("max", 2**63))
        case "net_or_alias":
            interfaces = [row["identifier"] + end for row in site()["interfaces"] for end in ("", "ip")]
            return bool(
                value in ("any", "(self)", *interfaces) or network(value) or (alias and alias["type"] != "port")
            )
        case "network":
            if not (net := network(value)):
                return value == field.get("default")
            masked = "required" if "/" in value else "forbidden"
            return field.get("mask", masked) == masked and field.get("family") in (None, f"ipv{net.version}")
        case "port":
            return (
                is_port(value, ranges="-" if "range" in also else "")
                or ("service_name" in also and value in ("any", *SERVICES))
                or ("alias" in also and alias is not None and alias["type"] == "port")
            )
        case "hostname":
            return bool(re.fullmatch(HOSTNAME, value, re.ASCII) or (network(value) and "/" not in value))
        case "alias_name":
            return bool(re.fullmatch(r"[A-Za-z_]\w{0,30}", value, re.ASCII)) and value.lower() not in _RESERVED
    return bool(re.fullmatch(field.get("pattern") or _PATTERNS.get(field["type"], "(?s).*"), value))


def form(device: Device, kind: str, item: Item) -> Object:
    """Return the item as a get call does: a list field is every choice, with a flag on those chosen."""
    shown: Object = dict(item)
    for name, field in MODELS[kind].items():
        chosen, listed = entries(field, item[name]), choices(device, name, field)
        if field["type"] == "alias_content":
            listed = {key: key for key in chosen + [alias["name"] for alias in device.saved["alias"].values()]}
        elif listed is None and field.get("multiple") and field["type"] != "net_or_alias":
            listed = {key: key for key in chosen}
        elif listed is not None and not field["required"] and not field.get("multiple"):
            listed, chosen = {"": "None"} | listed, chosen or [""]
        if listed is not None:
            shown[name] = {key: {"value": label, "selected": int(key in chosen)} for key, label in listed.items()} or []
    return shown


def row(device: Device, kind: str, uuid: str) -> Item:
    """Return the item as a search does: flat, with a `%` key wherever the label differs from the value."""
    item = device.saved[kind][uuid]
    shown = {"uuid": uuid} | item
    for name, field in MODELS.get(kind, {}).items():
        labels = choices(device, name, field) or {}
        label = ",".join(labels.get(key, key) for key in entries(field, item[name]))
        if labels and label != item[name]:
            shown[f"%{name}"] = label
    return shown
