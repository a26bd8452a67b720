"""The queue, the page of one call, and the two buttons."""

import time
from contextlib import suppress
from datetime import datetime

from aiohttp import web

from regogate.edges.api import http
from regogate.edges.console import pages, wording
from regogate.edges.console.guard import CALL_ID, REFUSALS, Guard, Visit, explain
from regogate.identity.callers import Forbidden
from regogate.ledger.audit.search import MAX_PAGE, Query
from regogate.protocol import wire
from regogate.protocol.errors import Conflict, Missing
from regogate.protocol.permits import is_from_a_hook
from regogate.protocol.wire import JsonObject

MAX_CARD_BYTES = 20_000
"""Larger calls are drawn only on their own page, or a few of them could make the queue too slow to use."""
_AWAITED_SECONDS = 30
"""For so long after its approval, the page of a local call reloads. An agent that waits collects it at once."""


def routes(guard: Guard) -> list[web.RouteDef]:
    """Return the routes of the queue and of single calls."""
    call = f"{{id:{CALL_ID}}}"
    return [
        web.get("/", guard.private(_queue)),
        web.get("/queue", guard.private(_queue_state, for_script=True)),
        web.get(f"/queue/{call}", guard.private(_card, for_script=True)),
        web.get(f"/calls/{call}", guard.private(_call)),
        web.post(f"/calls/{call}/{{choice:approve|reject}}", guard.private(_decide)),
    ]


def _versioned(held: JsonObject) -> JsonObject:
    """Add a name for the state of all that can change while a call waits, so that a card is fetched only then."""
    changing = [held[name] for name in ("limits", "needs", "frozen", "barred", "origins", "from_now_on")]
    return held | {"version": pages.version_of(changing)}


async def _pending(visit: Visit) -> list[JsonObject]:
    return [_versioned(held) for held in await visit.operations.approvals.pending(visit.operator)]


async def _held(visit: Visit) -> JsonObject:
    return _versioned(await visit.operations.approvals.show(visit.operator, visit.request.match_info["id"]))


def _fitted(held: JsonObject) -> JsonObject:
    size = len(wire.dumps([held[name] for name in ("arguments", "facts", "request")]))
    return held | {"too_large": size} if size > MAX_CARD_BYTES else held


async def _queue(visit: Visit) -> web.Response:
    return await visit.page("queue.html", queue=[_fitted(held) for held in await _pending(visit)])


async def _queue_state(visit: Visit) -> web.Response:
    response = http.reply(
        [
            {"id": held["id"], "version": held["version"], "left": wording.time_left(held["expires"])}
            for held in await _pending(visit)
        ]
    )
    observed = await visit.operations.oversight.observed(visit.operator)
    response.headers.update(pages.HEADERS | {"Regogate-Observed": pages.version_of(observed)})
    return response


async def _card(visit: Visit) -> web.Response:
    held = await _held(visit)
    return await visit.page("card.html", held=held if "whole" in visit.request.query else _fitted(held))


async def _timeline(visit: Visit) -> list[JsonObject]:
    """Return the call's records. An agent can retry without end, so a run of retries becomes one entry."""
    entries: list[JsonObject] = []
    query = Query(call=visit.request.match_info["id"], limit=MAX_PAGE)
    while True:
        page = await visit.operations.oversight.history(visit.operator, query)
        entries += page.records
        if page.next is None:
            return entries
        query = query.model_copy(update={"after": page.next})


async def _call(visit: Visit, status: int = 200, problem: str | None = None) -> web.Response:
    held = None
    with suppress(Conflict, Forbidden, Missing):  # An auditor may read the story of a call that it can't decide.
        held = await _held(visit)
    if not (timeline := await _timeline(visit)):
        raise Missing("There is no such call, or it is not one that you may see.")
    # The outcome is told from the log, never from the URL, so no link can make the page claim one.
    latest = next(record for record in reversed(timeline) if "status" in record)
    is_pending, votes = latest["status"] == "pending", [each for each in timeline if each["event"] == "approved"]
    held = held if is_pending else None
    # A hold shows whether the approvals still count. An auditor has only the record.
    uncollected = (held["local"] or {}).get("approved") if held else is_pending and votes and "uncollected" in votes[-1]
    wishes = {each["operator"]: each.get("from_now_on_seconds") for each in votes}
    response = await visit.page(
        "call.html",
        status,
        held=held,
        uncollected=uncollected,
        to_be_kept=all(wishes.values()),
        is_from_a_hook=is_from_a_hook(latest["tool"]),
        timeline=timeline,
        latest=latest,
        problem=problem,
        draft=visit.form.get("note", ""),
    )
    is_running = latest["status"] == "running" and not latest.get("reasons")  # An accepted call has some.
    is_awaited = uncollected and time.time() - datetime.fromisoformat(votes[-1]["time"]).timestamp() < _AWAITED_SECONDS
    if (is_running or is_awaited) and not problem:
        response.headers["Refresh"] = "2"
    return response


def _seconds_to_keep(form: dict[str, str]) -> int | None:
    if "from_now_on" not in form:
        return None
    if (days := form.get("days", "")) not in wording.DURATIONS:
        raise http.BadRequest("Choose for how long to keep the values. Nothing was done.")
    return int(days) * 86_400


async def _decide(visit: Visit) -> web.Response:
    approvals, call = visit.operations.approvals, visit.request.match_info["id"]
    try:
        vote = (visit.operator, call, visit.form.get("digest", ""), visit.note())
        if visit.request.match_info["choice"] == "approve":
            await approvals.approve(*vote, _seconds_to_keep(visit.form))
        else:
            await approvals.reject(*vote)
    except REFUSALS as error:
        # Show how the call stands now, with the note still in its box.
        with suppress(Missing):
            return await _call(visit, *explain(error))
        raise
    return pages.redirect(f"/calls/{call}")
