"""Keeps what callers say their local tools are, for a person to pin. No verdict reads it.

A call only notes its definition, and a chore stores it. A caller may send it just once, or with every call.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from regogate.identity.callers import Principal
from regogate.ledger import definitions, locks
from regogate.ledger.definitions import MAX_IN_ALL, Sent
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Unavailable
from regogate.protocol import wire
from regogate.protocol.permits import CALL, PermitRequest
from regogate.protocol.wire import Json, JsonObject
from regogate.tools.shape import SCHEMAS_BY_NAME

MAX_BYTES = 32_768
_MOST_WAITING = 1000
_AGAIN_SECONDS = 10
_PROSE = ("description", "title", "$comment")
_DATA = ("default", "examples", "const", "enum", "pattern", "$schema", "$id")
_TOO_LARGE = wire.dumps({"problem": f"it is over {MAX_BYTES:,} bytes"})

Mask = Callable[[str], str]


@dataclass
class Definitions:
    """The definitions that this gateway has been sent."""

    store: Store
    keyring: Keyring
    mask: Mask
    clock: Callable[[], float]
    _waiting: dict[tuple[str, str], tuple[str, bytes]] = field(default_factory=dict)
    _stored: dict[tuple[str, str], tuple[int, float]] = field(default_factory=dict)

    def note(self, principal: Principal, asked: PermitRequest) -> None:
        """Take note of a request's definition. A coding agent's own tools can't be pinned."""
        if not asked.definition or asked.context.hook or CALL not in principal.permissions:
            return
        key, text = (asked.tool, principal.id), wire.dumps(asked.definition)
        text = text if len(text) <= MAX_BYTES else _TOO_LARGE
        hashed, moment = self._stored.get(key, (None, 0))
        is_news = hashed != hash(text) or moment + _AGAIN_SECONDS < self.clock()
        if key in self._waiting or (is_news and len(self._waiting) < _MOST_WAITING):
            self._waiting[key] = principal.tenant, text

    async def save(self) -> None:
        """Store what was noted."""
        for key in [*self._waiting]:
            (tenant, text), now = self._waiting.pop(key), self.clock()
            sent = Sent(*key, now, await asyncio.to_thread(_fit_to_keep, text, self.mask))
            write = partial(definitions.put, keyring=self.keyring, tenant=tenant, sent=sent)
            try:
                await self.store.write(write, locks=[locks.DEFINITIONS])
            except Unavailable:
                self._waiting.setdefault(key, (tenant, text))
                raise
            if len(self._stored) >= MAX_IN_ALL:
                self._stored.clear()
            self._stored[key] = hash(text), now


def _fit_to_keep(text: bytes, mask: Mask) -> JsonObject:
    """A pin goes into a file in clear, so it must hold no real value, such as a key that is a default."""
    with suppress(wire.BadJson):
        kept: JsonObject = _without_values(wire.with_floats(wire.loads(text)), mask)
        if wire.map_texts(kept, mask, keys=True) != kept:
            return {"problem": "it holds a real value where that can't be left out, such as in an argument's name"}
        return kept
    return {"problem": "it is nested too deeply"}


def _without_values(schema: Json, mask: Mask, name: str = "") -> Json:
    """Mask a text that only people read. Leave out a keyword that would mean something else if it were masked."""
    if isinstance(schema, list):
        return [_without_values(each, mask, name) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept: JsonObject = {}
    for key, value in schema.items():
        if key in SCHEMAS_BY_NAME and isinstance(value, dict):
            kept[key] = {member: _without_values(each, mask, member) for member, each in value.items()}
        elif key in _PROSE and isinstance(value, str):
            kept[key] = mask(value)
        elif key not in _DATA:
            kept[key] = _without_values(value, mask, name)
        elif not _holds_a_value(value, mask, name if key in ("default", "examples") else ""):
            kept[key] = value
    return kept


def _holds_a_value(data: Json, mask: Mask, name: str) -> bool:
    """Some are known only by their name, as in `password: "hunter2"`."""
    named = (wire.spaced({wire.last_key(path) or name: each}, ensure_ascii=False) for path, each in wire.scalars(data))
    return wire.map_texts(data, mask, keys=True) != data or any(mask(each) != each for each in named)
