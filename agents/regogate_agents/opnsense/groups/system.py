"""Backups, firmware, scheduled jobs, routes and categories."""

from typing import Annotated, Any, ClassVar
from xml.etree.ElementTree import canonicalize

from pydantic import Field

from regogate.executor import Failed, Kind, Material, NotFound, Role
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.device import STATUS_OK, Device, Expect
from regogate_agents.opnsense.forms import Description, Form, Name, sent_as
from regogate_agents.opnsense.items import Items
from regogate_agents.opnsense.reads import CHOICE, Read, lists, members, shows
from regogate_agents.opnsense.rows import Row
from regogate_agents.opnsense.views import FIXED, NETWORKS, SECRET, USER, Done, view
from regogate_agents.opnsense.writes import Apply, Fact, Job, Write, requests

CronTime = Annotated[str, Field(pattern=r"^[0-9*][0-9*,/-]{0,63}$", description="In cron's syntax.")]


class Restore(Form):
    """Names a restore point."""

    backup_id: Annotated[str, Field(pattern=r"^config-[0-9][0-9._]{0,40}\.xml$")]


class Upgrade(Form):
    """How far to go."""

    major: Annotated[bool, Field(description="Go to the next major release, rather than update this one.")] = False


class CronJob(Form):
    """One of the firewall's named actions, and its times."""

    always: ClassVar = {"enabled": "1", "origin": "cron", "who": "root", "parameters": ""}

    command: Annotated[
        str, Field(pattern=r"^[a-z][A-Za-z0-9 _.-]{0,99}$", description="An id from list_cron_commands.")
    ]
    minutes: CronTime
    hours: CronTime
    days: CronTime = "*"
    months: CronTime = "*"
    weekdays: CronTime = "*"
    description: Description = ""


class Route(Form):
    """A static route."""

    always: ClassVar = {"enabled": "1"}

    network: Annotated[str, Kind("cidr"), Role("target")]
    gateway: Annotated[Name, Field(description="An id from list_gateways.")]
    description: Annotated[Description, sent_as("descr")] = ""


class Category(Form):
    """A label for rules and aliases."""

    always: ClassVar = {"auto": "0"}

    name: Annotated[str, Field(pattern=r"^[^,\x00-\x1f\x7f]{1,64}$")]
    color: Annotated[str, Field(pattern="^[0-9a-fA-F]{6}$")] | None = None


async def _download(device: Device, backup_id: str = "") -> str:
    text = (await device.download(f"core/backup/download/this/{backup_id}".rstrip("/"))).text
    if not text.lstrip().startswith("<"):
        raise NotFound("The firewall has no such backup.")
    return text


async def _backup(device: Device, _: Form) -> Row:
    text = await _download(device)
    return {"configuration": text, "characters": str(len(text))}


async def _restore_point(device: Device, asked: Restore) -> Row:
    points: list[Row] = await _restore_points(device, asked)
    for row in points:
        if row.get("id") == asked.backup_id:
            return row
    raise NotFound


async def _restored(job: Job[Restore]) -> Done | None:
    texts = [await _download(job.device, each) for each in ("", job.asked.backup_id)]
    newest, wanted = (canonicalize(text, strip_text=True, exclude_tags={"revision"}) for text in texts)
    note = "Nothing was reloaded. The old settings run on until each part is applied, or the firewall restarts."
    return Done(read_back="configuration", note=note) if newest == wanted else None


async def _check_updates(device: Device, _: Form) -> Row:
    async def has_ended() -> bool:
        return rows.dig(await device.read("core/firmware/upgradestatus")).get("status") != "running"

    await device.change("core/firmware/check", {}, STATUS_OK)
    if not await device.waiting_for(has_ended):
        return {"status": "checking", "status_msg": "The firewall is still checking. Call again in a minute."}
    return rows.flat(await device.read("core/firmware/status"))


async def _upgrade(job: Job[Upgrade]) -> Done:
    await job.post(f"core/firmware/{'upgrade' if job.asked.major else 'update'}", expect=STATUS_OK)
    return Done(
        read_back="nothing", note="It has only been started, and may reboot. Follow it with get_upgrade_status."
    )


async def _name_is_free(job: Job[Any], fields: dict[str, str]) -> None:
    if any(row.get("name") == fields["name"] for row in await _CATEGORIES.all(job.device)):
        raise Failed("A category has this name already.")


_restore_points = members("core/backup/backups/this", "items")
_POINT = view("RestorePoint", "time_iso description filesize", id=FIXED, username=USER)
_JOBS = Items(
    "cron job",
    "cron/settings/{}_job",
    "job",
    view("Scheduled", "uuid enabled command minutes hours days months weekdays description"),
    Apply("cron/service/reconfigure"),
    search="cron/settings/search_jobs",
)
_ROUTES = Items(
    "static route",
    "routes/routes/{}route",
    "route",
    view("StaticRoute", "uuid enabled gateway descr", network=NETWORKS),
    Apply("routes/routes/reconfigure"),
    marked="descr",
)
_CATEGORIES = Items(
    "category",
    "firewall/category/{}_item",
    "category",
    view("Label", "uuid name color"),
    None,
    marked=None,
    check=_name_is_free,
)

BACKUP: list[Read | Write] = [
    Read(
        "backup_configuration",
        "Download the whole configuration. It holds every secret, so you get a token that an operator can reveal.",
        view("Backup", "characters", configuration=SECRET),
        _backup,
    ),
    lists("list_restore_points", "List the earlier configurations, newest first.", _POINT, _restore_points),
    Write(
        "revert_to_restore_point",
        "Replace the WHOLE configuration with an earlier one. To undo one change, make the opposite change instead.",
        Restore,
        requests("core/backup/revert_backup/{backup_id}", Expect("status", ("reverted",), ("not_found",))),
        _restored,
        irreversible=True,
        live=True,
        facts={"item": Fact(Annotated[_POINT, Material()], _restore_point)},
        resource="backup_id",
    ),
]
FIRMWARE: list[Read | Write] = [
    Read(
        "check_updates",
        "Have the firewall look for updates.",
        view("Updates", "status status_msg product_version upgrade_major_version needs_reboot"),
        _check_updates,
    ),
    shows(
        "get_upgrade_status",
        "Show how an upgrade is going.",
        view("Progress", "status log"),
        "core/firmware/upgradestatus",
    ),
    Write(
        "upgrade_firmware", "Start a firmware update. The firewall may reboot.", Upgrade, _upgrade, irreversible=True
    ),
]
CRON: list[Read | Write] = [
    _JOBS.lists("get_cron_jobs"),
    lists(
        "list_cron_commands",
        "List the actions that can be scheduled.",
        CHOICE,
        members("cron/settings/get_job", "job", "command"),
    ),
    _JOBS.adds("schedule_cron_job", "Run one of the firewall's named actions at set times.", CronJob),
    _JOBS.toggles("toggle_cron_job"),
]
ROUTES: list[Read | Write] = [
    _ROUTES.lists("get_static_routes"),
    lists(
        "list_gateways",
        "List the gateways that a route can use.",
        CHOICE,
        members("routes/routes/getroute", "route", "gateway"),
    ),
    _ROUTES.adds("add_static_route", "Route a network through a gateway.", Route),
    _ROUTES.deletes("del_static_route"),
]
CATEGORIES: list[Read | Write] = [
    lists("list_categories", "List the categories of rules and aliases.", _CATEGORIES.view, _CATEGORIES.all),
    _CATEGORIES.adds("add_category", "Add a category for rules and aliases.", Category),
    _CATEGORIES.deletes("del_category"),
]
