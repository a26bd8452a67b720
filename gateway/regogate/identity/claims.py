"""From a verified token's claims to who holds it.

Ids are `agent/TENANT/NAME` and `operator/NAME`. No name in the config and no tenant can hold a slash, so
a claim can pose neither as someone of the config nor as another tenant's agent.
"""

import re

from pydantic import TypeAdapter, ValidationError

from regogate.config.fields import Name
from regogate.config.identity import AgentClaims, IdentityConfig, OperatorClaims
from regogate.identity.bearer_tokens import refused
from regogate.identity.known import AGENT, OPERATOR, Identity
from regogate.protocol.wire import JsonObject

# Wide enough for the subjects that providers issue, with nothing that is invisible or is markup in a chat message.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_.:@+|/=~#'-]{1,255}")
_NAME = TypeAdapter[str](Name)


def subject(claims: JsonObject, section: str, config: IdentityConfig) -> str:
    """Return who holds a token for this section, or raise `Unauthenticated` if the config has no place for them."""
    port = "agents" if section == "agents" else "operators"
    found = _identifier(claims, path := config.subject_claims[section], "subject_claim")
    if found not in (config.ports[port].subjects or ()):
        if not config.ports[port].takes_unlisted:
            raise refused(f"its claim {_shown(path)} is not listed in `identity.{port}.subjects`")
    elif path == ("email",) and claims.get("email_verified") not in (True, "true"):
        raise refused("its `email` is not verified; set `subject_claim` to a claim that its holder can't choose")
    return found


def agent(claims: JsonObject, subject: str, config: AgentClaims) -> Identity:
    """Return the agent that the claims describe, or raise `Unauthenticated`."""
    name = _identifier(claims, config.name_claim, "identity.agents.name_claim") if config.name_claim else subject
    listed = (config.subjects or {}).get(subject)
    if config.tenant_claim and not (listed and listed.tenant):
        tenants = _tenants(claims, config.tenant_claim, "identity.agents.tenant_claim")
    else:
        tenants = frozenset({(listed and listed.tenant) or config.tenant or "default"})
    if len(tenants) != 1:
        raise refused("it must name exactly one tenant; see `identity.agents.tenant_claim`")
    (tenant,) = tenants
    if listed:
        permissions = listed.permissions
    elif _at(claims, config.permissions_claim) is None:
        raise refused(
            f"it has no claim {_shown(config.permissions_claim)}; set `identity.agents.permissions_claim` to the "
            "claim that holds its permissions, or list it in `identity.agents.subjects`"
        )
    else:
        permissions = frozenset(filter(_is_name, _values(claims, config.permissions_claim, spaced=True)))
    return Identity(f"{AGENT}{tenant}/{name}", subject, claims["iat"], permissions, tenants)


def are_scopes(subject: str, config: AgentClaims) -> bool:
    """Whether an agent's permissions are OAuth scopes, so that its client can ask the provider for more."""
    return config.permissions_claim in (("scope",), ("scp",)) and subject not in (config.subjects or ())


def operator(claims: JsonObject, subject: str, config: OperatorClaims) -> Identity:
    """Return the operator that the claims describe, or raise `Unauthenticated`."""
    name = _identifier(claims, config.name_claim, "identity.operators.name_claim") if config.name_claim else subject
    listed = (config.subjects or {}).get(subject)
    if listed and listed.tenants is not None:
        tenants = listed.tenants
    elif config.tenants_claim:
        tenants = _tenants(claims, config.tenants_claim, "identity.operators.tenants_claim")
    else:
        tenants = frozenset({"default"}) if config.tenants is None else config.tenants
    if listed:
        roles, lack = listed.roles, "its subject has no role in `identity.operators.subjects`"
    else:
        groups, lack = (
            _values(claims, config.groups_claim),
            "none of its groups has a role in `identity.operators.roles`",
        )
        roles = frozenset(role for group in groups for role in config.roles.get(group, ()))
    if not roles:  # Even with no role an operator could read the overview.
        raise refused(lack)
    return Identity(OPERATOR + name, subject, claims["iat"], roles, tenants)


def require_groups(claims: JsonObject, subject: str, config: OperatorClaims) -> None:
    """Raise `Unauthenticated` for a token that is silent about groups, as one with too few scopes is."""
    if subject in (config.subjects or ()) or _at(claims, config.groups_claim) is not None:
        return
    lack, setting = f"it has no claim {_shown(config.groups_claim)}", "`identity.operators.groups_claim`"
    if config.groups_claim == ("groups",) and (claims.get("hasgroups") or _at(claims, ("_claim_names", "groups"))):
        raise refused(
            f"{lack}, since its holder is in too many groups. In Entra, set `groupMembershipClaims` to "
            f"`ApplicationGroup`, or assign app roles and set {setting} to `roles`"
        )
    raise refused(
        f"{lack}; set {setting} to the claim that holds its groups, or list it in `identity.operators.subjects`"
    )


def _identifier(claims: JsonObject, path: tuple[str, ...], setting: str) -> str:
    if not isinstance(value := _at(claims, path), str) or not _IDENTIFIER.fullmatch(value):
        raise refused(f"its claim {_shown(path)} must be one name; see `{setting}`")
    return value


def _tenants(claims: JsonObject, path: tuple[str, ...], setting: str) -> frozenset[str]:
    if not (tenants := _values(claims, path)) or not all(map(_is_name, tenants)):
        raise refused(f"its claim {_shown(path)} must name a tenant; see `{setting}`")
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
