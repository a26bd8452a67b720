"""Recognises a request as a retry of an earlier call.

A write that is identical to one of the principal's `unknown` or accepted writes always joins it. Otherwise an
idempotency key decides. Without one, as from an MCP client, a request joins an identical write or held call that
- was either until a short while ago, and nobody has been told that it succeeded, in any session, unless this one
  has written since and the call is not costly;
- is unfinished;
- has just succeeded, and is costly or was answered so late that the client may have given up; or
- has just ended, with an answer that never reached the agent, unless the session has written something else since.

Any other request is a new call: it was meant. A weak key is for a caller that relays a model's calls. It marks a
retry as any key does, but a new one does not vouch that a costly call was meant twice.

A held local call is always joined, since that is how a new process collects its permit. A coding agent sees for itself
what its tools did, and its user may stop one with no report. So its calls join only one that has not run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regogate.core.call import Call
from regogate.core.hashes import Hashes
from regogate.core.retries.deliveries import Deliveries
from regogate.ledger import attempts, locks
from regogate.ledger.attempts import Attempt, Unsettled
from regogate.ledger.store import Later, Transaction, ready
from regogate.protocol.calls import RECENT_SECONDS, UNFINISHED
from regogate.protocol.errors import Conflict
from regogate.protocol.permits import is_from_a_hook
from regogate.tools.tool import Tool

_WEAK = "W/"
_NEVER_RAN = ("pending", "rejected", "expired", "denied")
_ON_PURPOSE = "\0repeat "


class Earlier(NamedTuple):
    """The call that a request repeats."""

    id: str
    unread_since: float | None = None
    """When it ended, if it is joined only because its answer is not known to have been delivered."""


def key_for_repeating(call_id: str) -> str:
    """Return the idempotency key of a repeat on purpose, which so runs once. No header can spell it."""
    return _ON_PURPOSE + call_id


def has_own_key(call: Call) -> bool:
    """Whether the client sent an idempotency key, and so knows a retry from a repeat by itself."""
    return call.idempotency_key is not None and not call.idempotency_key.startswith(_ON_PURPOSE)


@dataclass(frozen=True, slots=True)
class Request:
    """A request that may be a retry."""

    call: Call
    tool: Tool
    hashes: Hashes
    deliveries: Deliveries

    def locks(self) -> list[str]:
        """Return the locks under which the answer of `earlier` stays true."""
        hashes = self.hashes
        keyed = [locks.key(self.call.session.id, hashes.key)] if hashes.key else []
        return [*map(locks.action, (hashes.loose, *hashes.relabelled)), *keyed]

    def earlier(self, transaction: Transaction, now: float) -> Later[Earlier | None]:
        """Ask for the call that it repeats. The answer raises `Conflict` if its key was used for another action."""
        session, hashes = self.call.session.id, self.hashes
        may_be_old = hashes.strict != hashes.loose and not self.tool.is_local
        last_old = attempts.last_call_of_format_1(transaction) if may_be_old else ready("")
        keyed = attempts.by_key(transaction, session, hashes.key) if hashes.key else ready(None)
        may_be_in_doubt = self.tool.writes and not is_from_a_hook(self.tool.name)
        alike = (hashes.loose, *hashes.relabelled) if may_be_in_doubt else ()
        unsettled = [attempts.unsettled(transaction, session, each, now - RECENT_SECONDS) for each in alike]
        is_new = self._is_meant and not self.tool.is_local
        alike = () if is_new else (hashes.strict, *[hashes.loose] * may_be_old, *hashes.relabelled)
        latest = [attempts.latest(transaction, session, each) for each in alike]
        return lambda: (
            self._by_key(keyed(), last_old())
            or self._in_any_session([each for found in unsettled for each in found()])
            or self._in_this_session([each for found in latest for each in found()], last_old(), now)
        )

    @property
    def _is_meant(self) -> bool:
        key = self.call.idempotency_key
        return key is not None and not (key.startswith(_WEAK) and self.tool.is_costly)

    def _by_key(self, keyed: Attempt | None, last_old: str) -> Earlier | None:
        if keyed and not self._is_the_same(keyed, last_old):
            raise Conflict("This Idempotency-Key was used for another action. Nothing ran; use a new key.")
        return Earlier(keyed.call) if keyed and (self._is_unread(keyed) or not keyed.did_nothing) else None

    def _in_any_session(self, writes: Sequence[Unsettled]) -> Earlier | None:
        for each in sorted(writes, key=lambda each: each.status == "succeeded"):
            is_new = self._is_meant or (not self.tool.is_costly and self._went_on(each.next_write))
            if each.status != "succeeded" or not is_new:
                return Earlier(each.call)
        return None

    def _in_this_session(self, found: Sequence[Attempt], last_old: str, now: float) -> Earlier | None:
        same = [each for each in found if self._is_the_same(each, last_old) or each.identity in self.hashes.relabelled]
        if self._is_meant:
            same = [each for each in same if each.status == "pending"]
        elif is_from_a_hook(self.tool.name):
            same = [each for each in same if each.status in _NEVER_RAN]
        if unfinished := next((each for each in same if each.status in UNFINISHED), None):
            return Earlier(unfinished.call)
        recent = [each for each in same if each.finished and now - each.finished < RECENT_SECONDS]
        success = next((each for each in recent if each.status == "succeeded"), None)
        if success and self.tool.writes and (self.tool.is_costly or success.late):
            return Earlier(success.call)
        unread = (each for each in recent if self._is_unread(each) and not self._went_on(each.next_write))
        return next((Earlier(each.call, each.finished) for each in unread), None)

    def _is_the_same(self, attempt: Attempt, last_old: str) -> bool:
        hashes = self.hashes
        if attempt.status == "denied" and not attempt.finished and attempt.alias != hashes.alias:
            return False  # Whoever was denied an object outright must not learn which ids are its own.
        return attempt.identity == hashes.strict or (attempt.call <= last_old and attempt.identity == hashes.loose)

    def _is_unread(self, attempt: Attempt) -> bool:
        noted = self.deliveries.noted(self.call.session.id, attempt.call, attempt.status)
        # A request that was on its way before the answer left was not made in the knowledge of it.
        return (attempt.unread and not noted) or self.call.arrival.may_precede(noted or attempt.delivered or 0)

    def _went_on(self, next_write: float | None) -> bool:
        """Whether the session wrote something between an earlier call's end and sending this request."""
        return next_write is not None and not self.call.arrival.may_precede(next_write)
