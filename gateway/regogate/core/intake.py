"""Takes calls in, and waits for their answers. Each is a task of its own, so a client's hang-up loses no outcome."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from regogate.config import Limits
from regogate.core.answers import Answers
from regogate.core.call import Call
from regogate.core.following import Follower
from regogate.core.gate import Gate
from regogate.core.retries import rules
from regogate.core.retries.deliveries import Deliveries
from regogate.identity.callers import Session
from regogate.ledger.store import Unavailable
from regogate.protocol.calls import STILL_RUNNING, UNFINISHED, Answer
from regogate.protocol.errors import Conflict
from regogate.runtime.metrics import Metrics
from regogate.runtime.spans import Spans, Stage
from regogate.sessions.admission import Admission, Overloaded
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool

log = logging.getLogger(__name__)

_REPLAYED = (
    "Nothing ran for this request: it repeats an earlier call, {}, and was taken for a retry of it. "
    "This answer is that call's."
)


@dataclass
class Intake:
    """What the edges hand their calls to."""

    gate: Gate
    answers: Answers
    catalog: Catalog
    admission: Admission
    deliveries: Deliveries
    metrics: Metrics
    spans: Spans
    limits: Limits
    _tasks: set[asyncio.Task[Answer]] = field(default_factory=set)
    is_stopping: bool = False

    def __post_init__(self) -> None:
        self.metrics.in_flight.set_function(lambda: len(self._tasks))

    async def submit(self, call: Call) -> Answer:
        """Take a call down the path. Raises `Overloaded`, `Conflict` or `Unavailable` only if nothing ran.

        The caller must send the answer at once. If its client hangs up first, it must cancel this.
        """
        tool = self.catalog.tools.get(call.request.tool)
        if not (call.approved or call.local):
            call = replace(call, late_at=time.monotonic() - call.arrival.stalled_seconds + self.limits.late_seconds)
        answer = await self._answered(call, tool)
        may_be_unread = answer.replayed or (tool and tool.writes and answer.status != "denied")
        is_heard = not (call.approved or call.is_late or call.arrival.has_hung_up)
        if may_be_unread and answer.status not in UNFINISHED and is_heard:
            self.deliveries.note(call.session.id, answer.id, answer.status)
        return answer.model_copy(update={"guidance": _REPLAYED.format(answer.id)}) if answer.replayed else answer

    async def repeat(self, session: Session, call_id: str, follower: Follower | None = None) -> Answer | None:
        """Run the request that was taken for a retry of a call after all, once, unless that call is still open."""
        if not (found := await self.answers.retried(session, call_id)):
            return None
        request, status = found
        return await self.submit(
            Call(
                session, request, None if status in UNFINISHED else rules.key_for_repeating(call_id), follower=follower
            )
        )

    async def look_up(self, session: Session, call_id: str, wait: float, *, by_id: bool = True) -> Answer | None:
        """Return one of the session's calls, waiting up to `wait` seconds for it to finish."""
        with self.admission.place(session.principal.id):
            return await self.answers.wait_for(session, call_id, wait, by_id=by_id)

    def stop_waiting(self) -> None:
        """Take no more calls, and answer those who only wait, so that they don't hold up a shutdown."""
        self.is_stopping = True
        self.answers.stop_waiting()

    async def drain(self, seconds: float) -> None:
        """Let calls in flight finish. Any that don't become `unknown` at the next start."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        for task in self._tasks:
            task.cancel()

    async def _answered(self, call: Call, tool: Tool | None) -> Answer:
        if self.is_stopping:
            raise Overloaded("The gateway is stopping. Nothing ran; try again shortly.")
        if not call.approved:  # An agent that fills its own share must not shut out its approvers.
            self.admission.enter(call.session.principal.id)
        deadline = time.monotonic() + self.limits.answer_seconds
        dispatched = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._run(call, tool, dispatched))
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        await asyncio.wait([task], timeout=self.limits.answer_seconds)
        if not task.done():
            # `running` is a promise that the call is on record, so a verdict is always waited for.
            await asyncio.wait([task, dispatched], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            return Answer(id=call.id, status="running", reasons=[STILL_RUNNING])
        answer = task.result()
        if answer.replayed and answer.status == "running" and not (answer.is_accepted or call.local):
            with suppress(Unavailable, Overloaded):
                later = await self.look_up(call.session, answer.id, deadline - time.monotonic(), by_id=False)
                return (later or answer).model_copy(update={"replayed": True})
        return answer

    async def _run(self, call: Call, tool: Tool | None, dispatched: asyncio.Future[None]) -> Answer:
        try:
            with Stage(self.metrics.stage["total"].observe, self.spans, "call") as about:
                answer = await self.gate.run(call, lambda: dispatched.set_result(None))
                about |= {"regogate.call": answer.id, "regogate.status": answer.status}
                name = call.request.tool if tool or call.local else "unknown"
                about |= {"regogate.tenant": call.session.tenant, "regogate.tool": name}
                return answer
        except Unavailable as error:
            self.metrics.store_failures.inc()
            log.error("%s: refused, because it could not be recorded: %s", call.id, error)
            raise
        finally:
            if not call.approved:
                self.admission.leave(call.session.principal.id)

    def _ended(self, task: asyncio.Task[Answer]) -> None:
        self._tasks.discard(task)
        # Its client may have hung up, and asyncio would then report even a refusal as a crash.
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Conflict | Unavailable):
            log.error("a call ended in an internal error", exc_info=error)
