"""Watching the gateway, and stepping in: freezes, and settling what only a person can know."""

from dataclasses import dataclass
from typing import Literal

import orjson

from regogate.core import lifecycle, limits
from regogate.core.disclosure import SafeOutcome
from regogate.core.dispatch import is_no_report
from regogate.core.freezes import ANY
from regogate.core.gate import Gate
from regogate.core.lifecycle import Conflict, Event
from regogate.core.recall import Recalled, recall
from regogate.identity.directory import Operator
from regogate.ledger.audit import search
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.store import Transaction
from regogate.protocol import wire
from regogate.protocol.calls import Answer
from regogate.protocol.errors import Missing
from regogate.protocol.execution import STILL_RUNNING, Outcome
from regogate.protocol.grant import Grant
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject
from regogate.tools.arguments import Action
from regogate.tools.catalog import Tool

_END_UNSEEN = {"executor_timeout", "executor_lost", "backend_timeout", "gateway_restarted"}
_OF_TENANTS = "(CAST(?1 AS TEXT) IS NULL OR tenant IN (SELECT value FROM json_each(?1)))"


def _tenants(operator: Operator) -> str | None:
    return None if operator.tenants is None else wire.dumps([*operator.tenants]).decode()


@dataclass
class Oversight:
    """What on-call people look at and do. None of it shows a real value."""

    gate: Gate

    def __post_init__(self) -> None:
        self._ledger = self.gate.ledger
        self._store, self._records = self._ledger.store, self._ledger.records

    async def history(self, operator: Operator, query: search.Query) -> search.Page:
        """Like `records`, for a page that tells how a call stands. After pruning, only its retries may be left."""
        page = await self.records(operator, query)
        is_story = query.call and query.order == "asc" and query.after is None and page.next is None
        if is_story and page.records and not any("status" in record for record in page.records):
            raise Missing("The records of this call were pruned. Look for its id in the archive.")
        return page

    async def records(self, operator: Operator, query: search.Query) -> search.Page:
        """Return audit records. Anyone but an `auditor` or `admin` gets only those of calls that they reviewed."""
        reviewer = None if operator.roles & {"auditor", "admin"} else operator.id
        keyring = self._records.keyring
        return await self._store.browse(lambda view: search.search(view, keyring, query, operator.tenants, reviewer))

    async def verdicts(self, operator: Operator, seconds: float) -> list[JsonObject]:
        """Return how many calls got each verdict, in five-minute buckets."""
        query = f"""SELECT start, tool, effect, reason, sum(count) FROM tallies
                    WHERE {_OF_TENANTS} AND start >= ?2 GROUP BY 1, 2, 3, 4"""  # noqa: S608
        since = self._ledger.clock() - seconds
        rows = await self._store.browse(lambda view: list(view.rows(query, _tenants(operator), since)))
        return [dict(zip(("start", "tool", "effect", "reason", "count"), row, strict=True)) for row in rows]

    async def limits(self, operator: Operator) -> list[JsonObject]:
        """Return what is used and left of each limit, fullest first."""
        return await self._store.browse(lambda view: limits.standings(view, operator.tenants, self._ledger.clock()))

    async def calls(self, operator: Operator, status: Literal["unknown", "running"]) -> list[JsonObject]:
        """Return the oldest thousand calls that are `unknown` or `running`."""
        # The status is written into the query, since only then does SQLite use that status's index.
        literal = {"unknown": "'unknown'", "running": "'running'"}[status]
        query = f"""SELECT id, tenant, principal, tool, status, reasons, created FROM calls
                    WHERE status = {literal} AND {_OF_TENANTS} ORDER BY id || '' LIMIT 1000"""  # noqa: S608
        return [
            dict(zip(("id", "tenant", "principal", "tool", "status"), row, strict=False))
            | {"reasons": orjson.loads(row[5]), "created": timestamp(row[6])}
            for row in await self._store.browse(lambda view: list(view.rows(query, _tenants(operator))))
        ]

    async def settle(
        self, operator: Operator, call_id: str, status: Literal["succeeded", "failed"], note: str
    ) -> Answer:
        """Record what a person found out about an `unknown` or accepted call. `failed` gives its limits back."""
        operator.require("admin")
        event: Event = "confirm" if status == "succeeded" else "refute"

        def read(view: Transaction) -> Recalled:
            stored = self._records.load(view, call_id)
            if not operator.covers(stored.tenant):
                raise Missing("There is no such call.")
            lifecycle.advance(stored.state, event)
            return recall(view, self._records, self._ledger.directory, call_id)

        call = await self._store.read(read)
        tool = self.gate.catalog.tools.get(call.stored.tool)
        if tool and status == "failed":
            await self._require_over(call, tool)
        note, deposit = await self.gate.disclosure.note(call, tool, note)
        outcome = Outcome.because(status, "settled", f"An operator checked, and found that it {status}. {note}".strip())
        record = {"event": "settled", "operator": operator.id}
        return await self._ledger.finish(call_id, SafeOutcome(outcome, deposit=deposit), event, record)

    async def _require_over(self, call: Recalled, tool: Tool) -> None:
        """Someone who looks at the back end while the executor is still at work honestly finds nothing."""
        stored, executors = call.stored, self.gate.executors
        asked = await executors.reconcile(
            Grant(stored.id, stored.tenant, stored.principal), Action(tool, *call.asked), 0
        )
        if asked.status == "succeeded" or asked.reasons[0].code == STILL_RUNNING:
            raise Conflict("The executor is still working on this call, or has just found its effect. Look again.")
        if asked.status == "running":
            raise Conflict("The back end has accepted this call, and may still finish it. Cancel it there first.")
        if is_no_report(asked):
            query = "SELECT dispatched, reasons FROM calls WHERE id = ?"
            ((dispatched, reasons),) = await self._store.read(lambda view: list(view.rows(query, stored.id)))
            until = dispatched + executors.longest_call(tool.executor)
            if orjson.loads(reasons)[0]["code"] in _END_UNSEEN and self._ledger.clock() < until:
                raise Conflict(
                    "The executor does not answer, and may still be working on this call. "
                    f"Bring it back, or settle the call after {timestamp(until)}."
                )

    async def freezes(self, operator: Operator) -> list[JsonObject]:
        """Return the freezes that touch the operator's tenants."""
        query = f"SELECT * FROM freezes WHERE tenant = '' OR {_OF_TENANTS} ORDER BY since"  # noqa: S608
        return [
            {"tenant": tenant or None, "principal": principal or None, "tool": tool or None}
            | {"operator": by, "note": note, "created": timestamp(since)}
            for tenant, principal, tool, by, note, since in await self._store.read(
                lambda view: list(view.rows(query, _tenants(operator)))
            )
        ]

    async def freeze(self, operator: Operator, principal: str | None, tool: str | None, note: str) -> list[JsonObject]:
        """Stop the writes of the operator's tenants, or of one principal or tool. Returns the freezes in force."""
        operator.require("admin")
        # A misspelt name would freeze nothing, while someone believed that it had.
        known = self._ledger.directory.principals.get(principal or "")
        if principal is not None and not (known and operator.covers(known.tenant)):
            raise Missing("Your tenants have no such principal. Nothing was frozen.")
        if tool is not None and not (tool in self.gate.catalog.tools and self.gate.catalog.tools[tool].writes):
            raise Missing("No tool of that name writes anything. Nothing was frozen.")
        note = await self.gate.vault.mask(note)

        def write(transaction: Transaction) -> None:
            for tenant in [known.tenant] if known else self._scope(operator):
                row = (tenant, principal or ANY, tool or ANY, operator.id, note, self._ledger.clock())
                if transaction.run("INSERT INTO freezes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *row):
                    self._note(transaction, operator, "frozen", row[:3], {"note": note})

        await self._store.write(write)
        return await self.freezes(operator)

    async def unfreeze(
        self, operator: Operator, principal: str | None, tool: str | None, tenant: str | None = None
    ) -> list[JsonObject]:
        """Lift exactly such a freeze, for the operator's tenants or only `tenant`. Returns those still in force."""
        operator.require("admin")

        def write(transaction: Transaction) -> None:
            which = (
                f"FROM freezes WHERE {_OF_TENANTS} AND principal = ?2 AND tool = ?3 AND tenant = coalesce(?4, tenant)"
            )
            parameters = (_tenants(operator), principal or ANY, tool or ANY, tenant)
            if not (lifted := list(transaction.rows(f"SELECT tenant, principal, tool {which}", *parameters))):
                raise Conflict(
                    "There is no such freeze that you can lift. `regogate freeze --list` shows each as it was made."
                )
            transaction.run(f"DELETE {which}", *parameters)
            for scope in lifted:
                self._note(transaction, operator, "unfrozen", scope, {})

        await self._store.write(write)
        return await self.freezes(operator)

    def _scope(self, operator: Operator) -> list[str]:
        return [ANY] if operator.tenants is None else sorted(operator.tenants)

    def _note(
        self, transaction: Transaction, operator: Operator, event: str, scope: tuple[str, ...], more: JsonObject
    ) -> None:
        named = {name: value or None for name, value in zip(("tenant", "principal", "tool"), scope, strict=True)}
        record = {"event": event, "id": new_id("act"), "operator": operator.id, **named, **more}
        self._records.audit.append(transaction, self._ledger.clock(), record)
