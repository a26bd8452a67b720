"""Watching the gateway, and stepping in: freezes, and settling what only a person can know."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from regogate.core import lifecycle
from regogate.core.disclosure import Disclosure, SafeOutcome
from regogate.core.executors.dispatch import Executors, is_no_report
from regogate.core.lifecycle import Event
from regogate.core.outcomes import OutcomeRecorder
from regogate.core.question import Observed
from regogate.core.recall import Recalled, recall
from regogate.core.uncollected import uncollected
from regogate.identity.callers import Operator
from regogate.identity.directory import Directory
from regogate.ledger import calls, counters, freezes, tallies
from regogate.ledger.audit import search
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.freezes import ANY, Freeze
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.operations.audit import search_log
from regogate.policy.client import Policy
from regogate.privacy.vault.service import Vault
from regogate.protocol import permits
from regogate.protocol.calls import STILL_RUNNING, Answer
from regogate.protocol.errors import Conflict, Missing, did_you_mean
from regogate.protocol.execution import Outcome
from regogate.protocol.grant import Grant
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool

_END_UNSEEN = {"executor_timeout", "executor_lost", "backend_timeout", "gateway_restarted"}


@dataclass
class Oversight:
    """What on-call people look at and do. None of it shows a real value."""

    store: Store
    keyring: Keyring
    audit: AuditLog
    directory: Directory
    catalog: Catalog
    vault: Vault
    disclosure: Disclosure
    executors: Executors
    outcomes: OutcomeRecorder
    policy: Policy
    clock: Callable[[], float]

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
        # One call's records are found by an index. An approver's page shows them, and must not wait for a search.
        is_of_one_call = query.call and query.model_dump(exclude_defaults=True).keys() <= {"call", "after", "limit"}
        read = self.store.read if is_of_one_call else self.store.browse
        return await read(lambda view: search_log(view, self.keyring, query, operator.tenants, reviewer))

    async def verdicts(self, operator: Operator, seconds: float) -> list[JsonObject]:
        """Return how many calls got each verdict, in five-minute buckets."""
        return await tallies.verdicts(self.store, operator.tenants, self.clock() - seconds)

    async def observed(self, operator: Operator) -> Observed:
        """Return what policy does not enforce, without the agents of other tenants."""
        observed = await self.policy.observed()
        if operator.tenants is None or not observed.principals:
            return observed
        own = {"*", *self.directory.principals_under(operator)}
        return Observed(principals=[name for name in observed.principals if name in own], packages=observed.packages)

    async def backlog(self) -> tuple[int, float | None, int]:
        """Return, for the metrics, how many calls wait, since when, and how many are `unknown`."""
        await self.directory.refresh()
        return await self.store.read(
            lambda view: calls.backlog(view, [each.call for each in uncollected(view, self.directory)])
        )

    async def checkpoint(self, operator: Operator) -> str:
        """Sign the audit log as it stands."""
        operator.require("auditor")
        return await self.audit.checkpoint()

    async def tools_that_write(self, operator: Operator) -> list[str]:
        """Return the names of the tools that can be frozen. A local one is known by its pin, or by its calls."""
        called = filter(permits.is_local, await tallies.local_tools(self.store, operator.tenants))
        names = {*self.catalog.tools, *self.catalog.local_tools, *called}
        return sorted(name for name in names if (tool := self.catalog.get(name)) and tool.writes)

    async def limits(self, operator: Operator) -> list[JsonObject]:
        """Return what is used and left of each limit, fullest first."""
        return await self.store.browse(lambda view: counters.standings(view, operator.tenants, self.clock()))

    async def calls(self, operator: Operator, status: Literal["unknown", "running"]) -> list[JsonObject]:
        """Return the oldest thousand calls that are `running`, or are `unknown` and must be settled."""
        found = await self.store.browse(lambda view: calls.oldest(view, status, operator.tenants))
        return [
            {"id": call.id, "tenant": call.tenant, "principal": call.principal, "tool": call.tool, "status": status}
            | {"reasons": reasons, "created": timestamp(created)}
            for call, reasons, created in found
        ]

    async def settle(
        self, operator: Operator, call_id: str, status: Literal["succeeded", "failed"], note: str
    ) -> Answer:
        """Record what a person found out about an `unknown` or accepted call. `failed` gives its limits back."""
        operator.require("admin")
        event: Event = "confirm" if status == "succeeded" else "refute"

        def read(view: Transaction) -> Recalled:
            stored = calls.get(view, call_id)
            if not operator.covers(stored.tenant):
                raise Missing("There is no such call.")
            lifecycle.advance(stored.state, event)
            return recall(view, self.keyring, self.directory, call_id)

        call = await self.store.read(read)
        tool = self.catalog.tools.get(call.stored.tool)
        if tool and status == "failed":
            await self._require_over(call, tool)
        note, deposit = await self.disclosure.note(call, note)
        outcome = Outcome.because(status, "settled", f"An operator checked, and found that it {status}. {note}".strip())
        record = {"event": "settled", "operator": operator.id}
        return await self.outcomes.settle(call.stored, SafeOutcome(outcome, deposit=deposit), event, record)

    async def _require_over(self, call: Recalled, tool: Tool) -> None:
        """Someone who looks at the back end while the executor is still at work honestly finds nothing."""
        stored, executors = call.stored, self.executors
        asked = await executors.reconcile(
            Grant(stored.id, stored.tenant, stored.principal), Action(tool, *call.asked), 0
        )
        if asked.status == "succeeded" or asked.reasons[0].code == STILL_RUNNING.code:
            raise Conflict("The executor is still working on this call, or has just found its effect. Look again.")
        if asked.status == "running":
            raise Conflict("The back end has accepted this call, and may still finish it. Cancel it there first.")
        if is_no_report(asked):
            dispatched, answer = await self.store.read(
                lambda view: (calls.dispatched(view, stored.id), calls.answer(view, self.keyring, stored.id))
            )
            until = dispatched + executors.longest_call(tool.executor)
            if answer.reasons[0].code in _END_UNSEEN and self.clock() < until:
                raise Conflict(
                    "The executor does not answer, and may still be working on this call. "
                    f"Bring it back, or settle the call after {timestamp(until)}."
                )

    async def freezes(self, operator: Operator) -> list[JsonObject]:
        """Return the freezes that touch the operator's tenants."""
        return [
            _scope_of(each) | {"operator": each.operator, "note": each.note, "created": timestamp(each.since)}
            for each in await self.store.read(lambda view: freezes.touching(view, operator.tenants))
        ]

    async def freeze(self, operator: Operator, principal: str | None, tool: str | None, note: str) -> list[JsonObject]:
        """Stop the writes of the operator's tenants, or of one principal or tool. Returns the freezes in force."""
        operator.require("admin")
        # A misspelt name would freeze nothing, while someone believed that it had.
        known = self.directory.principals.get(principal or "")
        if principal is not None and not (known and operator.covers(known.tenant)):
            raise Missing("Your tenants have no such principal. Nothing was frozen.")
        if tool is not None and not ((found := self.catalog.get(tool)) and found.writes):
            raise Missing("No tool of that name writes anything. Nothing was frozen.")
        is_unpinned = tool is not None and tool not in self.catalog.tools | self.catalog.local_tools
        if tool and is_unpinned and not await tallies.local_tools(self.store, operator.tenants, tool):
            advice = did_you_mean(tool, await self.tools_that_write(operator))
            raise Missing(f"Nothing was frozen, since no agent of your tenants has called such a tool{advice or '.'}")
        note = await self.vault.mask(note)

        def write(transaction: Transaction) -> None:
            for tenant in [known.tenant] if known else self._scope(operator):
                freeze = Freeze(tenant, principal or ANY, tool or ANY, operator.id, note, self.clock())
                if freezes.add(transaction, freeze):
                    self._note(transaction, operator, "frozen", _scope_of(freeze) | {"note": note})

        await self.store.write(write)
        return await self.freezes(operator)

    async def unfreeze(
        self, operator: Operator, principal: str | None, tool: str | None, tenant: str | None = None
    ) -> list[JsonObject]:
        """Lift exactly such a freeze, for the operator's tenants or only `tenant`. Returns those still in force."""
        operator.require("admin")

        def write(transaction: Transaction) -> None:
            if not (lifted := freezes.lift(transaction, operator.tenants, principal or ANY, tool or ANY, tenant)):
                raise Conflict(
                    "There is no such freeze that you can lift. `regogate freeze --list` shows each as it was made."
                )
            for freeze in lifted:
                self._note(transaction, operator, "unfrozen", _scope_of(freeze))

        await self.store.write(write)
        return await self.freezes(operator)

    def _scope(self, operator: Operator) -> list[str]:
        return [ANY] if operator.tenants is None else sorted(operator.tenants)

    def _note(self, transaction: Transaction, operator: Operator, event: str, about: JsonObject) -> None:
        self.audit.append(
            transaction, self.clock(), {"event": event, "id": new_id("act"), "operator": operator.id, **about}
        )


def _scope_of(freeze: Freeze) -> JsonObject:
    return {"tenant": freeze.tenant or None, "principal": freeze.principal or None, "tool": freeze.tool or None}
