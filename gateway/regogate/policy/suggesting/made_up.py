"""Scenarios for an agent's package. They are made from its bounds and from stand-ins, never copied from a call."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from ipaddress import ip_network

from regogate.policy.authoring.examples import example
from regogate.policy.authoring.judge import Judge, Ruling
from regogate.policy.authoring.model import Call
from regogate.policy.authoring.recorded import asked_in
from regogate.policy.authoring.scenarios import Trial, as_yaml
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.suggesting.bounds import Bound
from regogate.policy.suggesting.places import Each
from regogate.policy.suggesting.plan import Plan, ToolPlan
from regogate.policy.suggesting.tallies import round_up
from regogate.policy.suggesting.words import Discretion
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import Json, JsonObject
from regogate.tools.shape import Shape

_MOST_TOOLS, _MOST_REFUSALS = 10, 4
_HEADER = "# Written by `regogate policy suggest`. Each value is made up, or is one that the agent's bounds list.\n"
_ELSEWHERE = ("unlisted.example.net", "203.0.113.77", "198.51.100.77", "10.254.254.77", "127.0.0.77")


@dataclass
class ScenarioWriter:
    """Tries each scenario on the new policy, and leaves out those that the tool's schema or another package spoils."""

    workspace: Workspace
    judge: Judge
    discretion: Discretion

    def __post_init__(self) -> None:
        rules = "\n".join(self.workspace.bundle.files.values())
        self._named = frozenset(re.findall(r'"([^"\\\n]{1,40})"', rules))
        self._shown: set[str] = set()

    async def text(self, plan: Plan, exemplars: dict[str, JsonObject]) -> str:
        """Return an agent's scenario file. `exemplars` has the input of one recorded call of each tool."""
        bounded = (name for name in exemplars if not plan.tools[name].use.left_to)
        busiest = sorted(bounded, key=lambda name: (-plan.tools[name].use.calls, name))[:_MOST_TOOLS]
        entries = [each for name in sorted(busiest) async for each in self._of_tool(plan, name, exemplars[name])]
        unused = [tool for name, tool in sorted(self.workspace.pinned.items()) if name not in plan.tools]
        for tool in sorted(unused, key=lambda tool: (bool(tool.fact_shapes), not tool.writes)):
            caller = {"id": plan.names[0], "tenant": "default"}
            facts = {name: example(shape) for name, shape in tool.fact_shapes.items()}
            call = {"principal": caller, "tool": tool.name, "arguments": example(tool.arguments), "facts": facts}
            if entry := await self._refusal(f"{tool.name} is refused, since it was not used", call, "unused_tool"):
                entries.append(entry)
                break
        return "\n".join([_HEADER, *filter(None, entries)])

    async def _of_tool(self, plan: Plan, name: str, question: JsonObject) -> AsyncIterator[str]:
        tool, asked, real = plan.tools[name], asked_in(question), question["principal"]
        tenant = real["tenant"] if self.discretion.masked(real["tenant"]) == real["tenant"] else "default"
        caller = {"id": plan.names[0], "tenant": tenant}
        facts = {
            fact: self._fact(asked["facts"][fact], shape, {real["tenant"]: tenant})
            if fact in asked["facts"]
            else example(shape)
            for fact, shape in tool.use.tool.fact_shapes.items()
        }
        call = {"principal": caller, "tool": name, "arguments": _usual(tool.root, asked["arguments"]), "facts": facts}
        ruling = await self._ruling(call)
        if ruling and ruling.effect != "deny":
            title = "is allowed" if ruling.effect == "allow" else "passes these rules, and waits for another's sake"
            yield _entry(f"A usual call of {name} {title}", call, {"expect": ruling.effect})
        if ruling and ruling.effect == "allow" and self._is_new(plan, "calls_per"):
            full = call | {"used": {f"{plan.package} {name}": max(tool.limits.values())}}
            yield await self._refusal(f"One call of {name} too many is refused", full, "limit_exceeded")
        for label, bound, value in [*_outliers(tool)][:_MOST_REFUSALS]:
            if not self._is_new(plan, label, bound.limits):
                continue
            arguments = _usual(tool.root, asked["arguments"], (bound, value))
            code = re.sub(r"[^A-Za-z0-9]+", "_", f"unusual_{label}").rstrip("_")[:64]
            yield await self._refusal(
                f"{name} with an unusual {label} is refused", call | {"arguments": arguments}, code
            )

    def _is_new(self, plan: Plan, *about: Json) -> bool:
        """A bound that several tools share gets one scenario, since each is several hundred inputs for `probe`."""
        is_new = (text := json.dumps([plan.key, *about])) not in self._shown
        self._shown.add(text)
        return is_new

    async def _refusal(self, title: str, call: JsonObject, code: str) -> str:
        ruling = await self._ruling(call)
        is_hidden = not ruling or "not_found" in ruling.reasons
        return "" if is_hidden else _entry(title, call, {"expect": "deny", "reason": code})

    async def _ruling(self, call: JsonObject) -> Ruling | None:
        try:
            trial = Trial(Call.model_validate(call), self.workspace)
        except ValueError:
            return None
        return None if isinstance(trial.question, Refusal) else await trial.ruling(self.judge)

    def _fact(self, value: Json, shape: Shape, tenants: dict[str, str]) -> Json:
        """Return a fact that rules are likely to judge alike: its switches, round numbers, and texts that they name."""
        form = shape.form_for(value)
        if not form or shape.kinds:
            return example(shape)
        if isinstance(value, dict):
            known = [name for name in value if name in form.properties]
            return {name: self._fact(value[name], form.properties[name], tenants) for name in known}
        if isinstance(value, list):
            return [self._fact(item, form.item(0), tenants) for item in value[:1]]
        if isinstance(value, str):
            is_listed = value in form.schema.get("enum", ()) or (
                value in self._named and self.discretion.is_plain(value)
            )
            return tenants.get(value) or (value if is_listed else example(shape))
        if isinstance(value, bool) or not value:
            return value
        return round_up(value) if value > 0 else example(shape)


