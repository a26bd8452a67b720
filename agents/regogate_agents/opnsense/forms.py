"""The types of arguments. A pattern keeps each name and id inside its segment of a path, and free of commas."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from regogate.executor import Kind, LowerCase, Role, Tokens
from regogate_agents.opnsense import rows
from regogate_agents.opnsense.settings import ALIAS_NAME

Uuid = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"), LowerCase()]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$")]
AliasName = Annotated[str, Field(pattern=ALIAS_NAME, description="An alias's name.")]
Interface = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,32}$", description="Its key, such as wan, lan or opt1.")]
Description = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"), Tokens("keep")]
Port = Annotated[int, Field(ge=1, le=65535)]
Ports = (
    Port
    | Annotated[
        str,
        Field(
            pattern=r"^([0-9]{1,5}(-[0-9]{1,5})?|[A-Za-z_][A-Za-z0-9_]{0,30})$",
            description="A port, low-high or an alias.",
        ),
    ]
)
Sequence = Annotated[int, Field(ge=1, le=999_999, description="Lower runs first. Last if left out.")]

Address = Annotated[str, Kind("ip", "cidr")]
Target = Annotated[Address, Role("target")]
TargetIp = Annotated[str, Kind("ip"), Role("target")]
Contacted = Annotated[str, Kind("ip", "host"), Role("destination")]
Host = Annotated[str, Kind("host")]

KEPT_BACK = Field(exclude=True)
"""Marks an argument that is not one of the item's fields."""


def sent_as(name: str) -> Any:
    """Give the firewall's name for a field."""
    return Field(serialization_alias=name)


class Form(BaseModel):
    """A tool's arguments, or a part of them."""

    model_config = ConfigDict(extra="forbid")

    always: ClassVar[dict[str, str]] = {}
    """Fields that are no arguments, and are sent so that the firewall's defaults don't count."""

    def body(self) -> dict[str, str]:
        """Return the fields to send, under the firewall's names."""
        return self.always | {
            field.serialization_alias or name: rows.as_text(value)
            for name, field in type(self).model_fields.items()
            if (value := getattr(self, name)) is not None and not field.exclude
        }


class Item(Form):
    """Names an item."""

    uuid: Annotated[Uuid, KEPT_BACK]


class Switch(Item):
    """Names an item, and the state that it should have."""

    enabled: bool


class Paging(Form):
    """Chooses a part of a list. There is no search phrase: it would let an agent guess hidden values bit by bit."""

    page: Annotated[int, Field(ge=1, le=10_000)] = 1
    page_size: Annotated[int, Field(ge=1, le=200)] = 50


class Named(Form):
    """Addresses by name."""

    name: Annotated[
        str,
        Field(
            pattern=r"^(\(self\)|[A-Za-z_][A-Za-z0-9_]{0,33})$",
            description="any, an alias, (self), an interface's network such as lan, or its address such as wanip.",
        ),
    ]

    def __str__(self) -> str:
        return self.name


class Matched(Form):
    """One address or network."""

    address: Address

    def __str__(self) -> str:
        return self.address


class Translated(Matched):
    """One address or network."""

    address: Target


def family(*places: object) -> str:
    """Return the firewall's word for the IP version of the literal addresses among `places`."""
    return "inet6" if any(":" in str(place) for place in places) else "inet"
