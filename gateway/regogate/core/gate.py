"""The path of a call. Every entry, be it HTTP, MCP or the last approval, goes through `Gate._path`.

Invariants:
- Only a well-formed allow or a completed approval leads to a `Permit`, and only once it is on disk.
- Policy, approvers and the executor get the same `Action`, which is never changed after `prepare`.
- Nothing is recorded or answered before it is tokenized, and no token leaves before its value is stored.
- The path runs in a task of its own, so a client that hangs up cancels nothing.
"""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace

from regogate.config import Limits
from regogate.core import aliases, retries
from regogate.core.call import Call, Permit, identity_of
from regogate.core.disclosure import Disclosure, SafeOutcome, SafeVerdict
from regogate.core.dispatch import Executors
from regogate.core.ledger import Ledger
from regogate.core.lifecycle import Conflict
from regogate.core.passes import STALE
from regogate.identity.directory import ResultForbidden, Session
from regogate.identity.seen import AGENT
from regogate.ledger.store import Unavailable
from regogate.policy import decision
from regogate.policy.client import Policy
from regogate.policy.decision import Verdict
from regogate.privacy.names import Unscanned
from regogate.privacy.vault.service import Vault
from regogate.protocol.calls import UNFINISHED, Answer, Reason, Refusal
from regogate.protocol.execution import Outcome
from regogate.runtime.metrics import Metrics
from regogate.runtime.spans import Spans, Stage
from regogate.sessions.admission import Admission, Overloaded
from regogate.sessions.provenance import inquiry
from regogate.sessions.provenance.tracer import Tracer
from regogate.tools.arguments import Action, prepare
from regogate.tools.catalog import Catalog

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_INTERNAL_ERROR = Reason(code="internal_error", message="The gateway hit an internal error. Tell the user.")
_STILL_RUNNING = Reason(code="still_running", message="The call is still running. Do not send it again.")
_REPLAYED = (
    "Nothing ran for this request: it repeats an earlier call, {}, and was taken for a retry of it. "
    "This answer is that call's."
)


