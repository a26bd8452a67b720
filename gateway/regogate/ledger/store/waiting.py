"""Lets a plain function run on the event loop, and step aside whenever it must wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

T = TypeVar("T")


class _Work(greenlet):  # type: ignore[misc]
    """Switches to its parent with whatever it needs awaited."""


async def run_on_the_loop(work: Callable[[], T]) -> T:
    """Run `work`, which may call `wait_for`."""
    child = _Work(work)
    child.gr_context = getcurrent().gr_context
    value: Any = child.switch()
    while not child.dead:
        try:
            answer = await value
        except BaseException as error:
            value = child.throw(error)
        else:
            value = child.switch(answer)
    result: T = value
    return result


def is_on_the_loop() -> bool:
    """Whether the caller is such work, and so must not block."""
    return isinstance(getcurrent(), _Work)


def wait_for(awaitable: Awaitable[T]) -> T:
    """Like `await`, for work that is on the loop."""
    parent: Any = getcurrent().parent
    result: T = parent.switch(awaitable)
    return result


def sleep(seconds: float) -> None:
    """Wait, on the loop or in a thread."""
    if is_on_the_loop():
        wait_for(asyncio.sleep(seconds))
    else:
        time.sleep(seconds)
