"""Add, set, get, delete, toggle and search, which work alike for every kind of item."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import count
from uuid import uuid4

from regogate_agents.opnsense.sandbox import constraints, fields
from regogate_agents.opnsense.sandbox.calls import Call, DeviceError, Handler, page, split, text
from regogate_agents.opnsense.sandbox.device import Device, Item, defaults
from regogate_agents.opnsense.sandbox.facts import ENDPOINTS, MODELS, Object

_KINDS = {
    "acmeclient/accounts/*": "acme_account",
    "acmeclient/certificates/*": "acme_certificate",
    "cron/settings/*": "cron_job",
    "dnsmasq/settings/*": "dnsmasq_host",
    "firewall/alias/*": "alias",
    "firewall/category/*": "category",
    "firewall/d_nat/*": "destination_nat_rule",
    "firewall/filter/*": "filter_rule",
    "firewall/one_to_one/*": "one_to_one_rule",
    "firewall/source_nat/*": "source_nat_rule",
    "ids/settings/toggle_rule": "ids_rule",
    "ids/settings/toggle_ruleset": "ids_ruleset",
    "ipsec/connections/*": "ipsec_connection",
    "kea/dhcpv4/*_reservation": "kea_reservation",
    "kea/dhcpv4/*_subnet": "kea_subnet",
    "openvpn/instances/*": "openvpn_instance",
    "routes/routes/*": "static_route",
    "trafficshaper/settings/*_pipe*": "shaper_pipe",
    "trafficshaper/settings/*_queue*": "shaper_queue",
    "trafficshaper/settings/*_rule*": "shaper_rule",
    "unbound/settings/*_dnsbl": "dns_blocklist",
    "unbound/settings/*_host_override": "dns_host_override",
    "wireguard/client/*": "wireguard_client",
    "wireguard/general/*": "wireguard_general",
    "wireguard/server/*": "wireguard_server",
}
KIND = {route: kind for route in ENDPOINTS for pattern, kind in _KINDS.items() if fnmatchcase(route, pattern)}

_UUID4 = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
_GUARDED = {
    "alias": "Alias in use",
    "category": "Category in use",
    "shaper_pipe": "Item in use by",
    "shaper_queue": "Item in use by",
}
_OTHER_SIDE = {
    "wireguard_client": ("servers", "wireguard_server", "peers"),
    "wireguard_server": ("peers", "wireguard_client", "servers"),
}


def generic_handler(route: str) -> Handler:
    """Return the handler for a route that has none of its own."""
    verbs = {"add": add, "set": set_, "update": update, "get": get, "del": delete, "toggle": toggle, "search": search}
    return next(handler for verb, handler in verbs.items() if route.split("/")[2].startswith(verb))


def applied_by(route: str) -> set[str]:
    """Return the kinds of item whose changes wait for this call."""
    return {kind for each, kind in KIND.items() if route in ENDPOINTS[each].then}


def merge(kind: str, item: Item, posted: Object, prefix: str = "") -> Item:
    """Return `item` with the posted values. A null is skipped."""
    merged = dict(item)
    for key, value in posted.items():
        name = prefix + key
        if name in MODELS[kind] and value is not None:
            merged[name] = fields.fold(MODELS[kind][name], text(value))
        elif isinstance(value, dict):
            merged = merge(kind, merged, value, f"{name}.")
    return merged


def store(device: Device, kind: str, uuid: str, posted: Object) -> dict[str, str]:
    """Create or change an item, or else return what is wrong with it."""
    before = device.saved[kind].get(uuid) or _blank(device, kind)
    item = merge(kind, before | ({"servers": ""} if kind == "wireguard_client" else {}), posted)
    if wrong := dict(constraints.problems(device, kind, uuid, item)) | fields.problems(device, kind, item):
        return wrong
    if kind == "alias" and before["name"]:
        for user, name, separator in _uses(device, kind, before["name"]):
            renamed = (item["name"] if value == before["name"] else value for value in split(user[name], separator))
            user[name] = separator.join(renamed)
    device.saved[kind][uuid] = item
    _link(device, kind, uuid)
    return {}


def save(device: Device, call: Call, uuid: str) -> Object:
    """Store the call's body under `uuid`."""
    root = call.endpoint.body_root
    if not isinstance(posted := call.body.get(root), dict):
        return {"result": "failed"}
    return invalid(root, store(device, call.endpoint.model, uuid, posted)) or {"result": "saved"}


