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

    @property
    def events(self) -> frozenset[Event]:
        """The session's history."""
        return cast(frozenset[Event], frozenset(self.sources[HISTORY]))


def put(transaction: Transaction, session: str, lesson: Lesson, bounds: SessionsConfig) -> Later[None]:
    """Add a lesson, once the answer is called. What does not fit is dropped, and the history says so."""
    if lesson.is_empty:
        return ready(None)
    trusted, untrusted = (
        sorted(lesson.trusted)[: bounds.max_values + 1],
        sorted(lesson.untrusted)[: bounds.max_values + 1],
    )
    stored = origins.sizes(transaction, session)
    new_trusted, new_untrusted = (origins.count_new(transaction, session, rows) for rows in (trusted, untrusted))
    has_phrases = origins.has_phrases(transaction, session, lesson.phrases) if lesson.phrases else ready(True)

    def write() -> None:
        used = stored() or Sizes(bounds.max_values, bounds.max_values, bounds.max_phrases)
        events, added = set(lesson.events), []
        for name, rows, new, room in (
            ("trusted", trusted, new_trusted(), max(bounds.max_values - used.trusted, 0)),
            ("untrusted", untrusted, new_untrusted(), max(bounds.max_values - used.untrusted, 0)),
        ):
            if new > room or len(rows) > bounds.max_values:
                events.add(("full", name))
            origins.add(transaction, session, rows[:room] if new > room else rows if new else [])
            added.append(min(new, room))
        size = 0 if has_phrases() else max(len(lesson.phrases), _LEAST_PHRASES)
        if size and used.phrases + size > bounds.max_phrases:
            events.add(("full", "phrases"))
            size = 0
        if size:
            origins.add_phrases(transaction, session, lesson.source, lesson.phrases)
        origins.add(transaction, session, [(HISTORY, *event) for event in sorted(events)])
        if events or size or any(added):
            origins.grow(transaction, session, Sizes(added[0], added[1], size))

    return write
