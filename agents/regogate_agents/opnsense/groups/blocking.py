"""Blocking an address: an entry in the alias that a block rule uses, and an end to its open connections."""

import re
from ipaddress import ip_network
from typing import Any

from regogate.executor import Failed, NotFound
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.device import RESULT_OK, Device
from regogate_agents.opnsense.forms import Form, Target, family
from regogate_agents.opnsense.groups.rules import RULES
from regogate_agents.opnsense.rows import Row
from regogate_agents.opnsense.tables import Entry, existing_alias, loaded_rules
from regogate_agents.opnsense.views import Done
from regogate_agents.opnsense.writes import Apply, Job, Write

_NOT_SET_UP = "block_not_set_up"
_PARTLY = "The block rule is narrow, is not on wan, or follows a pass rule, so some packets may still get in."
_STILL_OPEN = "Connections that are open already go on: the firewall can cut only those of one IPv4 address."
_KEY = re.compile(r"[lw]an|opt[0-9]+")


class OneAddress(Form):
    """An address or a network."""

    address: Target


async def check(device: Device) -> None:
    """Raise unless an entry in the block alias would drop packets."""
    alias = await existing_alias(device, device.settings.block_alias)
    if alias.get("type") != "network" or not rows.is_on(alias.get("enabled")):
        raise Failed(f"The alias {alias['name']} must be enabled, and of the type network.", code=_NOT_SET_UP)
    await _drops_everything(device, "inet")


async def _drops_everything(device: Device, version: str) -> bool:
    """Whether a block rule drops all that comes from the alias, or only some. Raises if none drops anything."""
    alias, listed = device.settings.block_alias, await RULES.all(device)
    loaded = await loaded_rules(device) or set()
    # Unless pf's list has some of these rules, it does not tell which of them are applied.
    telling = any(row.get("uuid") in loaded for row in listed)
    passes: list[Row] = []
    complete: list[bool] = []
    for row in (row for row in listed if _meets_inbound(row, version)):
        sources = rows.entries(row.get("source_net") or "any")
        if row.get("action") == "pass":
            if (
                (sources == ["any"] or alias in sources)
                and rows.is_on(row.get("quick"))
                and not rows.is_on(row.get("is_automatic"))
            ):
                passes.append(row)
        elif alias in sources and (not telling or row.get("uuid") in loaded):
            earlier = [each for each in passes if _may_share_an_interface(each, row)]
            if not any(_takes_everything(each) and _is_on_all_of(each, _interfaces(row)) for each in earlier):
                whole = _takes_everything(row) and rows.is_on(row.get("quick")) and _is_on_all_of(row, {"wan"})
                complete.append(whole and not earlier)
    if not complete:
        raise Failed(
            f"No enabled and applied rule blocks {'IPv6' if version == 'inet6' else 'IPv4'} from the alias {alias} "
            "ahead of the pass rules, so nothing would be dropped. An operator must set that up.",
            code=_NOT_SET_UP,
        )
    return any(complete)


def _meets_inbound(row: Row, version: str) -> bool:
    return (
        rows.is_on(row.get("enabled"))
        and not rows.is_on(row.get("source_not"))
        and row.get("direction") != "out"
        and (row.get("ipprotocol") or "inet46") in (version, "inet46")
    )


def _interfaces(row: Row) -> set[str]:
    return set(rows.entries(row.get("interface", "").lower()))  # A legacy rule has the display name.


def _is_on_all_of(row: Row, interfaces: set[str]) -> bool:
    own = _interfaces(row)
    return not own or (bool(interfaces) and interfaces <= own and not rows.is_on(row.get("interfacenot")))


def _may_share_an_interface(first: Row, second: Row) -> bool:
    # Only plain keys can be told apart. A group, a display name or a negation could mean any interface.
    plain = all(
        _interfaces(row) and not rows.is_on(row.get("interfacenot")) and all(map(_KEY.fullmatch, _interfaces(row)))
        for row in (first, second)
    )
    return not plain or bool(_interfaces(first) & _interfaces(second))


def _takes_everything(row: Row) -> bool:
    return all((row.get(name) or "any") == "any" for name in ("protocol", "destination_net", "sched", "tagged"))


async def _entry(job: Job[OneAddress]) -> Entry:
    try:
        return await Entry.read(job.device, job.device.settings.block_alias, job.asked.address)
    except NotFound as error:
        raise Failed(f"{error} An operator must create it, and a block rule that uses it.", code=_NOT_SET_UP) from None


async def _block(job: Job[OneAddress]) -> None:
    entry = await _entry(job)
    job.trail.before = await _drops_everything(job.device, family(job.asked.address))
    await entry.add(job)


async def _blocked(job: Job[OneAddress]) -> Done | None:
    done = await (await _entry(job)).added(job.device)
    if done and job.trail.before is None:
        job.trail.before = await _drops_everything(job.device, family(job.asked.address))
    if done:
        notes = [done.note, not job.trail.before and _PARTLY, not _state_filter(job) and _STILL_OPEN]
        done.note = " ".join(note for note in notes if note) or None
    return done


def _state_filter(job: Job[Any]) -> str | None:
    # The firewall strips `:` and `/`, and matches what is left as text: `53::` would cut all DNS.
    network = ip_network(job.asked.address)
    return str(network[0]) if (network.version, network.num_addresses) == (4, 1) else None


class _KillStates(Apply):
    """A connection that is open already goes on past any rule."""

    async def run(self, job: Job[Any]) -> None:
        try:
            if address := _state_filter(job):
                await job.post(self.path, {"filter": address}, self.expect)
        except Failed:
            if await loaded_rules(job.device):  # A pf that runs no rules has no states, and answers `failed`.
                raise

    async def has_run(self, job: Job[Any]) -> bool:
        address = _state_filter(job)
        return not (
            address and (await job.device.page("diagnostics/firewall/query_states", 1, 1, searchPhrase=address))[0]
        )


async def _unblock(job: Job[OneAddress]) -> None:
    await (await _entry(job)).remove(job)


async def _unblocked(job: Job[OneAddress]) -> Done | None:
    return (await _entry(job)).removed()


TOOLS = [
    Write(
        "block_ip",
        "Drop all packets from an address or network until unblock_ip. An IPv4 address also loses its connections.",
        OneAddress,
        _block,
        _blocked,
        _KillStates("diagnostics/firewall/kill_states", RESULT_OK),
        resource="address",
    ),
    Write(
        "unblock_ip", "Undo block_ip for an address or network.", OneAddress, _unblock, _unblocked, resource="address"
    ),
]
