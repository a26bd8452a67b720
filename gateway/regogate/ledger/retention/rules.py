"""Which rows are no longer needed.

Each rule is a condition on one table. In it, ?1 is the time, ?2 the moment before which things are old, and
?3 the same for a standing session that is still in use.
"""

from dataclasses import dataclass

from regogate.ledger.calls import IS_TO_BE_SETTLED
from regogate.ledger.retention.archive import UNFINISHED_CALLS
from regogate.ledger.store import Row, Transaction
from regogate.protocol.calls import RECENT_SECONDS
from regogate.protocol.ids import TOKEN_NAME_LENGTH

DAY = 86_400
STANDING_SECONDS = DAY
"""The least time for which a live session keeps a call, and so honours its idempotency key."""
TALLY_SECONDS = 7 * DAY
"""The longest period that the console draws."""
DEPOSIT_SECONDS = 300
"""A large deposit is stored ahead of the record that it belongs to."""


@dataclass(frozen=True)
class Rule:
    """The rows to delete from a table, and what goes with them."""

    table: str
    key: dict[str, object]
    """The columns of the primary key, each with a value below all others."""
    is_due: str
    and_then: tuple[str, ...] = ()
    """Statements in which a column of the key, such as `{id}`, stands for its values in the deleted rows."""
    weight: str = "0"
    """The bytes that go with a row, since deleting overwrites them."""

    def delete(self, transaction: Transaction, moments: Row, first: Row, last: Row) -> int:
        """Delete the rows between two keys that are still due, and return how many there were."""
        statement = f"DELETE FROM {self.table} WHERE {self._between('>=')} RETURNING {', '.join(self.key)}"
        gone = list(transaction.rows(statement, *moments, *first, *last))
        lists = {
            column: f"(SELECT column{number} FROM (VALUES {{rows}}) AS gone)"
            for number, column in enumerate(self.key, start=1)
        }
        for statement in self.and_then:
            transaction.send_rows(statement.format_map(lists), gone)
        return len(gone)

    def look(self, view: Transaction, moments: Row, after: Row, rows: int) -> tuple[list[Row], Row | None]:
        """Return the key and weight of what is due among the next rows, and the last key that was looked at."""
        columns = ", ".join(self.key)
        following = f"SELECT {columns} FROM {self.table} WHERE ({columns}) > ({', '.join('?' * len(after))})"
        descending = ", ".join(f"{column} DESC" for column in self.key)
        query = f"SELECT * FROM ({following} ORDER BY {columns} LIMIT ?) AS page ORDER BY {descending} LIMIT 1"
        if not (last := view.one(query, *after, rows)):
            return [], None
        query = f"SELECT {columns}, {self.weight} FROM {self.table} WHERE {self._between('>')} ORDER BY {columns}"
        return list(view.rows(query, *moments, *after, *last)), last

    def _between(self, above: str) -> str:
        columns, size = ", ".join(self.key), len(self.key)
        low, high = (", ".join(f"?{first + each}" for each in range(size)) for first in (4, 4 + size))
        return f"({columns}) {above} ({low}) AND ({columns}) <= ({high}) AND {self.is_due}"


_PAYLOAD_BYTES = "(SELECT coalesce(sum(length(sealed)), 0) FROM payloads WHERE subject = {}.id)"
_PAYLOADS = "DELETE FROM payloads WHERE subject IN {id}"

# A limit needs nothing here: its reservations outlive their calls, and lapse by themselves.
CALLS = Rule(
    "calls",
    {"id": ""},
    f"""status NOT IN ('pending', 'running') AND NOT {IS_TO_BE_SETTLED} AND coalesce(finished, created) < ?2
    AND (next_check IS NULL OR finished < ?1 - {RECENT_SECONDS})
    AND NOT EXISTS (
        SELECT 1 FROM attempts JOIN sessions ON sessions.id = attempts.session
        WHERE call_id = calls.id AND expires > ?1 AND (key_hash IS NOT NULL OR coalesce(finished, created) >= ?3)
    )""",
    (
        _PAYLOADS,
        "DELETE FROM attempts WHERE call_id IN {id}",
        "DELETE FROM joined_keys WHERE call_id IN {id}",
        "DELETE FROM reviews WHERE call_id IN {id}",
    ),
    _PAYLOAD_BYTES.format("calls"),
)

# A standing session may never end, so its tokens go one by one. Any other keeps them all while it is of use.
ISSUED = Rule(
    "issued",
    {"name": "", "session": ""},
    f"""used < ?2
    AND NOT EXISTS (
        SELECT 1 FROM sessions WHERE id = issued.session AND CASE
            WHEN expires > ?1 THEN key_hash IS NOT NULL OR used >= ?3
            ELSE id IN (SELECT session FROM calls WHERE id IN ({UNFINISHED_CALLS}))
        END
    )
    AND NOT EXISTS (
        SELECT 1 FROM mentions CROSS JOIN calls
        WHERE mentions.name = substr(issued.name, 1, {TOKEN_NAME_LENGTH})
            AND calls.id = subject AND calls.session = issued.session
    )""",
    (
        "DELETE FROM vault WHERE name IN {name} AND NOT EXISTS (SELECT 1 FROM issued WHERE issued.name = vault.name)",
        """DELETE FROM surroundings WHERE name IN {name} AND NOT EXISTS (
            SELECT 1 FROM issued WHERE issued.name = surroundings.name AND issued.session = surroundings.session
        )""",
        # Gateways cache a session's tokens by its version.
        "UPDATE sessions SET version = version + 1, erased = version + 1 WHERE id IN {session}",
    ),
)

# Closing a session sets `expires` to 0, so its age is that of its last call.
SESSIONS = Rule(
    "sessions",
    {"id": ""},
    "opened < ?2 AND expires < ?2 AND NOT EXISTS (SELECT 1 FROM attempts WHERE session = sessions.id)",
    (_PAYLOADS, "DELETE FROM origins WHERE session IN {id}", "DELETE FROM phrases WHERE session IN {id}"),
    _PAYLOAD_BYTES.format("sessions") + " + 100 * (trusted + untrusted) + 8 * phrases",
)

TALLIES = Rule(
    "tallies",
    {"start": -1, "tenant": "", "tool": "", "effect": "", "reason": ""},
    f"start < ?2 AND start < ?1 - {TALLY_SECONDS}",
)

DEFINITIONS = Rule("definitions", {"id": ""}, "seen < ?2", (_PAYLOADS,), _PAYLOAD_BYTES.format("definitions"))

# Here ?2 is a time as an id spells it, which is in the 11 digits before the last 16.
MENTIONS = Rule(
    "mentions",
    {"name": "", "subject": ""},
    """substr(subject, length(subject) - 26, 11) < ?2
    AND NOT EXISTS (SELECT 1 FROM audit WHERE audit.subject = mentions.subject)""",
)

DATA = (CALLS, ISSUED, SESSIONS, TALLIES, DEFINITIONS)
"""In this order, since a call keeps its tokens and its session."""
