"""The payments tools, and the facts that policy judges them by."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from regogate.executor import (
    Accepted,
    Alias,
    Call,
    Executor,
    ExecutorType,
    Failed,
    Incidental,
    Kind,
    LowerCase,
    Material,
    NoEffect,
    Role,
    System,
    Unknown,
    before_changing,
)
from regogate_agents.payments.charges import Connection, Found, TransferFacts
from regogate_agents.payments.objects import Refund
from regogate_agents.payments.settings import Settings
from regogate_agents.payments.stripe import NotPermitted, Stripe

# The pattern also keeps the id inside its segment of the URL.
ChargeId = Annotated[
    str,
    Field(
        pattern=r"^(ch|py|pi)_[A-Za-z0-9_]{1,250}$",
        description="A charge's id or its PaymentIntent's, such as ch_3Nq8x2 or pi_3Nq8x2.",
    ),
    Alias("pi_", fact="charge", field="id"),
]
Fixed = Annotated[str, System()]
"""Text that Stripe itself makes."""

_PINS_OF_0_1 = {
    "get_charge": "ebea8e02e60c98cf3c96c085494b98d1fe1af549211c4ac6458718a4bd1baa67",
    "get_verified_charge": "852346b783482bd0f9d659e39b739ca9517f24792e295b7017fa93f3deb1a891",
    "refund": "dfd93c84dfc1f26f3391d4448b126f813add361cca4302f0f8fbdae326e794c8",
}


class ChargeFacts(BaseModel):
    """What policy knows of a charge. It is `disputed` while a dispute is open, and once one is lost."""

    id: str
    tenant: Annotated[str | None, Material()]
    status: str
    captured: bool
    disputed: bool
    currency: Annotated[str, Material()]
    amount_minor: Annotated[int, Material()]
    refundable_minor: int
    account: Annotated[str | None, Material()]
    application_fee_minor: int
    transfer: TransferFacts | None


class ChargeView(BaseModel):
    """What the agent sees of a charge."""

    id: Fixed
    status: Fixed
    disputed: bool
    currency: Fixed
    amount_minor: int
    refunded_minor: int
    refundable_minor: int
    refunds_under_way_minor: int | None
    refunds_failed_minor: int | None
    created: int
    description: str | None
    customer_name: Annotated[str, Kind("person")] | None
    receipt_email: Annotated[str, Kind("email")] | None


class VerifiedChargeView(ChargeView):
    """What the agent sees of a charge."""

    receipt_email: Annotated[str, Kind("email"), System()] | None


class RefundView(BaseModel):
    """A refund that was made."""

    id: Fixed
    charge_id: Fixed
    amount_minor: int
    currency: Fixed


async def connect(settings: Settings, credentials: Mapping[str, str]) -> AsyncIterator[Connection]:
    """Open the client."""
    headers = {"Authorization": f"Bearer {credentials['STRIPE_API_KEY']}"}
    async with settings.client(headers=headers) as http:
        yield Connection(Stripe(http), settings)


async def check(connection: Connection) -> None:
    """See that Stripe takes the key, also for each connected account."""
    for account in (None, *connection.settings.accounts.values()):
        await replace(connection.stripe, account=account).check()


async def charge(call: Call[Connection], charge_id: ChargeId) -> ChargeFacts:
    """Read the charge for policy."""
    found = await Found.by_id(call, charge_id)
    return ChargeFacts(
        **found.charge.model_dump(include={"id", "status", "captured", "currency"}),
        tenant=found.tenant,
        disputed=await found.is_disputed(),
        amount_minor=found.charge.amount,
        refundable_minor=found.charge.refundable,
        account=found.stripe.account,
        application_fee_minor=found.charge.application_fee_amount or 0,
        transfer=await found.transfer(),
    )


async def get_charge(call: Call[Connection], charge_id: ChargeId) -> ChargeView:
    """Look up a charge: its amount, currency, description, and how much of it can still be refunded."""
    found = await Found.by_id(call, charge_id)
    paid, under_way, failed = found.charge, None, None
    with suppress(NotPermitted):  # A key that only reads charges still serves for this tool.
        refunds = await found.stripe.refunds(paid.id)
        under_way = sum(each.amount for each in refunds if each.is_under_way)
        failed = sum(each.amount for each in refunds if each.has_failed)
    return ChargeView(
        **paid.model_dump(include={"id", "status", "currency", "created", "description", "receipt_email"}),
        disputed=await found.is_disputed(),
        amount_minor=paid.amount,
        refunded_minor=paid.amount_refunded,
        refundable_minor=paid.refundable,
        refunds_under_way_minor=under_way,
        refunds_failed_minor=failed,
        customer_name=paid.billing_details.name if paid.billing_details else None,
    )


async def find_refund(call: Call[Connection], charge_id: ChargeId, amount_minor: int, currency: str) -> RefundView:
    """Look for the refund by the mark that the call put on it."""
    found = await Found.by_id(call, charge_id)
    made = next((each for each in await found.stripe.refunds(found.charge.id) if each.call == call.id), None)
    if made and made.has_failed:
        raise NoEffect(_failure(made))
    if made:
        return _confirmed(made, found.charge.id, amount_minor, currency)
    # Stripe may complete a request that it answered with a 5xx at any later time, and a lost reply may have been one.
    raise Unknown("There is no refund yet, but the request could still take effect.")


async def refund(
    call: Call[Connection],
    charge_id: Annotated[ChargeId, Role("target")],
    amount_minor: Annotated[int, Field(gt=0, description="In the currency's smallest unit: 4000 is $40.00.")],
    currency: Annotated[
        str, Field(pattern=r"^[A-Za-z]{3}$", description="The charge's currency, such as usd."), LowerCase()
    ],
    # Not `fraudulent`: with that, Stripe also puts the card and the e-mail address on block lists.
    reason: Annotated[Literal["duplicate", "requested_by_customer"] | None, Incidental()] = None,
) -> RefundView:
    """Refund all or part of a charge to the way it was paid. A large refund waits for a person's approval."""
    with before_changing():
        found = await Found.by_id(call, charge_id)
        earlier = await found.stripe.refunds(found.charge.id)
        options = await _connect_options(found, earlier) | ({"reason": reason} if reason else {})
    # The gateway knows a retry only from the same agent, and a payer who sees no money for days will ask another.
    if twin := next((each for each in earlier if each.is_under_way and each.amount == amount_minor), None):
        message = f"The refund {twin.id} of this amount is still under way, so no other was made. Tell the user."
        raise Failed(message, code="refund_under_way")
    made = await found.stripe.refund(call.id, found.charge.id, amount_minor, options)
    if made.has_failed:
        raise Failed(_failure(made))
    return _confirmed(made, found.charge.id, amount_minor, currency)


