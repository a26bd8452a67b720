"""Which gateways on a store are alive.

Each counts up in a row of its own. One whose count stands still through many of another's turns is taken for
dead, so no clocks are compared, and an outage of the store condemns nobody. Being wrong about it is safe: the
calls of that gateway become `unknown`, and it can still report how they ended.
"""

import asyncio
from contextlib import suppress

from regogate.ledger.store import Store, Transaction, Unavailable
from regogate.protocol.ids import new_id

QUIET_TURNS = 14
"""At two turns a second."""


class Replicas:
    """This gateway, and the others as it last saw them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.own = new_id("run")
        self._others: dict[str, tuple[int, int]] = {}
        self._leads = asyncio.Event()

    @property
    def leads(self) -> bool:
        """Whether this is the oldest, which does the chores that one should do for all."""
        return self._leads.is_set()

    async def until_leading(self) -> None:
        """Wait until it is."""
        await self._leads.wait()

    def alive(self, transaction: Transaction) -> set[str]:
        """Return the ids of the gateways that are not known to be dead, this one's among them."""
        return {self.own, *(name for (name,) in transaction.rows("SELECT id FROM replicas"))}

    def beat(self, transaction: Transaction) -> None:
        """Take one turn: show that this gateway is alive, and strike off any that has long been quiet."""
        if transaction.is_shared:
            statement = "INSERT INTO replicas VALUES (?, 0) ON CONFLICT (id) DO UPDATE SET beats = replicas.beats + 1"
            transaction.run(statement, self.own)
        others = {}
        for name, beats in list(transaction.rows("SELECT id, beats FROM replicas WHERE id != ?", self.own)):
            before, quiet = self._others.get(name, (None, 0))
            if (quiet := quiet + 1 if beats == before else 0) < QUIET_TURNS:
                others[name] = beats, quiet
            else:
                transaction.run("DELETE FROM replicas WHERE id = ?", name)
        transaction.on_commit(lambda: self._saw(others))

    async def leave(self) -> None:
        """Spare the others the wait."""
        with suppress(Unavailable):
            await self._store.write(lambda transaction: transaction.run("DELETE FROM replicas WHERE id = ?", self.own))

    def _saw(self, others: dict[str, tuple[int, int]]) -> None:
        self._others = others
        (self._leads.set if self.own < min(others, default="~") else self._leads.clear)()
