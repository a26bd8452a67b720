"""The tools that need `cscli`, and so the CrowdSec host itself."""

from typing import Annotated

from pydantic import AliasChoices, BaseModel, Field

from regogate.executor import Call, Executor, Failed, Kind, NoEffect, Unknown, after_changing, before_changing
from regogate_agents.crowdsec.settings import Crowdsec

Ip = Annotated[str, Kind("ip")]
Name = Annotated[str, Kind("host")]
# It starts with a letter or digit, so that it can't be read as a flag.
Scenario = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]{0,199}$", description="Such as crowdsecurity/ssh-bf.")
]


class Bouncer(BaseModel):
    """A program that enforces decisions."""

    name: Name
    type: str | None = None
    version: str | None = None
    ip_address: Ip | None = None
    last_pull: str | None = None
    revoked: bool = False


class Machine(BaseModel):
    """A program that may send alerts."""

    name: Name = Field(validation_alias=AliasChoices("name", "machineId"))
    version: str | None = None
    ip_address: Ip | None = Field(default=None, validation_alias="ipAddress")
    last_heartbeat: str | None = None
    validated: bool = Field(default=False, validation_alias="isValidated")


class Metrics(BaseModel):
    """Counts since CrowdSec started."""

    acquisition: dict[str, dict[str, int]] = Field(default_factory=dict)
    """Lines read and parsed, by log."""
    scenarios: dict[str, dict[str, int]] = Field(
        default_factory=dict, validation_alias=AliasChoices("scenarios", "buckets")
    )
    decisions: dict[str, dict[str, dict[str, int]]] = Field(default_factory=dict)
    """By scenario, origin and type."""
    alerts: dict[str, int] = Field(default_factory=dict)


class Simulation(BaseModel):
    """A simulated scenario raises alerts, but bans nobody."""

    everything: bool
    exceptions: list[str]

    def is_as(self, enabled: bool, scenario: str | None) -> bool:
        """Whether the scenario, or with none every scenario, is or is not simulated."""
        if scenario:
            return (self.everything != (scenario in self.exceptions)) == enabled
        return self.everything == enabled and not self.exceptions


class HubItem(BaseModel):
    """An installed parser, scenario or collection."""

    name: str
    local_version: str | None = None
    status: str


class Hub(BaseModel):
    """What is installed from the hub. An item that was edited locally is `tainted`, and is not upgraded."""

    items: list[HubItem]

    @property
    def outdated(self) -> bool:
        """Whether an upgrade has something to do."""
        return any("update-available" in each.status and "tainted" not in each.status for each in self.items)


def register(executor: Executor) -> None:
    """Add these tools."""
    for read in (list_bouncers, list_machines, get_metrics, get_simulation, list_hub):
        executor.tool(effect="read", permission="crowdsec.read")(read)
    executor.tool(permission="crowdsec.admin", reconcile=find_simulation)(set_simulation)
    executor.tool(effect="irreversible", permission="crowdsec.admin", reconcile=find_upgrade)(upgrade_hub)


async def list_bouncers(call: Call[Crowdsec]) -> list[Bouncer]:
    """List the bouncers, which enforce bans, and when each last asked for them."""
    return [Bouncer.model_validate(each) for each in await call.client.cscli.listed("bouncers")]


async def list_machines(call: Call[Crowdsec]) -> list[Machine]:
    """List the machines that may send alerts."""
    return [Machine.model_validate(each) for each in await call.client.cscli.listed("machines")]


async def get_metrics(call: Call[Crowdsec]) -> Metrics:
    """Count the log lines that CrowdSec has read, and the alerts and decisions that came of them."""
    return Metrics.model_validate(
        {name: counts for name, counts in (await call.client.cscli.metrics()).items() if counts}
    )


async def get_simulation(call: Call[Crowdsec]) -> Simulation:
    """See which scenarios only raise alerts, and ban nobody."""
    everything, exceptions = await call.client.cscli.simulation()
    return Simulation(everything=everything, exceptions=exceptions)


async def list_hub(call: Call[Crowdsec]) -> Hub:
    """List the installed parsers, scenarios and collections, and whether each has an update."""
    listed = await call.client.cscli.listed("hub")
    return Hub(items=[item for items in dict(listed).values() for item in items or ()])


async def set_simulation(call: Call[Crowdsec], enabled: bool, scenario: Scenario | None = None) -> Simulation:
    """Make a scenario only raise alerts, or ban again. With no scenario, this sets all of them."""
    cscli = call.client.cscli
    async with cscli.changing:
        with before_changing():
            before = await get_simulation(call)
        await cscli.run("simulation", "enable" if enabled else "disable", scenario or "--global")
        with after_changing():
            after = await get_simulation(call)
        if not after.is_as(enabled, scenario):
            # cscli exits with 0 for a scenario that doesn't exist.
            trouble = Failed if after == before else Unknown
            raise trouble("CrowdSec did not take the change. Check the scenario's name with list_hub.")
        with after_changing():
            await cscli.reload(call.id)
        return after


async def find_simulation(call: Call[Crowdsec], enabled: bool, scenario: Scenario | None = None) -> Simulation:
    """See whether the change was both saved and loaded."""
    now = await get_simulation(call)
    if call.id in call.client.cscli.reloaded:
        return now
    if not now.is_as(enabled, scenario) and call.age_seconds > call.client.settings.lands_within_seconds:
        raise NoEffect("The simulation settings are not as this call would have left them.")
    raise Unknown("The change may be saved, but CrowdSec is not known to have loaded it.")


async def upgrade_hub(call: Call[Crowdsec]) -> Hub:
    """Upgrade the installed parsers, scenarios and collections. The old versions can't be brought back."""
    cscli = call.client.cscli
    async with cscli.changing:
        await cscli.run("hub", "upgrade")
        with after_changing():
            if (after := await list_hub(call)).outdated:
                raise Unknown("Some items are still out of date. Others may have been upgraded.")
            await cscli.reload(call.id)
        return after


async def find_upgrade(call: Call[Crowdsec]) -> Hub:
    """See whether the upgrade was both made and loaded. Nothing tells a half-made one from none."""
    if call.id not in call.client.cscli.reloaded:
        raise Unknown("CrowdSec is not known to have loaded the upgrade.")
    return await list_hub(call)
