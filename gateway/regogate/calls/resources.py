"""Writes that name the same resource run one at a time, from their facts to their outcome."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakValueDictionary

from regogate.catalog.arguments import Action
from regogate.protocol import wire


class Resources:
    """A lock for each resource in use."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    def turn(self, action: Action) -> AbstractAsyncContextManager[object]:
        """Return what to hold while the action is judged and run."""
        if not (names := action.tool.definition.resource):
            return nullcontext()
        resource = wire.canonical([action.tool.executor, [action.arguments.get(name) for name in names]])
        return self._locks.setdefault(resource, asyncio.Lock())
