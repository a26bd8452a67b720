"""OPA as a child process, fed from a watched folder or a signed bundle.

OPA's own `--watch` is not used: it misses new folders, hides a broken edit at the `info` level, leaves
the revision unchanged, and checks no signature. Instead OPA long-polls us for bundles that we have checked.
"""

import asyncio
import contextlib
import hashlib
import hmac
import json
import secrets
import signal
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from aiohttp import web

from regogate.config import PolicyConfig
from regogate.policy import signing
from regogate.policy.client import Policy
from regogate.policy.opa import ENVIRONMENT
from regogate.policy.source import Source
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import JsonObject
from regogate.runtime.children import Child
from regogate.runtime.metrics import Metrics
from regogate.runtime.programs import OPA
from regogate.runtime.serving import background, listening

_LONG_POLL_SECONDS = 20
_MAX_SOCKET_PATH = 100
_CONTENT_TYPE = "application/vnd.openpolicyagent.bundles"  # Tells OPA that long polling is supported.

_QUERIES_ONLY = """
package system.authz

default allow := false

allow if {
	input.method == "POST"
	input.path in {["v1", "data", "regogate", "decision"], ["v1", "data", "system", "batch", "decisions"]}
	object.keys(input.params) == {"provenance", "strict-builtin-errors"}
	crypto.sha256(input.identity) == "%s"
}
"""
_BATCH = """
package system.batch

decisions := [found |
	some question in input
	found := [decision | decision := data.regogate.decision with input as question]
]
"""


class OpaProcess(Child):
    """It keeps no state, and on SIGTERM it reports its own interrupted poll as a failed download."""

    stop_with = signal.SIGKILL


@dataclass(frozen=True)
class RunningOpa:
    """How to reach a managed OPA."""

    url: str
    token: str
    process: Child


class _BundleServer:
    """Hands the last good bundle to OPA."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.token = secrets.token_hex(32)

    async def serve(self, request: web.Request) -> web.Response:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, f"Bearer {self.token}".encode()):
            raise web.HTTPUnauthorized
        if request.headers.get("If-None-Match") == self._source.current.revision:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._source.changed.wait(), _LONG_POLL_SECONDS)
        headers = {"ETag": self._source.current.revision, "Content-Type": _CONTENT_TYPE}
        if request.headers.get("If-None-Match") == self._source.current.revision:
            return web.Response(status=304, headers=headers)
        return web.Response(body=self._source.current.archive, headers=headers)


@contextlib.asynccontextmanager
async def managed_opa(
    config: PolicyConfig,
    metrics: Metrics,
    *,
    port: int | None = None,
    history: Path | None = None,
    restart: bool = True,
    output: IO[bytes] | None = None,
) -> AsyncIterator[RunningOpa]:
    """Run OPA on a unix socket, or a loopback `port`, and yield once it has the policy."""
    opa = await OPA.find()
    source = Source(config, opa, metrics, history)
    await source.load()
    bundles = _BundleServer(source)
    app = web.Application()
    app.router.add_get("/policy.tar.gz", bundles.serve)
    token = secrets.token_hex(32)

    async with contextlib.AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(short_scratch_folder()))
        bundle_port = await stack.enter_async_context(listening(app, "127.0.0.1", 0, drain=0.01))
        url = f"http://127.0.0.1:{port}" if port else f"unix://{scratch}/opa.sock"
        command = [str(opa), *_arguments(scratch, url, token, bundle_port, bundles.token, source.public_key)]
        process = await stack.enter_async_context(OpaProcess("OPA", command, ENVIRONMENT, output))
        async with Policy(url, token, config, metrics) as policy:

            async def has_bundle() -> bool:
                try:
                    await policy.probe()
                except Refusal as refusal:
                    # A policy that errs on the test query is loaded all the same.
                    return policy.revision is not None or refusal.reason.code == "policy_error"
                return True

            await process.until(has_bundle)
        await stack.enter_async_context(background(source.follow(), process.supervise(restart=restart)))
        yield RunningOpa(url, token, process)


def short_scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Return a private folder whose path leaves room for `opa.sock`."""
    too_long = len(f"{tempfile.gettempdir()}/regogate-12345678/opa.sock".encode()) > _MAX_SOCKET_PATH
    return tempfile.TemporaryDirectory(prefix="regogate-", dir="/tmp" if too_long else None)  # noqa: S108


def _arguments(
    scratch: Path, url: str, token: str, bundle_port: int, bundle_token: str, public_key: str | None
) -> list[str]:
    # The access rules are a bundle with a root of their own, so that no policy can replace them.
    (scratch / "authz").mkdir()
    (scratch / "authz/.manifest").write_text(json.dumps({"roots": ["system/authz", "system/batch"]}))
    (scratch / "authz/authz.rego").write_text(_QUERIES_ONLY % hashlib.sha256(token.encode()).hexdigest())
    (scratch / "authz/batch.rego").write_text(_BATCH)
    service = {
        "url": f"http://127.0.0.1:{bundle_port}",
        "credentials": {"bearer": {"token": bundle_token}},
        "response_header_timeout_seconds": _LONG_POLL_SECONDS + 5,
    }
    polling = {
        "long_polling_timeout_seconds": _LONG_POLL_SECONDS + 5,
        "min_delay_seconds": 1,
        "max_delay_seconds": 1,
    }
    source: JsonObject = {"service": "gateway", "resource": "policy.tar.gz", "polling": polling}
    settings: JsonObject = {"services": {"gateway": service}, "bundles": {"regogate": source}}
    if public_key:
        source["signing"] = {"keyid": "policy"}
        settings["keys"] = {"policy": {"algorithm": signing.ALGORITHM, "key": public_key}}
    (scratch / "opa.json").write_text(json.dumps(settings))
    return [
        *("run", "--server", "--skip-version-check", "--log-level=error", "--log-format=text"),
        *("--addr", url, "--unix-socket-perm=600", "--authentication=token", "--authorization=basic"),
        *("--config-file", str(scratch / "opa.json")),
        *("--bundle", str(scratch / "authz")),
    ]
