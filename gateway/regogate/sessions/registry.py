"""Which session a key belongs to.

The key decides, so an agent can neither choose its session nor leave it. A plain agent key has one
standing session, which rolls over when it has been idle for long.
"""

import time
from dataclasses import replace

from regogate.config.tokens import SessionsConfig
from regogate.identity import api_keys, tokens
from regogate.identity.directory import Directory, Principal, Session, Unauthenticated
from regogate.protocol.ids import new_id
from regogate.store import Store, Transaction

KEY_PREFIX = "rgs_"
_CACHED = 4096


class Sessions:
    """Finds the session of each request on the agent port."""

    def __init__(self, config: SessionsConfig, directory: Directory, store: Store) -> None:
        self._idle, self._directory, self._store = config.idle_seconds, directory, store
        self._cache: dict[str, Session] = {}
        self._closings = 0

    async def authenticate(self, key: str) -> Session:
        """Return the session of a session's key or an agent's own key or token, or raise `Unauthenticated`."""
        now, closings = time.time(), self._closings
        if key.startswith(KEY_PREFIX):
            slot = api_keys.fingerprint(key)
            await self._directory.refresh()
            session = self._cache.get(slot) or await self._store.read(lambda view: self._by_key(view, slot))
            if session.expires <= now:
                raise Unauthenticated("This session has ended. An operator must open a new one.")
            # A provider's claims can change or lapse while the session is cached.
            if not (latest := self._directory.principals.get(session.principal.id)):
                raise Unauthenticated
            if session.opened_by and not self._directory.stands_behind(session.opened_by, session.tenant):
                raise Unauthenticated("This session's opener has lost access. An operator must open a new one.")
            session = _acting_as(session, latest)
        else:
            provider = self._directory.provider if tokens.is_token(key) else None
            principal = await provider.principal(key) if provider else self._directory.principal(key)
            slot = f"standing {principal.id}"
            cached = self._cache.get(slot)
            if self._store.is_shared:
                cached = await self._store.read(lambda view: _find_standing(view, principal, now))
            # Activity is written down only now and then, to keep a commit off most requests.
            if cached and cached.expires - now > self._idle - min(60, self._idle / 10):
                return _acting_as(cached, principal)
            session = await self._store.write(lambda transaction: self._standing(transaction, principal, now))
        # Otherwise what was just read may be out of date already, or soon and without our knowing.
        if closings == self._closings and not self._store.is_shared:
            if len(self._cache) >= _CACHED:
                self._cache.clear()
            self._cache[slot] = session
        return session

    def closed(self) -> None:
        """Take note that a session was closed."""
        self._closings += 1
        self._cache.clear()

    def _by_key(self, view: Transaction, fingerprint: str) -> Session:
        row = view.one("SELECT id, principal, tenant, opened_by, expires FROM sessions WHERE key_hash = ?", fingerprint)
        principal = self._directory.principals.get(row[1]) if row else None
        if not row or not principal or principal.tenant != row[2]:
            raise Unauthenticated
        return Session(row[0], principal, row[3], row[4])

    def _standing(self, transaction: Transaction, principal: Principal, now: float) -> Session:
        session = Session(new_id("ses"), principal, None, now + self._idle)
        if found := _find_standing(transaction, principal, now):
            transaction.run("UPDATE sessions SET expires = ? WHERE id = ?", session.expires, found.id)
            return replace(session, id=found.id)
        insert(transaction, session, None, now)
        return session


def _find_standing(view: Transaction, principal: Principal, now: float) -> Session | None:
    query = "SELECT id, expires FROM sessions WHERE principal = ? AND key_hash IS NULL AND expires > ? AND tenant = ?"
    row = view.one(query, principal.id, now, principal.tenant)
    return Session(row[0], principal, None, row[1]) if row else None


def _acting_as(session: Session, principal: Principal) -> Session:
    return session if session.principal is principal else replace(session, principal=principal)


def insert(transaction: Transaction, session: Session, key_hash: str | None, now: float) -> None:
    """Store a new session."""
    row = (session.id, session.tenant, session.principal.id, session.opened_by, key_hash, now, session.expires)
    transaction.run("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, 0)", *row)
