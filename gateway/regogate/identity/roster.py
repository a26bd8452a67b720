"""Decides which claims are the latest, and keeps them in the store so that they outlast a restart."""

import asyncio
import hashlib
import json
import time
from dataclasses import asdict, replace

from regogate.config.identity import IdentityConfig
from regogate.identity.directory import Forbidden
from regogate.identity.seen import OPERATOR, Seen, Sighting
from regogate.identity.tokens import refused
from regogate.store import Store, Transaction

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
) RETURNING id
"""


class Roster:
    """The one writer of `Seen`."""

    def __init__(self, config: IdentityConfig, seen: Seen, store: Store) -> None:
        self._config, self._seen, self._store = config, seen, store
        self._changing = asyncio.Lock()
        meaning = config.model_dump(include={"issuer", "subject_claim", "agents", "operators"})
        self._basis = hashlib.sha256(json.dumps(meaning, sort_keys=True, default=sorted).encode()).hexdigest()

    async def load(self) -> None:
        """Read what earlier runs saw. What was mapped by other rules than today's counts as lapsed."""
        for (text,) in await self._store.read(lambda view: list(view.rows("SELECT sighting FROM identities"))):
            fields = json.loads(text)
            fields |= {name: frozenset(fields[name]) for name in ("grants", "tenants")}
            if fields.pop("basis") != self._basis:
                fields["lapses"] = 0
            self._seen.put(Sighting(**fields))

    async def note(self, sighting: Sighting) -> None:
        """Take in a token's claims, or raise if its holder can't be told apart or kept."""
        if not self._news(sighting):
            return
        async with self._changing:
            if not (latest := self._news(sighting)):
                return
            if latest.id not in self._seen.by_id:
                side = latest.id.partition("/")[0] + "/"
                # Counted for each port, so that a crowd of agents can't lock the operators out.
                if sum(name.startswith(side) for name in self._seen.by_id) >= self._config.max_identities:
                    raise Forbidden("The gateway knows as many identities as identity.max_identities allows.")
            # Someone who was renamed must not count twice towards a quorum.
            former = self._operators(latest.subject) if latest.id.startswith(OPERATOR) else []
            await self._save([latest, *(_stripped(each, latest.issued) for each in former if each.id != latest.id)])

    async def withdraw(self, subject: str, issued: float) -> None:
        """Take note of a genuine token by which the subject is no longer an operator."""
        async with self._changing:
            if outdated := [each for each in self._operators(subject) if each.issued <= issued]:
                await self._save([_stripped(each, issued) for each in outdated])

    async def forget_lapsed(self) -> None:
        """Make room for other identities."""
        async with self._changing:
            for (name,) in await self._store.write(lambda transaction: list(transaction.rows(_FORGET, time.time()))):
                self._seen.drop(name)

    def _operators(self, subject: str) -> list[Sighting]:
        known = (self._seen.by_id[name] for name in self._seen.ids_of(subject) if name.startswith(OPERATOR))
        return [each for each in known if each.grants]

    def _news(self, sighting: Sighting) -> Sighting | None:
        """Return what to store, if the sighting changes anything."""
        now, lifetime = time.time(), self._config.remember_seconds
        known, latest = self._seen.by_id.get(sighting.id), replace(sighting, lapses=now + lifetime)
        if known and known.subject != sighting.subject:
            raise refused("its name belongs to another subject")
        if not known or known.lapses <= now or sighting.issued > known.issued:
            return latest
        if sighting.issued < known.issued:  # An older token must not bring back what a newer one took away.
            return None
        # Of two tokens from the same second neither is the later, so only what both grant counts.
        latest = replace(latest, grants=known.grants & latest.grants, tenants=known.tenants & latest.tenants)
        # A mere repeat is written down only now and then, to keep a commit off most requests.
        recent = latest.lapses - known.lapses < min(60, lifetime / 10)
        return None if recent and replace(latest, lapses=known.lapses) == known else latest

    async def _save(self, sightings: list[Sighting]) -> None:
        def write(transaction: Transaction) -> None:
            for each in sightings:
                text = json.dumps(asdict(each) | {"basis": self._basis}, default=sorted)
                transaction.run("INSERT OR REPLACE INTO identities VALUES (?, ?, ?)", each.id, each.lapses, text)

        await self._store.write(write)
        for each in sightings:
            self._seen.put(each)


def _stripped(sighting: Sighting, issued: float) -> Sighting:
    return replace(sighting, grants=frozenset(), issued=max(issued, sighting.issued))
