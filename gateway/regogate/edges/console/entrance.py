"""Logging in and out."""

import logging
import re
from dataclasses import dataclass

from aiohttp import web

from regogate.edges.console import pages
from regogate.edges.console.guard import CALL_ID, Guard, Visit
from regogate.edges.console.logins import new_cookie
from regogate.identity import oidc
from regogate.identity.directory import Unauthenticated
from regogate.identity.issuer import ProviderError, error_code
from regogate.identity.provider import Provider

log = logging.getLogger(__name__)

_OUR_PAGES = re.compile(f"/(calls/{CALL_ID}|history|overview)")


def routes(guard: Guard) -> list[web.RouteDef]:
    """Return the routes of the login page."""
    provider = guard.logins.operations.directory.provider
    client = provider.client if provider else None
    entrance = _Entrance(guard, client.start_url if client else None)
    return [
        *(_ProviderEntrance(entrance, provider, client).routes() if provider and client else ()),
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
    provider_url: str | None

    async def ask(self, request: web.Request, _: dict[str, str]) -> web.Response:
        problem = "Your login had ended, so nothing was done." if "interrupted" in request.query else None
        return await self.page(request, 200, request.query.get("next", ""), problem)

    async def log_in(self, request: web.Request, form: dict[str, str]) -> web.Response:
        try:
            cookie = await self.guard.logins.begin(form.get("key", "").strip(), replacing=self.guard.cookie(request))
        except Unauthenticated:
            return await self.page(request, 403, form.get("next", ""), "That is not an operator's key.")
        return self.guard.set_cookie(pages.redirect(_onward(form.get("next", ""))), cookie)

    async def log_out(self, visit: Visit) -> web.Response:
        await self.guard.logins.end(self.guard.cookie(visit.request))
        return self.guard.set_cookie(pages.redirect("/login"), new_cookie())

    async def page(self, request: web.Request, status: int, onward: str, problem: str | None) -> web.Response:
        # The form's token needs a cookie to be tied to, even before anyone is logged in.
        cookie = self.guard.cookie(request) or new_cookie()
        token = self.guard.logins.form_token(cookie)
        shown = {"onward": _onward(onward), "problem": problem, "provider_url": self.provider_url}
        return self.guard.set_cookie(await pages.render("login.html", status, form_token=token, **shown), cookie)


@dataclass(frozen=True)
class _ProviderEntrance:
    """Both legs are GETs: `form-action` would stop a form's redirect, and a POST back would lack the Lax cookie."""

    entrance: _Entrance
    provider: Provider
    client: oidc.Client

    def routes(self) -> list[web.RouteDef]:
        public = self.entrance.guard.public
        return [web.get(oidc.START, public(self.leave)), web.get(oidc.CALLBACK, public(self.back), allow_head=False)]

    async def leave(self, request: web.Request, _: dict[str, str]) -> web.Response:
        guard = self.entrance.guard
        cookie = guard.cookie(request) or new_cookie()
        sign_in = guard.logins.new_sign_in(cookie, _onward(request.query.get("next", "")))
        try:
            url = await self.client.authorization_url(sign_in.state, sign_in.nonce, sign_in.verifier)
        except ProviderError as error:
            return await self._failed(request, sign_in.onward, error)
        return guard.set_cookie(pages.redirect(url), cookie)

    async def back(self, request: web.Request, _: dict[str, str]) -> web.Response:
        guard, query, onward = self.entrance.guard, request.query, ""
        try:
            sign_in = guard.logins.resume_sign_in(old := guard.cookie(request), query.get("state", ""))
            onward = sign_in.onward
            if "error" in query or not query.get("code"):
                log.warning("the identity provider refused a sign-in: %s", error_code(query.get("error")))
                raise Unauthenticated("The identity provider did not sign you in.")
            claims = await self.client.redeem(query["code"], query.get("iss"), sign_in.nonce, sign_in.verifier)
            operator = await self.provider.operator_of(claims, "console")
            cookie = await guard.logins.begin_signed_in(operator, sign_in, self.client.login_seconds, replacing=old)
        except Unauthenticated as error:
            return await self.entrance.page(request, 403, onward, str(error))
        except ProviderError as error:
            return await self._failed(request, onward, error)
        return guard.set_cookie(pages.redirect(_onward(onward)), cookie)

    async def _failed(self, request: web.Request, onward: str, error: ProviderError) -> web.Response:
        log.warning("a sign-in to the console failed: %s", error)
        problem = "The identity provider can't be reached, or refused the sign-in. Try again, or use a key."
        return await self.entrance.page(request, 502, onward, problem)
