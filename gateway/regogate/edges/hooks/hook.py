"""Answers one event: asks for a permit before a tool, and reports results and prompts.

A report that fails can't undo what the model has read. So it stays owed, and no later call is judged until the
gateway has heard of it.
"""

import json
import os
import re
import time
from contextlib import suppress
from functools import cached_property

from regogate.edges.hooks import Object, Stop, agents, outcomes, prompts
from regogate.edges.hooks.connection import Connection, Refused
from regogate.edges.hooks.events import Event
from regogate.edges.hooks.options import USAGE, Options
from regogate.edges.hooks.state import State, digest

_MAX_EXCERPT = 100_000
_POLL_SECONDS = 10
_PASSING = (429, 502, 503, 504)
"""The statuses of a refusal that a later try may not meet."""
_LOST = "The model has read a text that the hook could not report."
_HEADLINES = {
    "denied": "Denied. Nothing ran.",
    "pending": "Nothing ran yet: this call still waits for a person's approval. "
    "Send the very same call again to collect it, and do not change it or split it up.",
    "rejected": "A person rejected this call. Nothing ran.",
    "expired": "Nobody approved this call in time. Nothing ran.",
}


def read_key(path: str | None) -> str:
    """Return the key in a file, or without one, that in the environment."""
    if path is None:
        return os.environ.get("REGOGATE_KEY", "").strip()
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(16_384).removeprefix("\ufeff").strip()
    except OSError as error:
        raise Stop(f"Can't read the key file {path}: {error.strerror}.") from None


