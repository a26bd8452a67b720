"""The executor, and its tools that only read from the Local API."""

import shutil
from collections.abc import AsyncIterator, Mapping
from ipaddress import ip_network
from typing import Annotated

from pydantic import BaseModel, Field

from regogate.executor import Call, Executor, ExecutorType, Failed
from regogate_agents.crowdsec import bans, host
from regogate_agents.crowdsec.cscli import Cscli
from regogate_agents.crowdsec.lapi import USER_AGENT, Lapi
from regogate_agents.crowdsec.settings import Crowdsec, Settings
from regogate_agents.crowdsec.views import Address, AlertView, DecisionView

Most = Annotated[int, Field(ge=1, le=500, description="How many to return at most.")]
PASSWORD = "CROWDSEC_PASSWORD"  # noqa: S105


class Decisions(BaseModel):
    """Newest first."""

    decisions: list[DecisionView]
    more: bool


class Alerts(BaseModel):
    """Newest first."""

    alerts: list[AlertView]
    more: bool


class AllowedAddress(BaseModel):
    """An entry of an allowlist."""

    value: Address
    description: str | None
    expiration: str | None


class AllowlistView(BaseModel):
    """An allowlist."""

    name: str
    description: str | None
    items: list[AllowedAddress]


class Allowlists(BaseModel):
    """`supported` is false on a server that is too old to have allowlists."""

    supported: bool
    allowlists: list[AllowlistView]


class Allowlisted(BaseModel):
    """`supported` is false on a server that is too old to have allowlists."""

    supported: bool
    allowlisted: bool = False
    reason: str | None = None


async def list_decisions(call: Call[Crowdsec], address: Address | None = None, limit: Most = 50) -> Decisions:
    """List the bans and other decisions in force: this site's own, or all that overlap one address or range."""
    if address:
        found, more = await bans.overlapping(call, address), False
    else:
        filters = {"has_active_decision": "true", "include_capi": "false", "simulated": "false"}
        alerts = await call.client.api.alerts(limit=limit + 1, **filters)
        found, more = [(alert, each) for alert in alerts for each in alert.decisions], len(alerts) > limit
    active = [pair for pair in found if pair[1].active]
    return Decisions(decisions=[DecisionView.of(*pair) for pair in active[:limit]], more=more or len(active) > limit)


async def list_alerts(
    call: Call[Crowdsec],
    source: Address | None = None,
    scenario: Annotated[str, Field(min_length=1, max_length=200, description="Such as crowdsecurity/ssh-bf.")]
    | None = None,
    since_hours: Annotated[int, Field(ge=1, le=24 * 366)] = 24,
    limit: Most = 20,
) -> Alerts:
    """List what CrowdSec has detected. `source` is the address that an alert is about, or a range around it."""
    filters = {"since": f"{since_hours}h", "include_capi": "false"} | ({"scenario": scenario} if scenario else {})
    # The server would compare the source as text, and its filters by network miss an alert with no decision.
    found = await call.client.api.alerts(limit=0 if source else limit + 1, **filters)
    if source:
        wanted = ip_network(source)
        found = [alert for alert in found if (network := alert.source.network) and network[0] in wanted]
    return Alerts(alerts=[AlertView.of(alert) for alert in found[:limit]], more=len(found) > limit)


async def get_alert(call: Call[Crowdsec], alert_id: bans.Id) -> AlertView:
    """Look up an alert, with the log events behind it."""
    return AlertView.of(await call.client.api.alert(alert_id), with_events=True)


async def list_allowlists(call: Call[Crowdsec]) -> Allowlists:
    """List the addresses and ranges that must never be banned."""
    found = await call.client.api.allowlists()
    views = [AllowlistView.model_validate(each.model_dump()) for each in found or ()]
    return Allowlists(supported=found is not None, allowlists=views)


async def check_allowlist(call: Call[Crowdsec], address: Address) -> Allowlisted:
    """See whether an address or range is on an allowlist."""
    found = await call.client.api.allowlisted(address)
    return Allowlisted(supported=True, **found.model_dump()) if found else Allowlisted(supported=False)


async def connect(settings: Settings, credentials: Mapping[str, str]) -> AsyncIterator[Crowdsec]:
    """Open the client."""
    async with settings.client(headers={"User-Agent": USER_AGENT}) as http:
        cscli = Cscli(settings.cscli, settings.reload, settings.timeout_seconds)
        yield Crowdsec(settings, Lapi(http, settings.machine_id, credentials[PASSWORD]), cscli)


async def check(crowdsec: Crowdsec) -> None:
    """See that the machine can sign in and read alerts, and that `cscli` runs."""
    await crowdsec.api.alerts(limit=1, include_capi="false")
    if crowdsec.settings.cscli:
        await crowdsec.cscli.listed("bouncers")
        if not shutil.which(program := crowdsec.settings.reload[0]):
            raise Failed(f"`reload` starts with `{program}`, which is not on the PATH.")


def make(_name: str, settings: Settings) -> Executor:
    """Return the executor. It has the host's tools only where `cscli` is configured."""
    executor = Executor("crowdsec", credentials=[PASSWORD], settings=Settings)
    executor.connect(connect)
    executor.check(check)
    for read in (list_decisions, list_alerts, get_alert, list_allowlists, check_allowlist):
        executor.tool(effect="read", permission="crowdsec.read")(read)
    bans.register(executor)
    if settings.cscli:
        host.register(executor)
    return executor


def _with_every_tool() -> Executor:
    return make("crowdsec", Settings.model_validate({"url": "https://unused.invalid", "cscli": ["cscli"]}))


executor_type = ExecutorType(Settings, make, _with_every_tool)
