"""A private OPA that judges many inputs at a time, as the gateway would judge each."""

import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, cast

import aiohttp
import orjson

from regogate.config import PolicyConfig
from regogate.core.decision import Case, State, Verdict, decide, hides_the_object, to_reserve
from regogate.core.question import Decision, Effect, Limit, Observed, described
from regogate.identity.callers import Principal
from regogate.ledger.counters import Claim
from regogate.policy.authoring import partial
from regogate.policy.authoring.local_names import hook_of
from regogate.policy.bundle import Bundle
from regogate.policy.client import Policy, decision_in
from regogate.policy.managed import OpaProcess, short_scratch_folder
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.errors import RegogateError
from regogate.protocol.permits import Context
from regogate.protocol.wire import Json, JsonObject
from regogate.runtime.metrics import Metrics
from regogate.tools.syntax import Syntax
from regogate.tools.tool import Tool
from regogate.tools.values import ValueEntry

Said = Decision | Refusal

_PATIENCE_SECONDS = 120
_MANY = """
package many

answers := [{"result": result | result := data.regogate.decision with input as question} | some question in input]

fired := [found | some question in input; found := _fired with input as question]

_fired := {
	"stops": {[name, head, _code(entry)] |
		some head in ["deny", "hold"]
		some name
		entries := data.regogate.policy[name][head]
		some entry in entries
	},
	"vouchers": {name | some name; "target" in data.regogate.policy[name].vouch},
	"applies": [true | data.regogate.provenance.applies] != [],
}

_code(entry) := entry.code if is_string(entry.code)

else := json.marshal(entry)
"""
_BATCH = 250
_ROOMY_BYTES, _BYTES_PER_CHARACTER = 52 * 10**6, 50
_RANKS = {"deny": 0, "hold": 1, "allow": 2}
# All of `input.call` is unknown: OPA would take a part of it that is reached by a computed key for empty.
_OF_A_CALL = [
    f"input.{name}"
    for name in ("call", "values", "implied", "paths", "defaults", "as_sent", "session", "now", *Syntax._fields)
]
_OF_A_CONTEXT = [f"input.local.{name}" for name in Context.model_fields if name != "hook"]


class _HungUp(RegogateError):
    """OPA closed the connection with no answer."""