@dataclass
class Gate:
    """Judges, records and dispatches calls."""

    catalog: Catalog
    executors: Executors
    policy: Policy
    vault: Vault
    disclosure: Disclosure
    tracer: Tracer
    ledger: Ledger
    admission: Admission
    metrics: Metrics
    spans: Spans
    limits: Limits
    _tasks: set[asyncio.Task[Answer]] = field(default_factory=set)
    _stopping: bool = False

    def __post_init__(self) -> None:
        self.metrics.in_flight.set_function(lambda: len(self._tasks))

    async def _path(self, call: Call, dispatched: asyncio.Future[None]) -> Answer:
        async with AsyncExitStack() as until_the_outcome:
            try:
                with self._stage("validate"):
                    call.action = action = await self._by_own_ids(call, await self._action(call))
                    if earlier := await self.ledger.replay(call):
                        return earlier
                if resource := call.resource(self.disclosure.keyring):
                    await until_the_outcome.enter_async_context(
                        self.ledger.resources.turn(resource, self.limits.answer_seconds)
                    )
                with self._stage("facts"):
                    call.facts = facts = await self.executors.facts(call.grant, action, approved=bool(call.approved))
                    aliases.require_resolved(action, facts)
                with self._stage("policy"):
                    values, call.history = await self.tracer.trace(call.session, aliases.swapped(action.values))
                    call.action = action = replace(action, values=(values := aliases.swapped(values)))
                    history = inquiry.history(call.history)
                    call.policy_input = decision.policy_input(call.session, action, facts, history, time.time())
                    said, revision = await self.policy.decide(call.policy_input)
                    verdict = decision.verdict(
                        said, revision, action.tool.definition.effect, values, missing=None in facts.values()
                    )
            except Refusal as refusal:
                verdict = Verdict.refused(refusal)
            except (Conflict, Unavailable):
                raise
            except Exception:
                log.exception("%s: denied after an internal error", call.id)
                verdict = Verdict("deny", [_INTERNAL_ERROR])

            with self._stage("record"):
                permit = await self._record(call, verdict)
            if isinstance(permit, Answer):
                return permit

            dispatched.set_result(None)
            with self._stage("execute"):
                outcome = await self._run(permit)
            with self._stage("finish"):
                return await self._finish(call, permit, outcome)

    async def submit(self, call: Call) -> Answer:
        """Take a call down the path. Raises `Overloaded`, `Conflict` or `Unavailable` only if nothing ran.

        The caller must send the answer at once. If its client hangs up first, it must cancel this.
        """
        answer = await self._answered(call)
        may_be_unread = answer.replayed or (call.tool and call.tool.writes and answer.status != "denied")
        is_heard = not (call.approved or self._is_late(call) or call.arrival.has_hung_up)
        if may_be_unread and answer.status not in UNFINISHED and is_heard:
            self.ledger.deliveries.note(call.session.id, answer.id, answer.status)
        return answer.model_copy(update={"guidance": _REPLAYED.format(answer.id)}) if answer.replayed else answer

    async def repeat(self, session: Session, call_id: str) -> Answer | None:
        """Run the request that was taken for a retry of a call after all, once, unless that call is still open."""
        if not (request := await self.ledger.retried(session, call_id)):
            return None
        earlier = await self.ledger.collect(session, call_id, by_id=False)
        key = None if earlier and earlier.status in UNFINISHED else retries.key_for_repeating(call_id)
        return await self.submit(Call(session, request, key))

    async def _answered(self, call: Call) -> Answer:
        if self._stopping:
            raise Overloaded("The gateway is stopping. Nothing ran; try again shortly.")
        if not call.approved:  # An agent that fills its own share must not shut out its approvers.
            self.admission.enter(call.principal.id)
        deadline = time.monotonic() + self.limits.answer_seconds
        dispatched = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._accounted(call, dispatched))
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        await asyncio.wait([task], timeout=self.limits.answer_seconds)
        if not task.done():
            # `running` is a promise that the call is on record, so a verdict is always waited for.
            await asyncio.wait([task, dispatched], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            return Answer(id=call.id, status="running", reasons=[_STILL_RUNNING])
        answer = task.result()
        if answer.replayed and answer.status == "running" and not answer.is_accepted:
            with suppress(Unavailable, Overloaded):
                later = await self.look_up(call.session, answer.id, deadline - time.monotonic(), by_id=False)
                return (later or answer).model_copy(update={"replayed": True})
        return answer

    async def look_up(self, session: Session, call_id: str, wait: float, *, by_id: bool = True) -> Answer | None:
        """Return one of the session's calls, waiting up to `wait` seconds for it to finish.

        That its back end has accepted it ends the wait too, but once, so that a client that polls does not spin.
        """
        deadline, knows = time.monotonic() + wait, False
        with self.admission.place(session.principal.id):
            while True:
                with self.ledger.records.watching(call_id) as changed:
                    answer, left = await self.ledger.collect(session, call_id, by_id=by_id), deadline - time.monotonic()
                    if answer and answer.is_accepted and not knows:
                        knows = by_id and not await self.ledger.tell_of_acceptance(session, call_id)
                        left = left if knows else 0
                    if not answer or answer.status not in UNFINISHED or left <= 0 or self._stopping:
                        return await self._if_permitted(session, answer) if answer else None
                    with suppress(TimeoutError):
                        # Nothing tells us of a change that another gateway makes.
                        await asyncio.wait_for(
                            changed.wait(), min(left, _POLL_SECONDS) if self.ledger.store.is_shared else left
                        )

    def stop_waiting(self) -> None:
        """Take no more calls, and answer those who only wait, so that they don't hold up a shutdown."""
        self._stopping = True
        self.ledger.records.wake()

    async def drain(self, seconds: float) -> None:
        """Let calls in flight finish. Any that don't become `unknown` at the next start."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        for task in self._tasks:
            task.cancel()

    def _ended(self, task: asyncio.Task[Answer]) -> None:
        self._tasks.discard(task)
        # Its client may have hung up, and asyncio would then report even a refusal as a crash.
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Conflict | Unavailable):
            log.error("a call ended in an internal error", exc_info=error)

    async def _if_permitted(self, session: Session, answer: Answer) -> Answer:
        # All tokens of a provider's agent share one session, however little each of them grants.
        if (answer.result is not None or answer.content) and session.principal.id.startswith(AGENT):
            stored = await self.ledger.store.read(lambda view: self.ledger.records.load(view, answer.id))
            if not ((tool := self.catalog.tools.get(stored.tool)) and tool.open_to(session.principal)):
                raise ResultForbidden(stored.tool)
        return answer

    async def _accounted(self, call: Call, dispatched: asyncio.Future[None]) -> Answer:
        try:
            with self._stage("total", span="call") as about:
                answer = await self._path(call, dispatched)
                about |= {"regogate.call": answer.id, "regogate.status": answer.status}
                about |= {
                    "regogate.tenant": call.session.tenant,
                    "regogate.tool": call.tool.name if call.tool else "unknown",
                }
                return answer
        except Unavailable as error:
            self.metrics.store_failures.inc()
            log.error("%s: refused, because it could not be recorded: %s", call.id, error)
            raise
        finally:
            if not call.approved:
                self.admission.leave(call.principal.id)

    def _is_late(self, call: Call) -> bool:
        return not call.approved and time.monotonic() - call.arrived > self.limits.late_seconds

    def _stage(self, name: str, span: str | None = None) -> Stage:
        return self.spans.stage(span or name, self.metrics.stage[name].observe)

    async def _action(self, call: Call) -> Action:
        approved, arguments = call.approved, call.request.arguments
        if approved and approved.objection:
            raise Refusal(STALE.code, STALE.message, detail=approved.objection)
        call.tool = tool = self.catalog.find(call.principal, call.request.tool)
        if not approved:
            issued = await self.vault.issued(call.session, arguments, self.catalog.kinds)
            sizes = [arguments, [value.text for value in issued.values.values()]]
            action = await self.vault.scan(lambda: prepare(tool, arguments, issued, self.limits), sizes)
            return await self.vault.with_holds(call.session, action)
        if tool.definition.digest != approved.definition:
            raise Refusal(STALE.code, STALE.message, detail="the tool was pinned again with another definition")
        return Action(tool, *approved.asked)

    async def _by_own_ids(self, call: Call, action: Action) -> Action:
        if not (given := aliases.given_in(action)):
            return action
        keyring = self.disclosure.keyring
        call.alias = alias = identity_of(keyring, call.principal, action.tool.name, given)
        try:
            ids = aliases.ids_in(action, await self.executors.facts(call.grant, action, approved=False))
        except Refusal:
            # A retry must find its earlier call even while the back end is down.
            if not (ids := await self.ledger.store.read(lambda view: aliases.remembered(view, keyring, alias))):
                raise
        return aliases.resolved(action, ids)

    async def _record(self, call: Call, verdict: Verdict) -> Permit | Answer:
        try:
            return await self.ledger.record(call, await self.disclosure.verdict(call, verdict))
        except (Conflict, Unavailable):
            raise
        except Exception as error:
            _log_withheld(f"{call.id}: denied", error)
            return await self.ledger.record(call, SafeVerdict.withheld(call, error))

    async def _run(self, permit: Permit) -> Outcome:
        try:
            return await self.executors.run(permit)
        except Exception:
            log.exception("%s: internal error while running", permit.grant.call)
            return Outcome(status="unknown", reasons=[_INTERNAL_ERROR])

    async def _finish(self, call: Call, permit: Permit, outcome: Outcome) -> Answer:
        # The action has happened, so its outcome is held here until the store takes it.
        call_id, safe = permit.grant.call, None
        while True:
            try:
                safe = safe or await self.disclosure.outcome(permit, outcome)
                if (
                    call.released
                    and outcome.is_an_outage
                    and (waits := await self.ledger.put_back(*call.released, safe))
                ):
                    return waits
                return await self.ledger.finish(
                    call_id, safe, outcome.status, {"event": "outcome"}, late=self._is_late(call)
                )
            except Unavailable as error:
                self.metrics.store_failures.inc()
                log.error("%s: %s, but not yet recorded: %s", call_id, outcome.status, error)
                await asyncio.sleep(0.5)
            except Conflict:  # A commit that reported a failure had landed after all.
                return Answer(id=call_id, status="running", reasons=[_STILL_RUNNING])
            except Exception as error:
                if safe == (withheld := SafeOutcome.withheld(outcome, error)):
                    raise
                _log_withheld(f"{call_id}: its result is withheld", error)
                safe = withheld


def _log_withheld(what: str, error: Exception) -> None:
    if isinstance(error, Unscanned):
        log.error("%s: %s", what, error)
    else:
        log.error("%s, because it could not be tokenized", what, exc_info=error)
