"""The payments executor's settings."""

from typing import Annotated

from pydantic import Field, HttpUrl, field_validator

from regogate.executor import HttpSettings


class Settings(HttpSettings):
    """`executors.<name>.settings`."""

    url: HttpUrl = HttpUrl("https://api.stripe.com")
    trust_receipt_email: bool = False
    """Whether your own code sets it, from an account that you have verified. Otherwise whoever pays can choose it."""
    reverse_transfer: bool = True
    """Whether a seller gives back what is refunded. If not, the platform pays."""
    refund_application_fee: bool = False
    """Whether the platform gives the seller back a share of its fee."""
    accounts: dict[str, Annotated[str, Field(pattern=r"^acct_[A-Za-z0-9]+$")]] = Field(default_factory=dict)
    """For direct charges: each tenant's connected account."""

    @field_validator("accounts")
    @classmethod
    def _one_tenant_each(cls, accounts: dict[str, str]) -> dict[str, str]:
        if len(set(accounts.values())) < len(accounts):
            raise ValueError("two tenants have the same account, and each could refund the other's charges")
        return accounts
