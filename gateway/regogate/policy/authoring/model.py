"""The keys of a scenario."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from regogate.config.fields import Section
from regogate.policy import settings
from regogate.policy.authoring.made_up_disk import Files
from regogate.protocol.permits import LOCAL, Context
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.inquiry import ASKERS
from regogate.sessions.provenance.lessons import Origin
from regogate.sessions.provenance.marks import key_of
from regogate.tools.token_syntax import Source, Value
from regogate.tools.values import ValueEntry

_PAST_TENSES = {"allowed": "allow", "denied": "deny", "held": "hold"}


def _present_tense(effect: object) -> object:
    return _PAST_TENSES.get(effect.lower(), effect.lower()) if isinstance(effect, str) else effect


def _listed(one_or_more: object) -> object:
    return [one_or_more] if isinstance(one_or_more, str) else one_or_more


def _about(by_value: Mapping[str, Sequence[str]], kinds: list[str], text: str) -> list[Sequence[str]]:
    """Return the entries for any spelling of a value."""
    return [listed for other, listed in by_value.items() if key_of(kinds, other) == key_of(kinds, text)]


Expected = Annotated[Literal["allow", "deny", "hold"], BeforeValidator(_present_tense)]


class Caller(Section):
    """An agent. With only an `id`, it is the config's principal of that name."""

    id: str = "agent"
    tenant: str = "default"
    permissions: frozenset[str] | None = None
    """By default, the tool's."""


class Past(Section):
    """What an operator's session has seen and done."""

    origins: dict[str, Annotated[list[Origin], BeforeValidator(_listed)]] = Field(default_factory=dict)
    """By value. Any other value has none."""
    returned_by: dict[str, Annotated[list[str], BeforeValidator(_listed)]] = Field(default_factory=dict)
    """By value, the executors whose results held it. Any other token came from the call's own executor."""
    as_read: bool = False
    """Whether the call's secrets and links stand just where the session read them."""
    echoes: bool = False
    """Whether the call's messages copy untrusted text."""
    asks_for_tool: bool = True
    """Whether the request asks for the tool's action, also on each target that it names."""
    own_site: bool = False
    """Whether the secrets that the call types into a site's form belong to that site."""
    read_untrusted: bool | None = None
    """By default, whether anything above is untrusted."""
    standing: bool = False
    kinds: list[str] = Field(default_factory=list)
    tools: list[str] = Field(default_factory=list)
    approved: list[str] = Field(default_factory=list)
    refused: list[str] = Field(default_factory=list)
    incomplete: bool = False
    budgets: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    """Those that its opener lowered."""

    def history(self) -> JsonObject:
        """Return its part of `input.session`."""
        tainted = self.echoes or any("untrusted" in each for each in self.origins.values())
        # An agent's own key has no request, so only its user's messages can ask for anything.
        has_a_user = "asks_for_tool" in self.model_fields_set or any("user" in each for each in self.origins.values())
        given = self.model_dump(exclude={"origins", "returned_by", "as_read", "echoes", "own_site", "standing"})
        given["asks_for_tool"] = self.asks_for_tool and (not self.standing or has_a_user)
        return given | {"read_untrusted": tainted if self.read_untrusted is None else self.read_untrusted}

    def source_of(self, value: Value, executor: str) -> Source:
        """Return how the session came by a token that goes to `executor`."""
        origins = {each for listed in _about(self.origins, [value.kind], value.text) for each in listed}
        executors = {each for listed in _about(self.returned_by, [value.kind], value.text) for each in listed}
        if "user" in origins:  # A local caller has reported that message.
            executors.add(LOCAL)
        elif not _about(self.returned_by, [value.kind], value.text):
            executors.add(executor)
        return Source(frozenset(executors), not ASKERS.isdisjoint(origins))

    def traced(self, value: ValueEntry, tool: str) -> ValueEntry:
        """Return an entry of `input.values` with its origins."""
        value = value | {"own_site": self.own_site} if "sent_to" in value else value
        if not value["role"]:
            return value
        kinds = [value["kind"]] if value["kind"] else []
        origins = sorted({each for listed in _about(self.origins, kinds, str(value["value"])) for each in listed})
        sources = {each: [tool if each == "approved" else "scenario"] for each in origins}
        traced = value | {"origins": origins, "sources": sources}
        if value["role"] == "target" and not ASKERS.isdisjoint(origins):
            traced["requested"] = self.asks_for_tool
        if value["role"] == "message" and not value["kind"]:
            traced["echoes"] = ["scenario"] * self.echoes
        return traced


class Call(Section):
    """A made-up call."""

    principal: Annotated[Caller, BeforeValidator(lambda who: {"id": who} if isinstance(who, str) else who)] = Caller()
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    facts: dict[str, Any] = Field(default_factory=dict)
    used: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    """How much of each limit is in use, by its key."""
    session: Past = Past(standing=True)
    context: Annotated[Context | None, BeforeValidator(settings.plain)] = None
    """Where a local tool would run. Its `hook` follows from the tool's name."""
    disk: Files = Files()
    now: datetime | None = None


class Scenario(Call):
    """A call, and what should become of it."""

    expect: Expected
    reason: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)
