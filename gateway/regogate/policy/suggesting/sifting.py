"""Says of each recorded call whether rules may be learned from it."""

import json
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from regogate.ledger.audit.decisions import Fate
from regogate.policy import shipped
from regogate.policy.authoring.judge import Judge, judging
from regogate.policy.authoring.recorded import History, Recorded
from regogate.policy.authoring.workspace import Workspace
from regogate.policy.bundle import SUGGESTED_PREFIX, Bundle
from regogate.privacy.vault.eraser import ERASED
from regogate.protocol import wire
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.inquiry import ASKERS

_UNJUDGED = "unjudged_write"
_NO_SIGN_OF_STEERING = frozenset({_UNJUDGED, "after_refusal"})
_ONLY_ITS_DESTINATION = frozenset({"unknown_destination", _UNJUDGED})
_UNLISTED_DOMAIN = "mail/recipient_not_allowed"
"""The shipped list has only example domains, so at first this denial says little about a call. It stays in force."""
_BATCH = 50
_DECISION, _QUERY = (
    "regogate/decision.rego",
    """
package regogate

holds := [codes |
	some question in input
	codes := {entry.code | some entry in data.regogate.policy.provenance.hold} with input as question
]
""",
)


@dataclass(frozen=True, slots=True)
class Sifted:
    """A recorded call, and what may be made of it."""

    call: Recorded
    left_out: str | None = None
    """Why nothing is learned from it: its status, `like_rejected`, `would_be_denied`, `erased` or `steered`."""
    is_approved: bool = False
    """Whether a person chose this very call, so that it is no stray."""
    is_adopted: bool = False
    doubts: tuple[str, ...] = ()
    """The codes for which the provenance rules would hold it."""

    @property
    def is_only_its_destination_in_doubt(self) -> bool:
        """Whether it is left out for nothing but where it went, as mail to each customer's own address is."""
        return self.left_out == "steered" and _ONLY_ITS_DESTINATION.issuperset(self.doubts)


class Sieve:
    """Made by `sifting`. `adopted` has the tools and the calls that are learned from even if they were steered."""

    def __init__(self, history: History, judge: Judge, adopted: Collection[str]) -> None:
        self._history, self._judge, self._adopted, self._rejected = history, judge, adopted, history.rejected()
        self.unmet = set(adopted)
        """Those of `adopted` that no call has matched."""

    async def sift(self, calls: list[Recorded]) -> list[Sifted]:
        """Return each call with what may be made of it."""
        fates = self._history.fates(calls)
        sifted = [self._by_its_fate(call, fates.get(call.record["call"])) for call in calls]
        suspects = [place for place, each in enumerate(sifted) if _needs_the_rules(each)]
        for start in range(0, len(suspects), _BATCH):
            places = suspects[start : start + _BATCH]
            questions = [_as_if_prompted(calls[place].question) for place in places]
            status, answer = await self._judge.post("data/regogate/holds", {"input": questions})
            if status != 200:
                raise RegogateError("OPA failed to apply the provenance rules; `regogate policy check` may say why")
            for place, codes in zip(places, answer["result"], strict=True):
                left_out = None if _NO_SIGN_OF_STEERING.issuperset(codes) else "steered"
                doubts = sorted({*codes} - {"after_refusal"}) or sifted[place].doubts
                sifted[place] = replace(sifted[place], left_out=left_out, doubts=tuple(doubts))
        return sifted

    def _by_its_fate(self, call: Recorded, fate: Fate | None) -> Sifted:
        record, question = call.record, call.question
        is_adopted = record["tool"] in self._adopted or record["call"] in self._adopted
        if is_adopted:
            self.unmet -= {record["tool"], record["call"]}
        if not fate or fate.status not in ("succeeded", "running", "unknown") or not fate.was_dispatched:
            return Sifted(call, fate.status if fate else "unknown")
        is_approved = record["verdict"] == "hold"
        is_refused = fate.identity in self._rejected or any("refused" in each["origins"] for each in _traced(question))
        if is_refused and not is_approved:
            return Sifted(call, "like_rejected")
        if ERASED.encode() in wire.dumps(question["call"]):
            return Sifted(call, "erased")
        if _would_be_denied(record):
            return Sifted(call, "would_be_denied")
        if is_approved or record["call"] in self._adopted:
            return Sifted(call, is_approved=True)
        if is_adopted:
            return Sifted(call, is_adopted=True)
        is_unvouched = _is_tainted(question) and question["tool"]["effect"] != "read" and _is_plain(question)
        return Sifted(call, doubts=(_UNJUDGED,) * is_unvouched)


@asynccontextmanager
async def sifting(workspace: Workspace, history: History, adopted: Collection[str]) -> AsyncIterator[Sieve]:
    """Run this release's provenance rules for every agent, with the lists of the policy's own settings."""
    settings = workspace.bundle.settings
    given = settings["provenance"] if isinstance(settings.get("provenance"), dict) else {}
    forced = {"provenance": given | {"mode": "default", "standing": ["*"]}, "observe": {}, "suggested": {}}
    files = {**Bundle.from_folder(shipped.FOLDER).files} | {
        _DECISION: _QUERY,
        shipped.SETTINGS: json.dumps(settings | forced, ensure_ascii=False),
    }
    async with judging(Bundle(files), workspace.opa) as judge:
        yield Sieve(history, judge, adopted)


def _would_be_denied(record: JsonObject) -> bool:
    """An earlier suggestion's denials don't count, since its agent only gets files to compare with."""
    would = record.get("would", {})
    if would.get("verdict") != "deny" or [each["code"] for each in would["reasons"]] == ["no_rule"]:
        return False
    rules = would.get("rules", {}).get("deny")
    return not rules or not all(rule.startswith(SUGGESTED_PREFIX) or rule == _UNLISTED_DOMAIN for rule in rules)


def _traced(question: JsonObject) -> list[JsonObject]:
    return [each for each in (*question["values"], *question["implied"]) if "origins" in each]


def _is_tainted(question: JsonObject) -> bool:
    return bool(question["session"].get("read_untrusted"))


def _is_plain(question: JsonObject) -> bool:
    return not question["session"].get("opened_by")


def _needs_the_rules(sifted: Sifted) -> bool:
    question = sifted.call.question
    if sifted.left_out or sifted.is_approved or sifted.is_adopted or not _is_tainted(question):
        return False
    if not _is_plain(question):
        return bool(_traced(question)) or question["tool"]["effect"] != "read"
    return any(
        "untrusted" in each["origins"] or each.get("echoes") or each["kind"] in ("secret", "card")
        for each in _traced(question)
    )


def is_taken_as_prompted(entry: JsonObject, question: JsonObject) -> bool:
    """Whether a value was in no untrusted text, and the user may have named it or left it to the agent.

    The gateway can't see a plain key's prompt. A request such as "book a room" leaves the target to the agent.
    """
    if "untrusted" in entry.get("origins", ["untrusted"]):
        return False
    is_left_open = entry["role"] in ("target", "object") and ASKERS.isdisjoint(entry["origins"])
    return _is_plain(question) or (is_left_open and bool(question["session"].get("asks_for_tool")))


def _as_if_prompted(question: JsonObject) -> JsonObject:
    def named(entry: JsonObject) -> JsonObject:
        if not is_taken_as_prompted(entry, question):
            return entry
        return entry | {"origins": [*entry["origins"], "operator"], "requested": True}

    return question | {part: [*map(named, question[part])] for part in ("values", "implied")}
