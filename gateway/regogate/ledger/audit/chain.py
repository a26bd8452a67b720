"""The format of a record.

A record is one line of JSON whose last member is `hash`: the SHA-256 of the line without that
member. Hashing the stored bytes means that a verifier needs no canonical JSON. `prev` is the hash
of the chain's previous record.
"""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

from regogate.protocol import wire
from regogate.protocol.wire import Json, JsonObject

FORMAT_VERSION = 1
ADOPTED = "unsigned_records_adopted"
PRUNED = "records_pruned"
CLEARED = "data_cleared"
MAX_TEXT = 4000
MAX_BYTES = 32_000
_HASH_MEMBER = len(',"hash":""}') + 64


@dataclass(frozen=True, slots=True)
class Head:
    """The last record of a chain."""

    seq: int = 0
    hash: str = "0" * 64


def timestamp(seconds: float) -> str:
    """Return a UTC time in a form that sorts as text."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def abridged(value: Json) -> Json:
    """Return tokenized JSON at a size fit for a record. The whole of it is in the call's payloads."""
    short = _shortened(value)
    return short if len(text := wire.dumps(short)) <= MAX_BYTES else _shortened(text.decode())


def _shortened(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _shortened(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > MAX_TEXT:
        return f"{value[:MAX_TEXT]}… ({len(value) - MAX_TEXT:,} more characters)"
    return value


def link(chain: str, previous: Head, now: float, fields: JsonObject) -> tuple[str, Head]:
    """Return the line that follows `previous`, and the chain's new head."""
    seq = previous.seq + 1
    record = {
        "v": FORMAT_VERSION,
        "chain": chain,
        "seq": seq,
        "time": timestamp(now),
        **fields,
        "prev": previous.hash,
    }
    body = wire.dumps(record)
    head = Head(seq, hashlib.sha256(body).hexdigest())
    return f'{body[:-1].decode()},"hash":"{head.hash}"}}', head


def hash_of(line: bytes) -> str:
    """Return what the `hash` of a line should be."""
    return hashlib.sha256(line[:-_HASH_MEMBER] + b"}").hexdigest()
