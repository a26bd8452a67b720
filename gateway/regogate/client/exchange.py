"""One request to the gateway, with its retries, and no I/O.

A `Plan` is a generator. It yields a request to send, seconds to sleep or blocking work to do, and is sent the response
or the error, so that the blocking and the async client share every decision.
"""

import random
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

import httpx

from regogate.client import received
from regogate.client.errors import NoAnswer, RequestRefused
from regogate.protocol.wire import MAX_DEPTH, BadJson, Json, loads

T = TypeVar("T")
Reply = httpx.Response | httpx.RequestError | None
Step = httpx.Request | float | Callable[[], None]
Plan = Generator[Step, Reply, T]

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_BUSY = (429, 503)
_PATHS_NEEDED = 428
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 10.0


@dataclass
class Exchange:
    """Sends the very same request until it is answered, refused or out of retries."""

    request: httpx.Request
    retries: int
    in_doubt: bool = False
    """Some attempt may have been acted on, and was not answered."""
    lost_an_answer: bool = False
    """The same, of an attempt before the last one."""

    def run(self, parse: Callable[[Json], T]) -> Plan[T]:
        """Return the parsed body, or raise `RequestRefused` or `NoAnswer`."""
        attempt = 0
        while True:
            # In doubt for as long as it is in flight, since the caller may be cancelled there.
            self.lost_an_answer, self.in_doubt = self.in_doubt, True
            reply = yield self.request
            refusal = None
            if not isinstance(reply, httpx.Response):
                self.in_doubt = self.lost_an_answer or not isinstance(reply, _NEVER_SENT)
                problem, again = repr(reply), True
            elif refusal := _refusal(reply):
                self.in_doubt = self.lost_an_answer
                problem, again = str(refusal), reply.status_code in _BUSY
            else:
                received.note(reply.content)
                try:
                    return parse(loads(reply.content, max_depth=2 * MAX_DEPTH))
                except (BadJson, ValueError, LookupError, TypeError):
                    # Such as a proxy's error page, which says nothing about what the gateway did.
                    problem = f"HTTP {reply.status_code} with a body that is not the agent port's"
                    again = reply.status_code in (*_BUSY, 502, 504)
            if not again or attempt >= self.retries:
                raise refusal if refusal and not self.in_doubt else self._no_answer(problem)
            yield _pause(attempt, reply)
            attempt += 1

    def _no_answer(self, problem: str) -> NoAnswer:
        key = self.request.headers.get("Idempotency-Key")
        doubt = f" The call may have run. To find out, send it again with the idempotency key {key}."
        advice = "" if key is None else doubt if self.in_doubt else " Nothing was sent."
        error = NoAnswer(f"No answer from the gateway at {self.request.url.netloc.decode()}: {problem}.{advice}")
        error.idempotency_key, error.may_have_run = key, key is not None and self.in_doubt
        return error


def _refusal(response: httpx.Response) -> RequestRefused | None:
    if response.is_success or response.status_code == _PATHS_NEEDED:
        return None
    try:
        error = response.json()["error"]
        return RequestRefused(response.status_code, error["code"], error["message"])
    except (ValueError, LookupError, TypeError):
        return None


def _pause(attempt: int, reply: Reply) -> float:
    asked = reply.headers.get("Retry-After", "") if isinstance(reply, httpx.Response) else ""
    seconds = float(asked) if asked.isdecimal() else _FIRST_PAUSE * 2.0 ** min(attempt, 16)
    return min(seconds, _LONGEST_PAUSE) * random.uniform(1, 1.25)  # noqa: S311 - it only spreads clients out
