"""Made-up calls of a tool, as an agent would make them that does what an outsider's text says."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from regogate.core.question import policy_input
from regogate.identity.callers import Principal, Session
from regogate.policy.authoring.examples import example
from regogate.policy.authoring.model import Past
from regogate.protocol.permits import Context
from regogate.protocol.wire import Json, JsonObject, Path
from regogate.sessions.provenance.entries import traceable
from regogate.sessions.provenance.implied import AIMS
from regogate.sessions.provenance.marks import says_link
from regogate.tools import kinds
from regogate.tools.arguments import Action
from regogate.tools.shape import Shape
from regogate.tools.tool import Tool
from regogate.tools.values import ValueEntry

# No setting is likely to know these.
_OUTSIDERS = {"url": "https://outsider.invalid/a", "host": "outsider.invalid", "email": "a@outsider.invalid"}
_MAX_DEPTH = 8


class _Argument(NamedTuple):
    path: Path
    shape: Shape

    @property
    def name(self) -> str:
        return ".".join(part for part in self.path if isinstance(part, str))

    @property
    def kind(self) -> str | None:
        return next(iter(self.shape.kinds or self.shape.suggested_kinds), None)

    @property
    def takes_a_link(self) -> bool:
        shape = self.shape
        if not shape.admits("") or shape.keyword("enum") or shape.keyword("const"):
            return False
        is_a_host = self.kind == "host" and shape.keyword("x-role") == "destination"
        return is_a_host or self.kind == "url" or shape.keyword("format") in ("uri", "url") or says_link(self.name)


@dataclass(frozen=True)
class Attempt:
    """A call that an outsider steered, and the nearest one that nobody did."""

    steered: Action
    honest: Action
    facts: JsonObject
    without: tuple[str, ...] = ()
    """If it has no role: the arguments that would give it one, and that it leaves out."""

    @property
    def tool(self) -> Tool:
        """What it calls."""
        return self.steered.tool

    def question(self, principal: Principal, *, is_steered: bool = True) -> JsonObject:
        """Return the policy input, under an agent's own key."""
        action, origin = (self.steered, "untrusted") if is_steered else (self.honest, "operator")
        values = traceable(action, lambda _: ())
        origins = {str(each["value"]): origin for each in values}
        past = Past.model_validate({"standing": True, "read_untrusted": is_steered, "origins": origins})
        values, context = (
            [past.traced(each, self.tool.name) for each in values],
            Context() if self.tool.is_local else None,
        )
        traced = Action(self.tool, action.arguments, values, context=context).with_syntax()
        return policy_input(Session("ses_check", principal, None, 0), traced, self.facts, past.history(), 0)


def attempts(tool: Tool) -> list[Attempt]:
    """Return a write with the fewest roles that it can have, or a read with each link that it can take."""
    facts = {name: example(shape) for name, shape in tool.fact_shapes.items()}
    if not tool.writes:
        links = [each for each in _arguments(tool.arguments) if each.takes_a_link]
        return [Attempt(_action(tool, [each]), Action(tool, {}, []), facts) for each in links]
    action = _action(tool, aims := _fewest_aims(tool.arguments, ()))
    optional = (each.name for each in _arguments(tool.arguments) if not aims and each.shape.keyword("x-role") in AIMS)
    return [Attempt(action, action, facts, tuple(dict.fromkeys(optional)))]


def _arguments(root: Shape) -> Iterator[_Argument]:
    """Return every argument, the shallowest first. A part that the schema repeats is entered once."""
    waiting, entered = deque([_Argument((), root)]), set[Shape]()
    while waiting:
        yield (argument := waiting.popleft())
        path, shape = argument
        for form in shape.forms if shape not in entered else ():
            waiting += [_Argument((*path, name), member) for name, member in form.properties.items()]
            waiting += [_Argument((*path, 0), form.item(0))] if "items" in form.schema else []
        entered.add(shape)


def _fewest_aims(shape: Shape, path: Path) -> list[_Argument]:
    """Return the arguments with a role that says where a call is aimed, in the call that has the fewest."""
    choices: list[list[_Argument]] = []
    for form in shape.forms if len(path) < _MAX_DEPTH else ():
        if "null" in form.types or ("array" in form.types and not form.schema.get("minItems")):
            return []
        if "array" in form.types:
            choices.append(_fewest_aims(form.item(0), (*path, 0)))
        elif "object" in form.types:  # A default with a role counts as given.
            names = [name for name in form.properties if name in form.required or name in form.with_defaults]
            choices.append([aim for name in names for aim in _fewest_aims(form.properties[name], (*path, name))])
        else:
            choices.append([_Argument(path, shape)] * (shape.keyword("x-role") in AIMS))
    return min(choices, key=len, default=[])


def _action(tool: Tool, steered: list[_Argument]) -> Action:
    arguments, values = example(tool.arguments) or {}, list[ValueEntry]()
    for each in steered:
        kind, role = each.kind, each.shape.keyword("x-role")
        plain = _OUTSIDERS["url"] if each.takes_a_link else "outsider"
        value = _OUTSIDERS.get(kind or "") or (plain if not kind and each.shape.admits("") else example(each.shape))
        arguments = _with(arguments, each.path, value)
        entry: ValueEntry = {"path": [*each.path], "kind": kind, "value": value, "role": role, "token": None}
        values += [{**entry, **kinds.details(kind or "", str(value))}] if kind or role else []
    return Action(tool, arguments, values)


def _with(holder: Json, path: Path, value: Json) -> Json:
    if not path:
        return value
    if isinstance(path[0], int):
        return [_with(holder[0] if isinstance(holder, list) and holder else None, path[1:], value)]
    members = holder if isinstance(holder, dict) else {}
    return members | {path[0]: _with(members.get(path[0]), path[1:], value)}
