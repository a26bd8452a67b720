"""Decides which claims are the latest, and keeps them in the store so that they outlast a restart."""

import asyncio
import hashlib
import json
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from regogate.config.identity import IdentityConfig, ListedAgent
from regogate.identity.directory import Forbidden
from regogate.identity.seen import AGENT, OPERATOR, Seen, Sighting
from regogate.identity.tokens import refused
from regogate.ledger.store import Store, Transaction

log = logging.getLogger(__name__)

# The entry `refused/SIDE/SUBJECT` holds only the time of that subject's latest refused token.
_REFUSED = "refused/"

# No name in the config holds a slash. Closing a session makes its held calls stale.
_START_AFRESH = (
    """UPDATE sessions SET expires = 0 WHERE (principal LIKE '%/%' OR opened_by LIKE '%/%') AND (
        expires >= ? OR id IN (SELECT session FROM holds JOIN calls ON calls.id = call_id)
    )""",
    "UPDATE reviews SET approved = FALSE WHERE operator LIKE '%/%' AND call_id IN (SELECT call_id FROM holds)",
    "DELETE FROM console_logins WHERE key_hash LIKE '%/%'",
    "DELETE FROM identities",
)

# While anything still depends on an id it stays tied to its subject, so nobody else can inherit it.
_FORGET = """
DELETE FROM identities WHERE lapses <= ?1 AND id NOT IN (
    SELECT principal FROM holds
    UNION SELECT operator FROM reviews JOIN holds USING (call_id)
    UNION SELECT opened_by FROM holds JOIN calls ON calls.id = call_id JOIN sessions ON sessions.id = session
          WHERE opened_by IS NOT NULL
    UNION SELECT principal FROM sessions WHERE expires > ?1
    UNION SELECT opened_by FROM sessions WHERE expires > ?1 AND opened_by IS NOT NULL
    UNION SELECT key_hash FROM console_logins WHERE expires > ?1
)
"""
# Two gateways can each get a token at once, and the older must not win by being the slower.
_SAVE = """INSERT INTO identities VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
    SET lapses = excluded.lapses, sighting = excluded.sighting, issued = excluded.issued, change = excluded.change
    WHERE excluded.issued >= identities.issued"""


