"""Outbound, port-forward and one-to-one NAT."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from regogate.executor import Failed
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.addresses import NETWORKS_FACT, networks_of
from regogate_agents.opnsense.device import Device
from regogate_agents.opnsense.forms import (
    Description,
    Form,
    Interface,
    Named,
    Port,
    Ports,
    Target,
    Translated,
    family,
    sent_as,
)
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import Read
from regogate_agents.opnsense.views import FLAG, MIXED, view
from regogate_agents.opnsense.writes import Apply, Fact, Job, Write

Place = Translated | Named


class Outbound(Form):
    """A rule that rewrites the source of outgoing packets."""

    always: ClassVar = {"enabled": "1", "nonat": "0", "source_not": "0", "destination_not": "0"}

    interface: Interface
    source: Annotated[Place, sent_as("source_net")]
    destination: Annotated[Place, sent_as("destination_net")]
    target: Annotated[Place, Field(description="The source that the packets get, such as wanip.")]
    protocol: Literal["any", "TCP", "UDP", "TCP/UDP", "ICMP"] = "any"
    destination_port: Ports | None = None
    description: Description = ""

    def body(self) -> dict[str, str]:
        """Return the fields to send."""
        return super().body() | {"ipprotocol": family(self.source, self.destination, self.target)}


class PortForward(Form):
    """A rule that sends incoming connections on to an inside host."""

    always: ClassVar = {"disabled": "0", "nordr": "0", "source.not": "0", "destination.not": "0"}

    interface: Interface
    protocol: Literal["tcp", "udp", "tcp/udp"]
    source: Annotated[Place, sent_as("source.network")]
    destination: Annotated[Place, sent_as("destination.network")]
    destination_port: Annotated[Ports, sent_as("destination.port")]
    target: Annotated[Place, Field(description="The inside host.")]
    target_port: Annotated[Port, sent_as("local-port")]
    filter_rule: Annotated[
        Literal["", "pass", "rule"],
        Field(description="Empty: add a filter rule yourself. pass: skip the filter. rule: have one made."),
        sent_as("pass"),
    ] = ""
    description: Annotated[Description, sent_as("descr")] = ""

    def body(self) -> dict[str, str]:
        """Return the fields to send."""
        return super().body() | {"ipprotocol": family(self.source, self.destination, self.target)}


class OneToOne(Form):
    """A rule that maps inside addresses to outside ones."""

    always: ClassVar = {"enabled": "1", "source_not": "0", "destination_not": "0"}

    interface: Interface
    external: Target
    internal: Annotated[Place, sent_as("source_net")]
    destination: Annotated[Place, sent_as("destination_net")]
    type: Literal["binat", "nat"] = "binat"
    description: Description = ""


async def _has_target(_: Job[Any], fields: dict[str, str]) -> None:
    if fields.get("target") == "any":
        raise Failed("The target can't be any. Name an address, an alias or an interface's address.")


async def _takes_manual_rules(job: Job[Any], fields: dict[str, str]) -> None:
    await _has_target(job, fields)
    settings = rows.flat(await job.device.read("firewall/source_nat/get"))
    if any(name.endswith("snat_mode") and mode not in ("hybrid", "advanced") for name, mode in settings.items()):
        raise Failed(
            "In its present outbound NAT mode the firewall does not list manual rules, so one could be neither "
            "confirmed nor deleted. An operator must choose the hybrid or the manual mode."
        )


async def _named_networks(device: Device, asked: Form) -> list[str]:
    return await networks_of(device, [value.name for _, value in asked if isinstance(value, Named)])


def _rules(noun: str, controller: str, shown: Any, **more: Any) -> Items:
    then = Apply(f"firewall/{controller}/apply", loads_pf=True)
    return Items(noun, f"firewall/{controller}/{{}}_rule", "rule", shown, then, **more)


_NETWORKS = Fact(NETWORKS_FACT, _named_networks)
_ENDS = {"source_net": MIXED, "source_not": FLAG, "destination_net": MIXED, "destination_not": FLAG}
_OUTBOUND = _rules(
    "outbound NAT rule",
    "source_nat",
    view("OutboundRule", "uuid enabled interface protocol destination_port description", **_ENDS, target=MIXED),
    check=_takes_manual_rules,
)
_FORWARDS = _rules(
    "port forward",
    "d_nat",
    view(
        "Forward",
        "uuid interface protocol destination_port local_port descr",
        disabled=FLAG,
        source_network=MIXED,
        destination_network=MIXED,
        target=MIXED,
    ),
    marked="descr",
    check=_has_target,
)
_MAPPINGS = _rules(
    "one-to-one NAT rule",
    "one_to_one",
    view("Mapping", "uuid enabled interface type description", **_ENDS, external=MIXED),
)

TOOLS: list[Read | Write] = [
    _OUTBOUND.lists("list_nat_outbound"),
    _OUTBOUND.adds("add_nat_outbound", "Rewrite the source of outgoing packets.", Outbound, networks=_NETWORKS),
    _OUTBOUND.deletes("del_nat_outbound"),
    _FORWARDS.lists("list_nat_port_forwards"),
    _FORWARDS.adds("add_nat_port_forward", "Forward a port to an inside host.", PortForward, networks=_NETWORKS),
    _FORWARDS.deletes("del_nat_port_forward"),
    _MAPPINGS.lists("list_nat_one_to_one"),
    _MAPPINGS.adds("add_nat_one_to_one", "Map inside addresses to outside ones.", OneToOne, networks=_NETWORKS),
    _MAPPINGS.deletes("del_nat_one_to_one"),
]
