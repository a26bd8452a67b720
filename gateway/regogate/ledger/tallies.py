"""Counts of verdicts for the console, derived from the audit log so that no call has to write them.

`tallied` holds, for each chain, the last record that was counted. It moves in the same transaction as the counts, and
only from where it stood when they were read. So each decision counts once, whoever crashes or counts at the same time.
A row's id could not be the place, since ids need not commit in order. The records of one chain do.

A call that would have got another verdict with nothing observed is counted a second time, under an effect such as
`would_deny`, and the first reason of that verdict.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from regogate.ledger import locks
from regogate.ledger.store import MAX_ROWS, Row, Store, Transaction, Unavailable
from regogate.ledger.tenants import listed, of_tenants
from regogate.protocol.wire import JsonObject

WOULD = "would_"
BUCKET_SECONDS = 300
EVERY_SECONDS = 5
BATCH_RECORDS = MAX_ROWS
_BRIEF_ROWS = 50
_MOST_TOOLS = 500

# It steps from one chain's name to the next, where DISTINCT would read the whole index.
_BEHIND = """
WITH RECURSIVE chains (name) AS (
    SELECT min(chain) FROM audit
    UNION ALL SELECT (SELECT min(chain) FROM audit WHERE chain > name) FROM chains WHERE name IS NOT NULL
)
SELECT name FROM chains
WHERE (SELECT max(seq) FROM audit WHERE chain = name) > coalesce((SELECT seq FROM tallied WHERE chain = name), 0)
"""
_NEXT = """SELECT max(seq), count(*)
    FROM (SELECT seq FROM audit WHERE chain = ? AND seq > ? ORDER BY seq LIMIT ?) AS following"""
# An agent chooses the name of a tool that does not exist, so all such are one. A rule can give the same code, but then
# the record has the policy's revision.
_COUNT = """
SELECT substr(time, 1, 16), tenant,
    CASE WHEN {reason} = 'unknown_tool' AND {revision} IS NULL THEN 'unknown' ELSE tool END,
    {verdict}, coalesce({reason}, 'none'), {would}, coalesce({would_reason}, 'none'), count(*)
FROM audit WHERE chain = ? AND seq > ? AND seq <= ? AND event = 'decision' GROUP BY 1, 2, 3, 4, 5, 6, 7
"""
_COUNT_IN_SQLITE = _COUNT.format(
    reason="json_extract(line, '$.reasons[0].code')",
    revision="json_extract(line, '$.policy_revision')",
    verdict="json_extract(line, '$.verdict')",
    would="json_extract(line, '$.would.verdict')",
    would_reason="json_extract(line, '$.would.reasons[0].code')",
)
_JSON = r"CAST(replace(line, '\u0000', '\u0020') AS JSON)"  # JSON can spell NUL, which PostgreSQL's text can't hold.
_IF_OBSERVED = """CASE WHEN strpos(line, '"would":') > 0 THEN {} END"""  # Each use of `_JSON` parses the line again.
_COUNT_IN_POSTGRES = _COUNT.format(
    reason=f"({_JSON} #>> '{{reasons,0,code}}')",
    revision=f"({_JSON} ->> 'policy_revision')",
    verdict=f"({_JSON} ->> 'verdict')",
    would=_IF_OBSERVED.format(f"{_JSON} #>> '{{would,verdict}}'"),
    would_reason=_IF_OBSERVED.format(f"{_JSON} #>> '{{would,reasons,0,code}}'"),
)
_MOVE = "INSERT INTO tallied VALUES (?, ?) ON CONFLICT (chain) DO UPDATE SET seq = excluded.seq WHERE tallied.seq = ?"
_ADD = """INSERT INTO tallies VALUES {rows}
    ON CONFLICT (start, tenant, tool, effect, reason) DO UPDATE SET count = tallies.count + excluded.count"""


@dataclass(frozen=True)
class _Batch:
    """The counts of a chain's records from one place to the next."""

    chain: str
    after: int
    through: int
    rows: list[Row]
    is_last: bool


async def catch_up(store: Store) -> None:
    """Count every decision that was committed before now, or raise `Unavailable`. With none new, it only reads."""
    for (chain,) in await store.browse(lambda view: list(view.rows(_BEHIND))):
        while batch := await store.browse(partial(_next_batch, chain)):
            was_added = await store.write(
                partial(_add, batch), locks=[locks.TALLIES], brief=len(batch.rows) <= _BRIEF_ROWS
            )
            if was_added and batch.is_last:
                break


async def verdicts(store: Store, tenants: frozenset[str] | None, since: float) -> list[JsonObject]:
    """Return how many calls got each verdict in each bucket, in `tenants` or in all."""
    with suppress(Unavailable):  # People need the overview most when the store takes no writes.
        await catch_up(store)

    def read(view: Transaction) -> list[Row]:
        query = f"""SELECT start, tool, effect, reason, sum(count) FROM tallies
            WHERE {of_tenants(view)} AND start >= ?2
            GROUP BY 1, 2, 3, 4"""
        return list(view.rows(query, listed(tenants), since))

    rows = await store.browse(read)
    return [dict(zip(("start", "tool", "effect", "reason", "count"), row, strict=True)) for row in rows]


async def local_tools(store: Store, tenants: frozenset[str] | None, only: str | None = None) -> list[str]:
    """Return the most often called of the names with a dot, which no executor's tool has, or `only` that one."""
    with suppress(Unavailable):
        await catch_up(store)

    def read(view: Transaction) -> list[str]:
        query = f"""SELECT tool FROM tallies WHERE {of_tenants(view)} AND tool LIKE '%.%' AND tool = coalesce(?2, tool)
            GROUP BY 1 ORDER BY sum(count) DESC LIMIT {_MOST_TOOLS}"""
        return [tool for (tool,) in view.rows(query, listed(tenants), only)]

    return await store.browse(read)


def _next_batch(chain: str, view: Transaction) -> _Batch | None:
    (after,) = view.one("SELECT seq FROM tallied WHERE chain = ?", chain) or (0,)
    ((through, records),) = view.rows(_NEXT, chain, after, BATCH_RECORDS)
    if not records:
        return None
    counts = Counter[Row]()
    query = view.pick(sqlite=_COUNT_IN_SQLITE, postgres=_COUNT_IN_POSTGRES)
    for minute, tenant, tool, verdict, reason, would, would_reason, count in view.rows(query, chain, after, through):
        # A record that someone has damaged is for `audit verify` to report, and must not stop the count.
        with suppress(ValueError):
            moment = int(datetime.fromisoformat(f"{minute}Z").timestamp())
            if None not in (place := (moment - moment % BUCKET_SECONDS, tenant, tool)) and verdict is not None:
                counts[*place, verdict, reason] += count
                if would not in (None, verdict):
                    counts[*place, f"{WOULD}{would}", would_reason] += count
    return _Batch(chain, after, through, [(*key, count) for key, count in counts.items()], records < BATCH_RECORDS)


def _add(batch: _Batch, transaction: Transaction) -> bool:
    """Return False, and add nothing, if someone else has counted from that place meanwhile."""
    if not transaction.run(_MOVE, batch.chain, batch.through, batch.after):
        return False
    transaction.send_rows(_ADD, batch.rows)
    return True
