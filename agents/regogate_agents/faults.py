"""Tells a sandbox to misbehave, so that outages can be tried and tested."""

import asyncio
from collections import deque
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError

Mode = Literal["fail", "stall", "drop", "garble", "pending"]


class Fault(BaseModel):
    """The body of `POST /_faults`."""

    model_config = ConfigDict(extra="forbid")

    mode: Mode
    on: Literal["write", "read"] = "write"
    count: int = Field(default=1, ge=1, le=10_000)
    seconds: float = Field(default=60, ge=0, le=600)
    """How long a `stall` lasts, before the request is carried out after all."""


class Faults:
    """The faults that the next requests will meet."""

    def __init__(self) -> None:
        self._queued: dict[str, deque[Fault]] = {"write": deque(), "read": deque()}

    def add(self, fault: Fault) -> None:
        """Queue a fault."""
        self._queued[fault.on].extend([fault] * fault.count)

    async def meet(self, on: Literal["write", "read"]) -> Mode | None:
        """Return the next fault, if any. A stall is waited out here."""
        if not self._queued[on]:
            return None
        fault = self._queued[on].popleft()
        if fault.mode == "stall":
            await asyncio.sleep(fault.seconds)
        return fault.mode

    def add_routes(self, app: web.Application) -> None:
        """Serve `POST /_faults` to queue one, and `DELETE /_faults` to clear them."""

        async def queue(request: web.Request) -> web.Response:
            try:
                self.add(Fault.model_validate_json(await request.read()))
            except ValidationError as error:
                raise web.HTTPBadRequest(text=str(error)) from None
            return web.Response(status=204)

        async def clear(_: web.Request) -> web.Response:
            for queued in self._queued.values():
                queued.clear()
            return web.Response(status=204)

        app.router.add_post("/_faults", queue)
        app.router.add_delete("/_faults", clear)