@dataclass(frozen=True)
class Ruling:
    """A verdict, with only what is fit to print: no message, which could quote a real value."""

    effect: Effect
    reasons: tuple[str, ...]
    needs: tuple[tuple[str, int], ...] = ()
    """For a hold, how many people of each role."""
    detail: str | None = field(default=None, compare=False)
    limits: Sequence[Limit] = field(default=(), compare=False)
    stops: Sequence[str] = field(default=(), compare=False)
    """The denials or holds behind policy's own decision, each as `package/code`."""
    observed: Observed | None = field(default=None, compare=False)
    would: "Ruling | None" = field(default=None, compare=False)
    """If anything about the call is only observed: the verdict with all of it enforced."""
    reserves: Sequence[Claim] = field(default=(), compare=False)
    """What the call counts against if it runs."""

    @classmethod
    def of(
        cls,
        said: Said,
        tool_effect: str = "write",
        *,
        missing: bool = False,
        values: Sequence[ValueEntry] = (),
        used: Mapping[str, int] | None = None,
        counter: Callable[[Limit], str] = lambda limit: limit.name,
    ) -> Self:
        """Return what the gateway makes of OPA's answer. Limits apply only if `used` says how their counters stand."""
        if isinstance(said, Refusal):
            return cls("deny", (said.reason.code,), detail=said.detail or said.reason.message)

        def case_of(decision: Decision) -> Case:
            limits = () if used is None else limits_in(decision, missing=missing)
            claims = [limit.claim(counter(limit), None, "a limit") for limit in limits]
            unobserved = case_of(decision.would) if decision.would else None
            return Case(decision, claims, tool_effect, values, missing, unobserved=unobserved)

        return cls._of_case(case := case_of(said), decide(case, State(used or {})))

    @classmethod
    def _of_case(cls, case: Case, verdict: Verdict) -> Self:
        said = case.decision
        return cls(
            cast(Effect, verdict.effect),
            tuple(each.code for each in verdict.reasons),
            tuple(sorted(verdict.needs.items())),
            verdict.detail,
            limits_in(said, missing=case.is_missing),
            stops_in(said.rules),
            said.observed,
            cls._of_case(case.unobserved, verdict.would) if case.unobserved and verdict.would else None,
            to_reserve(case, verdict),
        )

    @property
    def enforced(self) -> "Ruling":
        """The verdict with nothing observed."""
        return self.would or self

    @property
    def causes(self) -> tuple[str, ...]:
        """Each reason as `package/code`, or as its code if no package gave it."""
        by_code = {code: [rule for rule in self.stops if rule.partition("/")[2] == code] for code in self.reasons}
        return tuple(cause for code, rules in by_code.items() for cause in rules or [code])

    @property
    def is_error(self) -> bool:
        """Whether it is a denial only because policy could not be evaluated."""
        return any(code in ("policy_error", "policy_undefined") for code in self.reasons)

    def is_looser_than(self, other: "Ruling") -> bool:
        """Whether it lets more through, or waits for fewer people."""
        if self.effect == other.effect:
            return any(dict(self.needs).get(role, 0) < quorum for role, quorum in other.needs)
        return _RANKS[self.effect] > _RANKS[other.effect]

    def as_json(self) -> JsonObject:
        """Return it for a script."""
        return {"effect": self.effect, "reasons": list(self.reasons), "needs": dict(self.needs)}

    def __str__(self) -> str:
        people = " and ".join(f"{quorum} {role}" for role, quorum in self.needs)
        whom = f" for {people}" if people not in ("", "1 approver") else ""
        return self.effect + whom + (f" ({', '.join(self.reasons)})" if self.reasons else "")


def limits_in(decision: Decision, *, missing: bool) -> Sequence[Limit]:
    """Return the limits that the gateway takes from a decision."""
    return () if hides_the_object(decision, is_missing=missing) else decision.limits


def every_limit(said: Decision | Ruling) -> list[Limit]:
    """Return the limits that a call meets, observed or not."""
    return [*said.limits, *(said.would.limits if said.would else ())]


def stops_in(rules: Mapping[Effect, list[str]]) -> list[str]:
    """Return the denials and holds among the `rules` of a decision or a record. An allow may quote a real value."""
    return [*rules.get("deny", ()), *rules.get("hold", ())]


@dataclass(frozen=True)
class Sets:
    """What the packages say of one input, of which the decision shows only a part."""

    stops: frozenset[tuple[str, ...]] = frozenset()
    """The package, the set and the code of each denial and hold."""
    vouchers: frozenset[str] = frozenset()
    """The packages that bound it."""
    applies: bool = True
    """Whether the provenance rules do."""