class Hook:
    """The answer to the event on standard input."""

    def __init__(self, options: Options) -> None:
        if options.agent not in agents.EVENTS:
            raise Stop(USAGE)
        self._options, self._agent, self._parent = options, options.agent, os.getppid()
        try:
            self._input = Event(self._agent)
        except Stop:  # It may have been a result.
            with suppress(Stop, OSError):
                self._state.owe({})
            raise
        self._event, self._kind = self._input.fields, self._input.kind
        self.is_gate = self._kind == agents.BEFORE
        self._session = digest(self._agent, self._event.get("session_id"))
        # Gemini CLI gives calls no id. Of identical ones that run at once, any permit will do.
        self._call = digest(self._event.get("tool_use_id") or [*map(self._event.get, ("tool_name", "tool_input"))])

    @cached_property
    def _gateway(self) -> Connection:
        """It is made on first use, so that a report which fails for want of a key is owed too."""
        return Connection(self._options.url, read_key(self._options.key_file), self._options.ca_file)

    @cached_property
    def _state(self) -> State:
        key_file = self._options.key_file
        return State(agents.state_folder(), os.path.abspath(key_file) if key_file else read_key(None))

    def answer(self, deadline: float) -> None:
        """Return if all is well, which before a tool means that it may run."""
        try:
            if self.is_gate:
                return self._before(deadline)
            return {agents.AFTER: self._after, agents.PROMPT: self._prompt, agents.END: self._end}[self._kind]()
        except Stop as error:
            raise error if self.is_gate else Stop(f"{error} No tool will run until this has been reported.") from None
        except OSError as error:
            if not self.is_gate:  # Nothing could be left for a later hook to report.
                self._say(_LOST)
            raise Stop(f"Can't use the hook's state or working folder: {error!r}, {error.filename}") from None

    def _cwd(self) -> str:
        return os.path.realpath(self._event.get("cwd") or os.getcwd())

    def _context(self) -> Object:
        options, cwd = self._options, self._cwd()
        # Codex puts the model's `workdir` in `cwd`, and starts the hook in the project. Each of its events has a turn.
        is_from_codex = self._agent == "codex" and (options.confirms or "turn_id" in self._event)
        project = os.getcwd() if is_from_codex else agents.project_of(self._agent, cwd)
        named = [*filter(None, (options.key_file, options.ca_file)), *options.protected, self._state.root]
        home, own_files = os.path.realpath(agents.home()), agents.own_files(project, named)
        return {"hook": self._agent, "cwd": cwd, "home": home, "project": project, "own_files": own_files}

    def _before(self, deadline: float) -> None:
        tool, arguments = self._input.call()
        self._pay_debts()
        if self._agent == "codex" and self._state.has_permits(self._session):
            self._say("The model may have read the output of a command that has not ended.")
        context = self._context()
        cwd, request = context["cwd"], {"tool": tool, "arguments": arguments, "context": context, "paths": []}
        try:
            answer = self._gateway.request("/v1/permits", request)
        except Refused as refused:
            if refused.status != 428:
                raise
            answer = self._gateway.request("/v1/permits", request | {"paths": _resolve(cwd, refused.answer["query"])})
        permit, answer = self._collect(answer, deadline)
        try:
            if os.getppid() != self._parent:
                raise Stop("The agent no longer waits for this call.")
            if self._cwd() != cwd or ((paths := answer.get("paths")) and not _lead_alike(cwd, paths)):
                raise Stop("Nothing ran: a path of this call no longer leads where it did when it was approved.")
            prompts.note_written(self._state, arguments)
            self._state.keep_permit(self._session, self._call, permit, self._event.get("tool_use_id"))
        except Exception as error:
            with suppress(Stop):
                self._send_outcome(permit, {"status": "failed", "ran": False, "result": str(error)})
            raise

    def _collect(self, answer: Object, deadline: float) -> tuple[str, Object]:
        """Wait while a call is held, and return its permit's id and the permit."""
        if not re.fullmatch(r"[\w-]{1,64}", call := str(answer.get("id", "")), re.ASCII):
            raise Stop(f"The answer from {self._gateway.url} is not a gateway's.")
        last = deadline - min(self._options.seconds / 4, 3)  # A permit that came at the deadline would be lost.
        while answer.get("status") == "pending" and (left := last - time.monotonic()) > 0.05:
            if os.getppid() != self._parent:
                break
            wait, asked_at = min(left, _POLL_SECONDS), time.monotonic()
            answer = self._gateway.request(f"/v1/permits/{call}?wait={wait:.2f}", wait=wait)
            if answer.get("status") == "pending":  # A gateway that is stopping answers at once.
                time.sleep(max(asked_at + min(wait, 0.5) - time.monotonic(), 0))
        if (status := answer.get("status")) != "permitted":
            reasons = [f"- {each['code']}: {each['message']}" for each in answer.get("reasons", ())]
            headline = _HEADLINES.get(str(status), f"Nothing ran: the gateway has this call as `{status}`.")
            raise Stop("\n".join([headline, *reasons, f"Call id: {call}"]))
        return call, answer

    def _after(self) -> None:
        with self._state.owing({}):
            report, permits = (
                outcomes.of_event(self._agent, self._event),
                self._state.permits(self._session, self._call),
            )
            permit = next((each.get("permit") for name, each in permits if self._state.take(name)), None)
        self._report(permit, report)

    def _end(self) -> None:
        """Settle the calls that got no event after them. Sub-agents and commands can outlast a turn, so may more."""
        for name, each in self._state.permits(self._session):
            report = outcomes.of_transcript(self._event.get("transcript_path"), each.get("tool_use_id"))
            if report["status"] != "unknown" and self._state.take(name):
                self._report(each["permit"], report)
        self._pay_debts()
        self._state.tidy()

    def _prompt(self) -> None:
        with self._state.owing({}):
            typed, untrusted = prompts.split(self._agent, self._event, self._state)
            try:
                if typed.strip():
                    self._gateway.request("/v1/session/messages", {"text": typed, "origin": "user"})
            except Stop:  # The key may not speak for the user, or the text is too long.
                untrusted = typed + "\n" + untrusted
            if untrusted:
                self._say(untrusted)

    def _report(self, permit: str | None, report: Object) -> None:
        """Send an outcome. If the gateway won't take its result, still tell it the status, and that text was read."""
        with self._state.owing(brief := {"permit": permit, "status": report["status"]}):
            if permit:
                with suppress(Stop):
                    return self._send_outcome(permit, report)
            result = report["result"]
            return self._pay(brief, result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))

    def _pay_debts(self) -> None:
        for debt in self._state.owed():
            self._pay(debt, _LOST)

    def _pay(self, debt: Object, text: str) -> None:
        self._say(text)
        if debt.get("permit"):
            try:
                self._send_outcome(debt["permit"], {"status": debt.get("status"), "result": _LOST})
            except Refused as refused:
                if refused.status in _PASSING:  # Or else it would be refused for ever, and the gateway ends the call.
                    raise

    def _send_outcome(self, permit: str, report: Object) -> None:
        self._gateway.request(f"/v1/permits/{permit}/outcome", report)

    def _say(self, untrusted: str) -> None:
        """Tell the session that the model has read this, or failing that, that it has read something."""
        text = untrusted[:_MAX_EXCERPT].encode(errors="replace").decode()
        try:
            self._gateway.request("/v1/session/messages", {"text": text, "origin": "untrusted"})
        except Refused:
            self._gateway.request("/v1/session/messages", {"text": _LOST, "origin": "untrusted"})


def _resolve(cwd: str, query: Object) -> list[Object]:
    from regogate.filesystem import paths

    asked = paths.Query(paths=query["paths"], with_contents=query["with_contents"])
    return paths.resolve(paths.FileSystem([cwd], os.path.realpath(agents.home())), asked)


def _lead_alike(cwd: str, report: Object) -> bool:
    from regogate.filesystem import paths

    return paths.lead_alike(report["query"], report["found"], _resolve(cwd, report["query"]))
