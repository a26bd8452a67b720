"""Encrypts real values for the store, and reads them back."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from typing import NamedTuple

from regogate.ledger import tokens
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Transaction, ready
from regogate.ledger.tokens import Issue, Sealed
from regogate.privacy.vault.naming import Collision, identify, reading, usual_spelling
from regogate.protocol import wire
from regogate.protocol.permits import LOCAL
from regogate.protocol.wire import Json
from regogate.tools import kinds
from regogate.tools.token_syntax import NAME_LENGTH, Issued, Source, Value

REQUEST = ""
"""In place of an executor, as the source of a value that a session's request names."""
USER = "(user)"
"""Likewise, of one that the user typed, as a local caller has reported."""


class Token(NamedTuple):
    """A value whose token a session is given."""

    value: Value
    issue: Issue

    def covers(self, other: "Token") -> bool:
        """Whether storing `other` after this would change nothing, as for a token that an agent sends back."""
        old, new = self.issue, other.issue
        return (
            self.value.fingerprint == other.value.fingerprint
            and new.used - old.used <= tokens.FRESH_SECONDS
            and old.learned >= new.learned
            and bool(old.shown) >= bool(new.shown)
            and new.sources in old.sources
        )


@dataclass(frozen=True, slots=True)
class Deposit:
    """Values that must be on disk before their tokens leave."""

    tenant: str = ""
    session: str = ""
    subject: str = ""
    """The call or operator's action in which they turned up."""
    values: Sequence[Value] = ()
    tokens: Sequence[Token] = ()
    """Those of them that the session is not known to have in just this way."""
    surroundings: Sequence[tuple[str, bytes]] = ()

    @property
    def changes_the_session(self) -> bool:
        """Whether storing it needs the session's lock."""
        return bool(self.tokens)


def token(value: Value, *, learned: bool, shown: bool, source: str | None) -> Token:
    """Return what it means for a session that a value has just turned up."""
    return Token(value, Issue(time.time(), learned, shown, "" if source is None else f"<{source}>"))


def put(transaction: Transaction, keyring: Keyring, deposit: Deposit) -> None:
    """Store the values, and issue their tokens to the session. Raises `Collision`."""
    issue(transaction, keyring, deposit)()
    mention(transaction, keyring, deposit)


def issue(transaction: Transaction, keyring: Keyring, deposit: Deposit) -> Later[None]:
    """The first half of `put`. Its answer, which raises `Collision`, must be called before the commit."""
    tokens.add_surroundings(transaction, deposit.session, deposit.surroundings)
    if not deposit.tokens:
        return ready(None)
    rows = [(_sealed(keyring, each.value), each.issue) for each in deposit.tokens]
    has_clashed = tokens.issue(transaction, deposit.tenant, deposit.session, rows)

    def confirm() -> None:
        if has_clashed():
            raise Collision("a value has the same token as one in the vault")
        keyring.check_before_sealing(transaction)

    return confirm


def mention(transaction: Transaction, keyring: Keyring, deposit: Deposit) -> None:
    """Note that the values turned up, and so did the host of each URL, though it gets no token."""
    values, tenant = deposit.values, deposit.tenant
    tokens.add_mentions(transaction, deposit.subject, {each.base for each in values})
    written = {host for each in values if each.kind == "url" and (host := kinds.host_in(each.plain or each.text))}
    if hosts := [identify(keyring, tenant, *reading(("host", "ip"), host)) for host in written]:
        tokens.add_kinds(transaction, tenant, {each.kind for each in hosts})
        tokens.add_mentions(transaction, deposit.subject, [each.name for each in hosts])


def opened(keyring: Keyring, row: Sealed) -> Value:
    """Return the value in a row of the vault."""
    text, *spelling = texts_in(row.name, keyring.unseal(row.sealed, row.name))
    return Value(row.kind, text, row.name, row.fingerprint, *spelling)


def texts_in(name: str, stored: bytes) -> list[Json]:
    """Return the text of a row of the vault, and for a spelling, the further fields of its `Value`."""
    return [stored.decode()] if len(name) == NAME_LENGTH else list(wire.loads(stored))


def restorable(given: Iterable[Token | None], custom_kinds: frozenset[str]) -> Issued:
    """Return a session's tokens in the form that puts their values back into text."""
    found, sources, unshown = {}, {}, set()
    for value, issue in filter(None, given):
        if issue.shown and value.name == value.base:
            value = value._replace(text=usual_spelling(value), plain=value.text)
        if issue.shown is not None and not issue.shown:
            unshown.add(value.name)
        found[value.name], came_from = value, frozenset(re.findall("<(.*?)>", issue.sources))
        executors = {LOCAL if each == USER else each for each in came_from - {REQUEST}}
        sources[value.name] = Source(frozenset(executors), not came_from.isdisjoint((REQUEST, USER)))
    return Issued(found, custom_kinds, sources, unshown)


def possible_names(
    transaction: Transaction, keyring: Keyring, spellings: Collection[str], *, with_networks: bool = True
) -> list[str]:
    """Return the names that a value has as each kind in each tenant, and those of the networks around an address."""
    around = []
    for text in spellings if with_networks else ():
        with suppress(ValueError):
            network = ip_network(reading(("ip", "cidr"), text)[1])
            around += [str(network.supernet(new_prefix=length)) for length in range(network.prefixlen + 1)]
    return [
        identify(keyring, tenant, kind, spelling).name
        for tenant, kind in tokens.kinds(transaction)
        for spelling in {*(reading((kind,), text)[1] for text in spellings), *(around if kind == "cidr" else ())}
    ]


def _sealed(keyring: Keyring, value: Value) -> Sealed:
    is_plain = value.name == value.base
    data = value.text.encode() if is_plain else wire.dumps([value.text, value.plain, value.unquoted, value.is_number])
    return Sealed(value.name, value.kind, value.fingerprint, keyring.seal(data, value.name))
