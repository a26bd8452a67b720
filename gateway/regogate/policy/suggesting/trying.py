"""Judges a sample of the recorded calls: with the old policy to see what it allows, and with the new what it stops."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from regogate.ledger.audit.decisions import Selection
from regogate.policy import shipped
from regogate.policy.authoring.judge import Judge, Said
from regogate.policy.authoring.recorded import History, Recorded
from regogate.policy.bundle import SUGGESTED_PREFIX, Bundle
from regogate.policy.suggesting.plan import Plan
from regogate.policy.suggesting.report import OWN_RULES, Stop
from regogate.policy.suggesting.usage import Stratum
from regogate.policy.syntax import package_of
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import JsonObject

_MOST_CALLS, _BATCH = 3000, 50
_SETTINGS = {
    "mail/recipient_not_allowed": "mail.domains",
    "mail/value_not_mailable": "mail.kinds",
    "provenance/unknown_destination": "provenance.known_destinations",
    "provenance/unknown_link": "provenance.own_domains",
    **dict.fromkeys(
        ("provenance/unjudged_write", "provenance/unnamed_target", "provenance/not_requested"),
        "provenance.bounded or workspace.folders",
    ),
    "token_from_elsewhere": "tokens.receivers",
    "refunds": "refunds",
    "network": "network",
    "budgets": "budgets",
    "coding": "coding",
    "sql": "sql",
}
_OF_THE_GATEWAY = {
    "irreversible": "the tool's effect, if it can be undone after all",
    "limit_exceeded": "the limit that `regogate policy explain` shows for the example",
    "no_rule": "`allow` in the agent's data file",
}


@dataclass(frozen=True)
class _Member:
    plan: Plan
    tool: str
    is_learned: bool
    stratum: Stratum
    sampled: int


class Sample:
    """Some calls of each tool for each way in which they fared, so that a rare denial is not missed."""

    def __init__(self, plans: list[Plan], history: History, end: int) -> None:
        self._history, self._end = history, end
        strata = [
            (plan, name, use.learns_from_results if is_learned is None else is_learned, stratum)
            for plan in plans
            for name, use in plan.use.tools.items()
            for (is_learned, _), stratum in use.strata.items()
        ]
        each = max(_MOST_CALLS // (len(strata) or 1), 1)
        self._members = {
            call_id: _Member(*about, len(ids))
            for about in strata
            if (ids := about[-1].sample[:each])
            for call_id in ids
        }
        self.exemplars: dict[tuple[str, str], str] = {}
        """The id of one call that was learned from, by its agent's key and its tool."""

    async def note_other_allows(self, judge: Judge) -> None:
        """Tell each tool's plan which packages allow its calls, unless one of those calls has no rule."""
        allows: dict[tuple[str, str], set[str]] = {}
        async for member, call, said in self._judged(judge):
            if member.is_learned and member.tool in member.plan.tools:
                self.exemplars.setdefault(key := (member.plan.key, member.tool), call.record["call"])
                if isinstance(said, Refusal):
                    continue
                packages = {rule.partition("/")[0] for rule in said.rules.get("allow", ())}
                if said.effect != "deny" and not said.rules:  # An old folder does not say which.
                    packages = {"another package"}
                if said.effect != "deny" or [each.code for each in said.reasons] == ["no_rule"]:
                    allows.setdefault(key, set()).update(packages - {member.plan.package} or {""})
        for member in self._members.values():
            if (found := allows.get((member.plan.key, member.tool))) and "" not in found:
                member.plan.tools[member.tool].allowed_by = tuple(sorted(found))

    async def stops(self, judge: Judge, bundle: Bundle) -> dict[str, list[Stop]]:
        """Return the rules that stop calls which ran, by their agent's key."""
        found: dict[tuple[str, ...], Stop] = {}
        weights: dict[tuple[str, ...], Counter[str]] = {}
        async for member, call, said in self._judged(judge):
            ruling = call.would_be(said)
            for rule in ruling.causes if ruling.effect != "allow" else ():
                if rule.startswith(SUGGESTED_PREFIX) and not (member.is_learned or member.plan.is_earlier):
                    continue  # These were meant not to fit.
                # For a tool that is left to a package, the mend is not to allow it.
                cause = (rule == "no_rule" and member.plan.use.tools[member.tool].left_to) or rule
                key: tuple[str, ...] = member.plan.key, ruling.effect, rule, cause
                if key not in found:
                    found[key] = Stop(rule, ruling.effect, _what_to_edit(cause, bundle), example=call.record["call"])
                found[key].is_exact &= member.sampled == member.stratum.calls
                weights.setdefault(key, Counter())[member.tool] += 1000 * member.stratum.calls // member.sampled
        by_agent: dict[str, list[Stop]] = {}
        for key, stop in sorted(found.items()):
            stop.calls, stop.tools = round(weights[key].total() / 1000), sorted(weights[key])
            by_agent.setdefault(key[0], []).append(stop)
        return by_agent

    def questions(self, plan: Plan) -> dict[str, JsonObject]:
        """Return the input of one call of each of an agent's tools."""
        ids = [call_id for (key, _), call_id in self.exemplars.items() if key == plan.key]
        return {call.record["tool"]: call.question for page in self._pages(ids) for call in page}

    async def _judged(self, judge: Judge) -> AsyncIterator[tuple[_Member, Recorded, Said]]:
        for page in self._pages(sorted(self._members)):
            for call, said in zip(page, await judge.decide_all([call.question for call in page]), strict=True):
                yield self._members[call.record["call"]], call, said

    def _pages(self, ids: list[str]) -> Iterator[list[Recorded]]:
        for start in range(0, len(ids), _BATCH):
            selection, after = Selection(calls=ids[start : start + _BATCH]), 0
            while after < self._end:
                page, after = self._history.page(selection, after, self._end)
                yield page


def _what_to_edit(rule: str, bundle: Bundle) -> str:
    if rule == OWN_RULES:
        return "a package of your own, to allow or hold just the commands that you mean"
    package, _, code = rule.partition("/")
    if package.startswith(SUGGESTED_PREFIX):
        return f"regogate/settings/suggested/{package.removeprefix(SUGGESTED_PREFIX)}/data.yaml"
    by_code = (setting for name, setting in _SETTINGS.items() if not code and name.endswith(f"/{rule}"))
    if setting := _SETTINGS.get(rule) or _SETTINGS.get(package) or next(by_code, None):
        return f"{setting} in {shipped.SETTINGS}"
    policy = {name: text for name, text in bundle.modules.items() if package_of(text)[:2] == ["regogate", "policy"]}
    own = {name: text for name, text in policy.items() if not code or package_of(text)[-1] == package}
    files = [name for name, text in own.items() if f'"{code or rule}"' in text] or ([*own] if code else [])
    return _OF_THE_GATEWAY.get(rule) or ", ".join(files) or "nothing: the gateway itself does this"
