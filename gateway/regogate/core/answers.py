"""Tells a session where its earlier calls stand."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from regogate.core.transitions import Transitions
from regogate.identity.callers import ResultForbidden, Session
from regogate.identity.known import AGENT
from regogate.ledger import attempts, calls, locks, payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault.eraser import ERASED
from regogate.protocol import wire
from regogate.protocol.calls import UNFINISHED, Answer, CallRequest, Status
from regogate.protocol.wire import Json
from regogate.runtime.scheduling import Semaphores
from regogate.tools.catalog import Catalog

POLL_SECONDS = 0.25


@dataclass
class Answers:
    """Reads stored answers, and notes which of them an agent has collected."""

    store: Store
    keyring: Keyring
    transitions: Transitions
    catalog: Catalog
    loading: Semaphores
    """For each principal. A stored result's size is not known until it is in memory, so few are read at once."""
    _stopping: bool = False

    async def wait_for(self, session: Session, call_id: str, seconds: float, *, by_id: bool) -> Answer | None:
        """Return one of the session's calls, waiting for it to finish. `by_id` says that the agent itself named it.

        That its back end has accepted it ends the wait too, but once, so that a client that polls does not spin.
        """
        deadline, knows = time.monotonic() + seconds, False
        while True:
            with self.transitions.watching(call_id) as changed:
                answer, left = await self._collect(session, call_id, by_id), deadline - time.monotonic()
                if answer and answer.is_accepted and not knows:
                    tell = partial(attempts.set_told_of_acceptance, session=session.id, call_id=call_id)
                    knows = by_id and not await self.store.write(tell, locks=[locks.call(call_id)])
                    left = left if knows else 0
                if not answer or answer.status not in UNFINISHED or left <= 0 or self._stopping:
                    return await self._if_permitted(session, answer) if answer else None
                with suppress(TimeoutError):
                    # Nothing tells us of a change that another gateway makes.
                    await asyncio.wait_for(changed.wait(), min(left, POLL_SECONDS) if self.store.is_shared else left)

    def stop_waiting(self) -> None:
        """Answer at once from now on."""
        self._stopping = True
        self.transitions.wake()

    async def retried(self, session: Session, call_id: str) -> tuple[CallRequest, Status] | None:
        """Return the request that was last taken for a retry of one of the session's calls, and that call's status."""

        def read(view: Transaction) -> tuple[CallRequest, Status] | None:
            is_own = attempts.has_news(view, session.id, call_id) is not None
            request: Json = is_own and payloads.get(view, self.keyring, call_id, "repeat")
            is_intact = request and ERASED.encode() not in wire.dumps(request)
            return (CallRequest(**request), calls.get(view, call_id).status) if is_intact else None

        return await self.store.read(read)

    async def _collect(self, session: Session, call_id: str, by_id: bool) -> Answer | None:
        def read(view: Transaction) -> tuple[Answer | None, bool | None]:
            has_news = attempts.has_news(view, session.id, call_id)
            return None if has_news is None else calls.answer(view, self.keyring, call_id), has_news

        def deliver(transaction: Transaction) -> Answer:
            if (answer := calls.answer(transaction, self.keyring, call_id)).status not in UNFINISHED:
                attempts.set_collected(transaction, session.id, call_id, time.time())
            return answer

        async with self.loading.of(session.principal.id):
            answer, has_news = await self.store.read(read)
            if answer and has_news and answer.status not in UNFINISHED and by_id:
                return await self.store.write(deliver, locks=[locks.call(call_id)])
        return answer

    async def _if_permitted(self, session: Session, answer: Answer) -> Answer:
        # All tokens of a provider's agent share one session, however little each of them grants.
        if (answer.result is not None or answer.content) and session.principal.id.startswith(AGENT):
            stored = await self.store.read(lambda view: calls.get(view, answer.id), brief=True)
            if not ((tool := self.catalog.get(stored.tool)) and tool.open_to(session.principal)):
                raise ResultForbidden(stored.tool)
        return answer
