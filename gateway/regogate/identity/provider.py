"""From the provider's token to the principal or operator that holds it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Literal

from regogate.config import Config
from regogate.config.identity import IdentityConfig
from regogate.identity import claims, tokens
from regogate.identity.directory import Directory, Operator, Principal, Unauthenticated
from regogate.identity.issuer import Issuer
from regogate.identity.jwks import KeySet
from regogate.identity.oidc import Client
from regogate.identity.roster import Roster
from regogate.identity.seen import AGENT, OPERATOR, Seen
from regogate.ledger.store import Store, Unavailable
from regogate.protocol.wire import JsonObject
from regogate.runtime.serving import background


@asynccontextmanager
async def connected(config: Config, directory: Directory, store: Store) -> AsyncIterator[None]:
    """Give the directory its provider, if the config names one. It does not wait for the provider to answer."""
    if not config.identity:
        yield
        return
    async with Issuer(config.identity) as issuer:
        console = config.operator_port.public_url or config.operator_port.url
        directory.provider = provider = Provider(config.identity, issuer, directory.seen, store, console)
        await provider.roster.load()
        async with background(provider.keys.follow(), provider.tidy_regularly()):
            yield


class Provider:
    """What a caller may do comes from the token in hand. What is remembered serves only later checks."""

    def __init__(self, config: IdentityConfig, issuer: Issuer, seen: Seen, store: Store, console_url: str) -> None:
        self._config, self._seen, self._store = config, seen, store
        self.is_shared = store.is_shared
        self.keys, self.roster = KeySet(config, issuer), Roster(config, seen, store)
        self.client = Client(config, config.console, issuer, self.keys, console_url) if config.console else None

    async def principal(self, token: str) -> Principal:
        """Return the agent that holds `token`, or raise `Unauthenticated`."""
        if not (agents := self._config.agents):
            raise Unauthenticated
        verified = await tokens.verify(token, "agents", self._config, self.keys)
        subject = claims.subject(verified, "agents", self._config)
        try:
            await self.roster.note(sighting := claims.agent(verified, subject, agents))
        except Unauthenticated:
            await self.roster.withdraw(AGENT, subject, verified["iat"])
            raise
        return replace(Principal.of(sighting), has_scopes=claims.are_scopes(subject, agents))

    async def operator(self, token: str) -> Operator:
        """Return the operator that holds `token`, or raise `Unauthenticated`."""
        if not self._config.operators:
            raise Unauthenticated
        verified = await tokens.verify(token, "operators", self._config, self.keys)
        return await self.operator_of(verified, "operators")

    async def operator_of(self, verified: JsonObject, section: Literal["operators", "console"]) -> Operator:
        """Return the operator of claims that were verified for a section's audience, or raise `Unauthenticated`."""
        if not (operators := self._config.operators):
            raise Unauthenticated
        subject = claims.subject(verified, section, self._config)
        claims.require_groups(verified, subject, operators)
        try:
            await self.roster.note(sighting := claims.operator(verified, subject, operators))
        except Unauthenticated:
            await self.roster.withdraw(OPERATOR, subject, verified["iat"])
            raise
        return Operator.of(sighting, self._seen)

    async def tidy_regularly(self) -> None:
        """Forget identities that have lapsed, until cancelled."""
        while True:
            await asyncio.sleep(min(60, self._config.remember_seconds))
            with suppress(Unavailable):  # They keep until the next turn.
                await self.roster.forget_lapsed()
