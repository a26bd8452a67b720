"""CrowdSec's Local API, as a machine sees it. There a ban is an alert that carries a decision."""

import asyncio
import re
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import quote

import httpx
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from regogate.executor import Failed, NotFound, Unknown, send_once

Shape = TypeVar("Shape")
Listed = Annotated[list[Shape], BeforeValidator(lambda items: items or [])]
"""CrowdSec sends null for an empty list."""

USER_AGENT = "regogate/1"  # Without exactly one slash, a login fails as if the password were wrong.
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
_REFUSED = {400, 403, 405, 413, 429}


class _Scoped(BaseModel):
    scope: str = ""
    value: str = ""

    @property
    def network(self) -> IPv4Network | IPv6Network | None:
        """What it covers. Values are stored as they were sent, so their text can't be compared."""
        try:
            return ip_network(self.value, strict=False) if self.scope.lower() in ("ip", "range") else None
        except ValueError:
            return None


class Decision(_Scoped):
    """A ban, or another remedy. One that has ended stays in its alert."""

    id: int
    type: str
    origin: str
    scenario: str
    duration: str
    simulated: bool = False

    @property
    def seconds_left(self) -> float:
        """How long it still lasts; negative once it has ended."""
        parts = re.findall(r"([0-9.]+)([a-zµ]+)", self.duration)
        return sum(float(count) * _UNITS[unit] for count, unit in parts) * (-1 if self.duration[0] == "-" else 1)

    @property
    def active(self) -> bool:
        """Whether bouncers are told to enforce it."""
        return self.seconds_left > 0 and not self.simulated


class Pair(BaseModel):
    """One thing that a parser read from a log line."""

    key: str
    value: str = ""


class Event(BaseModel):
    """A log line that led to an alert."""

    timestamp: str
    meta: Listed[Pair] = Field(default_factory=list)


class Source(_Scoped):
    """Whom an alert is about."""

    cn: str | None = None
    as_name: str | None = None


class Alert(BaseModel):
    """An alert, as the API sends it."""

    id: int
    created_at: str
    scenario: str
    message: str = ""
    machine_id: str | None = None
    events_count: int = 0
    source: Source
    events: Listed[Event] = Field(default_factory=list)
    decisions: Listed[Decision] = Field(default_factory=list)


class _Login(BaseModel):
    token: str


class _Deleted(BaseModel):
    count: int = Field(alias="nbDeleted")


class AllowlistItem(BaseModel):
    """An address or range that CrowdSec should never ban."""

    value: str
    description: str | None = None
    expiration: str | None = None


class Allowlist(BaseModel):
    """A named list of them."""

    name: str
    description: str | None = None
    items: Listed[AllowlistItem] = Field(default_factory=list)


class AllowlistCheck(BaseModel):
    """Whether an address is on an allowlist."""

    allowlisted: bool = False
    reason: str | None = None


class Lapi:
    """A client that sends a request again only after a 401, which CrowdSec gives before it acts."""

    def __init__(self, http: httpx.AsyncClient, machine_id: str, password: str) -> None:
        self._http = http
        self._login = {"machine_id": machine_id, "password": password}
        self._token: str | None = None
        self._signing_in = asyncio.Lock()

    async def clock(self) -> datetime:
        """Return the server's time. A ban is counted from a time that we send, and our clock may differ."""
        date = (await self._send("GET", "/v1/heartbeat")).headers.get("Date")
        return parsedate_to_datetime(date) if date else datetime.now(UTC)

    async def alerts(self, **filters: str | int) -> list[Alert]:
        """Return the alerts that match, newest first. All of them, unless `limit` says otherwise."""
        return _read(Listed[Alert], await self._send("GET", "/v1/alerts", params={"limit": 0, **filters}))

    async def alert(self, alert_id: int) -> Alert:
        """Return an alert, or raise `NotFound`."""
        return _read(Alert, await self._send("GET", f"/v1/alerts/{alert_id}"))

    async def ban(self, address: str, seconds: int, *, since: datetime, mark: str, reason: str, origin: str) -> None:
        """Ban an address or range. `mark` becomes the scenario, by which the ban can be found again."""
        # Bouncers get only these spellings of a scope.
        target = {"scope": "Range" if "/" in address else "Ip", "value": address}
        when = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        alert = {
            "scenario": mark,
            "scenario_hash": "",
            "scenario_version": "",
            "message": reason,
            "events": [],
            "events_count": 1,
            "capacity": 0,
            "leakspeed": "0",
            "simulated": False,
            "start_at": when,
            "stop_at": when,
            "source": target | {target["scope"].lower(): address},
            "decisions": [target | {"type": "ban", "duration": f"{seconds}s", "origin": origin, "scenario": mark}],
        }
        await self._send("POST", "/v1/alerts", json=[alert])

    async def end_decision(self, decision_id: int) -> None:
        """End one decision. Deleting by address would also end every range around it."""
        _read(_Deleted, await self._send("DELETE", f"/v1/decisions/{decision_id}"))

    async def delete_alert(self, alert_id: int) -> None:
        """Delete an alert, and with it its decisions."""
        _read(_Deleted, await self._send("DELETE", f"/v1/alerts/{alert_id}"))

    async def allowlists(self) -> list[Allowlist] | None:
        """Return the allowlists, or None if the server is older than 1.6.6 and has no such thing."""
        try:
            return _read(Listed[Allowlist], await self._send("GET", "/v1/allowlists", params={"with_content": "true"}))
        except NotFound:
            return None

    async def allowlisted(self, address: str) -> AllowlistCheck | None:
        """Return what the allowlists say of an address or range, or None if the server has none."""
        try:
            return _read(AllowlistCheck, await self._send("GET", f"/v1/allowlists/check/{quote(address, safe='')}"))
        except NotFound:
            return None

    async def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        token = None
        for _ in range(2):  # A token lasts an hour, or until the server restarts.
            token = await self._token_after(token)
            request = self._http.build_request(method, path, headers={"Authorization": f"Bearer {token}"}, **options)
            response = await send_once(self._http, request, "CrowdSec")
            if response.status_code != httpx.codes.UNAUTHORIZED:
                return _accepted(response)
        raise Failed("CrowdSec does not accept the token that it has just issued.", code="credential_refused")

    async def _token_after(self, refused: str | None) -> str:
        async with self._signing_in:
            if self._token is None or self._token == refused:
                self._token = await self._sign_in()
            return self._token

    async def _sign_in(self) -> str:
        try:
            request = self._http.build_request("POST", "/v1/watchers/login", json=self._login)
            response = await send_once(self._http, request, "CrowdSec")
            if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                advice = "An operator must check `machine_id` and its password, and that the machine is validated."
                raise Failed(f"CrowdSec refuses the executor's login. {advice}", code="credential_refused")
            return _read(_Login, _accepted(response)).token
        except (Unknown, NotFound):  # Which must not read as "no such alert", or as a change that may have been made.
            raise Failed("What answers at the executor's `url` is not a working CrowdSec API.") from None


def _accepted(response: httpx.Response) -> httpx.Response:
    if response.status_code == httpx.codes.NOT_FOUND:
        raise NotFound
    if not response.is_success:
        trouble = Failed if response.status_code in _REFUSED else Unknown
        raise trouble(f"CrowdSec answered with status {response.status_code}: {response.text[:500]}")
    return response


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _read(shape: type[Shape], response: httpx.Response) -> Shape:
    try:
        return cast(Shape, _adapter(shape).validate_json(response.content))
    except ValidationError:
        raise Unknown("The reply is not in CrowdSec's format.") from None
