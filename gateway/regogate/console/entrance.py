"""Logging in and out."""

import re
from dataclasses import dataclass

from aiohttp import web

from regogate.console import pages
from regogate.console.guard import CALL_ID, Guard, Visit
from regogate.console.logins import new_cookie
from regogate.identity.directory import Unauthenticated

_OUR_PAGES = re.compile(f"/(calls/{CALL_ID}|history|overview)")


def routes(guard: Guard) -> list[web.RouteDef]:
    """Return the routes of the login page."""
    entrance = _Entrance(guard)
    return [
        web.get("/login", guard.public(entrance.ask)),
        web.post("/login", guard.public(entrance.log_in)),
        web.post("/logout", guard.private(entrance.log_out)),
    ]


def _onward(path: str) -> str:
    """Only a page of our own, so that a link to the login can't lead elsewhere."""
    return path if _OUR_PAGES.fullmatch(path) else "/"


@dataclass(frozen=True)
class _Entrance:
    guard: Guard

    async def ask(self, request: web.Request, _: dict[str, str]) -> web.Response:
        problem = "Your login had ended, so nothing was done." if "interrupted" in request.query else None
        return await self._page(request, 200, request.query.get("next", ""), problem)

    async def log_in(self, request: web.Request, form: dict[str, str]) -> web.Response:
        try:
            cookie = await self.guard.logins.begin(form.get("key", "").strip(), replacing=self.guard.cookie(request))
        except Unauthenticated:
            return await self._page(request, 403, form.get("next", ""), "That is not an operator's key.")
        return self.guard.set_cookie(pages.redirect(_onward(form.get("next", ""))), cookie)

    async def log_out(self, visit: Visit) -> web.Response:
        await self.guard.logins.end(self.guard.cookie(visit.request))
        return self.guard.set_cookie(pages.redirect("/login"), new_cookie())

    async def _page(self, request: web.Request, status: int, onward: str, problem: str | None) -> web.Response:
        # The form's token needs a cookie to be tied to, even before anyone is logged in.
        cookie = self.guard.cookie(request) or new_cookie()
        token = self.guard.logins.form_token(cookie)
        page = await pages.render("login.html", status, form_token=token, onward=_onward(onward), problem=problem)
        return self.guard.set_cookie(page, cookie)
