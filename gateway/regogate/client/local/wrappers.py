"""The functions that take a local tool's place."""

import functools
import inspect
import sys
from typing import Any

from regogate.client import received
from regogate.client.drivers import AsyncDriver, BlockingDriver
from regogate.client.errors import ClientError
from regogate.client.local.call import LocalCall
from regogate.client.local.function import LocalFunction
from regogate.client.plans import Plans


def wrap(tool: LocalFunction, plans: Plans, blocking: BlockingDriver | None, on_a_loop: AsyncDriver) -> Any:
    """Return a function that looks the same to `inspect` and `typing`, and runs only with a permit."""
    if inspect.iscoroutinefunction(tool.function):
        return functools.wraps(tool.function)(_async(tool, plans, on_a_loop))
    if blocking is None:
        raise ClientError(
            f"`{tool.name}` is sync, so it can't use an async `http` client. Decorate it with a `Client`."
        )
    return functools.wraps(tool.function)(_sync(tool, plans, blocking))


def _sync(tool: LocalFunction, plans: Plans, driver: BlockingDriver) -> Any:
    def governed(*args: Any, **kwargs: Any) -> Any:
        call = LocalCall(plans, tool, args, kwargs, sys._getframe().f_back)
        try:
            bound = driver.run(call.ask())
            with received.into(call.tokens):
                call.returned(tool.function(*bound.args, **bound.kwargs))
        except BaseException as error:
            call.raised(error)
        driver.run(call.report())
        return call.deliver()

    return governed


def _async(tool: LocalFunction, plans: Plans, driver: AsyncDriver) -> Any:
    async def governed(*args: Any, **kwargs: Any) -> Any:
        call = LocalCall(plans, tool, args, kwargs, sys._getframe().f_back)
        try:
            bound = await driver.run(call.ask())
            with received.into(call.tokens):
                call.returned(await tool.function(*bound.args, **bound.kwargs))
        except GeneratorExit:  # Its loop is gone, so nothing can be sent.
            raise
        except BaseException as error:
            call.raised(error)
        await driver.run_shielded(call.report())
        return call.deliver()

    return governed