def invalid(root: str, wrong: dict[str, str]) -> Object:
    """Return the reply to a body that failed validation, or nothing if it passed."""
    validations = {f"{root}.{name}": message for name, message in wrong.items()}
    return {"result": "failed", "validations": validations} if wrong else {}


def add(device: Device, call: Call) -> Object:
    reply = save(device, call, uuid := str(uuid4()))
    return reply | {"uuid": uuid} if reply["result"] == "saved" else reply


def set_(device: Device, call: Call) -> Object:
    uuid = call.parameters[0]
    return save(device, call, uuid) if re.fullmatch(_UUID4, uuid) else update(device, call)


def update(device: Device, call: Call) -> Object:
    uuid = call.parameters[0]
    return save(device, call, uuid) if uuid in device.saved[call.endpoint.model] else {"result": "failed"}


def get(device: Device, call: Call) -> Object | list[str]:
    kind = KIND[call.endpoint.route]
    root = next(endpoint.body_root for endpoint in ENDPOINTS.values() if endpoint.model == kind)
    item = device.saved[kind].get(call.parameters[0]) if call.parameters else _blank(device, kind)
    return {root: fields.form(device, kind, item)} if item else []


def delete(device: Device, call: Call) -> Object:
    kind = KIND[call.endpoint.route]
    found = [uuid for uuid in dict.fromkeys(split(call.parameters[0])) if uuid in device.saved[kind]]
    for uuid in found:
        name = device.saved[kind][uuid].get("name", uuid)
        if kind in _GUARDED and any(any(_uses(device, kind, key)) for key in (uuid, name)):
            raise DeviceError(500, f"Cannot delete {name}, which is in use.", _GUARDED[kind])
        del device.saved[kind][uuid]
        _link(device, kind, uuid)
    return {"result": "deleted" if found else "not found"}


def toggle(device: Device, call: Call) -> Object:
    kind = KIND[call.endpoint.route]
    flag = "" if kind.startswith("wireguard") else call.parameter(1)
    reply: Object = {"result": "failed"}
    for item in filter(None, map(device.saved[kind].get, split(call.parameters[0]))):
        if flag not in ("", "0", "1"):
            return reply | {"changed": False}
        before, item["enabled"] = item["enabled"], flag or str(1 - int(item["enabled"]))
        reply = {"result": "Enabled" if item["enabled"] == "1" else "Disabled", "changed": item["enabled"] != before}
    return reply


def search(device: Device, call: Call) -> Object:
    kind = KIND[call.endpoint.route]
    return page(call, [fields.row(device, kind, uuid) for uuid in device.saved[kind]])


def _blank(device: Device, kind: str) -> Item:
    item, others = defaults(kind), device.saved[kind].values()
    for name, field in MODELS[kind].items():
        if field["type"] == "sequence":
            item[name] = str(max((int(other[name]) for other in others), default=0) + 100)
        elif field["type"] == "auto_int":
            item[name] = _lowest_free(0, {other[name] for other in others})
    if kind in ("shaper_pipe", "shaper_queue"):
        item |= {"number": _lowest_free(10000, {other["number"] for other in others}), "origin": "TrafficShaper"}
    return item | ({"endpoint": ""} if kind == "wireguard_client" else {})


def _lowest_free(start: int, taken: set[str]) -> str:
    return next(number for number in map(str, count(start)) if number not in taken)


def _uses(device: Device, kind: str, key: str) -> Iterator[tuple[Item, str, str]]:
    """Yield the item, field and separator of each place that refers to `key`, an alias's name or any uuid."""
    for model, described in MODELS.items():
        for name, field in described.items():
            by_name = kind == "alias" and field["type"] in ("net_or_alias", "port", "alias_content")
            if by_name or kind in map(fields.REFERENCES.get, field.get("refers_to", ())):
                for item in device.saved.get(model, {}).values():
                    if key in fields.entries(field, item[name]):
                        yield item, name, "\n" if field["type"] == "alias_content" else ","


def _link(device: Device, kind: str, uuid: str) -> None:
    """Keep an instance's peers and a peer's instances in step."""
    if kind in _OTHER_SIDE:
        own_field, other_kind, other_field = _OTHER_SIDE[kind]
        linked = split(device.saved[kind].get(uuid, {}).get(own_field, ""))
        for other_uuid, other in device.saved[other_kind].items():
            members = split(other[other_field])
            if (other_uuid in linked) != (uuid in members):
                other[other_field] = ",".join(sorted({*members} ^ {uuid}))
