"""The WireGuard module, in which a server is an interface and a client is a peer.

Its `toggle` endpoints flip whatever they are told, so a repeated revocation would let a peer back in.
They are never called. Any edit can lock someone out, so all of them are irreversible.
"""

from base64 import b64decode, b64encode
from typing import Annotated, Any, ClassVar

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from pydantic import Field

from regogate.executor import Failed, Kind, NotFound, Role
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.addresses import NETWORKS_FACT, literal
from regogate_agents.opnsense.device import RESULT_OK, Device
from regogate_agents.opnsense.forms import Contacted, Form, Item, Port, Switch, TargetIp, Uuid, sent_as
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import Read, lists, members, shows
from regogate_agents.opnsense.rows import Row
from regogate_agents.opnsense.views import ENDPOINT, FIXED, NETWORKS, SECRET, Done, listed, of_kind, view
from regogate_agents.opnsense.writes import Apply, Fact, Job, Write, applies

# The firewall takes base64 of any length.
_32_BYTES = Field(pattern=r"^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$")
SecretKey = Annotated[str, Kind("secret"), _32_BYTES]
PublicKey = Annotated[str, Kind("public_key", "secret"), _32_BYTES]
Label = Annotated[str, Field(pattern=r"^[0-9A-Za-z._-]{1,64}$")]
PeerName = Annotated[Label, Kind("peer", "user", "host")]
Allowed = Annotated[list[Annotated[str, Kind("cidr", "ip"), Role("target")]], Field(min_length=1, max_length=100)]
Servers = Annotated[list[Uuid], Field(min_length=1, max_length=20, description="The servers that it may connect to.")]
Mtu = Annotated[int, Field(ge=576, le=9300)]
Seconds = Annotated[int, Field(ge=1, le=65535)]


class TunnelAddress(Form):
    """A server's own address in the tunnel, and the length of the tunnel's network."""

    address: TargetIp
    prefix_length: Annotated[int, Field(ge=0, le=128)]

    def __str__(self) -> str:
        return f"{self.address}/{self.prefix_length}"


class NewServer(Form):
    """An interface."""

    always: ClassVar = {"enabled": "1", "disableroutes": "0"}

    name: Label
    port: Port
    tunnel: Annotated[TunnelAddress, sent_as("tunneladdress")]
    private_key: Annotated[SecretKey | None, Field(description="A new one if left out."), sent_as("privkey")] = None
    mtu: Mtu | None = None


class ServerEdit(Item):
    """The fields of an interface that are to change."""

    name: Label | None = None
    port: Port | None = None
    tunnel: Annotated[TunnelAddress | None, sent_as("tunneladdress")] = None
    private_key: Annotated[SecretKey | None, sent_as("privkey")] = None
    mtu: Mtu | None = None


class _Peer(Form):
    preshared_key: Annotated[SecretKey | None, sent_as("psk")] = None
    endpoint: Annotated[Contacted | None, sent_as("serveraddress")] = None
    endpoint_port: Annotated[Port | None, sent_as("serverport")] = None
    keepalive: Seconds | None = None

    def body(self) -> dict[str, str]:
        fields = super().body()
        if allowed := fields.get("tunneladdress"):
            fields["tunneladdress"] = ",".join(map(str, _networks(allowed)))
        return fields


class NewClient(_Peer):
    """A peer."""

    always: ClassVar = {"enabled": "1"}

    name: PeerName
    public_key: Annotated[PublicKey, sent_as("pubkey")]
    allowed_addresses: Annotated[Allowed, sent_as("tunneladdress")]
    servers: Servers


class ClientEdit(_Peer, Item):
    """The fields of a peer that are to change."""

    name: PeerName | None = None
    public_key: Annotated[PublicKey | None, sent_as("pubkey")] = None
    allowed_addresses: Annotated[Allowed | None, sent_as("tunneladdress")] = None
    servers: Servers | None = None


class General(Form):
    """The module's main switch."""

    enabled: bool


def _networks(text: str) -> list[Any]:
    return [network for entry in rows.entries(text) for network in literal(entry)]


async def _refuse_clashes(job: Job[Any], items: Items, fields: dict[str, str], unique: tuple[str, ...]) -> None:
    # Taking access away must never be refused.
    if isinstance(job.asked, Switch) and not job.asked.enabled:
        return
    asked = {name: text for name, text in fields.items() if name in job.asked.body()}
    claimed = _networks((fields if isinstance(job.asked, Switch) else asked).get("tunneladdress", ""))
    for other in await items.all(job.device):
        if other.get("uuid") == getattr(job.asked, "uuid", None):
            continue
        if same := [name for name in unique if name in asked and asked[name] == other.get(name)]:
            raise Failed(f"The {items.noun} {other['uuid']} has the same {same[0]}.")
        if any(one.overlaps(two) for one in claimed for two in _networks(other.get("tunneladdress", ""))):
            raise Failed(f"These addresses overlap those of the {items.noun} {other['uuid']}.")


async def _check_server(job: Job[Any], fields: dict[str, str]) -> None:
    await _refuse_clashes(job, _SERVERS, fields, ("name", "port"))
    if given := fields.get("privkey"):
        key = X25519PrivateKey.from_private_bytes(b64decode(given))
    elif isinstance(job.asked, NewServer):
        key = X25519PrivateKey.generate()
    else:
        return
    # The firewall does not derive the one from the other.
    fields["privkey"] = b64encode(key.private_bytes_raw()).decode()
    fields["pubkey"] = b64encode(key.public_key().public_bytes_raw()).decode()


