"""From a request to the input that policy judges. Each step may raise `Refusal`."""

import time
from dataclasses import dataclass, replace

from regogate.config import Limits
from regogate.core import aliases, hashes
from regogate.core.call import Call, Local, Prepared
from regogate.core.decision import STALE
from regogate.core.executors.dispatch import Executors
from regogate.core.question import policy_input
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store
from regogate.privacy.vault import values
from regogate.privacy.vault.service import Vault, scan, size_of
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.paths import PathQuery, PathReport
from regogate.protocol.permits import REVEAL, PathsNeeded
from regogate.protocol.wire import JsonObject
from regogate.sessions.state import SessionState, SessionStates
from regogate.tools import arguments, paths, token_syntax
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog
from regogate.tools.tool import Tool


@dataclass
class Preparer:
    """Its steps are taken in the order in which they stand here."""

    catalog: Catalog
    states: SessionStates
    vault: Vault
    executors: Executors
    store: Store
    keyring: Keyring
    limits: Limits

    def with_tool(self, prepared: Prepared) -> Prepared:
        """Find the tool, as far as the caller may know of it."""
        call = prepared.call
        if call.approved and call.approved.objection:
            raise Refusal(STALE.code, STALE.message, detail=call.approved.objection)
        find = self.catalog.find_local if call.local else self.catalog.find
        return Prepared(call, find(call.session.principal, call.request.tool))

    async def with_action(self, prepared: Prepared) -> Prepared:
        """Restore the tokens, and validate the arguments."""
        call, tool = prepared.call, prepared.tool
        assert tool  # noqa: S101
        if not call.approved:
            sent = wire.dumps(call.request.arguments)
            state = await self.states.load(call.session, token_syntax.names_in(sent.decode()))
            action = await self._action(tool, call, state, len(sent))
        elif tool.definition.digest == call.approved.definition:
            state, action = await self.states.load(call.session), Action(tool, *call.approved.asked)
            action = await scan(action.with_syntax, size_of(action.arguments))
        else:
            raise Refusal(STALE.code, STALE.message, detail="the tool was pinned again with another definition")
        if call.local:
            action = _for_its_caller(action, call, call.local)
        action, alias = await self._by_own_ids(call, action)
        hashed = hashes.of_request(self.keyring, call.session.principal, action, call.idempotency_key, alias)
        return Prepared(call, tool, state, action, hashed)

    async def with_facts(self, prepared: Prepared) -> Prepared:
        """Ask the back end for the tool's facts, and its executor where the call's paths lead."""
        call, action, state = prepared.call, prepared.action, prepared.state
        assert action and state  # noqa: S101, PT018
        facts = {} if call.local else await self.executors.facts(call.grant, action, approved=bool(call.approved))
        if query := paths.query_for(action):
            action = replace(action, paths=await self._paths(call, action, query))
        if action.tool.waits_before_policy:
            aliases.require_resolved(action, facts)
            state = await self.states.refresh(state)
        return prepared._replace(state=state, action=action, facts=facts)

    async def with_origins(self, prepared: Prepared) -> tuple[Prepared, JsonObject]:
        """Look up where the values came from and what the session has done, and return the policy input too."""
        action, state = prepared.action, prepared.state
        assert action and state  # noqa: S101, PT018
        trace = await self.states.trace(state, replace(action, values=aliases.swapped(action.values)))
        action = replace(action, values=aliases.swapped(trace.values))
        asked = policy_input(state.session, action, prepared.facts or {}, trace.session, time.time())
        return prepared._replace(action=action, history=trace.events, policy_input=asked), asked

    async def _action(self, tool: Tool, call: Call, state: SessionState, size: int) -> Action:
        issued = values.restorable(state.tokens.values(), self.vault.kinds(self.catalog.kinds))
        size += sum(len(value.text) for value in issued.values.values())
        action = await scan(lambda: arguments.prepare(tool, call.request.arguments, issued, self.limits), size)
        if not action.guarded:
            return action
        return await self.vault.with_holds(call.session, self.states.tokenizer(state), action)

    async def _paths(self, call: Call, action: Action, query: PathQuery) -> PathReport:
        if call.local:
            return _as_the_caller_says(action, call.local, query)
        try:
            return await self.executors.paths(call.grant, action.tool.executor, query)
        except Refusal:
            # Most such texts are no paths, and their rules don't care where they lead.
            # An approved call goes on waiting instead, since a denial for lack of a look would end it.
            if not call.approved and paths.only_look_like_paths(query, action):
                return PathReport.unanswered(query)
            raise

    async def _by_own_ids(self, call: Call, action: Action) -> tuple[Action, str | None]:
        if not (given := aliases.given_in(action)):
            return action, None
        alias = hashes.identity(self.keyring, call.session.principal, action.tool.name, given)
        try:
            ids = aliases.ids_in(action, await self.executors.facts(call.grant, action, approved=False))
        except Refusal:
            # A retry must find its earlier call even while the back end is down.
            if not (ids := await self.store.read(lambda view: aliases.remembered(view, self.keyring, alias))):
                raise
        return aliases.resolved(action, ids), alias


def _for_its_caller(action: Action, call: Call, local: Local) -> Action:
    """A permit must not be a way to read the vault."""
    if action.revealed and REVEAL not in call.session.principal.permissions:
        raise Refusal(
            "reveal_not_permitted",
            f"This tool runs inside the agent, which may not see the value behind {action.revealed[0]}. Tell the user.",
            detail=f"the caller did not supply that value, and lacks {REVEAL}",
        )
    return replace(action, context=local.context)


def _as_the_caller_says(action: Action, local: Local, query: PathQuery) -> PathReport:
    # Asking would show the caller a value before there is a verdict, or a record.
    hidden = action.revealed_at
    if any((*each.path[:end],) in hidden for each in query.paths for end in range(len(each.path) + 1)):
        return PathReport.unanswered(query)
    if local.paths is None:
        return PathReport(query=query, found=query.resolved(None))
    if query.is_answered_by(local.paths):
        return PathReport(query=query, found=local.paths)
    raise PathsNeeded(query)
