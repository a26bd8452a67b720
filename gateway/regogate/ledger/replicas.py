"""Which gateways on a store are alive.

Each counts up in a row of its own. One whose count stands still through many of another's turns is taken for
dead, so no clocks are compared, and an outage of the store condemns nobody. Being wrong about it is safe: the
calls of that gateway become `unknown`, and it can still report how they ended.
"""

import asyncio
from contextlib import suppress
from itertools import count

from regogate.ledger.store import Store, Transaction, Unavailable
from regogate.protocol.ids import new_id

QUIET_TURNS = 14
"""At two turns a second."""
_OTHERS = "SELECT id, beats, chain FROM replicas WHERE id != ?"
_BEAT = """INSERT INTO replicas (id, beats, chain) VALUES (?, 0, ?)
           ON CONFLICT (id) DO UPDATE SET beats = replicas.beats + 1, chain = excluded.chain"""


def are_several(view: Transaction) -> bool:
    """Whether more than one gateway is not known to be dead."""
    return view.one("SELECT 1 FROM replicas LIMIT 1 OFFSET 1") is not None


class Replicas:
    """This gateway, and the others as it last saw them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.own = new_id("run")
        self.chain: str | None = None
        """On a shared store, the name of the audit chain that is this gateway's alone."""
        self._instance = ""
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

    def join(self, transaction: Transaction, instance: str) -> None:
        """Enter this gateway, with the first of the chains `instance`, `instance.2` and so on that no other has."""
        if transaction.is_shared:
            self._instance = instance
            self._take_chain({chain for _, _, chain in transaction.rows(_OTHERS, self.own)})
            transaction.send(_BEAT, self.own, self.chain)

    def beat(self, transaction: Transaction) -> None:
        """Take one turn: show that this gateway is alive, and strike off any that has long been quiet.

        The only lock that it needs is `own`.
        """
        rows, others = list(transaction.rows(_OTHERS, self.own)), {}
        # A gateway that was taken for dead may come back to find its chain in use. The younger one gives way.
        if self.chain and any(chain == self.chain and name < self.own for name, _, chain in rows):
            self._take_chain({chain for _, _, chain in rows})
        if transaction.is_shared:
            transaction.send(_BEAT, self.own, self.chain)
        for name, beats, _ in rows:
            before, quiet = self._others.get(name, (None, 0))
            if (quiet := quiet + 1 if beats == before else 0) < QUIET_TURNS:
                others[name] = beats, quiet
            else:
                transaction.send("DELETE FROM replicas WHERE id = ? AND beats = ?", name, beats)
        transaction.on_commit(lambda: self._saw(others))

    async def leave(self) -> None:
        """Spare the others the wait."""
        statement = "DELETE FROM replicas WHERE id = ?"
        with suppress(Unavailable):
            await self._store.write(lambda transaction: transaction.send(statement, self.own), locks=[self.own])

    def _take_chain(self, taken: set[str]) -> None:
        names = (f"{self._instance}.{number}" if number > 1 else self._instance for number in count(1))
        self.chain = next(name for name in names if name not in taken)

    def _saw(self, others: dict[str, tuple[int, int]]) -> None:
        self._others = others
        (self._leads.set if self.own < min(others, default="~") else self._leads.clear)()
