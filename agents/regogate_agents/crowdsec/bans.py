"""The tools that ban and unban. Each reads its change back, and can look for it again later."""

import asyncio
from contextlib import nullcontext
from ipaddress import ip_network
from typing import Annotated

from pydantic import BaseModel, Field

from regogate.executor import (
    Call,
    Executor,
    Failed,
    NoEffect,
    NotFound,
    Role,
    System,
    Tokens,
    Unknown,
    after_changing,
    before_changing,
)
from regogate_agents.crowdsec.lapi import Alert, Decision
from regogate_agents.crowdsec.settings import Crowdsec
from regogate_agents.crowdsec.views import Address, AlertView, DecisionView

Target = Annotated[Address, Role("target"), Field(description="One IP address, or a range such as 203.0.113.0/24.")]
Id = Annotated[int, Field(gt=0)]

_CLOCK_SECONDS = 5
_MOST_LISTED = 100


class Banned(BaseModel):
    """A ban that CrowdSec has stored. Bouncers enforce it when they next ask."""

    address: Address
    decision_id: int
    alert_id: int
    seconds_left: int
    was_banned: bool = False
    """It had a ban already. Some bouncers then keep to the earlier one's time, until it is unbanned."""


class Lifted(BaseModel):
    """The decisions have ended."""

    still_banned_by: list[DecisionView]
    """Other decisions that overlap these addresses: a range around them, or addresses inside a range."""


class Deleted(BaseModel):
    """The alert is gone."""

    alert_id: Annotated[int, System()]


def register(executor: Executor) -> None:
    """Add these tools."""
    executor.tool(permission="crowdsec.ban", reconcile=find_ban)(ban)
    executor.tool(permission="crowdsec.unban", facts=[decisions], resource=["address"], reconcile=find_unban)(unban)
    executor.tool(permission="crowdsec.unban", facts=[decision], reconcile=find_ended)(delete_decision)
    executor.tool(effect="irreversible", permission="crowdsec.unban", facts=[alert], reconcile=find_gone)(delete_alert)


async def ban(
    call: Call[Crowdsec],
    address: Target,
    duration_seconds: Annotated[int, Field(ge=60, le=366 * 86400)] = 4 * 3600,
    reason: Annotated[str, Field(max_length=500), Tokens("keep")] = "",
) -> Banned:
    """Ban an address or a range. A range, a private address or a long ban waits for a person's approval."""
    api, address = call.client.api, _plain(address)
    with before_changing():
        # The server applies no allowlist to an alert that brings its own decision.
        if (found := await api.allowlisted(address)) and found.allowlisted:
            raise Failed("This address is on one of CrowdSec's allowlists. Tell the user.", code="allowlisted")
        was_banned, now = bool(await decisions(call, address)), await api.clock()
    why = reason or f"Asked for by {call.principal}"
    await api.ban(
        address, duration_seconds, since=now, mark=_mark(call), reason=why, origin=call.client.settings.origin
    )
    with after_changing():
        made = await _ban_of(call, address)
    if not made or not 0 < made.seconds_left <= duration_seconds + _CLOCK_SECONDS:
        raise Unknown("CrowdSec took the request, but does not show the ban as it was asked for.")
    return made.model_copy(update={"was_banned": was_banned})


async def find_ban(call: Call[Crowdsec], address: Target, duration_seconds: int) -> Banned:
    """Look for the ban by the mark that the call put on it."""
    if not (made := await _ban_of(call, _plain(address))):
        raise _nothing_yet(call)
    if made.seconds_left > duration_seconds + _CLOCK_SECONDS:
        raise Unknown("The ban lasts longer than was asked.")
    return made


async def _ban_of(call: Call[Crowdsec], address: str) -> Banned | None:
    for found in await call.client.api.alerts(scenario=_mark(call)):
        for made in found.decisions:
            if (made.type, made.network, made.simulated) == ("ban", ip_network(address), False):
                left = max(round(made.seconds_left), 0)
                return Banned(address=address, decision_id=made.id, alert_id=found.id, seconds_left=left)
    return None


async def decisions(call: Call[Crowdsec], address: Target) -> list[DecisionView]:
    """Read the decisions in force on exactly this address or range."""
    return [DecisionView.of(*pair) for pair in await _exactly(call, address) if pair[1].active]


async def unban(call: Call[Crowdsec], address: Target) -> Lifted:
    """End every decision on exactly this address or range. Bans around it or inside it stay."""
    with before_changing():
        ending = [each.decision_id for each in await decisions(call, address)]
    if ending:
        await call.client.api.end_decision(ending[0])
    with after_changing() if ending else before_changing():
        for decision_id in ending[1:]:
            await call.client.api.end_decision(decision_id)
        return await _lifted(call, address, ending)


async def find_unban(call: Call[Crowdsec], address: Target) -> Lifted:
    """See whether the decisions have ended. If only some have, a person must settle it."""
    now = [each for _, each in await _exactly(call, address)]
    if not any(each.active for each in now):
        return await _lifted(call, address, [])
    if any(_ended_since(call, each) for each in now):
        raise Unknown("A decision on this address has ended since, but another is in force.")
    raise _nothing_yet(call)


