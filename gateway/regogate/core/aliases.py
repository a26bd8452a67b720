"""An object can have a second id. The back end's own takes its place before anything counts, locks or compares."""

from dataclasses import replace

from regogate.ledger import attempts, calls
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import JsonObject
from regogate.tools.arguments import Action
from regogate.tools.values import ValueEntry


def given_in(action: Action) -> JsonObject:
    """Return the arguments that hold an alias."""
    return {
        name: value
        for name, alias in action.tool.aliases.items()
        if isinstance(value := action.arguments.get(name), str) and value.startswith(alias["prefix"])
    }


def ids_in(action: Action, facts: JsonObject) -> JsonObject:
    """Return the own id behind each alias whose object exists."""
    aliases = {name: action.tool.aliases[name] for name in given_in(action)}
    return {name: facts[each["fact"]][each["field"]] for name, each in aliases.items() if facts[each["fact"]]}


def remembered(view: Transaction, keyring: Keyring, alias: str) -> JsonObject:
    """Return the arguments of the last write that was allowed or held with the same aliases, if any."""
    call_id = attempts.last_with_alias(view, alias)
    return calls.arguments(view, keyring, call_id) if call_id else {}


def resolved(action: Action, ids: JsonObject) -> Action:
    """Return the action with these ids in place of its aliases."""
    own = {name: ids[name] for name in given_in(action) if name in ids}
    paths = [[name] for name in own]
    values = [
        each | {"value": own[str(each["path"][0])], "alias": each["value"]}
        if each["path"] in paths and not each.get("embedded")
        else each
        for each in action.values
    ]
    as_sent = [each for each in action.as_sent if each["path"] not in paths]
    return replace(action, arguments=action.arguments | own, values=values, as_sent=as_sent)


def require_resolved(action: Action, facts: JsonObject) -> None:
    """Raise `Refusal` if an alias is left whose object exists, as when that was made between two looks."""
    if ids_in(action, facts):
        message = "The object changed while it was looked up, so nothing ran. Try again."
        raise Refusal("facts_unavailable", message, detail="an alias was not replaced by the object's own id")


def swapped(values: list[ValueEntry]) -> list[ValueEntry]:
    """Exchange each value with its alias. An origin is that of the id which the agent gave."""
    return [each | {"value": each["alias"], "alias": each["value"]} if "alias" in each else each for each in values]
