"""What OPA is asked with, and what its replies mean, over any connection."""

from typing import Protocol

from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import Json

# Only `true` turns strict errors on; OPA ignores `1`. Without them a failing deny rule just doesn't fire.
PARAMETERS = {"strict-builtin-errors": "true", "provenance": "true"}
MAX_BYTES = 2**20
_NEXT_STEPS = {
    "policy_unreachable": "The policy server did not answer, so nothing ran. Try again shortly.",
    "policy_undefined": "The policy server gave no decision, so nothing ran. Tell the user that policy is missing.",
    "policy_not_accepted": "The policy server runs a policy that was not accepted, so nothing ran. Tell the user.",
    "policy_error": "Policy could not be evaluated, so nothing ran. Tell the user that an operator must look at it.",
}


class Client(Protocol):
    """Sends queries to one OPA."""

    async def query(self, question: Json, package: str, rule: str) -> Json:
        """Return what `parsed` makes of the reply. Raises `TooLarge`, or an error of the connection."""

    async def aclose(self) -> None:
        """Close the connections."""


def no_decision(code: str, detail: str) -> Refusal:
    """Return the refusal of a call that got no decision."""
    return Refusal(code, _NEXT_STEPS[code], detail=detail)


def parsed(status: int, body: bytes) -> Json:
    """Return the JSON of a reply, or raise `BadJson`. Any status but 200 raises `Refusal`."""
    if status == 200:
        return wire.loads(body)
    # OPA's message can quote an argument, so only the kind and place of the error are kept.
    try:
        first = wire.loads(body)["errors"][0]
        where = f": {first['code']} at {first['location']['file']}:{first['location']['row']}"
    except (wire.BadJson, LookupError, TypeError):
        where = ""
    raise no_decision("policy_error", f"OPA answered {status}{where[:300]}")