async def _connect_options(found: Found, earlier: list[Refund]) -> dict[str, str | bool]:
    """Left to itself, Stripe takes a refund from the platform, and lets the seller keep the money."""
    on_refund = transfer.on_refund if (transfer := await found.transfer()) else None
    if on_refund == "refused":
        raise Failed(
            "This payment's money was transferred between accounts in a way that a refund would not undo. "
            "Tell the user that it must be refunded in Stripe.",
            code="transfer_not_reversible",
        )
    if on_refund == "reversed" and any(each.has_failed and each.transfer_reversal for each in earlier):
        raise Failed(
            "The seller has already paid for a refund that failed, and would pay again. "
            "Tell the user that this payment must be refunded in Stripe.",
            code="transfer_not_reversible",
        )
    options = {
        "reverse_transfer": on_refund == "reversed",
        "refund_application_fee": found.settings.refund_application_fee and bool(found.charge.application_fee_amount),
    }
    return {name: True for name, is_wanted in options.items() if is_wanted}


def _failure(made: Refund) -> str:
    why = f" ({made.failure_reason})" if made.failure_reason else ""
    kept = (
        " The seller's transfer was reversed for it, and may need to be made again." if made.transfer_reversal else ""
    )
    return f"The refund {made.id} ended as `{made.status}`{why}, and the payer got no money.{kept}"


def _confirmed(made: Refund, charge_id: str, amount_minor: int, currency: str) -> RefundView:
    if (made.charge or charge_id, made.amount, made.currency) != (charge_id, amount_minor, currency):
        raise Unknown(f"The refund {made.id} was made, but differs from what was asked.")
    view = RefundView(id=made.id, charge_id=charge_id, amount_minor=made.amount, currency=made.currency)
    if made.status == "requires_action":
        message = "The refund waits for the payer, whom Stripe asks for more details."
        raise Accepted(message, code="refund_requires_action", result=view)
    if made.is_under_way:
        raise Accepted("The refund is pending at Stripe.", code="refund_pending", result=view)
    return view


def make(_name: str, settings: Settings) -> Executor:
    """Return the executor."""

    async def get_verified_charge(call: Call[Connection], charge_id: ChargeId) -> VerifiedChargeView:
        return VerifiedChargeView(**dict(await get_charge(call, charge_id)))

    look_up = get_verified_charge if settings.trust_receipt_email else get_charge
    pins = [_PINS_OF_0_1[look_up.__name__]]
    get_verified_charge.__name__, get_verified_charge.__doc__ = get_charge.__name__, get_charge.__doc__
    executor = Executor("payments", credentials=["STRIPE_API_KEY"], settings=Settings)
    executor.connect(connect)
    executor.check(check)
    executor.tool(effect="read", permission="payments.read", facts=[charge], earlier_pins=pins)(look_up)
    pins = [_PINS_OF_0_1["refund"]]
    executor.tool(effect="write", facts=[charge], moves_money=True, reconcile=find_refund, earlier_pins=pins)(refund)
    return executor


executor_type = ExecutorType(Settings, make, lambda: make("payments", Settings()))
