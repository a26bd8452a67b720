"""Calls and their expected verdicts, written in YAML."""

import hashlib
import io
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property
from pathlib import Path

import jsonschema_rs
from ruamel.yaml import YAML

from regogate.config import Limits, YamlFile
from regogate.config.tokens import TokensConfig
from regogate.core.question import policy_input
from regogate.identity.callers import Principal, Session, principals
from regogate.policy import bundle, settings
from regogate.policy.authoring import local_names
from regogate.policy.authoring.judge import Judge, Ruling, Said
from regogate.policy.authoring.model import Call, Scenario
from regogate.policy.authoring.workspace import Workspace
from regogate.privacy import restoring
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import SetupError, did_you_mean
from regogate.protocol.manifest import BUILT_IN_KINDS
from regogate.protocol.permits import REVEAL, Context
from regogate.protocol.wire import Json, JsonObject
from regogate.sessions.provenance.entries import traceable
from regogate.tools import paths, token_syntax
from regogate.tools.arguments import Action, prepare
from regogate.tools.shape import Shape
from regogate.tools.token_syntax import Issued, Value
from regogate.tools.tool import Tool
from regogate.tools.values import ValueEntry

_TOKEN = re.compile(r"<([a-z][a-z0-9_]*):([^<>]+)>")


@dataclass
class Trial:
    """A made-up call, on its way to a verdict. Making one raises `ValueError` at a slip in it."""

    call: Call
    workspace: Workspace

    def __post_init__(self) -> None:
        self.tool = self.workspace.tool(self.call.tool)
        self.arguments, self.facts = settings.plain(self.call.arguments), settings.plain(self.call.facts)
        _check_facts(self.tool, self.facts)
        self.principal, self.context = self._principal(), self._context()

    @cached_property
    def question(self) -> JsonObject | Refusal:
        """The policy input, unless the gateway would refuse the call before it asks."""
        if self.tool.definition.permission not in self.principal.permissions:
            code = "missing_permission" if self.tool.is_local else "unknown_tool"
            return Refusal(code, "", detail=f"the caller lacks {self.tool.definition.permission}")
        if self._is_configured and not self.tool.serves(self.principal.tenant):
            return Refusal("unknown_tool", "", detail=f"executors.{self.tool.executor}.tenants lacks its tenant")
        config, issued = self.workspace.config, dict[str, Value]()
        scanner = Scanner(config.tokens if config else TokensConfig())
        kinds = BUILT_IN_KINDS | _kinds_in(self.tool.arguments) | scanner.custom_kinds
        # A coding agent's arguments are run as they are.
        arguments = (
            self.arguments if self.context and self.context.hook else _with_tokens(self.arguments, kinds, issued)
        )
        sources = {name: self.call.session.source_of(value, self.tool.executor) for name, value in issued.items()}
        limits = config.limits if config else Limits()
        try:
            action = prepare(self.tool, arguments, Issued(issued, sources=sources), limits)
            action = replace(action, context=self.context)
            query = paths.query_for(action)
        except Refusal as refusal:
            return refusal
        if action.revealed and REVEAL not in self.principal.permissions:
            return Refusal("reveal_not_permitted", "", detail=f"the caller lacks {REVEAL}")
        moment = self.call.now
        now = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else time.time()
        past, session = self.call.session, Session("ses_scenario", self.principal, None, now)
        found = self.call.disk.report(query, self.context) if query else None
        action = replace(action, values=self._with_holds(action, scanner), paths=found)
        values = traceable(action, lambda text: scanner.detect(text, frozenset()))
        action = replace(action, values=[past.traced(each, self.tool.name) for each in values])
        session = session if past.standing else replace(session, opened_by="operator")
        return policy_input(session, action, self.facts, past.history(), now)

    async def ruling(self, judge: Judge) -> Ruling:
        """Return what the gateway would do."""
        said: Said = self.question if isinstance(self.question, Refusal) else await judge.decide(self.question)
        values = () if isinstance(self.question, Refusal) else self.question["values"]
        missing = None in self.facts.values()
        return Ruling.of(said, self.tool.definition.effect, missing=missing, values=values, used=self.call.used)

    def _with_holds(self, action: Action, scanner: Scanner) -> list[ValueEntry]:
        """Return the action's values with the gateway's own holds on tokens."""
        rules = restoring.Rules(
            self.tool.executor,
            b"",
            lambda text: scanner.detect(text, frozenset()),
            lambda text: scanner.holds_a_secret(text, Lexicon()),
        )
        objections = [] if self.call.session.as_read else rules.objections(action.guarded, action.given())
        return restoring.with_holds(action.values, rules.executor, action.guarded, objections, set())

    def _context(self) -> Context | None:
        given, hook = self.call.context, local_names.hook_of(self.tool.name)
        if not self.tool.is_local:
            if given:
                raise ValueError(f"only a local tool has a `context`, and an executor runs {self.tool.name}")
            return None
        if given and given.hook not in (None, hook):
            raise ValueError(f"leave `hook` out, and name the tool `{given.hook}.{self.tool.operation}`")
        return (given or Context()).model_copy(update={"hook": hook})

    @property
    def _is_configured(self) -> bool:
        return self.call.principal.model_fields_set == {"id"}

    def _principal(self) -> Principal:
        caller = self.call.principal
        if not self._is_configured:
            default = frozenset({self.tool.definition.permission})
            # A scenario that names no agent is not about the one that `init` happens to give the same name.
            is_taken = caller.id in (self.workspace.bundle.settings.get("suggested") or ())
            name = f"test/{caller.id}" if is_taken and "id" not in caller.model_fields_set else caller.id
            return Principal(name, caller.tenant, default if caller.permissions is None else caller.permissions)
        known = principals(self.workspace.config) if self.workspace.config else {}
        if caller.id not in known:
            advice = did_you_mean(caller.id, [*known]) or "; to make one up, write `principal: {tenant: NAME}`"
            raise ValueError(f"the config has no principal `{caller.id}`{advice}")
        return known[caller.id]


