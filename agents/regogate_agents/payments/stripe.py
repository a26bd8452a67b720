"""The few calls that we make to Stripe, and what each reply proves."""

from typing import Literal, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from regogate.executor import Failed, NotFound, Unknown, send_once

Model = TypeVar("Model", bound=BaseModel)

# Stripe turned the request down before acting. A 409 is not here: that key's first request is still running.
_REFUSED = {400, 401, 402, 403, 404, 424, 429}


class BillingDetails(BaseModel):
    """Whom a charge was billed to."""

    name: str | None = None


class Charge(BaseModel):
    """A charge, as Stripe sends it."""

    object: Literal["charge"]
    id: str
    amount: int
    amount_captured: int
    amount_refunded: int
    currency: str
    status: str
    captured: bool
    disputed: bool
    created: int
    description: str | None = None
    receipt_email: str | None = None
    billing_details: BillingDetails = BillingDetails()
    metadata: dict[str, str]

    @property
    def refundable(self) -> int:
        """How much can still be refunded."""
        return self.amount_captured - self.amount_refunded


class Refund(BaseModel):
    """A refund, as Stripe sends it."""

    object: Literal["refund"]
    id: str
    amount: int
    charge: str
    currency: str
    status: str
    metadata: dict[str, str]


class _Page(BaseModel):
    object: Literal["list"]


class _Refunds(_Page):
    data: list[Refund]
    has_more: bool


class Stripe:
    """A client that never retries: whether to send again is the gateway's decision."""

    def __init__(self, http: httpx.AsyncClient, lands_within_seconds: float) -> None:
        self._http = http
        self.lands_within_seconds = lands_within_seconds

    async def charge(self, charge_id: str) -> Charge:
        """Return a charge, or raise `NotFound`."""
        return await self._send(Charge, self._http.build_request("GET", f"/v1/charges/{charge_id}"))

    async def refund(self, call_id: str, charge_id: str, amount: int, reason: str | None) -> Refund:
        """Refund `amount`. The call's id is both the idempotency key and a mark on the refund."""
        form = {"charge": charge_id, "amount": amount, "metadata[regogate_call]": call_id}
        if reason:
            form["reason"] = reason
        request = self._http.build_request("POST", "/v1/refunds", data=form, headers={"Idempotency-Key": call_id})
        return await self._send(Refund, request)

    async def find_refund(self, call_id: str, charge_id: str) -> Refund | None:
        """Return the refund that a call made, looking through all of the charge's."""
        query = {"charge": charge_id, "limit": "100"}
        while True:
            page = await self._send(_Refunds, self._http.build_request("GET", "/v1/refunds", params=query))
            found = next((each for each in page.data if each.metadata.get("regogate_call") == call_id), None)
            if found or not page.has_more:
                return found
            query["starting_after"] = page.data[-1].id

    async def check(self) -> None:
        """Raise unless the key can read charges."""
        await self._send(_Page, self._http.build_request("GET", "/v1/charges", params={"limit": 1}))

    async def _send(self, model: type[Model], request: httpx.Request) -> Model:
        response = await send_once(self._http, request, "The payment service")
        if response.status_code in _REFUSED:
            raise _refusal(response)
        if response.status_code != httpx.codes.OK:
            raise Unknown(f"The payment service answered with status {response.status_code}.")
        try:
            return model.model_validate_json(response.content, strict=True)
        except ValidationError:
            raise Unknown("The payment service's reply is not in Stripe's format.") from None


def _refusal(response: httpx.Response) -> Exception:
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        # Stripe's own message quotes part of the key.
        return Failed("The payment service does not accept the executor's key for this.", code="credential_refused")
    try:
        error = response.json()["error"]
        code, message = error.get("code"), error["message"]
    except (ValueError, LookupError, TypeError, AttributeError):
        return Unknown(f"Something other than Stripe answered, with status {response.status_code}.")
    return NotFound() if code == "resource_missing" else Failed(f"The payment service refused: {message}")
