"""What the blocking and the async client do in the very same way."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, Unpack, overload

from regogate.client.drivers import AsyncDriver, BlockingDriver
from regogate.client.local.function import LocalFunction, LocalOptions
from regogate.client.local.wrappers import wrap
from regogate.client.plans import Key, Plans

Function = TypeVar("Function", bound=Callable[..., Any])


class BaseClient:
    """The decorator for local tools, and the choice of a key."""

    _plans: Plans
    _blocking: BlockingDriver | None
    _async: AsyncDriver

    @overload
    def local(self, function: Function, /, **options: Unpack[LocalOptions]) -> Function: ...

    @overload
    def local(self, /, **options: Unpack[LocalOptions]) -> Callable[[Function], Function]: ...

    def local(
        self, function: Function | None = None, /, **options: Unpack[LocalOptions]
    ) -> Function | Callable[[Function], Function]:
        """Make a sync or async function ask for a permit before it runs, and report how it ended.

        It then returns its result with tokens. If it is refused or fails, it raises `ToolError`.
        """

        def decorate(function: Function) -> Function:
            wrapped: Function = wrap(LocalFunction(function, options), self._plans, self._blocking, self._async)
            return wrapped

        return decorate if function is None else decorate(function)

    def allow_repeat(self, call_id: str) -> str:
        """Let a call that was taken for a retry of an earlier one run after all, once. Then send that call again.

        Use it only if the action is meant to happen a second time. `call_id` is the earlier call's.
        """
        self._plans.allow_repeat(call_id)
        return "Nothing has run yet. Send the call again, and it will be judged as a new one."

    def using(self, key: Key) -> AbstractContextManager[None]:
        """Use another key, such as a session's, inside a `with` block and in the tasks that it starts."""
        return self._plans.using(key)
