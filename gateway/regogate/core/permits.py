"""Local tools: asking for a permit, collecting a held one, and reporting the outcome.

An approved call is judged again when its caller collects it, and not when the last person approves. So a freeze, a
limit or a new rule counts up to the moment before the tool runs, and a permit that nobody collects expires unused.
"""

import asyncio
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from regogate.core import approvals
from regogate.core.answers import POLL_SECONDS, Answers
from regogate.core.call import Call, Local, Permit, Prepared
from regogate.core.definitions import Definitions
from regogate.core.gate import NOT_DELIVERED, Gate
from regogate.core.intake import Intake
from regogate.core.outcomes import RESTORED
from regogate.core.recall import Recalled, recall
from regogate.core.recovery import NO_REPORT
from regogate.core.transitions import Transitions
from regogate.identity.callers import Forbidden, Session
from regogate.identity.directory import Directory
from regogate.ledger import calls, counters, holds
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.protocol.calls import Answer, CallRequest, Reason
from regogate.protocol.errors import Conflict, Missing
from regogate.protocol.execution import Outcome
from regogate.protocol.permits import CALL, PAUSED, REVEAL, PermitRequest, Report
from regogate.sessions.admission import Admission
from regogate.tools import local
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool

TOOL_ERROR = Reason(code="tool_error", message="The tool ended with an error.")
NOT_RUN = Reason(code="not_run", message="The agent got a permit for this call, and did not run it.")
CALLER_UNSURE = Reason(code="caller_unsure", message="The agent does not know how this call ended.")
_NO_SUCH_PERMIT = "This session has no permit with this id."
_CLOSED_BY_OTHERS = {NO_REPORT.code, RESTORED.code, "settled"}
_PAUSE_SECONDS = 10
"""Between tries to release an approved call that a freeze or an outage keeps waiting. Each try is recorded."""


@dataclass
class Permits:
    """What the agent port hands a local caller's requests to."""

    store: Store
    keyring: Keyring
    directory: Directory
    catalog: Catalog
    gate: Gate
    intake: Intake
    answers: Answers
    transitions: Transitions
    admission: Admission
    definitions: Definitions
    mask: Callable[[str], str]

    async def ask(self, session: Session, asked: PermitRequest, idempotency_key: str | None) -> Answer:
        """Judge a call. One that repeats an approved call collects its permit. Raises `PathsNeeded`."""
        if kinds := _kinds_in(asked.tool, self.mask):  # It would stand in records and metrics as it is.
            asked = asked.model_copy(update={"tool": min(kinds)})  # No tool can have this name, so it is denied.
        else:
            self.definitions.note(session.principal, asked)
        request = CallRequest(tool=asked.full_name, arguments=asked.arguments)
        answer = await self.intake.submit(
            Call(session, request, idempotency_key, local=Local(asked.context, asked.paths))
        )
        if answer.replayed and answer.status == "pending":
            return await self.collect(session, answer.id, 0)
        return answer

    async def collect(self, session: Session, call_id: str, seconds: float) -> Answer:
        """Return a held call's permit once it is approved, or else where it stands after at most `seconds`."""
        deadline, tried_with, tried_at = time.monotonic() + seconds, None, -math.inf
        deferred: Answer | None = None
        with self.admission.place(session.principal.id):
            while True:
                with self.transitions.watching(call_id) as changed:
                    hold, votes = await self.store.read(partial(self._standing, session, call_id), brief=True)
                    if votes:  # The provider's approvers may be known only to the gateway that they used.
                        await self.directory.refresh()
                    is_due = votes != tried_with or time.monotonic() > tried_at + _PAUSE_SECONDS
                    if hold and is_due and not approvals.shortfall(hold, self.directory.active_operators(votes)):
                        tried_with, tried_at = votes, time.monotonic()
                        if (deferred := await self._release(session, hold)) and deferred.status != "pending":
                            return deferred
                    if not hold or (left := deadline - time.monotonic()) <= 0 or self.intake.is_stopping:
                        break
                    with suppress(TimeoutError):
                        pause = POLL_SECONDS if self.store.is_shared else _PAUSE_SECONDS
                        await asyncio.wait_for(changed.wait(), min(left, pause))
            return deferred if hold and deferred else await self._answer(session, call_id)

    async def report(self, session: Session, call_id: str, report: Report) -> Answer:
        """Record how a permitted call ended, and return its result with tokens. The same report may come twice."""

        def read(view: Transaction) -> tuple[Recalled, list[str]]:
            if (stored := _own(view, session, call_id)).status not in ("running", "unknown", "succeeded", "failed"):
                raise Conflict(f"No permit was handed out for this call, which is `{stored.status}`.")
            return recall(view, self.keyring, self.directory, call_id), counters.reserved_by(view, call_id)

        with self.admission.place(session.principal.id):
            call, reserved = await self.store.read(read)
            outcome = _outcome(report, (action := self._action(call)).tool)
            prepared = Prepared(call.again(tokens=report.tokens), action.tool)
            permit = Permit(prepared, action, call.stored, reserved, time.time())
            # What a costly tool's error has done is for a person to find out.
            is_unreported = call.stored.status == "unknown" and TOOL_ERROR not in call.reasons
            if call.stored.status == "running" or (is_unreported and outcome.status != "unknown"):
                # A caller that hangs up has still told us the truth.
                answer = await asyncio.shield(self.gate.complete(permit, outcome))
                if answer.status != "running":
                    return answer
            answer = await self._answer(session, call_id)
            if any(each.code in _CLOSED_BY_OTHERS for each in answer.reasons):
                # The tool has run all the same, and its result must reach the model only with tokens.
                return await asyncio.shield(self.gate.complete(permit, outcome, is_closed=True))
            if answer.status != outcome.status:
                raise Conflict(f"This call is recorded as `{answer.status}` already.")
            return answer.model_copy(update={"replayed": True})

    async def take_back(self, session: Session, call_id: str) -> None:
        """End a call whose permit could not be sent."""
        with suppress(Conflict):
            await self.report(session, call_id, Report(status="failed", ran=False, result=NOT_DELIVERED.message))

    def _standing(self, session: Session, call_id: str, view: Transaction) -> tuple[Hold | None, set[str]]:
        if _own(view, session, call_id).status != "pending":
            return None, set()
        hold, votes = holds.ask_for(view, call_id), holds.approved_by(view, call_id)
        return hold(), {*votes()}

    async def _release(self, session: Session, hold: Hold) -> Answer | None:
        """Send an approved call down the path again. Of several that collect it at once, all but one get None."""
        call = await self.store.read(lambda view: recall(view, self.keyring, self.directory, hold.call))
        # All tokens of a provider's agent share one session, and the call is judged with the claims of the latest.
        if REVEAL in call.session.principal.permissions - session.principal.permissions and self._action(call).revealed:
            raise Forbidden(f"Collecting this permit needs the permission `{REVEAL}`.")
        try:
            return await self.intake.submit(call.again(hold))
        except Conflict:
            return None

    def _action(self, call: Recalled) -> Action:
        return Action(self.catalog.get(call.stored.tool) or local.unpinned(call.stored.tool), *call.asked)

    async def _answer(self, session: Session, call_id: str) -> Answer:
        if not (answer := await self.answers.wait_for(session, call_id, 0, by_id=True)):
            raise Missing(_NO_SUCH_PERMIT)
        return answer


