"""The parts of a call or a session that can hold real values. They are stored only encrypted."""

from typing import Literal

import orjson

from regogate.protocol import wire
from regogate.protocol.wire import Json
from regogate.store import Transaction
from regogate.vault.keyring import Keyring

Part = Literal["input", "second_input", "result", "hints", "request"]
"""A call's exact policy inputs, its result as the agent got it, and the hints on that; a session's request."""


def put(transaction: Transaction, keyring: Keyring, tenant: str, subject: str, part: Part, value: Json) -> None:
    """Store one part."""
    keyring.check_before_sealing(transaction)
    row = (tenant, subject, part, keyring.seal(wire.dumps(value), f"{subject}/{part}"))
    transaction.run("INSERT INTO payloads (tenant, subject, part, sealed) VALUES (?, ?, ?, ?)", *row)


def get(transaction: Transaction, keyring: Keyring, subject: str, part: Part) -> Json:
    """Return one part, or None if there is none."""
    row = transaction.one("SELECT sealed FROM payloads WHERE subject = ? AND part = ?", subject, part)
    return orjson.loads(keyring.unseal(row[0], f"{subject}/{part}")) if row else None
