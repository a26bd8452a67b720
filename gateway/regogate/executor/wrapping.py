"""Puts tools that another system defines behind the gate, with what the config says about them.

A tool is a write until the config says otherwise. What the other system claims about it counts only where the
config asks for suggestions, and then only once it is pinned.
"""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from regogate.executor import suggesting
from regogate.executor.calls import Blocks, Call
from regogate.executor.definition import Code, Executor, Tool
from regogate.executor.marking import marked, members, usable
from regogate.executor.mending import mended
from regogate.executor.nullable import admitting_null
from regogate.protocol.errors import SetupError, did_you_mean
from regogate.protocol.manifest import BUILT_IN_KINDS, LEFT_OUT, Effect, Operation
from regogate.protocol.wire import Json, JsonObject

Run = Callable[[JsonObject, Call[Any]], Awaitable[Json]]

log = logging.getLogger(__name__)

_MAX_NAME = 64
_UNUSABLE = (SetupError, ValueError, TypeError, RecursionError)


@dataclass(frozen=True)
class Foreign:
    """A tool as the other system describes it. `run` returns JSON or `Blocks`, and raises as any tool does."""

    name: str
    description: str
    arguments: JsonObject
    result: JsonObject
    run: Run
    hints: JsonObject = field(default_factory=dict)
    """What the system claims about it, as MCP's tool annotations. They count only towards suggestions."""

    WITHHELD: ClassVar[Json] = object()
    """What `run` returns when the call worked, but its result can't be read well enough to tokenize."""


class _Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _FieldRules(_Rules):
    kind: str | list[str] | None = None

    @field_validator("kind")
    @classmethod
    def _not_misspelt(cls, kinds: str | list[str] | None) -> str | list[str] | None:
        for kind in [kinds] if isinstance(kinds, str) else kinds or ():
            # Neither `zip` nor `person_id` is a slip.
            alike = [each for each in BUILT_IN_KINDS - {"ip"} if abs(len(each) - len(kind)) <= 1]
            if kind not in BUILT_IN_KINDS and (close := get_close_matches(kind, alike, n=1, cutoff=0.8)):
                raise ValueError(f"`{kind}` is too close to a built-in kind; did you mean `{close[0]}`?")
        return kinds


class ArgumentRules(_FieldRules):
    """Regogate's keywords for one argument."""

    role: Literal["destination", "target", "object", "message"] | None = None
    tokens: Literal["keep", "restore", "refuse"] | None = None
    syntax: Literal["shell", "sql", "none"] | None = None


class ResultRules(_FieldRules):
    """Regogate's keywords for one field of a result."""

    trust: Literal["system", "owned", "created"] | None = None
    owner: str | None = None
    """The field of the same record that says whose it is."""

    @model_validator(mode="after")
    def _only_what_is_owned_has_an_owner(self) -> Self:
        if self.owner and self.trust != "owned":
            raise ValueError("`owner` needs `trust: owned`")
        return self


class FactRules(_Rules):
    """Another of the system's tools, called for policy. The config must list it with `effect: read`."""

    tool: str
    arguments: dict[str, str] | None = None
    """For each of its arguments, the argument of the judged tool that fills it. By default, those of the same name."""
    material: bool = False


class ToolRules(_Rules):
    """What the config adds to one tool. Fields are named by dotted paths, which pass through lists."""

    name: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    description: str | None = None
    effect: Effect = "write"
    permission: str | None = None
    arguments: dict[str, ArgumentRules] = Field(default_factory=dict)
    result: dict[str, ResultRules] = Field(default_factory=dict)
    facts: dict[str, FactRules] = Field(default_factory=dict)
    resource: list[str] = Field(default_factory=list)
    moves_money: bool = False
    errors_change_nothing: bool = False
    """Whether an error that the tool itself reports proves that a write did not happen."""


class WrapperSettings(_Rules):
    """The settings that every wrapping executor has."""

    credentials: list[str] = Field(default_factory=list)
    tools: dict[str, ToolRules] | None = None
    """The tools to offer, by their own names; all of them if left out."""
    all_tools: bool = False
    """Whether the tools that `tools` does not list are offered too."""
    exclude: list[str] = Field(default_factory=list)
    """The tools that are never offered. One that `tools` lists can still be called for a fact."""
    suggest: bool = False
    """Whether effects, kinds and roles that `tools` does not give are taken from hints and schemas."""

    def chosen(self, offered: Iterable[str]) -> dict[str, ToolRules]:
        """Return the rules of each tool to offer, by its own name."""
        others = offered if self.all_tools or self.tools is None else ()
        chosen = dict.fromkeys(others, ToolRules()) | (self.tools or {})
        return {name: rules for name, rules in chosen.items() if name not in self.exclude}

    def rules_of(self, name: str) -> ToolRules:
        """Return what the config says about a tool, which may be nothing."""
        return (self.tools or {}).get(name) or ToolRules()

    @field_validator("tools", mode="before")
    @classmethod
    def _bare_names(cls, tools: Any) -> Any:
        if isinstance(tools, list) and all(isinstance(name, str) for name in tools):
            return {name: {} for name in tools}
        return {name: rules or {} for name, rules in tools.items()} if isinstance(tools, dict) else tools


