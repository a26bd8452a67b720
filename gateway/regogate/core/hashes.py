"""The keyed hashes by which the store compares calls, since it holds no argument in clear."""

from functools import partial
from itertools import product
from typing import NamedTuple

from regogate.identity.callers import Principal
from regogate.ledger.keyring import Keyring
from regogate.protocol import wire
from regogate.protocol.wire import JsonObject
from regogate.tools.arguments import Action
from regogate.tools.tool import Tool


class Hashes(NamedTuple):
    """Those of one request. The first three say who asks for what, and for most calls are equal."""

    judged: str
    """Of the arguments as policy sees them. An approval binds to it."""
    loose: str
    """Without the optional nulls, and so the same for all that could be a model's retry."""
    strict: str
    """What tells calls apart where running one too many costs little: those that their back end can tell apart."""
    relabelled: list[str]
    """Of the calls that differ from this one only in incidental arguments."""
    resource: str | None
    """Of what it changes, if its tool names that."""
    key: str | None
    """Of its idempotency key."""
    alias: str | None
    """Of the ids that were sent, if the action has the back end's own in their place."""


def of_request(keyring: Keyring, principal: Principal, action: Action, key: str | None, alias: str | None) -> Hashes:
    """Return a request's hashes."""
    tool, plain = action.tool, action.arguments
    of = partial(identity, keyring, principal, tool.name)
    judged = loose = strict = of(plain)
    if action.optional_nulls:
        loose = of(plain := wire.edited(plain, removed=action.optional_nulls))
    if tool.is_costly:
        strict = loose
    elif action.defaults and tool.wraps:
        strict = of(wire.edited(action.arguments, removed=action.defaults))
    if (where := action.context) and not tool.definition.moves_money:  # The same command elsewhere is another call.
        strict = of({strict: [where.cwd, where.home, where.project]})
    relabelled = [each for arguments in _relabelled(tool, plain) if (each := of(arguments)) != loose]
    hashed_key = None if key is None else keyring.digest("idempotency", key.encode())[:16].hex()
    return Hashes(judged, loose, strict, relabelled, resource(keyring, tool, action.arguments), hashed_key, alias)


def identity(keyring: Keyring, principal: Principal, tool: str, arguments: JsonObject) -> str:
    """Return a hash of who asks for what. It leaves the definition out, so a new pin hides no retry."""
    return keyring.digest("action", wire.canonical([principal.tenant, principal.id, tool, arguments]))[:16].hex()


def resource(keyring: Keyring, tool: Tool, arguments: JsonObject) -> str | None:
    """Return a hash of what a call with these arguments changes, if its tool names that."""
    if not tool.resource:
        return None
    named = [tool.executor, [arguments.get(name) for name in tool.resource]]
    return keyring.digest("resource", wire.canonical(named))[:16].hex()


def approval(keyring: Keyring, action: Action, judged: str, facts: JsonObject) -> str:
    """Return what an approval binds to: the action, its tool's definition, its material facts and its symlinks."""
    tool, paths = action.tool, action.paths.found if action.paths and action.paths.is_answered else []
    # A path that leads where it says adds nothing, so a call that was held with no look at it can still be approved.
    led = [[each.path, each.places] for each in paths if each.links or each.places is None or each.places[1:]]
    bound: list[wire.Json] = [judged, tool.definition.digest, tool.material(facts), *led]
    bound += [action.context.model_dump()] if action.context else []
    return keyring.digest("approval", wire.canonical(bound)).hex()


def _relabelled(tool: Tool, arguments: JsonObject) -> list[JsonObject]:
    if not (choices := tool.incidental):
        return []
    rest = {name: value for name, value in arguments.items() if name not in choices}
    return [
        rest | {name: value for name, value in zip(choices, chosen, strict=True) if value is not None}
        for chosen in product(*choices.values())
    ]
