"""What each of the client's methods does, written once for both clients."""

import hashlib
import math
import os
import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal
from urllib.parse import quote

import httpx

from regogate.client.errors import ClientError, NoAnswer, RequestRefused
from regogate.client.exchange import Exchange, Plan, T
from regogate.client.formats import ToolCall, ToolFormat, for_responses
from regogate.client.keys import OpenKeys
from regogate.protocol.calls import UNFINISHED, Answer
from regogate.protocol.errors import SetupError
from regogate.protocol.proxies import proxy_for
from regogate.protocol.wire import Json, JsonObject, spaced

Key = str | Callable[[], str]
Origin = Literal["user", "untrusted"]
RETRIES = 5
_POLL_SECONDS = 25  # Under the idle timeouts of common proxies.
_LEAST_POLL_GAP = 0.5
_MOST_REPEATS = 1000


class Plans:
    """The gateway's address, the key, and the calls that are still open."""

    def __init__(self, url: str | None, key: Key | None, retries: int) -> None:
        # One that is still missing is looked for at each use, so that a module with local tools can be imported.
        self._given_url = (os.environ.get("REGOGATE_URL") or None) if url is None else url
        self._key = (os.environ.get("REGOGATE_KEY") or None) if key is None else key
        self._in_use: ContextVar[Key | None] = ContextVar("regogate_key", default=None)
        self.retries = retries
        self._open = OpenKeys()
        self._repeats: deque[str] = deque(maxlen=_MOST_REPEATS)
        if self._given_url is not None:  # A bad setting shows at once.
            self._url()
        if isinstance(self._key, str):
            self._headers()

    @contextmanager
    def using(self, key: Key) -> Iterator[None]:
        """Send this context's requests with another key."""
        if not (isinstance(key, str) or callable(key)):  # None must not come to mean the client's own key.
            raise ClientError("`using` takes a key, or a function that returns one.")
        before = self._in_use.set(key)
        try:
            yield
        finally:
            self._in_use.reset(before)

    def allow_repeat(self, call_id: str) -> None:
        """Note that a local call is meant to run a second time."""
        self._repeats.append(call_id)

    def take_repeat(self, call_id: str) -> bool:
        """Whether a local call is meant to run a second time, which is then forgotten."""
        try:
            self._repeats.remove(call_id)
        except ValueError:
            return False
        return True

    def proxy(self) -> str | None:
        """Return the proxy on the way to the gateway, if there is one."""
        try:
            return proxy_for(self._url())
        except SetupError as error:
            raise ClientError(f"{error}. For another sort of proxy, give an `http` client of your own.") from None

    def tools(self, style: ToolFormat) -> Plan[list[JsonObject]]:
        """List the tools."""
        responses = style == "openai-responses"
        exchange = self._get("/v1/tools", format="openai" if responses else style)
        tools = yield from exchange.run(lambda body: list(body["tools"]))
        return list(map(for_responses, tools)) if responses else tools

    def call(self, tool: str, arguments: Json, key: str | None, wait: float | None) -> Plan[Answer]:
        """Make a call, and wait for its end."""
        arguments = {} if arguments is None else arguments
        if key is None:
            answer = yield from self._submit_once(tool, arguments, secrets.token_hex(16))
        else:
            answer = yield from self._submit(tool, arguments, key)
        return (yield from self._finish(answer, wait))

    def tool_result(self, item: object, conversation: str | None, wait: float | None) -> Plan[JsonObject]:
        """Make the call that a model asked for, and return the message for the model."""
        asked = ToolCall.read(item)
        # A tool-call id alone is no key: some models count from 1 in every conversation.
        scope = secrets.token_hex(16) if conversation is None or not asked.id else conversation
        key = _digest([scope, asked.id, asked.tool, asked.arguments])
        answer = yield from self._submit_once(asked.tool, asked.arguments, key)
        return asked.result((yield from self._finish(answer, wait)))

    def wait(self, call_id: str, seconds: float | None, *, past_acceptance: bool = True) -> Plan[Answer]:
        """Look a call up until it ends or the time is over. An accepted call is never waited for without a bound."""
        past_acceptance = past_acceptance and seconds is not None

        def is_enough(answer: Answer) -> bool:
            self._open.looked_up(answer)
            return answer.status not in UNFINISHED or (answer.is_accepted and not past_acceptance)

        answer, _ = yield from self.poll(f"/v1/calls/{quote(call_id, safe='')}", seconds, _answer, is_enough)
        return answer

    def add_message(self, text: str, origin: Origin) -> Plan[str]:
        """Report a text, and return it with tokens."""
        exchange = self.post("/v1/session/messages", {"text": text, "origin": origin})
        return (yield from exchange.run(lambda body: str(body["text"])))

    def post(self, path: str, body: JsonObject, idempotency_key: str | None = None) -> Exchange:
        """Return a request that is not yet sent."""
        headers = self._headers() | {"Content-Type": "application/json"}
        headers |= {} if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        # Not `wire.dumps`, which would quietly turn NaN into null where the gateway refuses it.
        return Exchange(httpx.Request("POST", self._url() + path, headers=headers, content=spaced(body)), self.retries)

    def poll(
        self, path: str, seconds: float | None, parse: Callable[[Json], T], is_enough: Callable[[T], bool]
    ) -> Plan[tuple[T, Exchange]]:
        """Ask until an answer is enough or the time is over. Returns the last answer and its exchange."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while True:
            asked_at = time.monotonic()
            exchange = self._get(path, wait=f"{min(max(deadline - asked_at, 0), _POLL_SECONDS):.3f}")
            answer = yield from exchange.run(parse)
            if is_enough(answer) or time.monotonic() >= deadline:
                return answer, exchange
            # A gateway that is shutting down answers at once.
            yield max(min(asked_at + _LEAST_POLL_GAP, deadline) - time.monotonic(), 0.0)

    def _finish(self, answer: Answer, seconds: float | None) -> Plan[Answer]:
        if answer.status not in UNFINISHED or answer.is_accepted or seconds == 0:
            return answer
        try:
            later = yield from self.wait(answer.id, seconds, past_acceptance=False)
        except ClientError as cause:  # Not `RequestRefused`, which would say that nothing was started.
            error = NoAnswer(f"Call {answer.id} was {answer.status}, and waiting for its end failed. {cause}")
            error.call_id, error.may_have_run = answer.id, True
            raise error from cause
        return later.model_copy(update={"replayed": answer.replayed, "guidance": answer.guidance})

    def _submit_once(self, tool: str, arguments: Json, new_key: str) -> Plan[Answer]:
        """Submit under the key of the open call that this repeats, or else under `new_key`."""
        for key in self._open.to_try(tool, _digest(arguments)):
            try:
                answer = yield from self._submit(tool, arguments, key, borrowed=True)
            except RequestRefused as refusal:
                if refusal.code != "conflict":
                    raise
            else:
                return answer
        return (yield from self._submit(tool, arguments, new_key))

    def _submit(self, tool: str, arguments: Json, key: str, *, borrowed: bool = False) -> Plan[Answer]:
        exchange = self.post("/v1/calls", {"tool": tool, "arguments": arguments}, key)
        try:
            answer = yield from exchange.run(_answer)
        except BaseException:
            if exchange.in_doubt:
                self._open.sent(key, tool, _digest(arguments), None)
            raise
        # Bad arguments are denied before the key is looked at, which says nothing about the key's own call.
        if not (borrowed and answer.status == "denied" and not answer.replayed):
            self._open.sent(key, tool, _digest(arguments), answer)
        return answer

    def _get(self, path: str, **query: str) -> Exchange:
        return Exchange(httpx.Request("GET", self._url() + path, params=query, headers=self._headers()), self.retries)

    def _url(self) -> str:
        url = os.environ.get("REGOGATE_URL", "") if self._given_url is None else self._given_url
        if not re.match(r"https?://[^/]", url):
            raise ClientError("Give the agent port's http:// or https:// address as `url`, or set REGOGATE_URL.")
        return url.rstrip("/")

    def _headers(self) -> dict[str, str]:
        choices = (self._in_use.get(), self._key, os.environ.get("REGOGATE_KEY", ""))
        chosen = next(each for each in choices if each is not None)
        key = (chosen if isinstance(chosen, str) else chosen()).strip()
        if not re.fullmatch(r"[!-~]+", key):  # httpx would quote a malformed key in its error.
            raise ClientError("Give an agent's or a session's key as `key`, or set REGOGATE_KEY.")
        return {"Authorization": f"Bearer {key}"}


def _answer(body: Json) -> Answer:
    return Answer.model_validate(body, extra="ignore")  # A later gateway may say more.


def _digest(value: Json) -> str:
    return hashlib.sha256(spaced(value, sort_keys=True).encode()).hexdigest()