@dataclass(frozen=True)
class ExecutorType:
    """Makes an executor from its name in the config and its settings. An entry point can name one."""

    settings: type[BaseModel]
    make: Callable[[str, Any], Executor]
    with_every_tool: Callable[[], Executor] | None = None
    """Where settings only choose among fixed tools, this lets rules for them be checked before they are pinned."""


@dataclass(frozen=True)
class _Untyped:
    name: str
    run: Run
    sources: dict[str, str] | None = None

    @property
    def parameters(self) -> list[str]:
        return [*(self.sources or {}).values()]

    def bind(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        return self.run(arguments, call)

    def bind_own(self, arguments: JsonObject, call: Call[Any]) -> Awaitable[Any]:
        sources = self.sources or {}
        return self.run({name: arguments[source] for name, source in sources.items() if source in arguments}, call)

    def encode(self, result: Any) -> Json:
        result = result.result if isinstance(result, Blocks) else result
        if result is Foreign.WITHHELD:
            raise ValueError("the result can't be parsed, so its kinds can't be applied")
        return result


def adopt(executor: Executor, settings: WrapperSettings, offered: Iterable[Foreign]) -> list[str]:
    """Make the chosen tools the executor's only ones, and return the problems that must stop pinning.

    A tool that can't be used is left out. That is such a problem if the config names it, and otherwise only logged.
    Call it again whenever the other system's tools may have changed. One that changed or is left out
    no longer matches its pin, so it is refused, while the rest go on working.
    """
    as_given = {tool.name: tool for tool in offered}
    by_name = {name: _corrected(tool) for name, tool in as_given.items()}
    chosen = settings.chosen(by_name)
    room = _MAX_NAME - len(executor.service) - 1
    names = _operation_names({name: rules.name or name for name, rules in chosen.items()}, room)
    where, tools = f"executors.{executor.service}.settings", {}
    problems = [
        f"{where}.exclude: the back end offers no `{name}`{did_you_mean(name, [*by_name])}"
        for name in settings.exclude
        if name not in by_name
    ]
    for name, rules in chosen.items():
        try:
            if rules.name and names[name] != _plain(rules.name):
                raise SetupError(
                    f"the name `{rules.name}` "
                    + (f"is over {room} characters long" if rules.name[room:] else "is taken")
                )
            tool = _tool(executor.service, _named(by_name, name), by_name, settings)
            if any(by_name[each] != as_given[each] for each in (name, *(fact.tool for fact in rules.facts.values()))):
                with suppress(*_UNUSABLE):
                    uncorrected = _tool(executor.service, as_given[name], as_given, settings).operation
                    tool = replace(tool, earlier_pins=[uncorrected.digest])
            tools[names[name]] = tool
        except _UNUSABLE as error:
            why = " ".join(str(error).split())
            if name in (settings.tools or {}):
                problems.append(f"{where}.tools.{name}: {why}")
            else:
                log.warning("%s%s's tool %r, because %s", LEFT_OUT, executor.service, name, why)
    executor.tools, executor.wraps = tools, True
    return problems


def _corrected(tool: Foreign) -> Foreign:
    try:
        arguments = admitting_null(mended(tool.arguments))
    except _UNUSABLE:
        return tool  # It is reported when the tool is made.
    if isinstance(types := arguments.get("type"), list) and "object" in types:
        arguments["type"] = "object"
    return replace(tool, arguments=arguments)


def _result_schema(schema: JsonObject) -> JsonObject:
    with suppress(*_UNUSABLE):
        return usable(schema, lenient=True)
    with suppress(*_UNUSABLE):
        return usable(mended(schema), lenient=True)
    return {}  # Results are not validated, so the tool can do without.


def _named(by_name: dict[str, Foreign], name: str) -> Foreign:
    if name not in by_name:
        raise SetupError(f"the back end offers no `{name}`{did_you_mean(name, [*by_name])}")
    return by_name[name]


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name) or "_"