async def _check_client(job: Job[Any], fields: dict[str, str]) -> None:
    await _refuse_clashes(job, _CLIENTS, fields, ("name", "pubkey"))
    # The firewall passes over a server that it does not know.
    if wanted := set(rows.entries(job.asked.body().get("servers", ""))):
        if wanted - {row.get("uuid") for row in await _SERVERS.all(job.device)}:
            raise NotFound("There is no such WireGuard server.")
    elif "servers" not in fields:
        raise Failed("The firewall did not say which servers this peer is on, and an edit would detach it from them.")


def _routed(items: Items) -> Fact:
    """The networks that a call would route into a tunnel."""

    async def fetch(device: Device, asked: Form) -> list[str]:
        fields = asked.body()
        if isinstance(asked, Item) and (fields.get("enabled") == "1" or "servers" in fields):
            fields = await items.edited(device, asked)
        return sorted(map(str, _networks(fields.get("tunneladdress", ""))))

    return Fact(NETWORKS_FACT, fetch)


async def _set_general(job: Job[General]) -> None:
    await job.post("wireguard/general/set", {"general": job.asked.body()})


async def _general_is_set(job: Job[General]) -> Done | None:
    found = await job.device.form("wireguard/general/get", "general") or {}
    return Done(read_back="configuration") if found and rows.agrees(found, job.asked.body(), whole=True) else None


async def _server_info(device: Device, asked: Item) -> Row:
    found = rows.flat(await device.read(f"wireguard/client/get_server_info/{asked.uuid}"))
    if found.get("status") != "ok":
        raise NotFound("There is no such WireGuard server.")
    return found


async def _running(device: Device, _: Form) -> list[Row]:
    found = await device.search("wireguard/service/show")
    return [row | ({"peer": row.get("name", "")} if row.get("type") == "peer" else {}) for row in found]


_KEY, _PEER = of_kind("public_key"), of_kind("peer")
_APPLY = Apply("wireguard/service/reconfigure", RESULT_OK)
_SERVERS = Items(
    "WireGuard server",
    "wireguard/server/{}_server",
    "server",
    view("Server", "uuid enabled name instance port mtu", pubkey=_KEY, tunneladdress=NETWORKS, peers=listed()),
    _APPLY,
    has_form=True,
    kept=("enabled", "name", "port", "tunneladdress", "disableroutes"),
    check=_check_server,
)
_CLIENTS = Items(
    "WireGuard client",
    "wireguard/client/{}_client",
    "client",
    view(
        "Client",
        "uuid enabled serverport keepalive",
        name=_PEER,
        pubkey=_KEY,
        tunneladdress=NETWORKS,
        serveraddress=ENDPOINT,
        servers=listed(),
    ),
    _APPLY,
    has_form=True,
    # Without `servers`, an edit detaches the peer from all of them.
    kept=("enabled", "name", "pubkey", "psk", "tunneladdress", "serveraddress", "serverport", "keepalive", "servers"),
    check=_check_client,
)


def _tools(items: Items, new: type[Form], edit: type[Item], meaning: str) -> list[Read | Write]:
    root, networks = items.root, _routed(items)
    return [
        items.lists(f"wireguard_search_{root}"),
        items.gets(f"wireguard_get_{root}"),
        items.adds(f"wireguard_add_{root}", f"Add a {items.noun}, which is {meaning}.", new, networks=networks),
        items.edits(
            f"wireguard_set_{root}",
            f"Change the given fields of a {items.noun}.",
            edit,
            irreversible=True,
            networks=networks,
        ),
        items.edits(
            f"wireguard_toggle_{root}",
            f"Enable or disable a {items.noun}.",
            Switch,
            irreversible=True,
            networks=networks,
        ),
        items.deletes(f"wireguard_del_{root}", irreversible=True),
    ]


TOOLS: list[Read | Write] = [
    *_tools(_SERVERS, NewServer, ServerEdit, "an interface"),
    *_tools(_CLIENTS, NewClient, ClientEdit, "a peer"),
    shows(
        "wireguard_get_general",
        "Show whether WireGuard is enabled.",
        view("Module", "enabled"),
        "wireguard/general/get",
        "general",
    ),
    Write(
        "wireguard_set_general",
        "Enable or disable all of WireGuard.",
        General,
        _set_general,
        _general_is_set,
        _APPLY,
        irreversible=True,
    ),
    shows(
        "wireguard_key_pair",
        "Make a key pair, which is not stored.",
        view("KeyPair", privkey=SECRET, pubkey=_KEY),
        "wireguard/server/key_pair",
    ),
    shows(
        "wireguard_psk",
        "Make a preshared key, which is not stored.",
        view("Preshared", psk=SECRET),
        "wireguard/client/psk",
    ),
    lists(
        "wireguard_list_servers",
        "List the WireGuard servers' names.",
        view("ServerName", "name", uuid=FIXED),
        members("wireguard/client/list_servers", "rows"),
    ),
    Read(
        "wireguard_get_server_info",
        "Show what a new peer needs to know of a server. The address is the next free one, and is not reserved.",
        view("ServerInfo", "mtu", pubkey=_KEY, endpoint=ENDPOINT, peer_dns=listed("ip", "host"), address=NETWORKS),
        _server_info,
        Item,
    ),
    lists(
        "wireguard_show",
        "List the running interfaces and peers, with their last handshakes.",
        view(
            "Link",
            "type if ifname peer_status latest_handshake transfer_rx transfer_tx",
            peer=_PEER,
            public_key=_KEY,
            endpoint=ENDPOINT,
            allowed_ips=NETWORKS,
        ),
        _running,
    ),
    applies("wireguard_reconfigure", "WireGuard", _APPLY),
]
