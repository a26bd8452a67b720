"""The endpoints for IPsec and OpenVPN sessions, WireGuard and certificates."""

import base64
import secrets
import time
from ipaddress import ip_interface

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from regogate_agents.opnsense.sandbox import items
from regogate_agents.opnsense.sandbox.calls import Call, page, serves, split
from regogate_agents.opnsense.sandbox.device import Config, Device, Item
from regogate_agents.opnsense.sandbox.facts import Object


def _enabled(config: Config, kind: str) -> dict[str, Item]:
    return {uuid: item for uuid, item in config[kind].items() if item["enabled"] == "1"}


@serves("ipsec/sessions/search_phase1")
def _ipsec_sessions(device: Device, call: Call) -> Object:
    rows = [
        {"name": uuid, "ikeid": uuid, "phase1desc": each["description"], "version": "IKEv2", "routed": True}
        | {"local-addrs": each["local_addrs"], "remote-addrs": each["remote_addrs"]}
        | {"connected": device.live["ipsec_connected"].get(uuid, False)}
        for uuid, each in _enabled(device.applied, "ipsec_connection").items()
    ]
    return page(call, rows)


@serves("ipsec/sessions/connect", "ipsec/sessions/disconnect")
def _ipsec_connect(device: Device, call: Call) -> Object:
    if call.parameters[0] in _enabled(device.applied, "ipsec_connection"):
        device.live["ipsec_connected"][call.parameters[0]] = call.endpoint.route.endswith("/connect")
    return {"result": "ok"}


@serves("openvpn/service/search_sessions")
def _openvpn_sessions(device: Device, call: Call) -> Object:
    roles = wanted if isinstance(wanted := call.body.get("type"), list) else ["client", "server"]
    rows: list[Object] = []
    for uuid, instance in _enabled(device.applied, "openvpn_instance").items():
        own = {"id": uuid, "type": instance["role"], "description": instance["description"], "status": "ok"}
        clients = device.live["openvpn_clients"].get(uuid, [])
        rows += [own | each | {"id": f"{uuid}_{each['real_address']}", "is_client": True} for each in clients] or [own]
    return page(call, [row for row in rows if row["type"] in roles])


@serves("openvpn/service/kill_session")
def _openvpn_kill(device: Device, call: Call) -> Object:
    server, session = call.text("server_id"), call.text("session_id")
    if not (server and session):
        return {"status": "invalid"}
    if server not in _enabled(device.applied, "openvpn_instance"):
        return {"status": "server_not_found"}
    clients = device.live["openvpn_clients"].get(server, [])
    killed = [client for client in clients if session in (client["real_address"], client["common_name"])]
    clients[:] = [client for client in clients if client not in killed]
    return {"status": "killed", "clients": len(killed)} if killed else {"status": "not_found"}


@serves("acmeclient/certificates/sign", "acmeclient/certificates/revoke")
def _acme(device: Device, call: Call) -> Object:
    if not (certificate := device.saved["acme_certificate"].get(call.parameters[0])):
        return {"result": "failed"}
    now = str(int(time.time()))
    signed = {"statusCode": "200", "lastUpdate": now} if call.endpoint.route.endswith("sign") else {}
    certificate |= {"statusCode": "250", "statusLastUpdate": now} | signed
    return {"response": "OK\n\n"}


@serves("wireguard/general/get")
def _general(device: Device, _: Call) -> Object:
    return dict(device.saved["wireguard_general"])


@serves("wireguard/general/set")
def _set_general(device: Device, call: Call) -> Object:
    return items.save(device, call, "general")


@serves("wireguard/server/key_pair")
def _key_pair(_: Device, __: Call) -> Object:
    key = X25519PrivateKey.generate()
    pair = {"privkey": key.private_bytes_raw(), "pubkey": key.public_key().public_bytes_raw()}
    return {"status": "ok"} | {name: base64.b64encode(raw).decode() for name, raw in pair.items()}


@serves("wireguard/client/psk")
def _psk(_: Device, __: Call) -> Object:
    return {"status": "ok", "psk": base64.b64encode(secrets.token_bytes(32)).decode()}


@serves("wireguard/client/list_servers")
def _list_servers(device: Device, _: Call) -> Object:
    servers = device.saved["wireguard_server"]
    return {"status": "ok", "rows": [{"uuid": uuid, "name": server["name"]} for uuid, server in servers.items()]}


@serves("wireguard/client/get_server_info")
def _server_info(device: Device, call: Call) -> Object:
    if not (server := device.saved["wireguard_server"].get(call.parameter(0))):
        return {"status": "failed"}
    users = [server, *(device.saved["wireguard_client"][uuid] for uuid in split(server["peers"]))]
    taken = {ip_interface(address).ip for user in users for address in split(user["tunneladdress"])}
    free = (
        next((f"{host}/{host.max_prefixlen}" for host in ip_interface(own).network.hosts() if host not in taken), "")
        for own in split(server["tunneladdress"])
    )
    shown = {name: server[name] for name in ("pubkey", "endpoint", "peer_dns", "mtu")}
    return shown | {"status": "ok", "address": ",".join(filter(None, free))}


@serves("wireguard/service/show")
def _show(device: Device, call: Call) -> Object:
    rows: list[Object] = []
    peers, running = _enabled(device.applied, "wireguard_client"), _enabled(device.applied, "wireguard_general")
    for server in _enabled(device.applied, "wireguard_server").values() if running else ():
        own = {"if": f"wg{server['instance']}", "ifname": server["name"]}
        rows.append(
            {**own, "type": "interface", "name": server["name"], "public-key": server["pubkey"], "status": "up"}
            | {"listen-port": server["port"], "endpoint": server["port"], "peer-status": "offline"}
        )
        rows += [
            {**own, "type": "peer", "name": peer["name"], "public-key": peer["pubkey"], "endpoint": "(none)"}
            | {"allowed-ips": peer["tunneladdress"], "latest-handshake": 0, "transfer-rx": 0, "transfer-tx": 0}
            | {"peer-status": "offline"}
            | device.live["wireguard_traffic"].get(peer["pubkey"], {})
            for peer in filter(None, map(peers.get, split(server["peers"])))
        ]
    return page(call, rows)
