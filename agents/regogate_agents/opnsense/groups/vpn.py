"""IPsec, OpenVPN, and the certificates of the ACME plugin."""

from typing import Annotated

from pydantic import Field

from regogate.executor import Kind, NotFound, Role
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.device import RESULT_OK, Device, Expect
from regogate_agents.opnsense.forms import Description, Form, Host, Item, Name, sent_as
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import Read, lists, status
from regogate_agents.opnsense.rows import Row
from regogate_agents.opnsense.views import ENDPOINT, FIXED, FLAG, HOST, IP, MIXED, USER, Done, listed, of_kind, view
from regogate_agents.opnsense.writes import Apply, Job, Write

_PHASE_1 = "ipsec/sessions/search_phase1"
_ISSUED, _REVOKED = "200", "250"


class Tunnel(Form):
    """Names an IPsec session."""

    name: Annotated[Name, Field(description="As list_ipsec_sessions gives it.")]


class Session(Form):
    """Names a user of an OpenVPN server."""

    server_id: Name
    # It becomes a line for OpenVPN's management socket, where a colon would make it an address.
    common_name: Annotated[str, Kind("user"), Role("target"), Field(pattern=r"^[^\x00-\x1f\x7f:\"'\\]{1,64}$")]


class CertificateEdit(Item):
    """The fields of a certificate that are to change."""

    enabled: bool | None = None
    description: Description | None = None
    alt_names: Annotated[Annotated[list[Host], Field(max_length=100)] | None, sent_as("altNames")] = None


def _tunnel(verb: str, *, connected: bool) -> Write:
    async def state(job: Job[Tunnel]) -> bool | None:
        found = await job.device.search(_PHASE_1)
        return next((rows.is_on(row.get("connected")) for row in found if row.get("name") == job.asked.name), None)

    async def send(job: Job[Tunnel]) -> None:
        # The firewall says `ok` to any name.
        if await state(job) is None:
            raise NotFound("There is no such IPsec session.")
        await job.post(f"ipsec/sessions/{verb}/{job.asked.name}", expect=RESULT_OK)

    async def look(job: Job[Tunnel]) -> Done | None:
        return Done(read_back="live") if await state(job) == connected else None

    description = f"{verb.capitalize()} an IPsec session."
    return Write(f"{verb}_ipsec_session", description, Tunnel, send, look, irreversible=not connected, live=True)


async def _sessions(device: Device, _: object = None) -> list[Row]:
    found = await device.search("openvpn/service/search_sessions")
    return [row | {"server_id": row.get("id", "").partition("_")[0]} for row in found]


async def _open_sessions(job: Job[Session]) -> set[tuple[str | None, ...]]:
    return {
        (row.get("id"), row.get("connected_since"))
        for row in await _sessions(job.device)
        if (row["server_id"], row.get("common_name")) == (job.asked.server_id, job.asked.common_name)
    }


async def _kill(job: Job[Session]) -> None:
    job.trail.before = await _open_sessions(job)
    if not job.trail.before:
        raise NotFound("This user has no session on that server.")
    body = {"server_id": job.asked.server_id, "session_id": job.asked.common_name}
    refusals = ("not_found", "server_not_found", "invalid")
    await job.post("openvpn/service/kill_session", body, Expect("status", ("killed",), refusals))


async def _killed(job: Job[Session]) -> Done | None:
    now = await _open_sessions(job)
    note = "The user can connect again for as long as the credentials are valid."
    return None if now & (job.trail.before or now) else Done(read_back="live", note=note)


def _certificate(verb: str, description: str, code: str) -> Write:
    async def state(job: Job[Item]) -> list[str | None]:
        row = await _CERTIFICATES.existing(job.device, job.asked)
        return [row.get(name) for name in ("statusCode", "statusLastUpdate", "lastUpdate")]

    async def send(job: Job[Item]) -> None:
        job.trail.before = await state(job)
        await job.post(f"acmeclient/certificates/{verb}/{job.asked.uuid}", expect=Expect("response", ("ok",)))

    async def look(job: Job[Item]) -> Done | None:
        now = await state(job)
        # One that is to be renewed counted as issued before, too.
        is_new = code == _REVOKED or job.trail.before not in (None, now)
        return Done(uuid=job.asked.uuid, read_back="configuration") if now[0] == code and is_new else None

    return Write(
        f"{verb}_acme_certificate",
        description,
        Item,
        send,
        look,
        irreversible=code == _REVOKED,
        live=True,
        facts={"item": _CERTIFICATES.fact},
        resource="uuid",
    )


_CONNECTIONS = Items(
    "IPsec connection",
    "ipsec/connections/{}_connection",
    "connection",
    view("Connection", "uuid enabled description", local_addrs=MIXED, remote_addrs=MIXED),
    Apply("ipsec/service/reconfigure"),
)
_INSTANCES = Items(
    "OpenVPN instance",
    "openvpn/instances/{}",
    "instance",
    view("Instance", "uuid enabled role dev_type proto port description"),
    Apply("openvpn/service/reconfigure", RESULT_OK),
)
_CERTIFICATES = Items(
    "ACME certificate",
    "acmeclient/certificates/{}",
    "certificate",
    view("Certificate", "uuid enabled description statusCode lastUpdate", name=HOST, altNames=listed("host")),
    None,
)

IPSEC: list[Read | Write] = [
    status("get_ipsec_status", "IPsec", "ipsec"),
    _CONNECTIONS.lists("list_ipsec_connections"),
    _CONNECTIONS.toggles("toggle_ipsec_connection", irreversible=True),
    lists(
        "list_ipsec_sessions",
        "List the IPsec sessions.",
        view("Phase1", "ikeid phase1desc", name=FIXED, connected=FLAG, local_addrs=MIXED, remote_addrs=MIXED),
        _PHASE_1,
    ),
    _tunnel("connect", connected=True),
    _tunnel("disconnect", connected=False),
]
OPENVPN: list[Read | Write] = [
    _INSTANCES.lists("list_openvpn_instances"),
    _INSTANCES.toggles("toggle_openvpn_instance", irreversible=True),
    lists(
        "list_openvpn_sessions",
        "List who is connected by OpenVPN.",
        view(
            "Connected",
            "type description connected_since",
            server_id=FIXED,
            common_name=USER,
            real_address=ENDPOINT,
            virtual_address=IP,
        ),
        _sessions,
    ),
    Write(
        "kill_openvpn_session",
        "Cut a user's sessions on one OpenVPN server.",
        Session,
        _kill,
        _killed,
        irreversible=True,
        live=True,
    ),
]
ACME: list[Read | Write] = [
    status("get_acme_status", "the listener for ACME's HTTP challenges", "acmeclient"),
    lists(
        "list_acme_accounts",
        "List the ACME accounts.",
        view("Account", "uuid enabled name ca statusCode", email=of_kind("email")),
        "acmeclient/accounts/search",
    ),
    _CERTIFICATES.lists("list_acme_certificates", f"The statusCode is {_ISSUED} if issued, and {_REVOKED} if revoked."),
    _CERTIFICATES.edits(
        "update_acme_certificate", "Edit a certificate's entry. This does not renew it.", CertificateEdit, "update"
    ),
    _certificate("sign", "Issue or renew a certificate.", _ISSUED),
    _certificate("revoke", "Revoke a certificate for good.", _REVOKED),
]
