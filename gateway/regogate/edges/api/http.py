"""What both ports share: JSON in and out, the bearer key, and the one table from errors to statuses."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from multidict import CIMultiDictProxy
from pydantic import BaseModel, ValidationError

from regogate.identity.callers import Forbidden, Unauthenticated
from regogate.ledger.store import Unavailable
from regogate.privacy.names import TooMuchProse, Unscanned
from regogate.privacy.vault.naming import Collision
from regogate.protocol import wire
from regogate.protocol.calls import UNFINISHED, Answer
from regogate.protocol.errors import Conflict, Missing, RegogateError, SetupError
from regogate.protocol.wire import Json
from regogate.runtime.metrics import Metrics
from regogate.sessions.admission import Overloaded

Model = TypeVar("Model", bound=BaseModel)

BODY_SECONDS = 30
_END_BYTES = 1024
_CALLERS_MISTAKES = {"unknown_tool", "invalid_arguments", "unknown_token", "token_not_allowed"}


class BadRequest(RegogateError):
    """The request is not one that this route takes."""


_STATUSES: dict[type[Exception], tuple[int, str]] = {
    BadRequest: (400, "bad_request"),
    wire.BadJson: (400, "bad_json"),
    Unauthenticated: (401, "unauthenticated"),
    Forbidden: (403, "forbidden"),
    Missing: (404, "not_found"),
    Conflict: (409, "conflict"),
    wire.TooLarge: (413, "too_large"),
    Overloaded: (429, "overloaded"),
    Collision: (409, "tokenizing_failed"),
    TooMuchProse: (413, "too_large"),
    Unscanned: (503, "tokenizing_failed"),
    SetupError: (500, "setup_error"),
    Unavailable: (503, "store_unavailable"),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def reply(value: Json, status: int = 200) -> web.Response:
    """Return `value` as a JSON response."""
    return web.Response(body=wire.dumps(value), status=status, content_type="application/json")


def status_of(answer: Answer) -> int:
    """Return the HTTP status. A dispatched call never gets a 5xx, which clients would retry."""
    if answer.status in UNFINISHED:
        return 202
    if answer.status in ("succeeded", "failed", "unknown"):
        return 200
    return 422 if answer.reasons and answer.reasons[0].code in _CALLERS_MISTAKES else 403


def with_how_to_repeat(answer: Answer, idempotency_key: str | None) -> Answer:
    """Tell a client that sent no key, and was answered from a finished call, how to make a new one."""
    if not answer.replayed or idempotency_key is not None or answer.status in (*UNFINISHED, "unknown"):
        return answer
    advice = f"To do it a second time, send it with the header `Idempotency-Key: repeat-{answer.id}`."
    return answer.model_copy(update={"guidance": f"{answer.guidance} {advice}"})


def refusal(status: int, code: str, message: str) -> web.Response:
    """Return the response to a request that ran nothing."""
    response = reply({"error": {"code": code, "message": message.encode(errors="replace").decode()}}, status)
    response.headers.update(_HEADERS.get(status, {}))
    return response


def errors(
    metrics: Metrics, mask: Callable[[str], str], challenge: Callable[[web.Request], str] | None = None
) -> Middleware:
    """Return the middleware that turns every error into `{"error": {"code", "message"}}`, with values masked."""

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPMethodNotAllowed as error:
            response = refusal(405, "method_not_allowed", f"This route takes {error.headers['Allow']}.")
            response.headers["Allow"] = error.headers["Allow"]
            return response
        except web.HTTPNotFound:
            return refusal(404, "no_route", "This port has no such route.")
        except tuple(_STATUSES) as error:
            status, code = next(answer for kind, answer in _STATUSES.items() if isinstance(error, kind))
            metrics.refused_requests.labels(code).inc()
            outage = "The gateway can't use its store, so nothing ran. Try again shortly."
            response = refusal(status, code, outage if isinstance(error, Unavailable) else mask(str(error)))
            if status == 401 and challenge:
                response.headers["WWW-Authenticate"] = challenge(request)
            return response

    return middleware


def bearer(request: web.Request) -> str:
    """Return the request's key, or raise `Unauthenticated`."""
    headers = request.headers.getall("Authorization", [])
    scheme, _, key = headers[0].partition(" ") if len(headers) == 1 else ("", "", "")
    if scheme.lower() != "bearer":
        raise Unauthenticated
    return key.strip()


def idempotency_key(headers: CIMultiDictProxy[str]) -> str | None:
    """Return the request's `Idempotency-Key`, if it has one."""
    keys = headers.getall("Idempotency-Key", [])
    if keys and (len(keys) > 1 or not re.fullmatch(r"[ -~]{1,255}", keys[0])):
        raise BadRequest("Send one Idempotency-Key of 1 to 255 ASCII characters. Nothing ran.")
    return keys[0] if keys else None


async def ends_of(request: web.Request, error: wire.TooLarge) -> tuple[bytes, bytes]:
    """Return the first and the last bytes of a body that is too large, for as long as it keeps coming."""
    start, end = error.read[:_END_BYTES], error.read[-_END_BYTES:]
    with suppress(OSError, web.RequestPayloadError):
        async with asyncio.timeout(BODY_SECONDS):
            while chunk := await asyncio.wait_for(request.content.readany(), 1):
                start, end = (start + chunk[:_END_BYTES])[:_END_BYTES], (end + chunk)[-_END_BYTES:]
    return start, end


def parse(model: type[Model], value: Json) -> Model:
    """Return `value` as `model`, or raise `BadRequest`."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(part if len(part) <= 64 else "…" for part in map(str, first["loc"]))
        problem = f"`{place}`: {first['msg']}" if place else "Send a JSON object"
        raise BadRequest(f"{problem}. This route takes: {', '.join(model.model_fields)}.") from None


def query(model: type[Model], request: web.Request) -> Model:
    """Return the query string as `model`, or raise `BadRequest`."""
    if len(request.query) != len(values := dict(request.query)):
        raise BadRequest("Give each query parameter once.")
    return parse(model, values)