@dataclass(frozen=True)
class Judge:
    """Made by `judging`."""

    http: aiohttp.ClientSession
    policy: Policy

    async def decide(self, question: JsonObject) -> Said:
        """Return the answer to one input."""
        try:
            return (await self.policy.decide(question))[0]
        except Refusal as refusal:
            if refusal.reason.code == "policy_unreachable":  # That would say nothing about the policy.
                raise RegogateError(f"OPA failed: {refusal.detail}") from None
            return refusal

    async def decide_all(self, questions: Sequence[JsonObject], *, strict: bool = True) -> list[Said]:
        """Return an answer to each input. Unless `strict`, an error in a built-in only keeps its rule from firing."""
        status, answer = await self.post(
            f"data/many/answers?strict-builtin-errors={json.dumps(strict)}", {"input": questions}
        )
        if status != 200:  # One error spoils them all.
            return [await self.decide(question) for question in questions]
        return [_said(each) for each in answer["result"]]

    async def fired_for_all(self, questions: Sequence[JsonObject], batch: int = _BATCH) -> list[Sets]:
        """Return what fires for each input. For one on which a rule fails, nothing does."""
        found: list[Sets] = []
        for start in range(0, len(questions), batch):
            status, answer = await self.post("data/many/fired", {"input": (some := questions[start : start + batch])})
            if status != 200:  # One error spoils them all.
                found += await self.fired_for_all(some, 1) if len(some) > 1 else [Sets()]
                continue
            for each in answer["result"]:
                found.append(Sets(frozenset(map(tuple, each["stops"])), frozenset(each["vouchers"]), each["applies"]))
        return found

    async def ways(
        self, query: str, tool: Tool, also_unknown: Sequence[str] = (), agent: Principal | None = None
    ) -> list[list[JsonObject]] | None:
        """Return each list of conditions under which a query holds for a call of the tool, if OPA can tell."""
        known = {"tool": described(tool)} | ({"principal": {"id": agent.id, "tenant": agent.tenant}} if agent else {})
        of_the_caller = "input.principal.permissions" if agent else "input.principal"
        unknowns = [*_OF_A_CALL, of_the_caller, *also_unknown]
        if tool.is_local:
            known["local"], unknowns = {"hook": hook_of(tool.name)}, [*unknowns, *_OF_A_CONTEXT]
        body = {"query": query, "input": known, "unknowns": unknowns}
        try:
            status, answer = await self.post("compile", body)
        except _HungUp:  # OPA 1.17 panics at a negated `every`, and goes on serving.
            return None
        return partial.ways(answer["result"], tool) if status == 200 else None

    async def post(self, path: str, body: JsonObject) -> tuple[int, Json]:
        """Return the status and the body of OPA's reply."""
        try:
            async with self.http.post(f"http://opa/v1/{path}", data=wire.dumps(body)) as response:
                return response.status, orjson.loads(await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            kind = _HungUp if isinstance(error, aiohttp.ServerDisconnectedError) else RegogateError
            raise kind(f"OPA failed ({type(error).__name__})") from None


def _said(answer: JsonObject) -> Said:
    try:
        return decision_in(answer)
    except Refusal as refusal:
        return refusal


@asynccontextmanager
async def judging(bundle: Bundle, opa: Path, *, observing: bool = False, roomy: bool = False) -> AsyncIterator[Judge]:
    """Run OPA with `bundle`, on a socket that only this user can reach. Unless `observing`, it enforces everything.

    If `roomy`, it takes about 15 MB more, and so spends less time on collecting garbage.
    """
    heap = _ROOMY_BYTES + _BYTES_PER_CHARACTER * sum(map(len, bundle.files.values()))
    environment = {"GOGC": "off", "GOMEMLIMIT": str(heap)} if roomy else {}
    bundle = bundle if observing else bundle.enforced
    async with AsyncExitStack() as stack:
        enter, scratch = stack.enter_async_context, Path(stack.enter_context(short_scratch_folder()))
        (scratch / "policy.tar.gz").write_bytes(replace(bundle, signatures=None).archive)
        (scratch / "many").mkdir()
        (scratch / "many/.manifest").write_text('{"roots": ["many"]}')
        (scratch / "many/many.rego").write_text(_MANY)
        socket = scratch / "opa.sock"
        command = [opa, "run", "--server", "--skip-version-check", "--log-level=error", "--addr", f"unix://{socket}"]
        command += ["--bundle", scratch / "policy.tar.gz", "--bundle", scratch / "many"]
        output = stack.enter_context((scratch / "opa.log").open("wb"))
        process = await enter(OpaProcess("OPA", list(map(str, command)), environment, output))
        timeout = aiohttp.ClientTimeout(total=_PATIENCE_SECONDS)
        http = await enter(aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(socket)), timeout=timeout))

        async def is_up() -> bool:
            try:
                async with http.get("http://opa/health") as response:
                    return response.ok
            except aiohttp.ClientError:
                return False

        await process.until(is_up)
        settings = PolicyConfig(timeout_seconds=_PATIENCE_SECONDS)
        yield Judge(http, await enter(Policy(f"unix://{socket}", None, settings, Metrics())))