def _entry(title: str, call: JsonObject, expected: JsonObject) -> str:
    # Through JSON, so that YAML writes no anchors.
    return as_yaml(title, json.loads(json.dumps({key: value for key, value in call.items() if value} | expected)))


def _usual(bound: Bound, real: Json, change: tuple[Bound, Json] | None = None) -> Json:
    """Return a value that fits, or with `change`, that has another value at one place."""
    place, limits = bound.place, bound.limits
    if change and bound is change[0]:
        return change[1]
    if items := next((each for each in bound.inner if each.place.steps[-1] is Each.ITEM), None):
        item = _usual(items, real[0] if isinstance(real, list) and real else real, change)
        return [item] * max(place.shape.keyword("minItems") or 1, 1)
    if bound.inner or bound.condition == "only_keys" or not place.steps:
        given, made = real if isinstance(real, dict) else {}, example(place.shape)
        made = made if isinstance(made, dict) else {}
        wanted = [each for each in bound.inner if each.is_required or each.place.steps[-1] in made]
        return made | {each.place.name: _usual(each, given.get(each.place.name), change) for each in wanted}
    match bound.condition:
        case "listed":
            return next((each for each in limits["one_of"] if each == real), limits["one_of"][0])
        case "short_duration":
            return _duration(min(round_up(place.seconds.smallest), limits["max_seconds"]), real)
        case "small_quantity":
            unit, most = max(limits["max_by_unit"].items(), key=lambda each: place.quantities[each[0]].total)
            return _quantity(min(round_up(place.quantities[unit].smallest), most), unit)
        case "in_range" | "in_range_by_unit":
            number = round_up(place.above_zero.smallest) if limits["max"] else limits["min"]
            return _as_sent(min(number, limits["max"], place.shape.keyword("maximum") or number), bound)
        case "in_folders":
            folder = max(limits["folders"], key=lambda each: bound.counts[json.dumps(each)].count)
            return _path(
                bound, real, folder if "dir" in place.name or "repo" in place.name else f"{folder}/example.txt"
            )
        case "known_address":
            hosts = [*limits.get("domains", ()), *(str(ip_network(each)[0]) for each in limits.get("networks", ()))]
            return _address(bound, hosts[0] if hosts else _ELSEWHERE[bool(place.hosts.public_networks[0].total)])
    return example(place.shape)


def _outliers(tool: ToolPlan) -> Iterator[tuple[str, Bound, Json]]:
    """Only for what must be given: without any other argument the call is a usual one, and `probe` would say so."""
    for label, bound in tool.bounds.items():
        limits, place = bound.limits, bound.place
        match bound.is_required and bound.condition:
            case "in_range":
                yield label, bound, _as_sent(int(limits["max"]) + 1, bound)
            case "in_range_by_unit":
                yield label, bound, _as_sent(int(max(limits["max"], *limits["max_by_unit"].values())) + 1, bound)
            case "short_duration":
                yield label, bound, _duration(limits["max_seconds"] + 1, None)
            case "small_quantity":
                unit, most = min(limits["max_by_unit"].items())
                yield label, bound, _quantity(most + 1, unit)
            case "listed":
                first = limits["one_of"][0]
                other = not first if isinstance(first, bool) else "unlisted" if isinstance(first, str) else 987654
                if unlisted := [each for each in place.choices or [other] if each not in [*limits["one_of"], None]]:
                    yield label, bound, unlisted[0]
            case "in_folders":
                yield label, bound, _path(bound, None, "/outside-its-folders/example.txt")
            case "known_address":
                networks = [ip_network(each) for each in limits.get("networks", ())]
                start = 3 if limits.get("public") else 1 if networks else 0
                outside = (
                    each for each in _ELSEWHERE[start:] if not any(ip_network(each)[0] in one for one in networks)
                )
                if host := next(outside, None):
                    yield label, bound, _address(bound, host)


def _as_sent(number: float, bound: Bound) -> Json:
    return str(number) if bound.limits.get("as_text") else number


def _duration(seconds: float, real: Json) -> str:
    return f"PT{int(seconds)}S" if str(real).startswith("P") else f"{int(seconds)}s"


def _quantity(number: float, unit: str) -> str:
    return f"{unit}{int(number)}" if unit in "$€£¥" else f"{int(number)}{unit}"


def _path(bound: Bound, real: Json, path: str) -> str:
    is_a_link = str(real).startswith("file://") or bound.place.shape.keyword("format") == "uri"
    return f"file://{path}" if is_a_link and path.startswith("/") else path


def _address(bound: Bound, host: str) -> str:
    forms = bound.limits["forms"]
    form = next((each for each in ("https", "email", "host") if each in forms), forms[0])
    if form == "host":
        return host
    return f"person@{host}" if form == "email" else f"{form}://{f'[{host}]' if host.count(':') > 1 else host}/example"
