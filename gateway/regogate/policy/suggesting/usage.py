"""What each agent did, as a summary whose size does not depend on the number of calls."""

import heapq
import math
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from regogate.policy.authoring.recorded import Recorded, asked_in
from regogate.policy.suggesting.places import Place, Sighting, Tree
from regogate.policy.suggesting.report import OWN_RULES
from regogate.policy.suggesting.sifting import Sifted, is_taken_as_prompted
from regogate.policy.suggesting.tallies import Peak, Room, Tally
from regogate.protocol.permits import is_from_a_hook, is_local
from regogate.protocol.wire import Json, JsonObject
from regogate.tools import local
from regogate.tools.tool import Tool

PERIODS = {"minute": 60, "hour": 3600, "day": 86400}
MOST_AGENTS = 100
_FEWEST_FOR_A_ROUTINE, _FEWEST_DOMAINS = 10, 3
_VOUCHING = frozenset({"operator", "user", "approved", "allowlisted", "system"})
"""The same origins as in addresses.rego."""
_MOST_ENTRIES = 80_000
_MOST_TOOLS = 200
"""Of one agent, after which it gets no more that have no pin. It can make up their names."""
_LEFT_TO = {"shell": OWN_RULES, "sql": "sql"}
_MOST_TENANTS, _MOST_STRATA, _SAMPLE, _EXAMPLES = 20, 24, 20, 3


@dataclass
class Stratum:
    """Calls of one tool that fared alike, and a sample of their ids that is the same on every run."""

    calls: int = 0
    _lowest: list[tuple[int, str]] = field(default_factory=list)

    def add(self, call_id: str) -> None:
        """Count a call."""
        self.calls += 1
        push = heapq.heappush if len(self._lowest) < _SAMPLE else heapq.heappushpop
        push(self._lowest, (zlib.crc32(call_id.encode()), call_id))

    @property
    def sample(self) -> list[str]:
        """The ids, of which any first few are a fair sample too."""
        return [call_id for _, call_id in sorted(self._lowest)]


@dataclass
class SetApart:
    """The calls of one tool that untrusted text could have steered."""

    domains: Tally
    calls: int = 0
    codes: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def add(self, call: Recorded, codes: tuple[str, ...]) -> None:
        """Count a call, for which the provenance rules gave these codes."""
        self.calls += 1
        self.codes.update(codes)
        entries = [each for each in (*call.question["values"], *call.question["implied"]) if each["role"]]
        about = [each.get("looks_like", each) for each in entries if each["role"] == "destination"]
        known = len(self.domains.seen)
        self.domains.add(each["domain"] for each in about if "domain" in each)
        if len(self.examples) < _EXAMPLES and (not self.examples or not known or len(self.domains.seen) > known):
            self.examples.append(call.record["call"])

    def joined(self, other: "SetApart") -> "SetApart":
        """Return these calls and some others as one group."""
        examples = [*self.examples, *other.examples][:_EXAMPLES]
        domains = Tally(40, Room())
        domains.seen = {name: replace(seen) for name, seen in self.domains.seen.items()}
        for name, seen in other.domains.seen.items():
            domains.seen.setdefault(name, replace(seen, count=0)).count += seen.count
        return SetApart(domains, self.calls + other.calls, self.codes + other.codes, examples)


class ToolUse:
    """One agent's calls of one tool."""

    def __init__(self, tool: Tool, room: Room) -> None:
        self.tool, self._room = tool, room
        self.arguments = Place((), tool.arguments, Tree(tool.operation, room))
        self.set_apart = SetApart(Tally(20, room))
        self.unvouched = SetApart(Tally(20, room))
        """The writes that were learned from, though only untrusted text came before them."""
        self.in_doubt = SetApart(Tally(20, room))
        """The calls that are left out for nothing but their destinations."""
        self.learns_from_results = False
        self.left_to = "coding" if is_from_a_hook(tool.name) else None
        """What must judge its calls, since no bound on a text keeps a command or a statement harmless."""
        self._with_doubted: Place | None = None
        self.strata: dict[tuple[bool | None, tuple[str, ...]], Stratum] = {}
        """By whether they were learned from (None if in doubt), and the codes for which policy would stop them."""
        self._peaks: dict[str | None, dict[str, Peak]] = {}

    @property
    def calls(self) -> int:
        """How many were learned from."""
        return self.arguments.calls

    def settle(self) -> int:
        """Learn from the calls in doubt too, if taking addresses from results is plainly the tool's regular work.

        Return how many are no longer left out.
        """
        is_routine = self.in_doubt.calls >= max(_FEWEST_FOR_A_ROUTINE, self.calls)
        if not (self._with_doubted and is_routine and len(self.in_doubt.domains.seen) >= _FEWEST_DOMAINS):
            self.set_apart = self.set_apart.joined(self.in_doubt)
            return 0
        self.arguments, self.learns_from_results = self._with_doubted, True
        return self.in_doubt.calls

    def busiest(self, period: str) -> int:
        """Return the most calls that one tenant made within a period."""
        return max(each[period].most for each in self._peaks.values())

    def add(self, sifted: Sifted, moment: float) -> None:
        """Take in a call that ran."""
        call, record = sifted.call, sifted.call.record
        self.left_to = self.left_to or self._left_to(call.question)
        is_in_doubt = sifted.is_only_its_destination_in_doubt
        codes = tuple(each["code"] for each in record.get("would", record)["reasons"])
        stratum = None if is_in_doubt else not sifted.left_out, codes
        if stratum not in self.strata:
            stratum = stratum if len(self.strata) < _MOST_STRATA else (stratum[0], ())
            self.strata.setdefault(stratum, Stratum())
        self.strata[stratum].add(record["call"])
        self._room.used += self.strata[stratum].calls <= _SAMPLE
        if sifted.left_out == "steered":
            (self.in_doubt if is_in_doubt else self.set_apart).add(call, sifted.doubts)
        if sifted.left_out and not is_in_doubt:
            return
        arguments, sighting = [asked_in(call.question)["arguments"]], _sighting(sifted)
        if sifted.left_out:
            self._with_doubted = self._with_doubted or self.arguments.fork()
        else:
            self.arguments.add(arguments, sighting)
            if sifted.doubts:
                self.unvouched.add(call, sifted.doubts)
        if self._with_doubted:
            self._with_doubted.add(arguments, sighting)
        tenant = record["tenant"] if record["tenant"] in self._peaks or len(self._peaks) < _MOST_TENANTS else None
        if tenant not in self._peaks:
            self._peaks[tenant] = {name: Peak(seconds) for name, seconds in PERIODS.items()}
            self._room.used += 15
        for peak in self._peaks[tenant].values():
            peak.add(moment)

    def _left_to(self, question: JsonObject) -> str | None:
        # One whose schema lists its values, as with `command: start`, is a choice among them.
        chosen = [[name] for name, shape in self.arguments.declared.items() if shape.keyword("enum")]
        parts = (part for part in _LEFT_TO if any(each["path"] not in chosen for each in question.get(part, ())))
        return next((_LEFT_TO[part] for part in parts), None)