def _operation_names(wanted: dict[str, str], room: int) -> dict[str, str]:
    """Return names that every model API takes, and that Rego can write after a dot."""
    plain = {name: _plain(text) for name, text in wanted.items()}
    uses = Counter(plain.values())
    return {
        name: text
        if len(text) <= room and (uses[text] == 1 or text == name)
        else f"{text[: room - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        for name, text in plain.items()
    }


def _keywords(rules: _Rules) -> JsonObject:
    return {f"x-{name}": value for name, value in rules.model_dump(exclude_none=True).items()}


def _sources(fact: FactRules, reader: JsonObject, judged: JsonObject) -> dict[str, str]:
    """Return, for each of the reader's arguments that is filled, the judged tool's argument that fills it."""
    (takes, needs), (has, _) = members(reader), members(judged)
    sources = {name: name for name in takes if name in has} if fact.arguments is None else fact.arguments
    for name, source in sources.items():
        if source not in has:
            raise SetupError(f"it has no argument `{source}`; it has: {', '.join(has) or 'none'}")
        if name not in takes:
            raise SetupError(f"`{fact.tool}` has no argument `{name}`; it has: {', '.join(takes) or 'none'}")
    if missing := needs - sources.keys():
        raise SetupError(f"`{fact.tool}` requires `{min(missing)}`; supply it under the fact's `arguments`")
    return sources


def _effect(foreign: Foreign, arguments: JsonObject, settings: WrapperSettings) -> Effect:
    rules = settings.rules_of(foreign.name)
    if not settings.suggest or "effect" in rules.model_fields_set:
        return rules.effect
    suggested = suggesting.effect(foreign.name, foreign.hints, arguments)
    return "write" if suggested == "read" and rules.moves_money else suggested


def _with_suggestions(
    schema: JsonObject, marks: dict[str, JsonObject], given: Mapping[str, _Rules], *, is_result: bool = False
) -> JsonObject:
    """Add the marks that the config leaves open. It can turn one down with null."""
    for path, mark in marks.items():
        said = given[path].model_fields_set if path in given else set()
        said = said | {"kind"} if "tokens" in said else said
        added = {f"x-{name}": value for name, value in mark.items() if name not in said}
        if "x-kind" in added and not is_result:
            added["x-suggested"] = True
        with suppress(ValueError):  # Such as a mark that a call could avoid.
            schema = marked(schema, {path: added} if added else {}, may_add=is_result)
    return schema


def _tool(service: str, foreign: Foreign, by_name: dict[str, Foreign], settings: WrapperSettings) -> Tool:
    rules = settings.rules_of(foreign.name)
    plain, result = usable({"type": "object", **foreign.arguments}), _result_schema(foreign.result)
    if plain["type"] not in ("object", ["object"]):
        raise SetupError(f"its arguments have the type `{plain['type']}`, and not `object`")
    effect = _effect(foreign, plain, settings)
    arguments = marked(plain, {path: _keywords(each) for path, each in rules.arguments.items()})
    result = marked(result, {path: _keywords(each) for path, each in rules.result.items()}, may_add=True)
    if settings.suggest:
        marks = suggesting.argument_marks(foreign.name, plain, writes=effect != "read")
        arguments = _with_suggestions(arguments, marks, rules.arguments)
        result = _with_suggestions(result, suggesting.result_marks(result), rules.result, is_result=True)
    for name in rules.resource:
        marked(arguments, {name: {}})  # Raises at a misspelt name.
    readers: list[Code] = []
    facts: dict[str, JsonObject] = {}
    for name, fact in rules.facts.items():
        reader = _named(by_name, fact.tool)
        takes = usable(reader.arguments)
        sources = _sources(fact, takes, arguments)
        # It runs before policy has decided, so also for a call that is then denied.
        if settings.rules_of(fact.tool).effect != "read":
            raise SetupError(f"the fact `{name}` calls `{fact.tool}`, so list that under `tools` with `effect: read`")
        readers.append(_Untyped(name, reader.run, sources))
        # In the pin, so that another reader, or a change to this one, is something that someone reviews.
        facts[name] = {
            "description": f"From {fact.tool}.",
            "x-reader": {"description": reader.description, "arguments": takes, "given": sources},
        }
        facts[name] |= {"x-material": True} if fact.material else {}
    operation = Operation(
        description=foreign.description if rules.description is None else rules.description,
        effect=effect,
        permission=rules.permission or f"{service}.{'read' if effect == 'read' else 'write'}",
        arguments=arguments,
        result=result,
        facts=facts,
        resource=rules.resource,
        moves_money=rules.moves_money,
    )
    try:
        _ = operation.digest
    except (TypeError, ValueError):
        raise SetupError("its definition is not valid Unicode") from None
    return Tool(operation, _Untyped(foreign.name, foreign.run), readers, None)
