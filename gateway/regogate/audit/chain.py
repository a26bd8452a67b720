"""The format of a record.

A record is one line of JSON whose last member is `hash`: the SHA-256 of the line without that
member. Hashing the stored bytes means that a verifier needs no canonical JSON. `prev` is the hash
of the chain's previous record.
"""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

from regogate.protocol import wire
from regogate.protocol.wire import JsonObject

FORMAT_VERSION = 1
_HASH_MEMBER = len(',"hash":""}') + 64


@dataclass(frozen=True, slots=True)
class Head:
    """The last record of a chain."""

    seq: int = 0
    hash: str = "0" * 64


def timestamp(seconds: float) -> str:
    """Return a UTC time in a form that sorts as text."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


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