@dataclass
class AgentUse:
    """One agent's calls."""

    name: str
    room: Room = field(default_factory=Room)
    tools: dict[str, ToolUse] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    recorded: int = 0
    first: float = math.inf
    last: float = 0

    @property
    def calls(self) -> int:
        """How many were learned from."""
        return sum(each.calls for each in self.tools.values())


class Usage:
    """All agents' calls. If there is no room for them all, those with the fewest calls are dropped whole."""

    def __init__(self, tools: dict[str, Tool]) -> None:
        self._tools = tools
        self.agents: dict[str, AgentUse] = {}
        self.dropped_calls = 0
        self._is_full = False

    def add(self, page: list[Sifted]) -> None:
        """Take in some calls."""
        for sifted in page:
            self._add(sifted)
        while len(self.agents) > 1 and sum(each.room.used for each in self.agents.values()) > _MOST_ENTRIES:
            quietest = min(self.agents.values(), key=lambda each: each.recorded)
            self.dropped_calls += self.agents.pop(quietest.name).recorded
            self._is_full = True  # An agent that came back would be judged by only its later calls.

    def _add(self, sifted: Sifted) -> None:
        record = sifted.call.record
        if not (agent := self.agents.get(name := record["principal"])):
            if self._is_full or len(self.agents) == MOST_AGENTS:
                self.dropped_calls += 1
                return
            agent = self.agents[name] = AgentUse(name)
        agent.recorded += 1
        tool, lack = self._tools.get(record["tool"]), "not_pinned"
        if not tool and is_local(record["tool"]):
            has_room = record["tool"] in agent.tools or len(agent.tools) < _MOST_TOOLS
            tool, lack = local.unpinned(record["tool"]) if has_room else None, "too_many_tools"
        if left_out := sifted.left_out if tool else lack:
            agent.left_out[left_out] += 1
        if tool and left_out in (None, "steered", "would_be_denied"):
            moment = datetime.fromisoformat(record["time"]).timestamp()
            agent.first, agent.last = min(agent.first, moment), max(agent.last, moment)
            if tool.name not in agent.tools:
                agent.tools[tool.name] = ToolUse(tool, agent.room)
            agent.tools[tool.name].add(sifted, moment)


def _sighting(sifted: Sifted) -> Sighting:
    question = sifted.call.question
    entries = [each for each in (*question["values"], *question["implied"]) if isinstance(each["value"], str)]
    vouched = {each["value"] for each in entries if not _VOUCHING.isdisjoint(each.get("origins", ()))}
    destinations = (each for each in entries if each["role"] == "destination" and each["value"])
    in_doubt = (each["value"] for each in destinations if not is_taken_as_prompted(each, question))
    is_chosen = sifted.is_approved or sifted.is_adopted
    return Sighting(
        sifted.is_approved,
        {*_texts_and_numbers(sifted.call.record.get("arguments"))},
        is_tainted=bool(question["session"].get("read_untrusted")) and not is_chosen,
        vouched=vouched,
        copied={*in_doubt} - vouched if "unknown_destination" in sifted.doubts else (),
        absolute={
            each["value"]: each["absolute"]
            for each in question.get("paths", ())
            if each["resolved"] and len(each["places"]) == 1 and not each["value"].startswith(("/", "~", "file:"))
        },
    )


def _texts_and_numbers(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_and_numbers(member)
    else:
        yield value
