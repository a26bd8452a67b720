"""Searching the audit log, which holds a real value only as its token."""

from regogate.ledger.audit.search import Page, Query, search
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.privacy.vault import spellings, values
from regogate.tools.token_syntax import names_in


def search_log(
    view: Transaction,
    keyring: Keyring,
    query: Query,
    tenants: frozenset[str] | None = None,
    reviewer: str | None = None,
) -> Page:
    """Return the matching records, only of `tenants` and of calls that `reviewer` saw, if those are given."""
    names = []
    if query.value is not None:
        meant = spellings.possible(query.value.strip())
        names = [*values.possible_names(view, keyring, meant), *names_in(query.value)]
    return search(view, query, names, tenants, reviewer)
