"""The path of a call. Every entry, be it HTTP, MCP, a permit or the last approval, goes through `Gate.run`.

Invariants:
- Only a well-formed allow or a completed approval leads to a `Permit`, and only once it is on disk.
- Policy, approvers and the executor, or a local tool's caller, get the same `Action`.
- Nothing is recorded or answered before it is tokenized, and no token leaves before its value is stored.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from regogate.core import budgets
from regogate.core.call import Call, Permit, Prepared
from regogate.core.disclosure import Disclosure, SafeCase, SafeOutcome, log_withheld
from regogate.core.executors.dispatch import Executors
from regogate.core.following import CANCELLED, Cancelled
from regogate.core.outcomes import OutcomeRecorder
from regogate.core.preparation import Preparer
from regogate.core.question import Decision, PolicyServer
from regogate.core.resources import Resources
from regogate.core.retries.joining import Joiner
from regogate.core.verdicts import VerdictRecorder
from regogate.ledger.store import Unavailable
from regogate.protocol import wire
from regogate.protocol.calls import STILL_RUNNING, Answer, Reason, Refusal
from regogate.protocol.errors import Conflict
from regogate.protocol.execution import Outcome, Progress
from regogate.protocol.permits import PermitAnswer
from regogate.runtime.metrics import Metrics
from regogate.runtime.spans import Spans, Stage

log = logging.getLogger(__name__)

_INTERNAL_ERROR = Reason(code="internal_error", message="The gateway hit an internal error. Tell the user.")
NOT_DELIVERED = Reason(code="permit_not_delivered", message="The permit never reached its caller, so nothing ran.")
_MOST_JUDGEMENTS = 5


@dataclass
class Gate:
    """Judges, records and dispatches calls."""

    preparer: Preparer
    joiner: Joiner
    resources: Resources
    policy: PolicyServer
    disclosure: Disclosure
    verdicts: VerdictRecorder
    executors: Executors
    outcomes: OutcomeRecorder
    metrics: Metrics
    spans: Spans

    async def run(self, call: Call, on_dispatch: Callable[[], None]) -> Answer:
        """Take a call down the path. Raises `Conflict` or `Unavailable` only if nothing ran."""
        async with AsyncExitStack() as until_the_outcome:
            permit = await self.authorize(call, until_the_outcome)
            if isinstance(permit, Answer):
                is_newly_held = permit.status == "pending" and permit.id == call.id
                if is_newly_held and call.follower and call.follower.has_cancelled:
                    return await self.verdicts.withdraw(permit)
                return permit
            if call.local:
                return await self._hand_out(permit)
            on_dispatch()
            with self._stage("execute"):
                outcome = await self._execute(permit)
            with self._stage("finish"):
                return await self.complete(permit, outcome)

    async def authorize(self, call: Call, until_the_outcome: AsyncExitStack) -> Permit | Answer:
        """Judge a call and record the verdict. Returns a permit if it is to run now, or else its answer."""
        prepared, refusal = Prepared(call), None
        try:
            with self._stage("validate"):
                prepared = self.preparer.with_tool(prepared)
                prepared = await self.preparer.with_action(prepared)
                # Any retry is found when its verdict is recorded. This one need not wait for a turn or a back end.
                if (
                    prepared.tool
                    and prepared.tool.waits_before_policy
                    and (earlier := await self.joiner.join(prepared))
                ):
                    return earlier
            if prepared.hashes and prepared.hashes.resource:
                await until_the_outcome.enter_async_context(self.resources.turn(prepared.hashes.resource))
            with self._stage("facts"):
                prepared = await self.preparer.with_facts(prepared)
        except Exception as error:
            refusal = _as_a_refusal(call, error)

        for _ in range(_MOST_JUDGEMENTS):  # One, unless the allowlist has changed since this gateway last read it.
            judged = (prepared, refusal, None) if refusal else await self._ask_policy(prepared)
            if recorded := await self._record(*judged):
                return recorded
        raise Unavailable("the allowlist kept changing while the call was judged")

    async def complete(self, permit: Permit, outcome: Outcome, *, is_closed: bool = False) -> Answer:
        """Record how a permitted call ended. The action has happened, so this goes on until the store takes it.

        `is_closed` says that it was given up or settled before its local caller reported.
        """
        call_id, safe = permit.stored.id, None
        while True:
            try:
                safe = safe or await self.disclosure.outcome(permit.prepared, permit.action, outcome)
                if is_closed:
                    return await self.outcomes.add_late_report(permit.stored, safe)
                return await self.outcomes.record(permit, safe)
            except Unavailable as error:
                self.metrics.store_failures.inc()
                log.error("%s: %s, but not yet recorded: %s", call_id, outcome.status, error)
                await asyncio.sleep(0.5)
            except Conflict:  # A commit that reported a failure had landed after all.
                return Answer(id=call_id, status="running", reasons=[STILL_RUNNING])
            except Exception as error:
                if safe == (withheld := SafeOutcome.withheld(outcome, error)):
                    raise
                log_withheld(f"{call_id}: its result is withheld", error)
                safe = withheld

    async def _ask_policy(self, prepared: Prepared) -> tuple[Prepared, Decision | Refusal, str | None]:
        call = prepared.call
        try:
            with self._stage("policy"):
                prepared, policy_input = await self.preparer.with_origins(prepared)
                said, revision = await self.policy.decide(policy_input)
                # Afterwards, so that a decision by a policy that has just lost a budget does not count.
                refusal = await budgets.refusal_if_lost(self.policy, call.session)
        except Exception as error:
            return prepared, _as_a_refusal(call, error), None
        if call.follower and call.follower.has_cancelled and said.effect != "deny":
            refusal = Refusal(CANCELLED.code, CANCELLED.message)
        if refusal:  # The verdict is not policy's.
            return prepared._replace(policy_input=None), refusal, None
        return prepared, said, revision

    async def _record(
        self, prepared: Prepared, said: Decision | Refusal, revision: str | None
    ) -> Permit | Answer | None:
        with self._stage("record"):
            try:
                return await self.verdicts.record(prepared, await self.disclosure.case(prepared, said, revision))
            except (Conflict, Unavailable):
                raise
            except Exception as error:
                log_withheld(f"{prepared.call.id}: denied", error)
                return await self.verdicts.record(prepared, SafeCase.withheld(prepared, error))

    async def _hand_out(self, permit: Permit) -> Answer:
        """Leave running the tool to the caller, whose report goes to `complete`."""
        if permit.prepared.call.arrival.has_hung_up:
            return await self.complete(permit, Outcome(status="failed", reasons=[NOT_DELIVERED]))
        paths = permit.action.paths
        looked_at = paths if permit.released and paths and paths.is_answered else None
        return PermitAnswer(id=permit.stored.id, status="permitted", arguments=permit.action.given(), paths=looked_at)

    async def _execute(self, permit: Permit) -> Outcome:
        try:
            if not (follower := permit.prepared.call.follower):
                return await self.executors.run(permit)
            on_progress = partial(self._pass_on, permit, follower.on_progress) if follower.on_progress else None
            # A write that has left goes on: half of one is worse, and its true outcome must be recorded.
            async with follower.unless_cancelled(even_midway=not permit.action.tool.writes):
                return await self.executors.run(permit, on_progress)
        except Cancelled:
            return Outcome(status="failed", reasons=[CANCELLED])
        except Exception:
            log.exception("%s: internal error while running", permit.stored.id)
            return Outcome(status="unknown", reasons=[_INTERNAL_ERROR])

    async def _pass_on(self, permit: Permit, tell: Callable[[Progress], None], frame: bytes) -> None:
        """Tell the client of progress. A notice that can't be made safe is dropped, and the call goes on."""
        try:
            progress = Progress.model_validate(wire.with_floats(wire.loads(frame)))
            tell(await self.disclosure.progress(permit, progress))
        except Exception as error:
            log_withheld(f"{permit.stored.id}: a notice of progress is withheld", error)

    def _stage(self, name: str) -> Stage:
        return Stage(self.metrics.stage[name].observe, self.spans, name)


def _as_a_refusal(call: Call, error: Exception) -> Refusal:
    """Any error denies the call, unless it says that no verdict can be recorded."""
    if isinstance(error, Conflict | Unavailable):
        raise error
    if isinstance(error, Refusal):
        return error
    log.error("%s: denied after an internal error", call.id, exc_info=error)
    return Refusal(_INTERNAL_ERROR.code, _INTERNAL_ERROR.message)
