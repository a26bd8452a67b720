"""The kinds of entry in the tables that only read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import create_model

from regogate.protocol.wire import Json
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.device import Device
from regogate_agents.opnsense.forms import Form, Paging
from regogate_agents.opnsense.rows import Row
from regogate_agents.opnsense.views import View, view

Fetch = Callable[[Device, Any], Awaitable[Any]]


@dataclass(frozen=True)
class Read:
    """A tool that changes nothing. What `fetch` returns is cut down to `result`."""

    name: str
    description: str
    result: type[View]
    fetch: Fetch
    arguments: type[Form] = Form


def page_of(row: type[View]) -> type[View]:
    """Return the type of a part of a list."""
    fields: dict[str, Any] = {"rows": (list[row], ...), "total": (int, ...)}  # type: ignore[valid-type]
    return create_model(f"{row.__name__}Page", __base__=View, **fields)


def lists(name: str, description: str, row: type[View], source: str | Fetch, form: type[Paging] = Paging) -> Read:
    """List a search's rows, or those that a function returns. Some searches page wrongly, so it is done here."""

    async def fetch(device: Device, asked: Paging) -> Json:
        found = await (device.search(source) if isinstance(source, str) else source(device, asked))
        return {"rows": found[(asked.page - 1) * asked.page_size :][: asked.page_size], "total": len(found)}

    return Read(name, description, page_of(row), fetch, form)


def queries(
    name: str,
    description: str,
    row: type[View],
    path: str,
    form: type[Paging] = Paging,
    filters: Callable[[Any], dict[str, Json]] = lambda _: {},
) -> Read:
    """List live data, which can be too long to fetch whole, so the firewall pages it."""

    async def fetch(device: Device, asked: Paging) -> Json:
        found, total = await device.page(path.format(**dict(asked)), asked.page, asked.page_size, **filters(asked))
        return {"rows": found[: asked.page_size], "total": total}

    return Read(name, description, page_of(row), fetch, form)


def shows(name: str, description: str, result: type[View], path: str, *root: str) -> Read:
    """Show one object, which is at `root` in the reply."""

    async def fetch(device: Device, _: Form) -> Row:
        return rows.flat(rows.dig(await device.read(path), *root))

    return Read(name, description, result, fetch)


def status(name: str, service: str, module: str) -> Read:
    """Show whether a service runs."""
    return shows(name, f"Show whether {service} is running.", _SERVICE, f"{module}/service/status")


def members(path: str, *root: str) -> Fetch:
    """Return a source for `lists`: the members of the object or list at `root`, each with its key as `id`."""

    async def fetch(device: Device, _: Form) -> list[Row]:
        reply = await device.read(path)
        found = rows.dig(reply, *root[:-1]).get(root[-1]) if root else reply
        if isinstance(found, dict):
            return [{"id": name} | rows.flat(member) for name, member in found.items()]
        return [rows.flat(member) for member in found] if isinstance(found, list) else []

    return fetch


_SERVICE = view("Service", "status")
CHOICE = view("Choice", "id value")
