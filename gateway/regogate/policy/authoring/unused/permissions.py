"""Compares what each agent may call with what it did call."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from regogate.config import Config
from regogate.identity.callers import Principal, principals
from regogate.identity.known import AGENT
from regogate.ledger import identities
from regogate.ledger.audit.usage import Calls
from regogate.ledger.store import Transaction
from regogate.policy import shipped
from regogate.policy.authoring.unused.rules import borrowed
from regogate.policy.bundle import Bundle
from regogate.protocol.permits import CALL, LOCAL, REVEAL, SPEAK_FOR_THE_USER, is_local
from regogate.protocol.wire import JsonObject
from regogate.tools.tool import Tool

# A comment, a permission that is spelt out, or, as the group, any other use of the caller's permissions.
_USES = re.compile(r"""#.*|["`] in input\.principal\.permissions\b|([."]permissions\b|\bpermitted\((?!["`]))""")
_OF_NO_PIN = frozenset({CALL, REVEAL, SPEAK_FOR_THE_USER})


@dataclass(frozen=True)
class UnusedByAgent:
    """What one agent holds and did not need."""

    agent: str
    tenant: str
    calls: int
    permissions: list[str]
    tools: list[str]
    """Those that it never used, under a permission that it needs for others."""
    only_denied: list[str]
    """The tools that it did call, though in vain."""
    named_by_policy: list[str]
    """Permissions that opened no tool that it used, but that a rule may ask for."""


def agents(config: Config, view: Transaction, callers: Mapping[str, Principal]) -> tuple[list[Principal], int]:
    """Return every agent that can be known, and the number of listed subjects whose agent can't.

    `callers` are the agents as their latest calls showed them. Of an agent with a JWT the store has the latest claims
    for a while, and the config alone says what a listed subject holds.
    """
    found, unknown = principals(config), 0
    if not (claims := config.identity and config.identity.agents):
        return [*found.values()], 0
    signed_in = {name: each for name, each in callers.items() if name.startswith(AGENT)}
    subjects = {} if claims.name_claim else {name: name.split("/", 2)[2] for name in signed_in}
    for text, _ in identities.changed_since(view, 0):
        if (name := (stored := json.loads(text))["id"]).startswith(AGENT):
            signed_in.pop(name, None)
            for tenant in stored["tenants"]:  # None, once its claims are withdrawn.
                signed_in[name] = Principal(name, tenant, frozenset(stored["grants"]))
                subjects[name] = stored["subject"]
    listed = claims.subjects or {}
    for subject in listed.keys() - subjects.values():
        tenant = listed[subject].tenant or (None if claims.tenant_claim else claims.tenant or "default")
        if claims.name_claim or not tenant:
            unknown += 1
        else:
            name = f"{AGENT}{tenant}/{subject}"
            signed_in[name], subjects[name] = Principal(name, tenant, frozenset()), subject
    for name, agent in signed_in.items():
        if entry := listed.get(subjects.get(name, "")):
            found[name] = Principal(name, agent.tenant, entry.permissions)
        elif claims.takes_unlisted or name not in subjects:
            found[name] = agent
    return [*found.values()], unknown


def needed_locally(question: JsonObject) -> list[str]:
    """Return the permissions without which a local call could not have run."""
    if not question["tool"].get("local"):
        return []
    reveals = any(each["token"] and LOCAL not in each.get("returned_by", ()) for each in question["values"])
    return [CALL, *[REVEAL] * reveals]


def unused(
    everyone: Iterable[Principal],
    tools: Collection[Tool],
    recorded: Iterable[Calls],
    passing: Collection[tuple[str, str]],
    used: Collection[tuple[str, str]],
    bundle: Bundle,
) -> Iterator[UnusedByAgent]:
    """Return the agents that hold more than they needed.

    A tool was needed if a call of it was allowed or held at the time, as an observed agent's are, or if the agent and
    the tool are among those `passing` the present rules. `used` has each agent with each permission that it used for a
    local tool or a message.
    """
    counts, called, needed = Counter[str](), set(), {*passing}
    for each in recorded:
        counts[each.principal] += each.calls
        called.add((each.principal, each.tool))
        needed |= set() if each.were_denied else {(each.principal, each.tool or "")}
    of_any_tool, others = {tool.definition.permission for tool in tools} | _OF_NO_PIN, borrowed(bundle)
    modules = {*bundle.modules.values(), *others.modules.values()}
    policy = "".join([*bundle.files.values(), *others.modules.values(), json.dumps(others.data)])
    ours = {*shipped.files().values(), *shipped.first_files().values()}
    # The shipped rules name the permissions for local tools only where the gateway asks for them too.
    own_policy = "".join([*({*bundle.files.values()} - ours), *others.modules.values(), json.dumps(others.data)])
    # A rule may ask for a permission without spelling it out, as with `startswith`.
    asks_for_any = any(any(_USES.findall(text)) for text in modules - ours)
    for agent in sorted(everyone, key=lambda each: each.id):
        own = [tool for tool in tools if tool.open_to(agent)]
        in_use = {tool.definition.permission for tool in own if (agent.id, tool.name) in needed}
        in_use |= {name for name in _OF_NO_PIN if (agent.id, name) in used}
        idle = [tool for tool in own if (agent.id, tool.name) not in needed]
        # A token also has scopes that are meant for others, such as `openid`.
        spare = (agent.permissions & of_any_tool if agent.id.startswith(AGENT) else agent.permissions) - in_use
        named = {name for name in spare if asks_for_any or _quotes(own_policy if name in _OF_NO_PIN else policy, name)}
        in_vain = {tool.name for tool in idle if (agent.id, tool.name) in called}
        in_vain |= {name for who, name in called - needed if who == agent.id and name and is_local(name)}
        if spare or idle or in_vain or not counts[agent.id]:
            yield UnusedByAgent(
                agent.id,
                agent.tenant,
                counts[agent.id],
                sorted(spare - named),
                sorted(tool.name for tool in idle if tool.definition.permission in in_use),
                sorted(in_vain),
                sorted(named),
            )


def _quotes(text: str, name: str) -> bool:
    return f'"{name}"' in text or f"`{name}`" in text
