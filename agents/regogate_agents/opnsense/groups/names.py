"""Names and leases: the Unbound resolver, and Dnsmasq as the DHCP server."""

import time
from typing import Annotated, Any, ClassVar

from pydantic import Field

from regogate.executor import Failed, Kind, Role
from regogate.protocol.wire import JsonObject
from regogate_agents.opnsense.forms import (
    KEPT_BACK,
    Description,
    Form,
    Host,
    Name,
    Paging,
    TargetIp,
    sent_as,
)
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import Read, lists, queries
from regogate_agents.opnsense.views import HOST, IP, MAC, Done, listed, of_kind, view
from regogate_agents.opnsense.writes import Apply, Job, Write

Domains = Annotated[list[Host], Field(max_length=1000)]


class Override(Form):
    """A name that the resolver answers by itself."""

    always: ClassVar = {"enabled": "1", "addptr": "0"}

    host: Annotated[Host, KEPT_BACK, Field(description="The full name, with its domain.")]
    address: Annotated[str, Kind("ip"), Role("destination"), sent_as("server")]
    description: Description = ""

    def body(self) -> dict[str, str]:
        """Return the fields to send."""
        first, _, domain = self.host.partition(".")
        name = {"hostname": first, "domain": domain} if domain else {"hostname": "", "domain": first}
        return super().body() | name | {"rr": "AAAA" if ":" in self.address else "A"}


class Blocklist(Form):
    """Names that the resolver refuses."""

    always: ClassVar = {"enabled": "1"}

    domains: Annotated[Domains | None, sent_as("blocklists")] = None
    wildcards: Annotated[Domains | None, Field(description="Domains to block with their subdomains.")] = None
    exceptions: Annotated[Domains | None, sent_as("allowlists")] = None
    feeds: Annotated[list[Name] | None, Field(description="Built-in feeds, such as atf or oisd0."), sent_as("type")] = (
        None
    )
    nxdomain: bool = False
    description: Description = ""


class QueryPage(Paging):
    """A part of the latest queries, or of one client's."""

    client: Annotated[str, Kind("ip")] | None = None
    minutes: Annotated[int, Field(ge=1, le=10_080, description="How far back to look for a client's queries.")] = 60


class Reservation(Form):
    """A fixed address for a device."""

    always: ClassVar = {"ignore": "0", "local": "0"}

    address: Annotated[TargetIp, sent_as("ip")]
    mac: Annotated[str, Kind("mac"), sent_as("hwaddr")]
    host: Annotated[Host, Field(description="Without a domain.")]
    description: Annotated[Description, sent_as("descr")] = ""


def _of_client(asked: QueryPage) -> JsonObject:
    # The three filters work only together.
    now = int(time.time())
    return {"client": asked.client, "timeStart": now - 60 * asked.minutes, "timeEnd": now} if asked.client else {}


async def _blocks_something(_: Job[Any], fields: dict[str, str]) -> None:
    if not any(fields.get(name) for name in ("blocklists", "wildcards", "type")):
        raise Failed("Give domains, wildcards or feeds to block.")


async def _reserve(job: Job[Reservation]) -> Done:
    reply = await job.post("dnsmasq/settings/add_host", {"host": job.asked.body()})
    return Done(uuid=reply.get("uuid"), read_back="nothing", note="The device gets the address with its next lease.")


_OVERRIDES = Items(
    "DNS override",
    "unbound/settings/{}_host_override",
    "host",
    view("HostOverride", "uuid enabled rr description", hostname=HOST, domain=HOST, server=IP),
    Apply("unbound/service/reconfigure"),
)
_BLOCKLISTS = Items(
    "DNS blocklist",
    "unbound/settings/{}_dnsbl",
    "blocklist",
    view(
        "Dnsbl",
        "uuid enabled type description",
        **dict.fromkeys(("blocklists", "wildcards", "allowlists"), listed("host")),
    ),
    Apply("unbound/service/dnsbl"),
    check=_blocks_something,
)
DNS: list[Read | Write] = [
    _OVERRIDES.lists("list_dns_overrides"),
    _OVERRIDES.adds("add_dns_override", "Have the resolver answer a name with an address.", Override),
    _OVERRIDES.deletes("del_dns_override"),
    _BLOCKLISTS.lists("list_dns_blocklists"),
    _BLOCKLISTS.adds("manage_dns_blocklist", "Add a list of names that the resolver blocks.", Blocklist),
    _BLOCKLISTS.deletes("del_dns_blocklist"),
    queries(
        "search_dns_queries",
        "List the latest DNS queries, if the resolver keeps statistics.",
        view("Query", "time type action rcode blocklist", client=of_kind("ip", "host"), domain=HOST),
        "unbound/overview/search_queries",
        QueryPage,
        _of_client,
    ),
]
DHCP: list[Read | Write] = [
    lists(
        "get_dhcp_leases",
        "List the leases that Dnsmasq has given out.",
        view("Lease", "if_name expire is_reserved", address=IP, hwaddr=MAC, hostname=HOST),
        "dnsmasq/leases/search",
    ),
    Write(
        "add_static_mapping",
        "Reserve an address for a device in Dnsmasq.",
        Reservation,
        _reserve,
        then=Apply("dnsmasq/service/reconfigure"),
    ),
]
