"""A function as a tool: its name, its definition, and which of a call's arguments are judged."""

import inspect
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from inspect import BoundArguments, Parameter
from types import SimpleNamespace
from typing import Any, TypedDict, get_args, get_type_hints

from regogate.client.errors import ClientError
from regogate.client.local import frameworks
from regogate.client.local.schema import schema_of
from regogate.client.local.values import ARGUMENTS, Unfit
from regogate.protocol.manifest import Effect
from regogate.protocol.permits import NAME, Definition
from regogate.protocol.wire import JsonObject

_MAX_DESCRIPTION = 10_000


class LocalOptions(TypedDict, total=False):
    """What `@client.local` takes. `effect` and `moves_money` count once the definition is pinned."""

    name: str
    """The function's own by default. Policy reads `input.call.local.NAME`."""
    effect: Effect
    """`write` by default."""
    moves_money: bool
    """An identical call within five minutes is taken for a retry."""
    wait: float | None
    """Seconds to wait for an approval. By default, until the call is decided or expires."""
    is_error: Callable[[Any], bool]
    """Given what the function returned, says whether to record the call as failed."""
    unsafe_skip: Collection[str]
    """Parameters that policy does not see. Only for what the model can't choose, such as a connection."""


class LocalFunction:
    """What is the same for each call of a function."""

    def __init__(self, function: Callable[..., Any], options: LocalOptions) -> None:
        _check(function, options)
        self.function, self.options = function, options
        self.name = options.get("name", function.__name__)
        self.signature = inspect.signature(function)
        self.sent_at = -math.inf
        """When the gateway last had the definition."""
        if not re.fullmatch(NAME, self.name):
            raise ClientError(f"{self.name!r} can't be a tool's name. Give a `name` of ASCII letters, digits and `_`.")
        if strangers := {*options.get("unsafe_skip", ())} - self.signature.parameters.keys():
            raise ClientError(f"`unsafe_skip` lists `{min(strangers)}`, which is not a parameter of `{self.name}`.")

    @cached_property
    def definition(self) -> JsonObject:
        """What `regogate tools pin` would record."""
        return Definition(
            description=(inspect.getdoc(self.function) or "")[:_MAX_DESCRIPTION],
            effect=self.options.get("effect", "write"),
            moves_money=self.options.get("moves_money", False),
            arguments=schema_of(list(self._judged.values())),
        ).model_dump()

    def judged(self, bound: BoundArguments) -> JsonObject:
        """Return a call's arguments as policy sees them, with defaults, and with `**kwargs` beside the others."""
        judged: JsonObject = {}
        for name, parameter in self._judged.items():
            value = bound.arguments.get(name, parameter.default)
            if parameter.kind is Parameter.VAR_KEYWORD:
                members = bound.arguments.get(name, {})
                if twice := members.keys() & self.signature.parameters.keys() - {name}:
                    raise Unfit(f"`{min(twice)}` is there twice")
            else:
                members = {name: bound.arguments.get(name, ()) if parameter.kind is Parameter.VAR_POSITIONAL else value}
            for key, member in members.items():
                try:
                    judged |= {} if frameworks.is_context(member) else {key: ARGUMENTS.encode(member)}
                except Unfit as error:
                    if member is not parameter.default:  # A default such as a sentinel is nobody's choice.
                        raise Unfit(f"`{key}` holds {error}, which can't be turned into JSON") from None
        return judged

    def permitted(self, bound: BoundArguments, sent: JsonObject, permitted: JsonObject) -> BoundArguments:
        """Return the arguments to run with. Only those that the permit spells differently are new objects."""
        if any(sent.get(key, ...) is not None for key in sent.keys() ^ permitted.keys()):
            raise Unfit("the permit names other arguments than the call did")
        if not (changed := [key for key in permitted if permitted[key] != sent[key]]):
            return bound
        bound = self.signature.bind(*bound.args, **bound.kwargs)
        bound.apply_defaults()
        rest = next((name for name, each in self._judged.items() if each.kind is Parameter.VAR_KEYWORD), None)
        for key in changed:
            holder = bound.arguments[rest] if rest and (key == rest or key not in self._judged) else bound.arguments
            try:
                holder[key] = ARGUMENTS.rebuild(holder[key], sent[key], permitted[key])
            except Unfit as error:
                raise Unfit(f"with its tokens restored, `{key}` is no longer {error}") from None
        return bound

    def states(self, bound: BoundArguments) -> list[Any]:
        """Return what a framework has filled in that may hold the conversation."""
        filled = self._injected.keys() & bound.arguments.keys()
        return [frameworks.state_in(bound.arguments[name], self._injected[name]) for name in filled]

    @cached_property
    def _injected(self) -> dict[str, Any]:
        hints = {name: self._hint(each) for name, each in self.signature.parameters.items()}
        return {name: hint for name, hint in hints.items() if frameworks.is_injected(hint)}

    @cached_property
    def _judged(self) -> dict[str, Parameter]:
        """Read at the first call, when a string annotation can name a class that is defined further down."""
        parameters = [each.replace(annotation=self._hint(each)) for each in self.signature.parameters.values()]
        owner = self.function.__qualname__.rpartition(".")[0]
        if parameters and parameters[0].name in ("self", "cls") and owner and not owner.endswith("<locals>"):
            del parameters[0]
        skipped = self.options.get("unsafe_skip", ())
        return {each.name: each for each in parameters if each.name not in {*skipped, *self._injected}}

    def _hint(self, parameter: Parameter) -> Any:
        if parameter.annotation is not Parameter.empty:
            holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
            names = getattr(inspect.unwrap(self.function), "__globals__", {})
            with suppress(NameError, AttributeError, SyntaxError, TypeError):  # Such as a name for type checkers only.
                return get_type_hints(holder, names, include_extras=True)["it"]
        return Any


def _check(function: Any, options: LocalOptions) -> None:
    if isinstance(function, type | staticmethod | classmethod) or not hasattr(function, "__qualname__"):
        raise ClientError("`local` takes a function. Put it right above the `def`, and give its options by name.")
    inner = inspect.unwrap(function)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise ClientError(f"`{function.__name__}` is a generator, which has no one outcome. Return a list instead.")
    if unknown := options.keys() - LocalOptions.__annotations__.keys():
        raise ClientError(f"`local` has no `{min(unknown)}`; it has {', '.join(LocalOptions.__annotations__)}.")
    if options.get("effect", "write") not in get_args(Effect):
        raise ClientError("`effect` must be read, write or irreversible.")
