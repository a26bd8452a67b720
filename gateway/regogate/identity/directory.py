"""From an API key to the principal or operator that holds it."""

from dataclasses import dataclass

from regogate.config import Config
from regogate.identity import api_keys
from regogate.protocol.errors import RegogateError, SetupError

ROLES = ("auditor", "requester", "revealer", "admin", "approver")
"""The roles that the gateway knows. Policy can ask for others."""


class Unauthenticated(RegogateError):
    """The request has no key that is good on this port."""

    def __init__(self, message: str = "Send a valid key for this port as `Authorization: Bearer KEY`.") -> None:
        super().__init__(message)


class Forbidden(RegogateError):
    """The caller is known, and may not do this."""


@dataclass(frozen=True, slots=True)
class Principal:
    """An agent."""

    id: str
    tenant: str
    permissions: frozenset[str]


@dataclass(frozen=True, slots=True)
class Session:
    """An agent at work on one operator's request, or, with no `opened_by`, under its own key."""

    id: str
    principal: Principal
    opened_by: str | None
    expires: float

    @property
    def tenant(self) -> str:
        """The principal's tenant."""
        return self.principal.tenant


@dataclass(frozen=True, slots=True)
class Operator:
    """A person or system on the operator port."""

    id: str
    roles: frozenset[str]
    tenants: frozenset[str] | None
    """None stands for every tenant."""

    def covers(self, tenant: str) -> bool:
        """Whether the operator may act for `tenant`."""
        return self.tenants is None or tenant in self.tenants

    def require(self, role: str, *or_else: str) -> None:
        """Raise `Forbidden` unless the operator has one of the roles."""
        if self.roles.isdisjoint((role, *or_else)):
            raise Forbidden(f"This needs the role `{role}`; add it to operators.{self.id}.roles.")


def principals(config: Config) -> dict[str, Principal]:
    """Return the config's agents by name."""
    return {name: Principal(name, each.tenant, each.permissions) for name, each in config.principals.items()}


class Directory:
    """Knows every key. An agent's key is worth nothing as an operator's, and the other way round."""

    def __init__(self, config: Config) -> None:
        self._keys_file = config.keys_file
        self.principals = principals(config)
        self._operators = {
            name: Operator(name, each.roles, None if "*" in each.tenants else each.tenants)
            for name, each in config.operators.items()
        }
        self.reload()
        if not self.principals.keys() & self._owners.values():
            example = next(iter(self.principals))
            raise SetupError(f"{self._keys_file}: no principal has a key; make one with `regogate keys add {example}`")

    def reload(self) -> None:
        """Read the keys again. If that fails no key works, since the edit may have been a revocation."""
        owners: dict[str, str] = {}
        try:
            owners = {key.sha256: key.owner for key in api_keys.load(self._keys_file)}
        finally:
            self._owners = owners

    def principal(self, key: str) -> Principal:
        """Return the agent that holds `key`, or raise `Unauthenticated`."""
        if found := self.principals.get(self._owners.get(api_keys.fingerprint(key), "")):
            return found
        raise Unauthenticated

    def operator(self, key: str) -> Operator:
        """Return the operator that holds `key`, or raise `Unauthenticated`."""
        return self.operator_by_hash(api_keys.fingerprint(key))

    def operator_by_hash(self, sha256: str) -> Operator:
        """Return the operator whose key has this hash, or raise `Unauthenticated`."""
        if found := self._operators.get(self._owners.get(sha256, "")):
            return found
        raise Unauthenticated

    def active_operator(self, name: str) -> Operator | None:
        """Return an operator who is in the config and still has a key."""
        return self._operators.get(name) if self.has_key(name) else None

    def has_key(self, name: str) -> bool:
        """Whether any key of this owner is on file."""
        return name in self._owners.values()
