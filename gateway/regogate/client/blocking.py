"""The blocking client."""

from typing import Self

import httpx

from regogate.client.base import BaseClient
from regogate.client.drivers import AsyncDriver, BlockingDriver
from regogate.client.formats import ToolFormat
from regogate.client.plans import RETRIES, Key, Origin, Plans
from regogate.protocol.calls import Answer
from regogate.protocol.wire import Json, JsonObject


class Client(BaseClient):
    """Calls tools through a gateway. Keep one for as long as its key is in use; threads may share it.

    `url` and `key` default to `REGOGATE_URL` and `REGOGATE_KEY`. An `http` client of your own is left open.
    """

    _blocking: BlockingDriver

    def __init__(
        self,
        url: str | None = None,
        key: Key | None = None,
        *,
        retries: int = RETRIES,
        http: httpx.Client | None = None,
    ) -> None:
        self._plans = Plans(url, key, retries)
        self._blocking = BlockingDriver(self._plans.proxy, http)
        # For async local tools. It keeps no connection open, since `close` could not wait for one to end.
        self._async = AsyncDriver(self._plans.proxy, self._blocking if http else None, keep_alive=False)

    def tools(self, style: ToolFormat = "mcp") -> list[Json]:
        """Return the tools that this key may call, ready to hand to a model."""
        return self._blocking.run(self._plans.tools(style))

    def call(
        self,
        tool: str,
        arguments: JsonObject | str | None = None,
        *,
        idempotency_key: str | None = None,
        wait: float | None = None,
    ) -> Answer:
        """Make a call. One that is held or running is waited for: until it ends or is accepted, or `wait` seconds."""
        return self._blocking.run(self._plans.call(tool, arguments, idempotency_key, wait))

    def wait(self, call_id: str, seconds: float | None = None) -> Answer:
        """Return a call's answer when it ends, or as it stands after `seconds`. With none, also once it is accepted."""
        return self._blocking.run(self._plans.wait(call_id, seconds))

    def tool_result(self, tool_call: object, *, conversation: str | None = None, wait: float | None = None) -> Json:
        """Make an Anthropic or OpenAI tool call, and return the result in that API's form.

        Given a unique id for the `conversation`, any process that hands in the same tool call gets the same call.
        """
        return self._blocking.run(self._plans.tool_result(tool_call, conversation, wait))

    def add_message(self, text: str, *, origin: Origin) -> str:
        """Tell the gateway of a text that the model is about to read, and return it with tokens."""
        return self._blocking.run(self._plans.add_message(text, origin))

    def close(self) -> None:
        """Close the connections. Calls under way at the gateway go on."""
        self._blocking.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
