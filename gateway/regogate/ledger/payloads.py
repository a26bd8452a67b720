"""The parts of a call or a session that can hold real values. They are stored only encrypted."""

from typing import Literal

from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Transaction
from regogate.protocol import wire
from regogate.protocol.wire import Json

Part = Literal["input", "second_input", "result", "content", "hints", "repeat", "request", "messages", "definition"]
"""A call's exact policy inputs; its result as the agent got it, with the blocks and hints; the arguments of a request
that was taken for its retry; a session's request, and its user's latest messages; what a local tool is said to be."""


def put(transaction: Transaction, keyring: Keyring, tenant: str, subject: str, part: Part, value: Json) -> None:
    """Store one part, in place of any earlier one."""
    keyring.check_before_sealing(transaction)
    row = (tenant, subject, part, keyring.seal(wire.dumps(value), f"{subject}/{part}"))
    statement = """INSERT INTO payloads (tenant, subject, part, sealed) VALUES (?, ?, ?, ?)
                   ON CONFLICT (subject, part) DO UPDATE SET sealed = excluded.sealed"""
    transaction.send(statement, *row)


def get(transaction: Transaction, keyring: Keyring, subject: str, part: Part) -> Json:
    """Return one part, or None if there is none."""
    return ask_for(transaction, keyring, subject, part)()


def ask_for(transaction: Transaction, keyring: Keyring, subject: str, part: Part) -> Later[Json]:
    """Like `get`, in one round trip with other queries."""
    rows = transaction.ask("SELECT sealed FROM payloads WHERE subject = ? AND part = ?", subject, part)
    return lambda: parse(keyring.unseal(rows()[0][0], f"{subject}/{part}")) if rows() else None


def remove(transaction: Transaction, subject: str, part: Part) -> None:
    """Delete one part, if it is there."""
    transaction.send("DELETE FROM payloads WHERE subject = ? AND part = ?", subject, part)


def parse(data: bytes) -> Json:
    """Return a part that was just decrypted."""
    return wire.loads(data, max_depth=3 * wire.MAX_DEPTH)