class Roster:
    """The one writer of `Seen`."""

    def __init__(self, config: IdentityConfig, seen: Seen, store: Store) -> None:
        self._config, self._seen, self._store = config, seen, store
        self._changing = asyncio.Lock()
        self._change = 0
        # Without defaults, so that a key which a later release adds lapses nobody.
        meaning = config.model_dump(
            include={"issuer", "subject_claim", "agents", "operators"},
            exclude={port: {"subjects"} for port in config.ports},  # Listing one subject lapses no other.
            exclude_defaults=True,
        )
        self._basis = hashlib.sha256(json.dumps(meaning, sort_keys=True, default=sorted).encode()).hexdigest()

    async def load(self) -> None:
        """Read what earlier runs saw. What was mapped by other rules than today's counts as lapsed."""
        if await self._store.write(self._adopt_subjects):
            log.warning("identity.issuer or a subject_claim changed: the provider's sessions and logins have ended")
        await self.refresh()

    async def refresh(self, *, whole: bool = False) -> None:
        """Take in what was stored since the last time. Only `whole` notices entries that another gateway forgot."""
        query, known = "SELECT sighting, change FROM identities WHERE change > ? ORDER BY change", set(self._seen.by_id)
        rows = await self._store.read(lambda view: list(view.rows(query, 0 if whole else self._change)))
        for text, change in rows:
            fields = json.loads(text)
            known.discard(fields["id"])
            if change > self._change:
                self._change = change
                fields |= {name: frozenset(fields[name]) for name in ("grants", "tenants")}
                basis = fields.pop("basis")
                self._seen.drop(fields["id"])
                self._seen.put(self._as_configured(Sighting(**fields), basis))
        for name in known if whole else ():
            self._seen.drop(name)

    def _as_configured(self, stored: Sighting, basis: str) -> Sighting:
        """Return what is left of a stored sighting under today's config, which alone says what a listed subject has."""
        rules, _, listing = basis.partition(" ")
        today, grants = self._listing(stored)
        if listing != today:
            return replace(stored, grants=frozenset(), lapses=0)
        if grants is not None and stored.tenants:
            stored = replace(stored, grants=grants)
        return stored if rules == self._basis else replace(stored, lapses=0)

    def _listing(self, sighting: Sighting) -> tuple[str, frozenset[str] | None]:
        """Return the terms on which the config lists a subject, and what it grants. Going by claims has no terms."""
        side = _side(sighting.id.removeprefix(_REFUSED))
        port = {AGENT: self._config.agents, OPERATOR: self._config.operators}[side]
        if not (port and (listed := (port.subjects or {}).get(sighting.subject))):
            return "unlisted" if port and not port.takes_unlisted else "", None
        if isinstance(listed, ListedAgent):
            return json.dumps(listed.tenant), listed.permissions
        return json.dumps(listed.tenants, default=sorted), listed.roles

    def _adopt_subjects(self, transaction: Transaction) -> bool:
        """End all that rests on subjects which can't be compared with today's, and return whether there were such."""
        today = {"issuer": [self._config.issuer]} | {k: list(v) for k, v in self._config.subject_claims.items()}
        before = json.loads(transaction.meta("subjects") or "{}")
        if changed := any(before.get(name, value) != value for name, value in today.items()):
            before = {}
            for statement in _START_AFRESH:
                transaction.run(statement, *[time.time()] * statement.count("?"))
        transaction.set_meta("subjects", json.dumps(before | today))
        return changed

    async def note(self, sighting: Sighting) -> None:
        """Take in a token's claims, or raise if its holder can't be told apart or kept."""
        if self._store.is_shared:
            await self.refresh()
        if not self._news(sighting):
            return
        async with self._changing:
            if not (latest := self._news(sighting)):
                return
            # Someone who was renamed must not count twice towards a quorum, nor a moved agent act for its old tenant.
            side = _side(latest.id)
            former = [each for each in self._outdated(side, latest.subject, sighting.issued) if each.id != latest.id]
            # Counted for each port, so that a crowd of agents can't lock the operators out.
            if latest.id not in self._seen.by_id and len(self._under(side)) >= self._config.max_identities:
                if former:
                    await self._save([_stripped(each, each.issued) for each in former])
                raise Forbidden("The gateway knows as many identities as identity.max_identities allows.")
            await self._save([latest, *(_stripped(each, sighting.issued) for each in former)])

    async def withdraw(self, side: str, subject: str, issued: float) -> None:
        """Take note of a genuine token by which the subject is no longer an `AGENT`, or no longer an `OPERATOR`."""
        async with self._changing:
            await self.refresh()
            changes = [_stripped(each, issued) for each in self._outdated(side, subject, issued)]
            known, evicted = self._seen.by_id.get(name := _REFUSED + side + subject), []
            if not known or known.issued < issued:
                lapses = time.time() + self._config.remember_seconds
                changes.append(Sighting(name, subject, issued, frozenset(), frozenset(), lapses))
            # Refusals have room of their own, so that people with no role can't lock out those who have one.
            if not known and len(refusals := self._under(_REFUSED + side)) >= self._config.max_identities:
                evicted.append(min(refusals, key=lambda each: each.lapses).id)
            if changes:
                await self._save(changes, evicted)

    async def forget_lapsed(self) -> None:
        """Make room for other identities."""
        async with self._changing:
            await self._store.write(lambda transaction: transaction.run(_FORGET, time.time()))
            await self.refresh(whole=True)

    def _under(self, prefix: str) -> list[Sighting]:
        return [each for name, each in self._seen.by_id.items() if name.startswith(prefix)]

    def _entries(self, side: str, subject: str) -> list[Sighting]:
        names = self._seen.ids_of(subject)
        return [self._seen.by_id[name] for name in names if name.removeprefix(_REFUSED).startswith(side)]

    def _outdated(self, side: str, subject: str, issued: float) -> list[Sighting]:
        return [each for each in self._entries(side, subject) if each.tenants and each.issued <= issued]

    def _news(self, sighting: Sighting) -> Sighting | None:
        """Return what to store, if the sighting changes anything."""
        now, lifetime = time.time(), self._config.remember_seconds
        known, latest = self._seen.by_id.get(sighting.id), replace(sighting, lapses=now + lifetime)
        if known and known.subject != sighting.subject:
            raise refused("its name belongs to another subject")
        entries = self._entries(_side(sighting.id), sighting.subject)
        # What other rules than today's made of a token does not count against that same token.
        rivals = [each.issued for each in entries if each.lapses or each.issued > sighting.issued]
        if sighting.issued > (newest := max(rivals, default=-math.inf)):
            return latest
        # An older token must not bring back what a newer one took away, under whatever name.
        if not known or (known.tenants and known.issued < newest):
            return _stripped(latest, newest)
        if sighting.issued < known.issued and known.lapses > now:
            return None
        # Of two tokens from the same second neither is the later, so only what both grant counts.
        latest = replace(
            known, grants=known.grants & latest.grants, tenants=known.tenants & latest.tenants, lapses=latest.lapses
        )
        # A mere repeat is written down only now and then, to keep a commit off most requests.
        recent = latest.lapses - known.lapses < min(60, lifetime / 10)
        return None if recent and replace(latest, lapses=known.lapses) == known else latest

    async def _save(self, sightings: list[Sighting], evicted: Sequence[str] = ()) -> None:
        def write(transaction: Transaction) -> None:
            for name in evicted:
                transaction.run("DELETE FROM identities WHERE id = ?", name)
            last = int(transaction.meta("identities") or 0)
            transaction.set_meta("identities", str(last + len(sightings)))
            for change, each in enumerate(sightings, start=last + 1):
                basis = f"{self._basis} {self._listing(each)[0]}".strip()
                text = json.dumps(asdict(each) | {"basis": basis}, default=sorted)
                transaction.run(_SAVE, each.id, each.lapses, text, each.issued, change)

        await self._store.write(write)
        for name in evicted:
            self._seen.drop(name)
        await self.refresh()


def _side(name: str) -> str:
    return name.partition("/")[0] + "/"


def _stripped(sighting: Sighting, issued: float) -> Sighting:
    return replace(sighting, grants=frozenset(), tenants=frozenset(), issued=max(issued, sighting.issued))
