"""How the gateway is doing, and an admin's ways to step in."""

import time

from aiohttp import web

from regogate.edges.api.http import BadRequest
from regogate.edges.console import pages, trends
from regogate.edges.console.guard import CALL_ID, Guard, Visit


def routes(guard: Guard) -> list[web.RouteDef]:
    """Return the routes of the overview."""
    return [
        web.get("/overview", guard.private(_overview)),
        web.post("/freeze", guard.private(_freeze)),
        web.post("/unfreeze", guard.private(_unfreeze)),
        web.post(f"/calls/{{id:{CALL_ID}}}/settle", guard.private(_settle)),
    ]


async def _overview(visit: Visit) -> web.Response:
    oversight, operator = visit.operations.oversight, visit.operator
    period = trends.PERIODS.get(visit.request.query.get("period", ""), trends.PERIODS["24h"])
    verdicts = await oversight.verdicts(operator, period.step * period.steps)
    starts = period.starts(time.time())
    return await visit.page(
        "overview.html",
        period=period,
        periods=trends.PERIODS,
        trends=trends.gather(verdicts, starts),
        would=trends.gather(verdicts, starts, would_be=True),
        limits=await oversight.limits(operator),
        freezes=await oversight.freezes(operator),
        unknown=await oversight.calls(operator, "unknown"),
        principals=visit.operations.directory.principals_under(operator),
        tools=await oversight.tools_that_write(operator) if "admin" in operator.roles else [],
    )


async def _freeze(visit: Visit) -> web.Response:
    principal, tool = visit.form.get("principal"), visit.form.get("tool")
    await visit.operations.oversight.freeze(visit.operator, principal, tool, visit.note())
    return pages.redirect("/overview")


async def _unfreeze(visit: Visit) -> web.Response:
    scope = (visit.form.get("principal"), visit.form.get("tool"), visit.form.get("tenant", ""))
    await visit.operations.oversight.unfreeze(visit.operator, *scope)
    return pages.redirect("/overview")


async def _settle(visit: Visit) -> web.Response:
    call, status = visit.request.match_info["id"], visit.form.get("status")
    if status not in ("succeeded", "failed"):
        raise BadRequest("Say whether the call succeeded or failed. Nothing was done.")
    await visit.operations.oversight.settle(
        visit.operator, call, "succeeded" if status == "succeeded" else "failed", visit.note()
    )
    # Without the role `auditor`, the call's own page may be closed to this admin.
    return pages.redirect(f"/calls/{call}" if "auditor" in visit.operator.roles else "/overview")
