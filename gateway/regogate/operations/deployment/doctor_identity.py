"""Doctor's warnings about who is given what, in the config's own lists and under `identity`."""

import difflib
from collections.abc import Collection, Iterator
from typing import Literal

from regogate.config import Config
from regogate.config.identity import IdentityConfig
from regogate.identity import spellings
from regogate.identity.callers import ROLES
from regogate.protocol import permits
from regogate.tools.catalog import Catalog

Warnings = Iterator[tuple[Literal["warning"], str]]


def role_typos(config: Config) -> Warnings:
    """Warn of roles that are nearly one of the gateway's own. Policy can ask for any other."""
    holders = [(name, each.roles) for name, each in config.operators.items()]
    if config.identity and (operators := config.identity.operators):
        holders += [(f"the subject {name}", each.roles) for name, each in (operators.subjects or {}).items()]
        holders += [(f"the group {name}", roles) for name, roles in operators.roles.items()]
    for name, roles in holders:
        for role in sorted(roles - set(ROLES)):
            if close := difflib.get_close_matches(role, ROLES, n=1, cutoff=0.8):
                yield "warning", f"{name} has the role {role}; did you mean {close[0]}?"


def useless_permissions(config: Config, catalog: Catalog) -> Warnings:
    """Warn of permissions that open no tool to their holder."""
    for name, tenant, permissions in _agents(config):
        if permits.REVEAL in permissions and permits.CALL not in permissions:
            yield "warning", f"{name} can't use {permits.REVEAL} without the permission {permits.CALL}"
        for permission in sorted({*permissions} - {permits.CALL, permits.REVEAL, permits.SPEAK_FOR_THE_USER}):
            serving = [tool for tool in catalog.tools.values() if tool.definition.permission == permission]
            if not serving:
                yield "warning", f"{name} holds the permission {permission}, which no pinned tool asks for"
            elif tenant and not any(tool.serves(tenant) for tool in serving):
                where = f"executors.{serving[0].executor}.tenants"
                yield "warning", f"{name} can't use {permission}, since {where} lacks {tenant}"


def local_callers(config: Config) -> list[str]:
    """Return the agents that the config lets run tools of their own."""
    return [name for name, _, permissions in _agents(config) if permits.CALL in permissions]


def _agents(config: Config) -> Iterator[tuple[str, str | None, Collection[str]]]:
    """Yield each agent's name, its tenant unless only a token can tell, and its permissions."""
    for name, principal in config.principals.items():
        yield name, principal.tenant, principal.permissions
    if config.identity and (agents := config.identity.agents):
        usual = None if agents.tenant_claim else agents.tenant or "default"
        for name, listed in (agents.subjects or {}).items():
            yield f"the subject {name}", listed.tenant or usual, listed.permissions


def open_ports(identity: IdentityConfig) -> Warnings:
    """Warn where the provider gives a port's audience to more holders than one would expect."""
    if spellings.is_keycloak(identity.issuer) and identity.agents and identity.operators:
        for name in (name for name, port in identity.ports.items() if not port.clients):
            why = "Keycloak adds to `aud` every client on which a person has a role"
            yield "warning", f"{why}; list the clients that are for {name} in identity.{name}.clients"
    if spellings.is_google(identity.issuer) and identity.agents and identity.agents.takes_unlisted:
        advice = "list the agents in identity.agents.subjects, and leave out identity.agents.permissions_claim"
        yield "warning", f"anyone can have Google sign a token for any audience; {advice}"
