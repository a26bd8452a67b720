"""Asking for one permit: the round about paths, the wait for an approval, and answers that get lost."""

import os
import secrets
import time
from dataclasses import dataclass
from urllib.parse import quote

from regogate.client.errors import NoAnswer
from regogate.client.exchange import Exchange, Plan
from regogate.client.local.function import LocalFunction
from regogate.client.plans import Plans
from regogate.filesystem.paths import FileSystem
from regogate.protocol.paths import FoundPath, PathQuery
from regogate.protocol.permits import PermitAnswer
from regogate.protocol.wire import Json, JsonObject

_MOST_ROUNDS = 3
_RESEND_SECONDS = 300
"""The gateway keeps only so many definitions, and may have dropped this one."""


@dataclass
class PermitRequest:
    """One call's request. It never runs anything."""

    _plans: Plans
    _tool: LocalFunction
    _arguments: JsonObject

    def ask(self) -> Plan[PermitAnswer]:
        """Return the permit, or why there is none."""
        for _ in range(_MOST_ROUNDS):
            answer, exchange = yield from self._submit(f"W/{secrets.token_hex(16)}")
            if answer.replayed and answer.status == "succeeded" and self._plans.take_repeat(answer.id):
                answer, exchange = yield from self._submit(f"repeat-{answer.id}")  # Under this key it runs once.
            if answer.status == "pending" and (seconds := self._tool.options.get("wait")) != 0:
                answer, exchange = yield from self._plans.poll(
                    path_of(answer), seconds, read_answer, lambda each: each.status != "pending"
                )
            # The lost answer may have been the permit. Another process may have it instead, so it is not given back.
            if not (answer.status == "running" and exchange.lost_an_answer):
                break
        return answer

    def _submit(self, key: str) -> Plan[tuple[PermitAnswer, Exchange]]:
        body: JsonObject = {"tool": self._tool.name, "arguments": self._arguments, "context": _context(), "paths": []}
        if time.monotonic() > self._tool.sent_at + _RESEND_SECONDS:
            body["definition"] = self._tool.definition
        for _ in range(_MOST_ROUNDS):
            exchange = self._plans.post("/v1/permits", body, key)
            reply = yield from exchange.run(_answer_or_query)
            if isinstance(reply, PermitAnswer):
                if "definition" in body and not any(each.code == "missing_permission" for each in reply.reasons):
                    self._tool.sent_at = time.monotonic()
                return reply, exchange
            body["paths"] = [each.model_dump() for each in (yield from look_at(reply))]
        raise NoAnswer("The gateway kept asking where the call's paths lead.")


def look_at(query: PathQuery) -> Plan[list[FoundPath]]:
    """Return where paths lead for this process now."""
    found: list[FoundPath] = []
    cwd = _context().get("cwd")
    yield lambda: found.extend(query.resolved(FileSystem(relative_to=[cwd] if cwd else [])))
    return found


def path_of(answer: PermitAnswer) -> str:
    """Return a permit's route."""
    return f"/v1/permits/{quote(answer.id, safe='')}"


def read_answer(body: Json) -> PermitAnswer:
    """Parse an answer. A later gateway may say more."""
    return PermitAnswer.model_validate(body, extra="ignore")


def _answer_or_query(body: Json) -> PermitAnswer | PathQuery:
    return PathQuery.model_validate(body["query"], extra="ignore") if "query" in body else read_answer(body)


def _context() -> dict[str, str]:
    try:
        cwd = os.getcwd()  # noqa: PTH109
    except OSError:  # The folder has been removed.
        cwd = ""
    folders = {"cwd": cwd, "home": os.path.expanduser("~")}  # noqa: PTH111
    return {name: folder for name, folder in folders.items() if folder.startswith("/")}
