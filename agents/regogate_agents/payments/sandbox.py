"""A stand-in for Stripe on loopback: its wire format, its refund rules and its idempotency keys."""

import hmac
import re
import secrets
import time
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from regogate_agents import journal
from regogate_agents.faults import Faults

Object = dict[str, Any]
Form = dict[str, str]

_CHARGE_FIELDS = {
    "amount",
    "currency",
    "description",
    "receipt_email",
    "source",
    "capture",
    "billing_details[name]",
}
_REFUND_FIELDS = {"charge", "amount", "reason", "currency"}


class _Error(Exception):
    def __init__(self, status: int, message: str, code: str | None = None, kind: str = "invalid_request_error") -> None:
        self.status = status
        self.body = {"error": {"type": kind, "message": message} | ({"code": code} if code else {})}


class PaymentsSandbox:
    """Charges and refunds, kept in the file `ledger`."""

    def __init__(self, key: str, ledger: Path) -> None:
        self._key, self._ledger = key, ledger
        self.faults = Faults()
        self.charges: dict[str, Object] = {}
        self.refunds: list[Object] = []
        self._replies: dict[str, Object] = {}
        self._keys_in_use: set[str] = set()
        for entry in journal.read(ledger):
            self._apply(entry)

    def application(self) -> web.Application:
        """Return the server."""
        app = web.Application(middlewares=[self._like_stripe])
        app.router.add_post("/v1/charges", self._post_charge)
        app.router.add_get("/v1/charges", self._list_charges)
        app.router.add_get("/v1/charges/{id}", self._get_charge)
        app.router.add_post("/v1/refunds", self._post_refund)
        app.router.add_get("/v1/refunds", self._list_refunds)
        self.faults.add_routes(app)
        return app

    def create_charge(self, form: Form) -> Object:
        """Make a charge. The sources `tok_createDispute` and `capture=false` work as in Stripe's test mode."""
        _only(form, _CHARGE_FIELDS)
        if not re.fullmatch(r"[A-Za-z]{3}", form.get("currency", "")):
            raise _Error(400, "Missing or invalid param: currency.", "parameter_missing")
        amount, captured = _amount(form.get("amount", "")), form.get("capture") != "false"
        charge = _new("charge", "ch", form) | {
            "amount": amount,
            "amount_captured": amount if captured else 0,
            "amount_refunded": 0,
            "currency": form["currency"].lower(),
            "status": "succeeded",
            "paid": True,
            "captured": captured,
            "refunded": False,
            "disputed": form.get("source") == "tok_createDispute",
            "description": form.get("description"),
            "receipt_email": form.get("receipt_email"),
            "billing_details": {"name": form.get("billing_details[name]")},
        }
        self._record(charge)
        return charge

    def _create_refund(self, form: Form, status: str) -> Object:
        charge = self._charge(form.get("charge", ""))
        left = charge["amount_captured"] - charge["amount_refunded"]
        if charge["disputed"]:
            raise _Error(400, f"Charge {charge['id']} has been charged back.", "charge_disputed")
        if charge["refunded"]:
            raise _Error(400, f"Charge {charge['id']} has already been refunded.", "charge_already_refunded")
        if not 0 < (amount := int(form.get("amount", left))) <= left:
            raise _Error(400, f"Refund amount ({amount}) is greater than unrefunded amount on charge ({left})")
        details = {"amount": amount, "charge": charge["id"], "currency": charge["currency"], "status": status}
        refund = _new("refund", "re", form) | details | {"reason": form.get("reason")}
        self._record(refund)
        return refund

    def _record(self, entry: Object) -> None:
        journal.append(self._ledger, entry)
        self._apply(entry)

    def _apply(self, entry: Object) -> None:
        if entry["object"] == "charge":
            self.charges[entry["id"]] = entry
        elif entry["object"] == "refund":
            self.refunds.append(entry)
            charge = self.charges[entry["charge"]]
            charge["amount_refunded"] += entry["amount"]
            charge["refunded"] = charge["amount_refunded"] == charge["amount_captured"]
        else:
            self._replies[entry["key"]] = entry

    def _charge(self, charge_id: str) -> Object:
        if charge_id not in self.charges:
            raise _Error(404, f"No such charge: '{charge_id}'", "resource_missing")
        return self.charges[charge_id]

    @web.middleware
    async def _like_stripe(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            offered = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(offered, f"Bearer {self._key}".encode()):
                raise _Error(401, "Invalid API Key provided.")
            return await handler(request)
        except _Error as error:
            return web.json_response(error.body, status=error.status)

    async def _post_charge(self, request: web.Request) -> web.Response:
        return web.json_response(self.create_charge(await _form(request)))

    async def _get_charge(self, request: web.Request) -> web.Response:
        mode = await self.faults.meet("read")
        if mode == "fail":
            raise _Error(500, "Something went wrong on our end.", kind="api_error")
        return _deliver(request, mode, 200, self._charge(request.match_info["id"]))

    async def _list_charges(self, request: web.Request) -> web.Response:
        return _page(request, list(self.charges.values()))

    async def _list_refunds(self, request: web.Request) -> web.Response:
        wanted = request.query.get("charge")
        return _page(request, [refund for refund in self.refunds if wanted in (None, refund["charge"])])

    async def _post_refund(self, request: web.Request) -> web.Response:
        # A request that fails validation is not remembered under its key. Any other is, even a 500.
        form, key = await _form(request), request.headers.get("Idempotency-Key") or secrets.token_hex()
        _only(form, _REFUND_FIELDS)
        _amount(form.get("amount", "1"))
        if form.get("reason") not in (None, "duplicate", "fraudulent", "requested_by_customer"):
            raise _Error(400, "Invalid reason: must be one of duplicate, fraudulent, or requested_by_customer")
        if key in self._keys_in_use:
            raise _Error(409, "A request with this key is in progress.", "idempotency_key_in_use", "idempotency_error")
        if earlier := self._replies.get(key):
            if earlier["form"] != form:
                raise _Error(400, "This key was first used with other parameters.", kind="idempotency_error")
            return web.json_response(earlier["body"], status=earlier["status"], headers={"Idempotent-Replayed": "true"})

        self._keys_in_use.add(key)
        mode = None
        try:
            mode = await self.faults.meet("write")
            if mode == "fail":
                raise _Error(500, "Something went wrong on our end.", kind="api_error")
            if mode == "garble":
                return _deliver(request, mode, 200, {})
            status, body = 200, self._create_refund(form, "pending" if mode == "pending" else "succeeded")
        except _Error as error:
            status, body = error.status, error.body
        finally:
            self._keys_in_use.discard(key)
        self._record({"object": "reply", "key": key, "form": form, "status": status, "body": body})
        return _deliver(request, mode, status, body)


def _deliver(request: web.Request, mode: str | None, status: int, body: Object) -> web.Response:
    if mode == "drop" and request.transport:
        request.transport.abort()
    return web.json_response({"result": "failed"} if mode == "garble" else body, status=status)


async def _form(request: web.Request) -> Form:
    return {name: str(value) for name, value in (await request.post()).items()}


def _only(form: Form, fields: set[str]) -> None:
    for name in form.keys() - fields:
        if not name.startswith("metadata["):
            raise _Error(400, f"Received unknown parameter: {name}", "parameter_unknown")


def _amount(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,11}", text):
        raise _Error(400, "Invalid positive integer", "parameter_invalid_integer")
    return int(text)


def _new(kind: str, prefix: str, form: Form) -> Object:
    metadata = {name[len("metadata[") : -1]: value for name, value in form.items() if name.startswith("metadata[")}
    return {
        "id": f"{prefix}_{secrets.token_hex(12)}",
        "object": kind,
        "created": int(time.time()),
        "metadata": metadata,
    }


def _page(request: web.Request, objects: list[Object]) -> web.Response:
    newest = objects[::-1]
    if after := request.query.get("starting_after"):
        if after not in (ids := [each["id"] for each in newest]):
            raise _Error(400, f"No such object: '{after}'", "resource_missing")
        newest = newest[ids.index(after) + 1 :]
    limit = min(_amount(request.query.get("limit", "10")), 100)
    return web.json_response(
        {"object": "list", "url": request.path, "data": newest[:limit], "has_more": len(newest) > limit}
    )
