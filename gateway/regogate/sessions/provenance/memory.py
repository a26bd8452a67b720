"""What a session remembers of its lessons, within its bounds."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import cast

from regogate.config.tokens import SessionsConfig
from regogate.ledger import origins
from regogate.ledger.origins import Sizes
from regogate.ledger.store import Later, Transaction, ready
from regogate.sessions.provenance.lessons import Event, Lesson

HISTORY = b""
"""In place of a mark, for the lines of the history."""
HAS_FORGOTTEN: Event = ("full", "trusted")
_FROM_RESULTS = ("system", "owned", "created", "cited")
_DECISIONS = ("approved", "refused")
_LEAST_PHRASES = 50
"""What a row counts as, so that many short texts reach the bound too."""


@dataclass
class Known:
    """The part of a session's memory that bears on one call."""

    sources: dict[bytes, set[tuple[str, str]]]
    """Each mark's origins, with their sources."""
    phrases: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """Those of the call's phrases that each source had."""
    request: str = ""
    said: list[str] = field(default_factory=list)
    """What the user has typed lately, oldest first."""

    @property
    def events(self) -> frozenset[Event]:
        """The session's history."""
        return cast(frozenset[Event], frozenset(self.sources[HISTORY]))


def put(transaction: Transaction, session: str, lesson: Lesson, bounds: SessionsConfig) -> Later[None]:
    """Add a lesson, once the answer is called. The history says if anything had to be dropped.

    A session that lasts for days must go on learning. So at their bounds, its phrases and the trusted values that
    came from results are forgotten, and start anew. Untrusted values are only dropped.
    """
    if lesson.is_empty:
        return ready(None)
    trusted, untrusted = (sorted(each)[: bounds.max_values + 1] for each in (lesson.trusted, lesson.untrusted))
    if lesson.overrules:
        origins.remove(transaction, session, [mark for mark, *_ in trusted], _DECISIONS)
    stored = origins.sizes(transaction, session)
    new_trusted, new_untrusted = (origins.count_new(transaction, session, rows) for rows in (trusted, untrusted))
    has_phrases = origins.has_phrases(transaction, session, lesson.phrases) if lesson.phrases else ready(True)

    def write() -> None:
        if not (used := stored()):  # Retention has removed the session.
            return
        events, more_trusted, more_untrusted = set(lesson.events), new_trusted(), new_untrusted()
        if more_trusted:
            if used.trusted + more_trusted > bounds.max_values:
                events.add(HAS_FORGOTTEN)
                left = origins.forget(transaction, session, _FROM_RESULTS)
                if not lesson.overrules:  # People's decisions are always kept.
                    del trusted[max(bounds.max_values - left, 0) :]
                more_trusted = left + len(trusted) - used.trusted
            origins.add(transaction, session, trusted)

        room = max(bounds.max_values - used.untrusted, 0)
        if more_untrusted > room or len(untrusted) > bounds.max_values:
            events.add(("full", "untrusted"))
            del untrusted[room:]
            more_untrusted = min(more_untrusted, room)
        origins.add(transaction, session, untrusted if more_untrusted else [])

        size, forgotten = 0 if has_phrases() else max(len(lesson.phrases), _LEAST_PHRASES), 0
        if size and used.phrases + size > bounds.max_phrases:
            events.add(("full", "phrases"))
            if size > bounds.max_phrases:
                size = 0
            else:
                origins.forget_phrases(transaction, session)
                forgotten = used.phrases
        if size:
            origins.add_phrases(transaction, session, lesson.source, lesson.phrases)

        origins.add(transaction, session, [(HISTORY, *event) for event in sorted(events)])
        if events or size or more_trusted or more_untrusted:
            origins.grow(transaction, session, Sizes(more_trusted, more_untrusted, size - forgotten))

    return write
