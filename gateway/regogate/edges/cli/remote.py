"""Commands' requests to a running gateway."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import typer

from regogate.edges.cli.common import load
from regogate.protocol.errors import RegogateError

AgentKey = Annotated[str | None, typer.Option("--key", envvar="REGOGATE_KEY", help="An agent's API key.")]
AgentUrl = Annotated[
    str | None, typer.Option("--url", envvar="REGOGATE_URL", help="The agent port, if not the config's.")
]
OperatorKey = Annotated[
    str | None, typer.Option("--key", envvar="REGOGATE_OPERATOR_KEY", help="An operator's API key.")
]
OperatorUrl = Annotated[
    str | None, typer.Option("--url", envvar="REGOGATE_OPERATOR_URL", help="The operator port, if not the config's.")
]
Note = Annotated[str, typer.Option(help="A note for the record.")]


class Refused(RegogateError):
    """The gateway turned a request away."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Port:
    """One of the gateway's ports, at `url` or else where the config says."""

    def __init__(self, which: Literal["agent", "operator"], config: Path, url: str | None, key: str | None) -> None:
        import httpx

        from regogate.config.fields import http_url
        from regogate.operations.deployment.local import client_for
        from regogate.protocol.proxies import proxy_for
        from regogate.protocol.settings import trusting

        key = (key or "").strip()
        if not key or not key.isascii() or not key.isprintable():
            variable = "REGOGATE_KEY" if which == "agent" else "REGOGATE_OPERATOR_KEY"
            raise RegogateError(f"set {variable} to an {which}'s key; `regogate keys add NAME` makes one")
        if url:
            try:
                url = http_url(url).removesuffix("/mcp")
            except ValueError as error:
                raise RegogateError(f"--url: {error}") from None
            headers = {"Authorization": f"Bearer {key}"}
            self._client = httpx.Client(
                base_url=url, headers=headers, verify=trusting(None), proxy=proxy_for(url), trust_env=False, timeout=90
            )
        else:
            self._client = client_for(getattr(load(config), f"{which}_port"), key)

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Return the reply's JSON, or raise `RegogateError` with the gateway's own words."""
        import httpx

        from regogate.protocol import wire

        where = self._client.base_url
        try:
            response = self._client.request(method, path, **options)
            reply = wire.read_back(response.content)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol) as error:
            raise RegogateError(f"can't reach the gateway at {where} ({error}); is `regogate up` running?") from None
        except (httpx.HTTPError, ValueError):
            raise RegogateError(f"no usable answer from {where}; check `regogate audit list` before retrying") from None
        if "error" in reply:
            raise Refused(response.status_code, reply["error"]["message"])
        return reply

    def reveal(self, session: str, text: str) -> str:
        """Return `text` with the session's real values."""
        path = f"/v1/sessions/{quote(session, safe='')}/reveal"
        return str(self.request("POST", path, json={"text": text})["text"])