async def decision(call: Call[Crowdsec], alert_id: Id, decision_id: Id) -> DecisionView:
    """Read the decision that is to end."""
    return DecisionView.of(*await _one(call, alert_id, decision_id))


async def delete_decision(call: Call[Crowdsec], alert_id: Id, decision_id: Id) -> Lifted:
    """End one decision, named by the two ids that list_decisions gives. Others on the same address stay."""
    with before_changing():
        await _one(call, alert_id, decision_id)
    await call.client.api.end_decision(decision_id)
    with after_changing():
        if not (ended := await _ended(call, alert_id, decision_id)):
            raise Unknown("CrowdSec took the request, but the decision is still in force.")
    return ended


async def find_ended(call: Call[Crowdsec], alert_id: Id, decision_id: Id) -> Lifted:
    """See whether the decision has ended."""
    if not (ended := await _ended(call, alert_id, decision_id)):
        raise _nothing_yet(call)
    return ended


async def alert(call: Call[Crowdsec], alert_id: Id) -> AlertView:
    """Read the alert that is to go."""
    return AlertView.of(await call.client.api.alert(alert_id))


async def delete_alert(call: Call[Crowdsec], alert_id: Id) -> Deleted:
    """Delete an alert for good. Its bans are lifted first, which takes some seconds."""
    api = call.client.api
    with before_changing():
        found = (await api.alert(alert_id)).decisions
    if len(ending := [each for each in found if each.seconds_left > 0]) > _MOST_LISTED:
        raise Failed("This alert is a whole blocklist. Unban the addresses that matter instead.")
    if ending:
        await api.end_decision(ending[0].id)
    with after_changing() if ending else nullcontext():
        for each in ending[1:]:
            await api.end_decision(each.id)
        # A bouncer is told that a decision has ended only while the decision exists. Otherwise it blocks on.
        poll = call.client.settings.bouncers_poll_seconds
        await asyncio.sleep(max((poll + min(each.seconds_left, 0) for each in found), default=0))
        await api.delete_alert(alert_id)
    with after_changing():
        if await _if_there(call, alert_id):
            raise Unknown("CrowdSec took the request, but still has the alert.")
    return Deleted(alert_id=alert_id)


async def find_gone(call: Call[Crowdsec], alert_id: Id) -> Deleted:
    """See whether the alert is gone."""
    if not (found := await _if_there(call, alert_id)):
        return Deleted(alert_id=alert_id)
    if any(_ended_since(call, each) for each in found.decisions):
        raise Unknown("The alert is still there, but one of its bans was lifted.")
    raise _nothing_yet(call)


async def overlapping(call: Call[Crowdsec], address: str) -> list[tuple[Alert, Decision]]:
    """Return the decisions on an address or range, around it and inside it, ended ones too."""
    wanted = ip_network(address)
    alerts = await call.client.api.alerts(range=str(wanted))
    if wanted.num_addresses > 1:
        alerts += await call.client.api.alerts(range=str(wanted), contains="false")
    return [
        (found, each)
        for found in {each.id: each for each in alerts}.values()
        for each in found.decisions
        if (network := each.network) and (wanted[0] in network or network[0] in wanted)
    ]


async def _exactly(call: Call[Crowdsec], address: str) -> list[tuple[Alert, Decision]]:
    return [pair for pair in await overlapping(call, address) if pair[1].network == ip_network(address)]


async def _lifted(call: Call[Crowdsec], address: str, ended: list[int]) -> Lifted:
    left = [DecisionView.of(*pair) for pair in await overlapping(call, address) if pair[1].active]
    if any(each.decision_id in ended for each in left):
        raise Unknown("CrowdSec took the request, but a decision is still in force.")
    return Lifted(still_banned_by=left[:_MOST_LISTED])


async def _one(call: Call[Crowdsec], alert_id: int, decision_id: int) -> tuple[Alert, Decision]:
    found = await call.client.api.alert(alert_id)
    for each in found.decisions:
        if each.id == decision_id:
            return found, each
    raise NotFound


async def _ended(call: Call[Crowdsec], alert_id: int, decision_id: int) -> Lifted | None:
    try:
        _, found = await _one(call, alert_id, decision_id)
    except NotFound:
        return Lifted(still_banned_by=[])
    if found.seconds_left > 0:
        return None
    return await _lifted(call, str(found.network), []) if found.network else Lifted(still_banned_by=[])


async def _if_there(call: Call[Crowdsec], alert_id: int) -> Alert | None:
    try:
        return await call.client.api.alert(alert_id)
    except NotFound:
        return None


def _ended_since(call: Call[Crowdsec], decision: Decision) -> bool:
    return 0 <= -decision.seconds_left <= call.age_seconds + _CLOCK_SECONDS


def _nothing_yet(call: Call[Crowdsec]) -> Exception:
    if call.age_seconds > call.client.settings.lands_within_seconds:
        return NoEffect("CrowdSec shows no trace of this change.")
    return Unknown("There is no trace yet, but the request could still take effect.")


def _plain(address: str) -> str:
    # Some bouncers enforce no range, so a range of one is sent as an address.
    network = ip_network(address)
    return str(network.network_address if network.num_addresses == 1 else network)


def _mark(call: Call[Crowdsec]) -> str:
    return f"gateway/{call.id}"
