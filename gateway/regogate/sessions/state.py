"""What each session has been given and has learned, cached for as long as its version in the store stays the same.

Every call reads that version after it has arrived, so it sees all that its agent could have seen, on any gateway.
What is committed later can't have shaped the request, and so a call never has to start again.
"""

import time
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from regogate.identity.callers import Session
from regogate.ledger import locks, origins, payloads, tokens
from regogate.ledger.keyring import Keyring
from regogate.ledger.origins import Origin
from regogate.ledger.store import Store, Transaction, ready
from regogate.ledger.tokens import Changes
from regogate.privacy.vault import values
from regogate.privacy.vault.lexicon import Lexicon
from regogate.privacy.vault.service import FEW, Vault, scan, size_of
from regogate.privacy.vault.tokenizer import Detections, Tokenizer
from regogate.privacy.vault.values import Token
from regogate.protocol.permits import SPEAK_FOR_THE_USER
from regogate.runtime.scheduling import Semaphores
from regogate.sessions import allowlist
from regogate.sessions.provenance import memory
from regogate.sessions.provenance.inquiry import Inquiry, Trace
from regogate.sessions.provenance.lessons import Event, Lesson
from regogate.sessions.provenance.marks import Marker
from regogate.tools.arguments import Action

_CACHED_SESSIONS = 1024
_IDLE_SECONDS = 60
"""A session that makes no call for so long gives way to others, since what it has learned can take megabytes."""
_MOST_LOOKUPS = 64
"""Of tokens, and of origins, that are kept for one session."""
_LONGEST_KEPT = 256
_MOST_ENTRIES = 50_000


@dataclass(slots=True)
class _Version:
    """One version of a session, with the answers to what has been looked up in it."""

    marker: Marker
    number: int = -1
    erased: int = 0
    learned: Lexicon = field(default_factory=Lexicon)
    remembered: set[Origin] = field(default_factory=set)
    """Parts of short lessons that are known to be stored. Later versions add to these two, until a value is erased."""
    tokens: dict[str, Token | None] = field(default_factory=dict)
    origins: dict[bytes, set[tuple[str, str]]] = field(default_factory=dict)
    used: float = 0
    stamp: int | None = None
    """The store's, when this was last found to be the latest."""

    def has_lost_a_value(self, changes: Changes) -> bool:
        return 0 <= self.number < changes.erased


def _make_room(cache: set[Any] | dict[Any, Any], more: int) -> bool:
    """Empty a session's cache if so many more would overfill it, and return whether they fit then."""
    if len(cache) + more > _MOST_LOOKUPS:
        cache.clear()
    return more <= _MOST_LOOKUPS


class SessionState(NamedTuple):
    """A session as one call sees it."""

    session: Session
    version: _Version
    tokens: Mapping[str, Token | None]
    """Those that the call names. None is for one that the session was not given."""
    detections: Detections

    @property
    def learned(self) -> Lexicon:
        """The values that the session looks for in free text."""
        return self.version.learned

    @property
    def marker(self) -> Marker:
        """What makes the session's hashes of values."""
        return self.version.marker

    def news_in(self, lesson: Lesson, history: Collection[Event]) -> Lesson:
        """Return the lesson without the origins that are known to be stored."""
        remembered = self.version.remembered
        trusted = lesson.trusted if memory.HAS_FORGOTTEN in history else lesson.trusted - remembered
        return replace(lesson, trusted=trusted, untrusted=lesson.untrusted - remembered)

    def forget_origins(self) -> None:
        """Have the next trace read them from the store."""
        self.version.origins.clear()

    def remember(self, lesson: Lesson) -> None:
        """Take note that a lesson is stored."""
        remembered = self.version.remembered
        if _make_room(remembered, len(lesson.trusted) + len(lesson.untrusted)):
            remembered.update(lesson.trusted, lesson.untrusted)


