"""The tables of real values, of which session was given which token, and of where each value turned up."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_network

from regogate.ledger.keyring import Keyring
from regogate.ledger.store import MAX_ROWS, Row, Transaction
from regogate.privacy.vault.naming import Collision, identify, reading, usual_spelling
from regogate.protocol import wire
from regogate.protocol.wire import Json
from regogate.tools import kinds
from regogate.tools.tokens import NAME_LENGTH, Issued, Source, Value

REQUEST = ""
_FEW = 2
"""For more values, asking whether each is fresh takes more statements than issuing them all."""
_FRESH_SECONDS = 60
"""A token in steady use is written down only this often."""


@dataclass(frozen=True, slots=True)
class Deposit:
    """Values that must be on disk before their tokens leave."""

    tenant: str
    session: str
    subject: str
    """The call or operator's action in which they turned up."""
    values: list[Value]
    learned: Collection[str] = ()
    shown: Collection[str] = ()
    """The names whose own token was put out."""
    source: str | None = None
    """The executor that returned them, or `REQUEST`."""
    sourced: Collection[str] = ()
    """The names, with no suffix, of those that came from there."""
    surroundings: Sequence[tuple[str, bytes]] = ()
    remember: Callable[[list[Value]], None] | None = None
    """Is given the learned values once they are on disk."""


def put(transaction: Transaction, keyring: Keyring, deposit: Deposit) -> None:
    """Store the values, and issue their tokens to the session. Raises `Collision`."""
    rows = [(name, deposit.session, mark) for name, mark in deposit.surroundings]
    transaction.run_rows("INSERT INTO surroundings VALUES {rows} ON CONFLICT DO NOTHING", rows)
    if not (values := deposit.values):
        return
    now = time.time()
    if len(values) > _FEW or not _are_fresh(transaction, deposit, now):
        _issue(transaction, keyring, deposit, now)
    mention_values(transaction, keyring, deposit.tenant, deposit.subject, values)
    if deposit.remember and (new := [each for each in values if each.name in deposit.learned]):
        transaction.on_commit(partial(deposit.remember, new))


def _are_fresh(transaction: Transaction, deposit: Deposit, now: float) -> bool:
    """Whether `_issue` would change nothing, as for the tokens that an agent sends back."""
    query = """SELECT 1 FROM issued JOIN vault USING (name)
               WHERE session = ? AND name = ? AND fingerprint = ? AND used >= ?
               AND learned >= ? AND shown >= ? AND length(sources) - length(replace(sources, ?, '')) >= ?"""
    since = now - _FRESH_SECONDS
    return all(
        transaction.one(
            query, deposit.session, each.name, each.fingerprint, since, *(news := _news(deposit, each)), len(news[2])
        )
        for each in deposit.values
    )


def _news(deposit: Deposit, value: Value) -> tuple[bool, bool, str]:
    source = f"<{deposit.source}>" if deposit.source is not None and value.name in deposit.sourced else ""
    return value.name in deposit.learned, value.name in deposit.shown, source


def _issue(transaction: Transaction, keyring: Keyring, deposit: Deposit, now: float) -> None:
    keyring.check_before_sealing(transaction)
    tenant, values = deposit.tenant, deposit.values
    rows = [(each.name, tenant, each.kind, each.fingerprint, keyring.seal(_stored(each), each.name)) for each in values]
    added = transaction.run_rows("INSERT INTO vault VALUES {rows} ON CONFLICT DO NOTHING", rows)
    if added:
        transaction.run_rows("INSERT INTO kinds VALUES {rows} ON CONFLICT DO NOTHING", [*{row[1:3] for row in rows}])
    if added < len(values):
        clash = "SELECT 1 FROM (VALUES {rows}) AS new JOIN vault ON name = new.column1 AND fingerprint != new.column2"
        if transaction.all_of_rows(clash, [(each.name, each.fingerprint) for each in values]):
            raise Collision("a value has the same token as one in the vault")
    transaction.run_rows(
        f"""INSERT INTO issued (session, name, used, learned, shown, sources) VALUES {{rows}}
           ON CONFLICT (name, session) DO UPDATE SET used = excluded.used,
               learned = issued.learned OR excluded.learned, shown = issued.shown OR excluded.shown,
               sources = replace(issued.sources, excluded.sources, '') || excluded.sources
           WHERE excluded.used > issued.used + {_FRESH_SECONDS} OR excluded.learned > issued.learned
               OR excluded.shown > coalesce(issued.shown, FALSE)
               OR excluded.sources != '' AND replace(issued.sources, excluded.sources, '') = issued.sources""",  # noqa: S608
        [(deposit.session, each.name, now, *_news(deposit, each)) for each in values],
    )