def _kinds_in(name: str, mask: Callable[[str], str]) -> set[str]:
    """Return the masks, such as `[card]`, of the values in a tool's name. Many an honest name reads as a host."""
    # Each word by itself, since as a sentence `set password hash` would give away a password.
    readings = [*name.split(":"), *re.split("[_:]", name), *re.split("[_.:]", name)]
    readings += [name] * (name.count(":") > 1)  # An address may have colons, but `token:refresh` is no secret.
    return {kind for each in set(readings) for kind in re.findall(r"\[\w+\]", mask(each))} - {"[host]"}


def _own(view: Transaction, session: Session, call_id: str) -> StoredCall:
    """Only the session that asked may collect a permit or report on it, and not one whose retry joined it."""
    if CALL not in session.principal.permissions:
        raise Forbidden(f"This needs the permission `{CALL}`.")
    with suppress(Missing):
        if (stored := calls.get(view, call_id)).is_local and stored.session == session.id:
            return stored
    raise Missing(_NO_SUCH_PERMIT)


def _outcome(report: Report, tool: Tool) -> Outcome:
    """An error is taken as a wrapped tool's is: it may have had an effect, which for a costly tool must be checked."""
    if report.status == "succeeded":
        return Outcome(status="succeeded", result=report.result)
    if report.status == "unknown":
        return Outcome(status="unknown" if tool.writes else "failed", reasons=[CALLER_UNSURE], result=report.result)
    if not report.ran:
        return Outcome(status="failed", reasons=[NOT_RUN], result=report.result)
    if report.paused:
        return Outcome(status="failed", reasons=[PAUSED], result=report.result, is_answer=tool.writes)
    if tool.is_costly:
        return Outcome(status="unknown", reasons=[TOOL_ERROR], result=report.result)
    return Outcome(status="failed", reasons=[TOOL_ERROR], result=report.result, is_answer=tool.writes)
