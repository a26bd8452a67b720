"""What agents did with local tools, from the records alone. No pin lists those tools."""

from regogate.ledger.audit.decisions import Selection
from regogate.ledger.store import Transaction
from regogate.protocol.permits import CALL, HOOKS, LOCAL, REVEAL, SPEAK_FOR_THE_USER

_MOST_TOOLS = 1000
_NAMES = [f"{each}.%" for each in (LOCAL, *HOOKS)]
_IS_LOCAL = f"({' OR '.join(['tool LIKE ?'] * len(_NAMES))})"
_USES = f"""
SELECT DISTINCT principal,
    CASE WHEN event = 'revealed' THEN '{REVEAL}' WHEN event = 'message' AND line LIKE ? THEN '{SPEAK_FOR_THE_USER}'
    ELSE '{CALL}' END
FROM audit
WHERE (event = 'message' OR ({_IS_LOCAL} AND (event = 'revealed' OR (event = 'decision' AND status <> 'denied'))))
"""


def tools(view: Transaction, selection: Selection, end: int) -> list[str]:
    """Return the names of the local tools that were called most, up to a place. An agent can make up any number."""
    conditions, parameters = selection._conditions()
    calls = f"FROM audit WHERE event = 'decision' AND {_IS_LOCAL} AND id <= ?{conditions}"
    query = f"SELECT tool {calls} GROUP BY tool ORDER BY count(*) DESC, tool LIMIT {_MOST_TOOLS}"
    return [name for (name,) in view.rows(query, *_NAMES, end, *parameters)]


def permissions(view: Transaction, selection: Selection, end: int) -> set[tuple[str, str]]:
    """Return each agent with each of `local.call`, `local.reveal` and `sessions.user` that it made use of."""
    conditions, parameters = selection._conditions()
    rows = view.rows(f"{_USES} AND id <= ?{conditions}", '%"origin":"user"%', *_NAMES, end, *parameters)
    return {(agent, permission) for agent, permission in rows}