@dataclass(frozen=True)
class Case:
    """A scenario in its file."""

    place: str
    """Its file, line and title."""
    scenario: Scenario
    trial: Trial

    def fault(self, ruling: Ruling) -> str | None:
        """Return how a ruling differs from what is expected, if it does."""
        wanted, because = self.scenario, f": {ruling.detail}" if ruling.detail else ""
        # A slip in the scenario or an error in a rule denies too, and must not pass for the denial that was meant.
        by_accident = isinstance(self.trial.question, Refusal) or ruling.is_error
        tool, pinned = self.trial.tool, self.trial.workspace.pinned
        if tool.is_local and ruling.reasons == ("no_rule",) and (slip := local_names.slip(tool.name, pinned)):
            by_accident, because = True, f": {slip}"
        if (
            ruling.effect != wanted.expect
            or not set(wanted.reason) <= set(ruling.reasons)
            or (by_accident and not wanted.reason)
        ):
            expected = Ruling(wanted.expect, tuple(wanted.reason))
            how = " by a rule" * (expected.effect == ruling.effect and not wanted.reason)
            return f"expected {expected}{how}, but got {ruling}{because}"
        keys = [limit.name for limit in ruling.limits]
        if strangers := [key for key in wanted.used if key not in keys and keys]:
            return f"`used` names `{strangers[0]}`, but the call's limits are: {', '.join(keys)}"
        return None


def load(workspace: Workspace) -> list[Case]:
    """Return every scenario of the folder, or raise `SetupError` with the file and line of a slip."""
    cases: list[Case] = []
    for path in bundle.visible_files(workspace.folder / bundle.SCENARIOS):
        if path.suffix != ".rego":
            cases += read(path, workspace)
    return cases


def read(path: Path, workspace: Workspace) -> Iterator[Case]:
    """Return the scenarios of one file."""
    file = YamlFile(path)
    if file.data is not None and not (
        isinstance(file.data, dict) and all(isinstance(each, dict) for each in file.data.values())
    ):
        raise SetupError(f"{path}: give each scenario a title on a line of its own, and indent its keys below that")
    for title in file.data or ():
        scenario = file.parse(Scenario, [title])
        try:
            trial = Trial(scenario, workspace)
        except ValueError as error:
            raise SetupError(file.locate([title], str(error))) from None
        yield Case(f"{path}:{file.line_of([title])}: {title}", scenario, trial)


def as_yaml(title: str, scenario: JsonObject) -> str:
    """Return one entry of a scenario file."""
    text, yaml = io.StringIO(), YAML()
    yaml.width = 120
    yaml.dump({title: scenario}, text)
    return text.getvalue()


def _check_facts(tool: Tool, facts: JsonObject) -> None:
    """A fact may leave out fields that no rule reads, but what it has must be right."""
    for name in sorted(facts.keys() ^ tool.fact_shapes.keys(), key=lambda name: name not in facts):
        if name in facts:
            raise ValueError(f"{tool.name} has no fact `{name}`{did_you_mean(name, [*tool.fact_shapes])}")
        raise ValueError(f"give the fact `{name}`, or write `{name}: null` for an object that does not exist")
    for name, fact in facts.items():
        _check_names(fact, tool.fact_shapes[name], f"facts.{name}")
        for error in tool.fact_validators[name].iter_errors(fact) if fact is not None else ():
            if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
                raise ValueError(f"{'.'.join(map(str, ['facts', name, *error.instance_path]))}: {error.message}")


def _check_names(value: Json, shape: Shape, path: str) -> None:
    form = shape.form_for(value)
    if form and isinstance(value, dict):
        for name, member in value.items():
            if not (inner := form.member(name)):
                raise ValueError(f"{path} has no field `{name}`{did_you_mean(name, [*form.properties])}")
            _check_names(member, inner, f"{path}.{name}")
    elif form and isinstance(value, list):
        for index, item in enumerate(value):
            _check_names(item, form.item(index), f"{path}.{index}")


def _kinds_in(shape: Shape) -> set[str]:
    return {kind for form in shape.forms for member in form.properties.values() for kind in member.kinds}


def _with_tokens(value: Json, kinds: frozenset[str], issued: dict[str, Value]) -> Json:
    """Return the arguments with a token for each `<kind:value>`."""

    def token(match: re.Match[str]) -> str:
        if match[1] not in kinds:
            return match[0]
        mark = hashlib.sha256(match[0].encode()).digest()
        made = Value(match[1], match[2], token_syntax.name_for(mark), mark)
        issued[made.name] = made
        return made.token

    return wire.map_texts(value, lambda text: _TOKEN.sub(token, text))
