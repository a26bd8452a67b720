"""What is suggested for one agent, before it is written down."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from regogate.policy.bundle import SUGGESTED_PREFIX
from regogate.policy.suggesting import words
from regogate.policy.suggesting.bounds import Bound, Chooser
from regogate.policy.suggesting.places import Each, Steps
from regogate.policy.suggesting.report import OWN_RULES
from regogate.policy.suggesting.tallies import round_up
from regogate.policy.suggesting.usage import PERIODS, AgentUse, SetApart, ToolUse
from regogate.policy.suggesting.words import Discretion
from regogate.policy.syntax import package_of

_HEADROOM, _LOWEST_LIMIT = 3, 30
_FEWEST_UNVOUCHED, _ENOUGH_TO_TELL = 3, 30
_KEYWORDS = frozenset(
    {"as", "contains", "data", "default", "else", "every", "false", "if", "import", "in", "input", "not", "null"}
    | {"package", "some", "true", "with", "test"}
)


@dataclass
class ToolPlan:
    """What an agent may do with one tool."""

    use: ToolUse
    root: Bound
    limits: dict[str, int]
    """The most calls, by period."""
    allowed_by: tuple[str, ...] = ()
    """The other packages that allow these calls. Then this one adds no allow, which could be wider than theirs."""

    @cached_property
    def bounds(self) -> dict[str, Bound]:
        """By the names that they have in the data file. An argument's own name comes before one that is made up."""
        found = {each.place.name: each for each in self.root.inner}
        taken = {*found, *self.root.place.declared}
        for bound in (each for each in self.root if len(each.place.steps) > 1):
            label = _label(bound.place.steps)
            taken.add(label := next(each for times in count() if (each := label + "'" * times) not in taken))
            found[label] = bound
        order = {id(bound): place for place, bound in enumerate(self.root)}
        return dict(sorted(found.items(), key=lambda each: order[id(each[1])]))

    @property
    def unseen(self) -> dict[str, bool]:
        """The arguments that it takes and has no bound for, each with whether it is harmless."""
        names = [] if self.use.left_to else sorted(self.root.place.declared.keys() - self.bounds.keys())
        return {name: not self.use.tool.writes and words.only_pages(name) for name in names}


@dataclass
class Plan:
    """What one agent may do."""

    use: AgentUse
    key: str
    """Its key under `suggested` in the settings, and the end of its package's name."""
    shown: str
    """Its name, with no personal value."""
    tools: dict[str, ToolPlan]
    set_apart: dict[str, SetApart]
    is_earlier: bool
    """Whether the policy has a suggestion for it already."""

    @property
    def package(self) -> str:
        """The last part of its package's name."""
        return SUGGESTED_PREFIX + self.key

    @property
    def names(self) -> list[str]:
        """What the rules know it by. The first is for scenarios, and if it is a stand-in, no real agent can have it."""
        return [self.shown] if self.shown == self.use.name else [f"stand-in/{self.key}", _digest(self.use.name)]


def plan_for(use: AgentUse, discretion: Discretion, modules: Mapping[str, str], taken: Collection[str]) -> Plan:
    """Return an agent's plan, under the key of its earlier suggestion, or else one that is not `taken`."""
    tools, set_apart, span = {}, {}, use.last - use.first
    periods = [name for name in ("hour", "day") if span >= PERIODS[name]] or ["minute"]
    use.left_out -= Counter(steered=sum(each.settle() for each in use.tools.values()))
    for name, each in sorted(use.tools.items()):
        if each.set_apart.calls:
            set_apart[name] = each.set_apart
        # With so few calls, and untrusted text before each, nothing shows that the tool is part of the agent's work.
        if 0 < each.unvouched.calls == each.calls < _FEWEST_UNVOUCHED and use.calls >= _ENOUGH_TO_TELL:
            set_apart[name] = each.set_apart.joined(each.unvouched)
            use.left_out["steered"] += each.calls
        elif each.calls:
            root = Chooser(discretion, each.tool.writes, use.calls).bound(each.arguments)
            if not each.left_to and any(_takes_any_code(each.tool.operation, bound) for bound in root):
                each.left_to = OWN_RULES
            root = Bound(each.arguments, "") if each.left_to else root
            limits = {period: int(round_up(max(_HEADROOM * each.busiest(period), _LOWEST_LIMIT))) for period in periods}
            tools[name] = ToolPlan(each, root, limits)
    shown = discretion.masked(use.name)
    earlier = _earlier_key(use.name, modules)
    return Plan(use, earlier or _free_key(shown, taken), shown, tools, set_apart, is_earlier=bool(earlier))


def _takes_any_code(tool: str, bound: Bound) -> bool:
    place = bound.place
    is_open = not bound.condition and any(place.sorts[sort] for sort in ("text", "word", "hidden"))
    return is_open and place.shape.keyword("x-syntax") != "none" and words.runs_code(tool, place.name)


def _earlier_key(agent: str, modules: Mapping[str, str]) -> str | None:
    for text in modules.values():
        package, names = package_of(text)[-1:], re.search(r"^_agent := (\{.*?\})$", text, re.MULTILINE | re.DOTALL)
        is_ours = names and any(json.dumps(each) in names[1] for each in (agent, _digest(agent)))
        if is_ours and package and package[0].startswith(SUGGESTED_PREFIX):
            return package[0].removeprefix(SUGGESTED_PREFIX)
    return None


def _free_key(name: str, taken: Collection[str]) -> str:
    base = "_".join(re.findall(r"[a-z0-9]+", name.lower()))[:32].rstrip("_") or "agent"
    base = f"agent_{base}" if base[0].isdigit() else base
    base = f"{base}_agent" if base in _KEYWORDS or base.endswith("_test") else base
    return next(key for number in count(1) if (key := f"{base}_{number}" if number > 1 else base) not in taken)


def _digest(name: str) -> str:
    return f"sha256:{hashlib.sha256(name.encode()).hexdigest()}"


def _label(steps: Steps) -> str:
    return "".join(step.value if isinstance(step, Each) else f".{step}" for step in steps).removeprefix(".")