def _stored(value: Value) -> bytes:
    if value.name == value.base:
        return value.text.encode()
    return wire.dumps([value.text, value.plain, value.unquoted, value.is_number])


def texts_in(name: str, stored: bytes) -> list[Json]:
    """Return the text of a row of the vault, and for a spelling, the further fields of its `Value`."""
    return [stored.decode()] if len(name) == NAME_LENGTH else list(wire.loads(stored))


def mention_values(transaction: Transaction, keyring: Keyring, tenant: str, subject: str, values: list[Value]) -> None:
    """Note that these values turned up, and so did the host of each URL, though it gets no token."""
    mention(transaction, subject, {each.base for each in values})
    written = {host for each in values if each.kind == "url" and (host := kinds.host_in(each.plain or each.text))}
    if hosts := [identify(keyring, tenant, *reading(("host", "ip"), host)) for host in written]:
        used = [*{(tenant, each.kind) for each in hosts}]
        transaction.run_rows("INSERT INTO kinds VALUES {rows} ON CONFLICT DO NOTHING", used)
        mention(transaction, subject, [each.name for each in hosts])


def mention(transaction: Transaction, subject: str, names: Iterable[str]) -> None:
    """Note that these values turned up in a call or an operator's action."""
    transaction.run_rows(
        "INSERT INTO mentions VALUES {rows} ON CONFLICT DO NOTHING", [(name, subject) for name in names]
    )


def _opened(keyring: Keyring, name: str, kind: str, fingerprint: bytes, sealed: bytes) -> Value:
    text, *spelling = texts_in(name, keyring.unseal(sealed, name))
    return Value(kind, text, name, fingerprint, *spelling)


def issued(transaction: Transaction, keyring: Keyring, session: str, names: Collection[str]) -> Issued:
    """Return those of `names` that were issued to the session."""
    query = """SELECT shown, sources, name, kind, fingerprint, sealed FROM issued JOIN vault USING (name)
               WHERE session = ? AND name IN (SELECT value FROM json_each(?))"""
    found, sources, unshown = {}, {}, set()
    for shown, listed, *row in transaction.rows(query, session, wire.dumps([*names]).decode()):
        value = _opened(keyring, *row)
        if shown and value.name == value.base:
            value = value._replace(text=usual_spelling(value), plain=value.text)
        if shown is not None and not shown:
            unshown.add(value.name)
        found[value.name], came_from = value, frozenset(re.findall("<(.*?)>", listed))
        sources[value.name] = Source(came_from - {REQUEST}, REQUEST in came_from)
    return Issued(found, sources=sources, unshown=unshown)


def surroundings(transaction: Transaction, session: str, wanted: Sequence[tuple[str, bytes]]) -> set[tuple[str, bytes]]:
    """Return those of the names and marks that the session has."""
    found: set[tuple[str, bytes]] = set()
    for start in range(0, len(wanted), MAX_ROWS):
        query = """SELECT name, mark FROM (VALUES {rows}) AS wanted
                   JOIN surroundings ON name = wanted.column1 AND session = wanted.column2 AND mark = wanted.column3"""
        found.update(
            transaction.all_of_rows(query, [(name, session, mark) for name, mark in wanted[start : start + MAX_ROWS]])
        )
    return found


def learned(transaction: Transaction, keyring: Keyring, session: str) -> list[Value]:
    """Return the values that the session looks for in free text."""
    query = "SELECT name, kind, fingerprint, sealed FROM issued JOIN vault USING (name) WHERE session = ? AND learned"
    return [_opened(keyring, *row) for row in transaction.rows(query, session)]


def learned_version(transaction: Transaction, session: str) -> Row | None:
    """Return something that changes whenever `learned` would."""
    query = "SELECT count(*), sum(CAST(used * 1000 AS BIGINT)) FROM issued WHERE session = ? AND learned"
    return transaction.one(query, session)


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
        for tenant, kind in list(transaction.rows("SELECT tenant, kind FROM kinds"))
        for spelling in {*(reading((kind,), text)[1] for text in spellings), *(around if kind == "cidr" else ())}
    ]
