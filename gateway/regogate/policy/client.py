"""Asks OPA once, within a deadline. Anything but a well-formed decision raises `Refusal`."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from typing import Any, Self

import aiohttp
from opa_client import AsyncOpaClient
from pydantic import ValidationError

from regogate.config import PolicyConfig
from regogate.config.fields import secret_in
from regogate.policy.batches import Batches
from regogate.policy.decision import Decision
from regogate.protocol import tracing, wire
from regogate.protocol.calls import Refusal
from regogate.protocol.settings import trusting
from regogate.protocol.wire import Json, JsonObject
from regogate.runtime.metrics import Metrics

# Only `true` turns strict errors on; OPA ignores `1`. Without them a failing deny rule just doesn't fire.
_PARAMETERS: Any = {"strict-builtin-errors": "true", "provenance": "true"}
_MAX_ANSWER_BYTES = 2**20
_NEXT_STEPS = {
    "policy_unreachable": "The policy server did not answer, so nothing ran. Try again shortly.",
    "policy_undefined": "The policy server gave no decision, so nothing ran. Tell the user that policy is missing.",
    "policy_not_accepted": "The policy server runs a policy that was not accepted, so nothing ran. Tell the user.",
    "policy_error": "Policy could not be evaluated, so nothing ran. Tell the user that an operator must look at it.",
}
FAILURES = frozenset(_NEXT_STEPS)
"""The reason codes that mean that OPA gave no verdict."""
_PROBE: JsonObject = {
    "principal": {"id": "probe", "tenant": "probe", "permissions": []},
    "tool": dict.fromkeys(("name", "executor", "service", "operation", "permission"), "probe") | {"effect": "read"},
    "call": {},
    "values": [],
    "session": {"id": "probe", "opened_by": None, "standing": True},
    "now": 0,
}


def _failure(code: str, detail: str) -> Refusal:
    return Refusal(code, _NEXT_STEPS[code], detail=detail)


class _Reply:
    """What `query_rule` needs of a response, with our own parser behind it."""

    def __init__(self, status: int, body: bytes) -> None:
        self._status, self._body = status, body

    def raise_for_status(self) -> None:
        if self._status == 200:
            return
        # OPA's message can quote an argument, so only the kind and place of the error are kept.
        try:
            first = wire.loads(self._body)["errors"][0]
            where = f": {first['code']} at {first['location']['file']}:{first['location']['row']}"
        except (wire.BadJson, LookupError, TypeError):
            where = ""
        raise _failure("policy_error", f"OPA answered {self._status}{where[:300]}")

    async def json(self) -> Json:
        return wire.loads(self._body)


class _Client(AsyncOpaClient):
    """opa-python-client with unix sockets, no redirects, a bounded reply, and OPA's error body kept."""

    def __init__(self, url: str, token: str | None, tls: ssl.SSLContext) -> None:
        super().__init__(token=token, retries=0)  # type: ignore[no-untyped-call]
        self._socket = url.removeprefix("unix://") if url.startswith("unix://") else None
        self._tls = tls
        self.root_url = f"{'http://opa' if self._socket else url}/v1"

    async def _init_session(self) -> None:
        connector = (
            aiohttp.UnixConnector(self._socket, limit=0)
            if self._socket
            else aiohttp.TCPConnector(ssl=self._tls, limit=0)
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            headers=self.headers,
            json_serialize_bytes=wire.dumps,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )

    @asynccontextmanager
    async def _request(self, method: str, url: str, **options: Any) -> AsyncIterator[_Reply]:
        async with super()._request(
            method, url, allow_redirects=False, headers=tracing.headers(), **options
        ) as response:
            yield _Reply(response.status, await wire.read_at_most(response.content, _MAX_ANSWER_BYTES))


class Policy:
    """The gateway's connection to OPA. Use it with `async with`."""

    def __init__(
        self, url: str, token: str | None, config: PolicyConfig, metrics: Metrics, *, takes_batches: bool = False
    ) -> None:
        self._client = _Client(url, token, trusting(config.ca_file))
        self._batches = Batches(self._query_batch) if takes_batches else None
        self._timeout = config.timeout_seconds
        self._metrics = metrics
        for code in _NEXT_STEPS:  # From zero, so that the first failure shows as a rise.
            metrics.policy_failures.labels(code)
        self._last_asked = 0.0
        self.accepted: Container[str] | None = config.revisions
        """If set, an answer from any other revision is a refusal."""
        self.revision: str | None = None
        """The revision named in OPA's latest answer."""

    @classmethod
    def at_url(cls, config: PolicyConfig, metrics: Metrics) -> Self:
        """Return a connection to the OPA that the config names."""
        return cls(config.url or "", secret_in(config.token_file, "policy.token_file"), config, metrics)

    async def __aenter__(self) -> Self:
        await self._client._init_session()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close_connection()  # type: ignore[no-untyped-call]

    async def decide(self, question: JsonObject) -> tuple[Decision, str | None]:
        """Return OPA's decision, and the revision of the policy that made it."""
        try:
            return await self._ask(question)
        except Refusal as refusal:
            self._metrics.policy_failures.labels(refusal.reason.code).inc()
            raise

    async def probe(self) -> str | None:
        """Ask about a call that doesn't exist, and return the live revision. Raises as `decide` does."""
        return (await self._ask(_PROBE))[1]

    async def answers(self) -> bool:
        """Whether a test query gets a decision."""
        try:
            await self.probe()
        except Refusal:
            return False
        return True

    async def refresh_revision(self) -> None:
        """Bring the revision metric up to date, unless a call has just done so."""
        if time.monotonic() - self._last_asked > 0.5:
            await self.answers()

    async def _query_batch(self, questions: Json) -> Json:
        async with asyncio.timeout(self._timeout / 2):  # The rest is for asking each question alone.
            return await self._client.query_rule(questions, "system.batch", "decisions", _PARAMETERS)

    async def _ask(self, question: JsonObject) -> tuple[Decision, str | None]:
        self._last_asked = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                answer: Json = await self._batches.answer(question) if self._batches else None
                answer = answer or await self._client.query_rule(question, "regogate", "decision", _PARAMETERS)
        except TimeoutError:
            raise _failure("policy_unreachable", f"OPA did not answer within {self._timeout:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            raise _failure("policy_unreachable", f"no answer from OPA ({type(error).__name__})") from None
        except (wire.BadJson, wire.TooLarge):
            raise _failure("policy_error", "OPA's answer is not plain JSON of at most 1 MiB") from None

        # OPA warns, among other things, when it has evaluated with no input at all.
        if not isinstance(answer, dict) or "warning" in answer:
            raise _failure("policy_error", "OPA's answer is not an object, or carries a warning")
        self.revision = revision = _revision(answer)
        self._metrics.saw_revision(revision)
        if self.accepted is not None and (revision or "") not in self.accepted:
            raise _failure("policy_not_accepted", f"OPA answered with the revision {revision or '(none)'}")
        return decision_in(answer), revision


def decision_in(answer: JsonObject) -> Decision:
    """Return the `result` of OPA's answer, or raise `Refusal`."""
    if "result" not in answer:
        raise _failure("policy_undefined", "data.regogate.decision is undefined")
    try:
        return Decision.model_validate(answer["result"])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("decision", *first["loc"])))
        raise _failure("policy_error", f"{place[:100]}: {first['msg']}") from None


def _revision(answer: JsonObject) -> str | None:
    try:
        bundles = answer["provenance"]["bundles"]
        return "+".join(bundle["revision"] for bundle in bundles.values() if bundle["revision"])[:200] or None
    except (KeyError, TypeError, AttributeError):
        return None
