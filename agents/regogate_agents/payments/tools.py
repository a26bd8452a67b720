"""The payments tools, and the facts that policy judges them by."""

from collections.abc import AsyncIterator, Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Field, HttpUrl

from regogate.executor import (
    Call,
    Executor,
    ExecutorType,
    Failed,
    HttpSettings,
    Kind,
    LowerCase,
    Material,
    NoEffect,
    Role,
    System,
    Unknown,
)
from regogate_agents.payments.stripe import Refund, Stripe

# The pattern also keeps the id inside its segment of the URL.
ChargeId = Annotated[str, Field(pattern=r"^(ch|py)_[A-Za-z0-9_]{1,250}$", description="Such as ch_3Nq8x2.")]
Fixed = Annotated[str, System()]
"""Text that Stripe itself makes."""
_MOVED_NO_MONEY = ("failed", "canceled")


class Settings(HttpSettings):
    """`executors.<name>.settings`."""

    url: HttpUrl = HttpUrl("https://api.stripe.com")
    lands_within_seconds: float = Field(default=900, gt=0)
    """How long after we sent it a request could still take effect at Stripe."""
    trust_receipt_email: bool = False
    """Whether your own code sets it, from an account that you have verified. Otherwise whoever pays can choose it."""


class ChargeFacts(BaseModel):
    """What policy knows of a charge. Its tenant is `metadata[tenant]`."""

    tenant: Annotated[str | None, Material()]
    status: str
    captured: bool
    disputed: bool
    currency: Annotated[str, Material()]
    amount_minor: Annotated[int, Material()]
    refundable_minor: int


class ChargeView(BaseModel):
    """What the agent sees of a charge."""

    id: Fixed
    status: Fixed
    disputed: bool
    currency: Fixed
    amount_minor: int
    refunded_minor: int
    refundable_minor: int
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


async def connect(settings: Settings, credentials: Mapping[str, str]) -> AsyncIterator[Stripe]:
    """Open the client."""
    headers = {"Authorization": f"Bearer {credentials['STRIPE_API_KEY']}"}
    async with settings.client(headers=headers) as http:
        yield Stripe(http, settings.lands_within_seconds)


async def check(stripe: Stripe) -> None:
    """See that Stripe takes the key."""
    await stripe.check()


async def charge(call: Call[Stripe], charge_id: ChargeId) -> ChargeFacts:
    """Read the charge for policy."""
    found = await call.client.charge(charge_id)
    return ChargeFacts(
        **found.model_dump(include={"status", "captured", "disputed", "currency"}),
        tenant=found.metadata.get("tenant"),
        amount_minor=found.amount,
        refundable_minor=found.refundable,
    )


async def get_charge(call: Call[Stripe], charge_id: ChargeId) -> ChargeView:
    """Look up a charge: its amount, currency, description, and how much of it can still be refunded."""
    found = await call.client.charge(charge_id)
    return ChargeView(
        **found.model_dump(include={"id", "status", "disputed", "currency", "created", "description", "receipt_email"}),
        amount_minor=found.amount,
        refunded_minor=found.amount_refunded,
        refundable_minor=found.refundable,
        customer_name=found.billing_details.name,
    )


async def find_refund(call: Call[Stripe], charge_id: ChargeId, amount_minor: int, currency: str) -> RefundView:
    """Look for the refund by the mark that the call put on it."""
    made = await call.client.find_refund(call.id, charge_id)
    if made and made.status not in _MOVED_NO_MONEY:
        return _confirmed(made, charge_id, amount_minor, currency)
    if made or call.age_seconds > call.client.lands_within_seconds:
        raise NoEffect("The payment service made no refund for this call.")
    raise Unknown("There is no refund yet, but the request could still take effect.")


async def refund(
    call: Call[Stripe],
    charge_id: Annotated[ChargeId, Role("target")],
    amount_minor: Annotated[int, Field(gt=0, description="In the currency's smallest unit: 4000 is $40.00.")],
    currency: Annotated[
        str, Field(pattern=r"^[A-Za-z]{3}$", description="The charge's currency, such as usd."), LowerCase()
    ],
    # Not `fraudulent`: with that, Stripe also puts the card and the e-mail address on block lists.
    reason: Literal["duplicate", "requested_by_customer"] | None = None,
) -> RefundView:
    """Refund all or part of a charge to the way it was paid. A large refund waits for a person's approval."""
    made = await call.client.refund(call.id, charge_id, amount_minor, reason)
    if made.status in _MOVED_NO_MONEY:
        raise Failed(f"The refund's status is `{made.status}`, and no money moved.")
    return _confirmed(made, charge_id, amount_minor, currency)


def _confirmed(made: Refund, charge_id: str, amount_minor: int, currency: str) -> RefundView:
    if made.status != "succeeded":
        raise Unknown(f"The refund {made.id} was accepted, but is still `{made.status}`.", code="refund_pending")
    if (made.charge, made.amount, made.currency) != (charge_id, amount_minor, currency):
        raise Unknown(f"The refund {made.id} was made, but differs from what was asked.")
    return RefundView(id=made.id, charge_id=made.charge, amount_minor=made.amount, currency=made.currency)


def make(_name: str, settings: Settings) -> Executor:
    """Return the executor."""

    async def get_verified_charge(call: Call[Stripe], charge_id: ChargeId) -> VerifiedChargeView:
        return VerifiedChargeView(**dict(await get_charge(call, charge_id)))

    get_verified_charge.__name__, get_verified_charge.__doc__ = get_charge.__name__, get_charge.__doc__
    executor = Executor("payments", credentials=["STRIPE_API_KEY"], settings=Settings)
    executor.connect(connect)
    executor.check(check)
    look_up = get_verified_charge if settings.trust_receipt_email else get_charge
    executor.tool(effect="read", permission="payments.read", facts=[charge])(look_up)
    executor.tool(effect="write", facts=[charge], moves_money=True, reconcile=find_refund)(refund)
    return executor


executor_type = ExecutorType(Settings, make, lambda: make("payments", Settings()))
