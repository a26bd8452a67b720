"""The path of a call. Every entry, HTTP or MCP, goes through `Gate._path`.

Invariants:
- Only a well-formed allow leads to a `Permit`, and only once it is on disk.
- Policy and the executor get the same `Action`, which is never changed after `prepare`.
- Nothing is recorded or answered before it is tokenized, and no token leaves before its value is stored.
- The path runs in a task of its own, so a client that hangs up cancels nothing.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from regogate.calls.admission import Admission
from regogate.calls.call import Call, Permit
from regogate.calls.disclosure import Disclosure, SafeOutcome, SafeVerdict
from regogate.calls.dispatch import Executors
from regogate.calls.ledger import Ledger
from regogate.calls.lifecycle import UNFINISHED
from regogate.catalog.arguments import prepare
from regogate.catalog.tools import Catalog
from regogate.config import Limits
from regogate.identity.directory import Session
from regogate.metrics import Metrics
from regogate.policy import decision
from regogate.policy.client import Policy
from regogate.policy.decision import Verdict
from regogate.protocol.calls import Answer, CallRequest, Reason, Refusal
from regogate.protocol.execution import Outcome
from regogate.store import Unavailable
from regogate.vault.service import Vault

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_INTERNAL_ERROR = Reason(code="internal_error", message="The gateway hit an internal error. Tell the user.")
_STILL_RUNNING = Reason(code="still_running", message="The call is still running. Do not send it again.")


@dataclass
class Gate:
    """Judges, records and dispatches calls."""

    catalog: Catalog
    executors: Executors
    policy: Policy
    vault: Vault
    ledger: Ledger
    admission: Admission
    metrics: Metrics
    limits: Limits
    _tasks: set[asyncio.Task[Answer]] = field(default_factory=set)

    async def _path(self, call: Call, dispatched: asyncio.Future[None]) -> Answer:
        stage = self.metrics.stage
        try:
            with stage["validate"].time():
                call.tool = tool = self.catalog.find(call.principal, call.request.tool)
                issued = await self.vault.issued(call.session, call.request.arguments)
                call.action = action = prepare(tool, call.request.arguments, issued, self.limits)
            with stage["facts"].time():
                call.facts = facts = await self.executors.facts(call.grant, action)
            with stage["policy"].time():
                call.policy_input = decision.policy_input(call.session, action, facts, time.time())
                verdict = decision.verdict(*await self.policy.decide(call.policy_input), action, facts)
        except Refusal as refusal:
            verdict = Verdict.refused(refusal)
        except Exception:
            log.exception("%s: denied after an internal error", call.id)
            verdict = Verdict("deny", [_INTERNAL_ERROR])

        with stage["record"].time():
            permit = await self._record(call, verdict)
        if isinstance(permit, Answer):
            return permit

        dispatched.set_result(None)
        with stage["execute"].time():
            outcome = await self._run(permit)
        with stage["finish"].time():
            return await self._finish(permit, outcome)

    async def submit(self, session: Session, request: CallRequest) -> Answer:
        """Take a call down the path. Raises `Overloaded` or `Unavailable` only if nothing ran."""
        self.admission.enter(session.principal.id)
        call, dispatched = Call(session, request), asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._accounted(call, dispatched))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await asyncio.wait([task], timeout=self.limits.answer_seconds)
        if not task.done():
            # `running` is a promise that the call is on record, so a verdict is always waited for.
            await asyncio.wait([task, dispatched], return_when=asyncio.FIRST_COMPLETED)
        return task.result() if task.done() else Answer(id=call.id, status="running", reasons=[_STILL_RUNNING])

    async def look_up(self, session: Session, call_id: str, wait: float) -> Answer | None:
        """Return one of the session's calls, waiting up to `wait` seconds for it to finish."""
        deadline = time.monotonic() + wait
        self.admission.enter(session.principal.id)
        try:
            while True:
                answer = await self.ledger.answer(session, call_id)
                if not answer or answer.status not in UNFINISHED or time.monotonic() >= deadline:
                    return answer
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            self.admission.leave(session.principal.id)

    async def drain(self, seconds: float) -> None:
        """Let calls in flight finish. Any that don't become `unknown` at the next start."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        for task in self._tasks:
            task.cancel()

    async def _accounted(self, call: Call, dispatched: asyncio.Future[None]) -> Answer:
        try:
            with self.metrics.in_flight.track_inprogress(), self.metrics.stage["total"].time():
                return await self._path(call, dispatched)
        finally:
            self.admission.leave(call.principal.id)

    async def _record(self, call: Call, verdict: Verdict) -> Permit | Answer:
        try:
            try:
                recorded = await self.ledger.record(call, safe := await Disclosure(self.vault).verdict(call, verdict))
            except Unavailable:
                raise
            except Exception:
                log.exception("%s: denied, because it could not be tokenized", call.id)
                recorded = await self.ledger.record(call, safe := SafeVerdict.withheld(call))
        except Unavailable as error:
            self.metrics.store_failures.inc()
            log.error("%s: refused, because it could not be recorded: %s", call.id, error)
            raise
        tool = call.request.tool if call.request.tool in self.catalog.tools else "unknown"
        self.metrics.decided(tool, safe.effect, safe.reasons[0].code if safe.reasons else "none")
        return recorded

    async def _run(self, permit: Permit) -> Outcome:
        try:
            return await self.executors.run(permit)
        except Exception:
            log.exception("%s: internal error while running", permit.grant.call)
            return Outcome(status="unknown", reasons=[_INTERNAL_ERROR])

    async def _finish(self, permit: Permit, outcome: Outcome) -> Answer:
        # The action has happened, so its outcome is held here until the store takes it.
        safe: SafeOutcome | None = None
        while True:
            try:
                safe = safe or await Disclosure(self.vault).outcome(permit, outcome)
                answer = await self.ledger.finish(permit, safe)
            except Unavailable as error:
                self.metrics.store_failures.inc()
                log.error("%s: %s, but not yet recorded: %s", permit.grant.call, outcome.status, error)
                await asyncio.sleep(1)
            except Exception:
                if safe == (withheld := SafeOutcome.withheld(outcome)):
                    raise
                log.exception("%s: its result is withheld, because it could not be tokenized", permit.grant.call)
                safe = withheld
            else:
                self.metrics.outcomes.labels(permit.action.tool.name, answer.status).inc()
                return answer
