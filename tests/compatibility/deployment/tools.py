"""An executor as a user of the kit writes one. Its back end is the file `effects.txt`."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel

from regogate.executor import Executor, Kind, Material, Role, Unknown

executor = Executor("shop")

Customer = Annotated[str, Kind("email"), Role("destination")]


class Account(BaseModel):
    tenant: Annotated[str, Material()]


class Receipt(BaseModel):
    customer: Annotated[str, Kind("email")]
    cents: int


def take_effect(text: str) -> None:
    with Path(__file__).with_name("effects.txt").open("a") as file:
        print(text, file=file)


async def account(customer: Customer) -> Account:
    return Account(tenant="acme")


@executor.tool(facts=[account], moves_money=True)
async def credit(customer: Customer, cents: int) -> Receipt:
    """Give a customer store credit."""
    take_effect(f"credit {customer} {cents}")
    return Receipt(customer=customer, cents=cents)


@executor.tool(resource=["customer"])
async def notify(customer: Customer) -> None:
    """Send a notice, and never learn whether it arrived."""
    take_effect(f"notify {customer}")
    raise Unknown("The reply was lost.")