class SessionStates:
    """The cache."""

    def __init__(self, store: Store, keyring: Keyring, vault: Vault) -> None:
        self._store, self._keyring, self._vault = store, keyring, vault
        self._cached: OrderedDict[str, _Version] = OrderedDict()
        self._catching_up = Semaphores(1)
        self._allowlisted: dict[str, str] = {}
        """The ids of the allowlist's entries as last found in force, by mark. Each call's first commit checks them."""

    async def load(self, session: Session, names: Collection[str] = ()) -> SessionState:
        """Return the session's latest state, with the tokens of these names."""
        old = self._last_seen(session.id)
        found = {name: old.tokens[name] for name in names if name in old.tokens}
        missing, stamp = [name for name in names if name not in found], self._store.stamp(locks.session(session.id))
        if stamp is not None and stamp == old.stamp and not missing:
            return SessionState(session, self._keep(session.id, old), found, {})

        def read(view: Transaction) -> tuple[Changes, dict[str, Token | None]]:
            changes = tokens.changes(view, session.id, old.number, FEW + 1)
            given = self._tokens(view, session.id, missing)
            return changes(), given

        changes, given = await self._store.read(read, brief=len(missing) <= FEW)
        if changes.version == old.number:
            old.stamp = stamp
            # Only here, or a session that changes with every call would have to read its tokens twice.
            if _make_room(old.tokens, len(given)):
                old.tokens.update(
                    each for each in given.items() if not each[1] or len(each[1].value.text) <= _LONGEST_KEPT
                )
            return SessionState(session, self._keep(session.id, old), found | given, {})

        if len(changes.learned) <= FEW and not old.has_lost_a_value(changes):
            new = self._after(old, changes)
        else:
            async with self._catching_up.of(session.id):
                new = self._keep(session.id, await self._catch_up(session.id))
        if found or new.erased != changes.erased:
            again = partial(self._tokens, session=session.id, names=names)
            given = await self._store.read(again, brief=len(names) <= FEW)
        return SessionState(session, self._keep(session.id, new), given, {})

    async def refresh(self, state: SessionState) -> SessionState:
        """Return the latest state after a wait. What it says of its tokens stays true unless one was erased."""
        new = await self.load(state.session)
        given = state.tokens if new.version.erased == state.version.erased else {}
        return SessionState(state.session, new.version, given, state.detections)

    def tokenizer(self, state: SessionState, *, result_of: str | None = None) -> Tokenizer:
        """Return a tokenizer for one call of the session."""
        return self._vault.tokenizer(state.session.tenant, state.learned, state.detections, result_of=result_of)

    async def trace(self, state: SessionState, action: Action) -> Trace:
        """Return an action's values with their origins, and the session's history."""
        session, cached, size = state.session, state.version.origins, size_of([action.arguments, action.values])
        tokenizer, marker = self.tokenizer(state), state.marker
        asked = await scan(lambda: Inquiry(action, tokenizer.every_value, marker), size)
        sources = {mark: cached[mark] for mark in (memory.HISTORY, *asked.marks) if mark in cached}
        missing = [mark for mark in (memory.HISTORY, *asked.marks) if mark not in sources]
        known, wants_request = memory.Known(sources), bool(session.opened_by and asked.needs_the_request)
        wants_messages = SPEAK_FOR_THE_USER in session.principal.permissions and asked.needs_the_request

        def read(view: Transaction) -> None:
            rows = origins.of(view, session.id, missing)
            texts = origins.phrases(view, session.id) if asked.phrases else ready(iter(()))
            request = payloads.ask_for(view, self._keyring, session.id, "request") if wants_request else ready("")
            said = payloads.ask_for(view, self._keyring, session.id, "messages") if wants_messages else ready([])
            sources.update({mark: set() for mark in missing})
            for mark, origin, source in rows():
                sources[mark].add((origin, source))
            for source, hashes in texts():
                known.phrases[source] |= asked.phrases.intersection(hashes)
            known.request, known.said = request() or "", said() or []

        if missing or asked.phrases or wants_request or wants_messages:
            await self._store.read(read, brief=not asked.phrases and len(missing) <= _MOST_LOOKUPS, in_one_view=False)
            if _make_room(cached, len(missing)):
                cached.update((mark, sources[mark]) for mark in missing)
        size += len(known.request) + sum(map(len, known.said))
        return await scan(lambda: self._with_entries(session, action, asked.answer(known)), size)

    def set_allowlisted(self, marks: Collection[str], entries: Mapping[str, str]) -> None:
        """Take note of which of these marks have an entry in force, and of its id."""
        kept = self._allowlisted if len(self._allowlisted) < _MOST_ENTRIES else {}
        # A new one, since threads read it.
        self._allowlisted = {mark: entry for mark, entry in kept.items() if mark not in marks} | dict(entries)

    def clear(self) -> None:
        """Let go of every value held in memory."""
        self._cached.clear()

    def _with_entries(self, session: Session, action: Action, trace: Trace) -> Trace:
        if not (entries := self._allowlisted):
            return trace
        aims = allowlist.aims_of(self._keyring, session.principal, replace(action, values=trace.values))
        return trace._replace(values=allowlist.with_origins(trace.values, aims, entries))

    def _last_seen(self, session: str) -> _Version:
        return self._cached.get(session) or _Version(Marker(self._keyring, session))

    def _tokens(self, view: Transaction, session: str, names: Collection[str]) -> dict[str, Token | None]:
        found = {
            row.name: Token(values.opened(self._keyring, row), issue)
            for row, issue in tokens.issued(view, session, names)()
        }
        return {name: found.get(name) for name in names}

    async def _catch_up(self, session: str) -> _Version:
        old = self._last_seen(session)

        def read(view: Transaction) -> _Version:
            changes = tokens.changes(view, session, old.number)()
            if old.has_lost_a_value(changes):
                return self._after(_Version(old.marker), tokens.changes(view, session)())
            return self._after(old, changes)

        return await self._store.read(read)

    def _after(self, old: _Version, changes: Changes) -> _Version:
        for row in changes.learned:
            old.learned.learn(values.opened(self._keyring, row))
        return _Version(old.marker, changes.version, changes.erased, old.learned, old.remembered)

    def _keep(self, session: str, version: _Version) -> _Version:
        if session not in self._cached or self._cached[session].number < version.number:
            self._cached[session] = version
        self._cached.move_to_end(session)
        self._cached[session].used = now = time.monotonic()
        while len(self._cached) > _CACHED_SESSIONS or next(iter(self._cached.values())).used < now - _IDLE_SECONDS:
            self._cached.popitem(last=False)
        return version
