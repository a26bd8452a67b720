"""The parts of a call that hold real values. They are stored only encrypted."""

from typing import Literal

import orjson

from regogate.protocol import wire
from regogate.protocol.wire import Json
from regogate.store import Transaction
from regogate.vault.keyring import Keyring

Part = Literal["request", "input", "result"]
"""What the agent sent, if it never reached policy; the exact policy input; what the executor returned."""


def put(transaction: Transaction, keyring: Keyring, call: str, part: Part, value: Json) -> None:
    """Store one part of a call."""
    sealed = keyring.seal(wire.dumps(value), f"{call}/{part}")
    transaction.run("INSERT INTO payloads (call_id, part, sealed) VALUES (?, ?, ?)", call, part, sealed)


def get(transaction: Transaction, keyring: Keyring, call: str, part: Part) -> Json:
    """Return one part of a call, or None if it has none."""
    row = transaction.one("SELECT sealed FROM payloads WHERE call_id = ? AND part = ?", call, part)
    return orjson.loads(keyring.unseal(row[0], f"{call}/{part}")) if row else None
