"""The types of results. Only listed fields leave, since the firewall's rows hold keys and passwords."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, create_model

from regogate.executor import Kind, System
from regogate_agents.opnsense import rows


class View(BaseModel):
    """A row, cut down."""


class Places(View):
    """A field in which the firewall mixes addresses and names."""

    addresses: list[Annotated[str, Kind("ip", "cidr", "host", "url", "mac")]]
    names: list[str]


def _places(text: str) -> Places:
    found = rows.entries(text)
    names = [entry for entry in found if re.fullmatch(r"[\w()]+|[0-9]+[:-][0-9]+", entry)]
    return Places(addresses=[entry for entry in found if entry not in names], names=names)


def _without_port(text: str) -> str:
    host = re.sub(r"^(udp|tcp)[46]?(-\w+)?:", "", text)
    if with_port := re.fullmatch(r"\[(.*)\]:[0-9]+|([^:]*):[0-9]+", host):
        return with_port[1] or with_port[2]
    return "" if host.isdigit() or host == "(none)" else host


def listed(*kinds: str) -> Any:
    """Return the type of a list field whose items have one of `kinds`."""
    return Annotated[list[str], BeforeValidator(rows.entries), *([Kind(*kinds)] if kinds else [])]


def of_kind(*kinds: str) -> Any:
    """Return the type of a field that becomes one token."""
    return Annotated[str, Kind(*kinds)]


FLAG: Any = Annotated[bool, BeforeValidator(rows.is_on)]
MIXED: Any = Annotated[Places, BeforeValidator(_places)]
FIXED: Any = Annotated[str, System()]
IP, HOST, MAC, USER, SECRET = map(of_kind, ("ip", "host", "mac", "user", "secret"))
ENDPOINT: Any = Annotated[str, BeforeValidator(_without_port), Kind("ip", "host")]
"""Without its port, so that it has the same token as the address has anywhere else."""
NETWORKS = listed("ip", "cidr")
_USUAL = {"uuid": FIXED, "enabled": FLAG}


def view(name: str, plain: str = "", /, **typed: Any) -> type[View]:
    """Return a view of the fields in `plain`, as text, and those in `typed`. One that a row lacks is null."""
    types = {field: _USUAL.get(field, str) for field in plain.split()} | typed
    fields: dict[str, Any] = {field: (hint | None, None) for field, hint in types.items()}
    return create_model(name, __base__=View, **fields)


class Done(View):
    """A change that was made."""

    uuid: Annotated[str, System()] | None = None
    read_back: Literal["live", "configuration", "nothing"]
    """Where the change was seen afterwards. With `nothing`, there is only the firewall's word for it."""
    note: Annotated[str, System()] | None = None
