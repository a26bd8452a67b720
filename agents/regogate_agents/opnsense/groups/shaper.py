"""The traffic shaper."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from regogate_agents.opnsense.forms import (
    Description,
    Form,
    Interface,
    Port,
    Sequence,
    Target,
    Uuid,
    sent_as,
)
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import Read, lists, members
from regogate_agents.opnsense.views import MIXED, view
from regogate_agents.opnsense.writes import Apply, Write, applies

Mask = Literal["none", "src-ip", "dst-ip", "src-ip6", "dst-ip6"]
Shaped = Annotated[list[Target], Field(max_length=100, description="Empty for any.")]


class Pipe(Form):
    """A limit on bandwidth."""

    always: ClassVar = {"enabled": "1"}

    bandwidth: Annotated[int, Field(ge=1, le=10**9)]
    unit: Annotated[Literal["bit", "Kbit", "Mbit", "Gbit"], sent_as("bandwidthMetric")]
    mask: Mask = "none"
    description: Description = ""


class Queue(Form):
    """A share of a pipe."""

    always: ClassVar = {"enabled": "1"}

    pipe: Uuid
    weight: Annotated[int, Field(ge=1, le=100)]
    mask: Mask = "none"
    description: Description = ""


class ShaperRule(Form):
    """Which packets go into a pipe or a queue."""

    always: ClassVar = {"enabled": "1", "source_not": "0", "destination_not": "0", "src_port": "any"}

    target: Annotated[Uuid, Field(description="A pipe or a queue.")]
    interface: Interface
    source: Shaped
    destination: Shaped
    sequence: Annotated[Sequence, Field(description="Lower runs first.")] = 1
    protocol: Annotated[Literal["ip", "ip4", "ip6", "udp", "tcp", "icmp", "esp", "gre"], sent_as("proto")] = "ip"
    destination_port: Annotated[Port | Literal["any"], sent_as("dst_port")] = "any"
    description: Description = ""

    def body(self) -> dict[str, str]:
        """Return the fields to send."""
        return super().body() | {end: "any" for end in ("source", "destination") if not getattr(self, end)}


def _shaper(noun: str, shown: Any) -> Items:
    path = f"trafficshaper/settings/{{}}_{noun}"
    return Items(f"traffic shaper {noun}", path, noun, shown, _SHAPE, search=f"{path.format('search')}s")


_SHAPE = Apply("trafficshaper/service/reconfigure")
_PIPES = _shaper("pipe", view("ShaperPipe", "uuid enabled bandwidth bandwidthMetric mask description"))
_QUEUES = _shaper("queue", view("ShaperQueue", "uuid enabled pipe weight mask description"))
_SHAPED = _shaper(
    "rule",
    view(
        "Shaping", "uuid enabled sequence interface proto dst_port target description", source=MIXED, destination=MIXED
    ),
)

TOOLS: list[Read | Write] = [
    lists(
        "get_traffic_statistics",
        "List the pipes and queues that are running.",
        view("Running", "uuid type id description bw delay weight"),
        members("trafficshaper/service/statistics", "items"),
    ),
    _PIPES.lists("list_traffic_pipes"),
    _PIPES.adds("add_traffic_pipe", "Add a pipe, which limits the bandwidth of what rules send into it.", Pipe),
    _PIPES.deletes("del_traffic_pipe"),
    _QUEUES.lists("list_traffic_queues"),
    _QUEUES.adds("add_traffic_queue", "Add a queue, which has a share of a pipe.", Queue),
    _QUEUES.deletes("del_traffic_queue"),
    _SHAPED.lists("list_traffic_rules"),
    _SHAPED.adds("add_traffic_rule", "Send matching packets into a pipe or a queue.", ShaperRule),
    _SHAPED.deletes("del_traffic_rule"),
    applies("apply_traffic_changes", "traffic shaper", _SHAPE),
]
