"""From a verified token's claims to who holds it.

Ids are `agent/TENANT/NAME` and `operator/NAME`. No name in the config and no tenant can hold a slash, so
a claim can pose neither as someone of the config nor as another tenant's agent.
"""

import re

from pydantic import TypeAdapter, ValidationError

from regogate.config.fields import Name
from regogate.config.identity import AgentClaims, OperatorClaims
from regogate.identity.seen import AGENT, OPERATOR, Sighting
from regogate.identity.tokens import refused
from regogate.protocol.wire import JsonObject

# Wide enough for the subjects that providers issue, with nothing that is invisible or is markup in a chat message.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_.:@+|/=~#'-]{1,255}")
_NAME = TypeAdapter[str](Name)


def identifier(claims: JsonObject, path: tuple[str, ...]) -> str:
    """Return a claim that says who someone is, or raise `Unauthenticated`."""
    if not isinstance(value := _at(claims, path), str) or not _IDENTIFIER.fullmatch(value):
        raise refused(f"its claim {_shown(path)} must be one name")
    return value


def agent(claims: JsonObject, subject: str, config: AgentClaims) -> Sighting:
    """Return the agent that the claims describe, or raise `Unauthenticated`."""
    name = identifier(claims, config.name_claim) if config.name_claim else subject
    tenants = _tenants(claims, config.tenant_claim) if config.tenant_claim else frozenset({str(config.tenant)})
    if len(tenants) != 1:
        raise refused("it must name exactly one tenant")
    (tenant,) = tenants
    permissions = frozenset(filter(_is_name, _values(claims, config.permissions_claim, spaced=True)))
    return Sighting(f"{AGENT}{tenant}/{name}", subject, claims["iat"], permissions, tenants)


def operator(claims: JsonObject, subject: str, config: OperatorClaims) -> Sighting:
    """Return the operator that the claims describe, or raise `Unauthenticated`."""
    name = identifier(claims, config.name_claim) if config.name_claim else subject
    tenants = _tenants(claims, config.tenants_claim) if config.tenants_claim else config.tenants or frozenset()
    roles = frozenset(role for group in _values(claims, config.groups_claim) for role in config.roles.get(group, ()))
    if not roles:  # Even with no role an operator could read the overview.
        raise refused("none of its groups has a role here")
    return Sighting(OPERATOR + name, subject, claims["iat"], roles, tenants)


def require_groups(claims: JsonObject, config: OperatorClaims) -> None:
    """Raise `Unauthenticated` for a token that is silent about groups, as one with too few scopes is."""
    if _at(claims, config.groups_claim) is None:
        raise refused(f"it has no claim {_shown(config.groups_claim)}")


def _tenants(claims: JsonObject, path: tuple[str, ...]) -> frozenset[str]:
    if not (tenants := _values(claims, path)) or not all(map(_is_name, tenants)):
        raise refused(f"its claim {_shown(path)} must name a tenant")
    return frozenset(tenants)


def _values(claims: JsonObject, path: tuple[str, ...], *, spaced: bool = False) -> list[str]:
    value = _at(claims, path)
    if value is None:
        return []
    if isinstance(value, str):  # Only scopes are split: a group's name can hold spaces.
        return value.split(" ") if spaced else [value]
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return value
    raise refused(f"its claim {_shown(path)} must be text or a list of texts")


def _at(claims: object, path: tuple[str, ...]) -> object:
    for step in path:
        claims = claims.get(step) if isinstance(claims, dict) else None
    return claims


def _is_name(word: str) -> bool:
    try:
        _NAME.validate_python(word)
    except ValidationError:
        return False
    return True


def _shown(path: tuple[str, ...]) -> str:
    return f"`{' > '.join(path)}`"
