"""One call of a local tool, from its permit to what its caller gets. It does no I/O.

Invariants:
- The function runs only after `ask` has returned, and then at most once.
- Every permit is reported on, with what really happened.
- What the function returned or raised reaches the caller only as the gateway gave it back.
"""

import inspect
import logging
from contextlib import suppress
from types import FrameType
from typing import Any

from regogate.client import received
from regogate.client.errors import ClientError, NoAnswer, ToolError
from regogate.client.exchange import Plan
from regogate.client.local import frameworks, parts
from regogate.client.local.function import LocalFunction
from regogate.client.local.permit import PermitRequest, look_at, path_of, read_answer
from regogate.client.local.values import RESULTS, Unfit
from regogate.client.plans import Plans
from regogate.protocol.permits import PermitAnswer
from regogate.protocol.wire import Json, JsonObject, spaced

log = logging.getLogger(__name__)

_HELD = "Nothing ran: a person must approve this call first. Send the same call again later to run it, once approved."
_REPEATS = "Nothing ran now: this repeats an earlier call, and was taken for a retry of it. This answer is that call's."
_ON_PURPOSE = (
    "If you mean to do it a second time, send it again in five minutes, "
    'or at once after calling allow_repeat with {{"call_id": "{}"}}, if you have that tool.'
)
_OUT_OF_REACH = "the gateway that must judge it did not answer. Tell the user"
_NOT_RECORDED = "the gateway could not check it, which may be because it is too large or the gateway is down"


class LocalCall:
    """Drive `ask`, run the function, note `returned` or `raised`, drive `report`, and then `deliver`."""

    def __init__(
        self, plans: Plans, tool: LocalFunction, args: tuple[Any, ...], kwargs: dict[str, Any], caller: FrameType | None
    ) -> None:
        self._plans, self._tool = plans, tool
        self._bound = tool.signature.bind(*args, **kwargs)
        self._route = ""
        """Where to report, once there is a permit."""
        self._has_started, self._status = False, "succeeded"
        self._result: Any = None
        self._error: BaseException | None = None
        self._has_an_artifact = frameworks.takes_an_artifact(caller)
        self._history: parts.History = {}
        self.tokens: set[str] = set()
        """Those that the function has from the gateway or from the conversation, and may pass on."""

    def ask(self) -> Plan[inspect.BoundArguments]:
        """Return the arguments to run the function with, or raise."""
        tool = self._tool
        try:
            sent = tool.judged(self._bound)
            answer = yield from PermitRequest(self._plans, tool, sent).ask()
            if answer.status != "permitted" or answer.arguments is None:
                raise ToolError(_why_not(answer), answer)
            self._route = f"{path_of(answer)}/outcome"
            if answer.paths and not answer.paths.still_holds((yield from look_at(answer.paths.query))):
                raise Unfit("a path now leads elsewhere than when the call was approved")
            if tool.judged(self._bound) != sent:
                raise Unfit("its arguments were changed while it was judged")
            bound = tool.permitted(self._bound, sent, answer.arguments)
        except Unfit as error:
            raise ToolError(f"Nothing ran: {error}.") from None
        self._history = parts.history_in(tool.states(bound))
        self.tokens.update(*(received.tokens_in(text) for _, text in self._history.values()))
        self._has_started = True
        return bound

    def returned(self, result: Any) -> None:
        """Note what the function returned."""
        if inspect.iscoroutine(result):
            result.close()
        if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise TypeError(f"it returned a `{type(result).__name__}`, so its work was not done")
        self._result, is_error = result, self._tool.options.get("is_error")
        try:
            self._status = "failed" if is_error and is_error(result) else "succeeded"
        except Exception as error:
            log.warning("%s: `is_error` raised %s, so the outcome is unknown", self._tool.name, type(error).__name__)
            self._status = "unknown"

    def raised(self, error: BaseException) -> None:
        """Note what stopped `ask` or the function."""
        if not self._has_started and isinstance(error, ClientError) and not isinstance(error, ToolError):
            log.warning("%s did not run: %s", self._tool.name, error)
            why = _OUT_OF_REACH if isinstance(error, NoAnswer) else str(error).rstrip(".")
            error = ToolError(f"Nothing ran: {why}.", original=error)
        self._error = error

    def report(self) -> Plan[None]:
        """Tell the gateway how the call ended, and work out what the caller gets."""
        error = self._error
        if not self._route:
            return
        if not self._has_started:
            why = error.message if isinstance(error, ToolError) else type(error).__name__
            yield from self._send({"status": "failed", "ran": False}, why)
        elif error is None:
            yield from self._report_result()
        elif frameworks.is_pause(error):  # No model reads of it, so it has no result.
            yield from self._send({"status": "failed", "paused": True}, None)
        elif isinstance(error, Exception):
            yield from self._report_error(error)
        else:
            yield from self._send({"status": "unknown"}, type(error).__name__)

    def deliver(self) -> Any:
        """Return the result, or raise. Call it outside any `except`, so that no real value is chained to an error."""
        error, self._error = self._error, None
        if error is None:
            return self._result
        if not isinstance(error, ToolError):
            raise error
        raise frameworks.for_frameworks(error)

    def _report_result(self) -> Plan[None]:
        result, self._result = self._result, None
        try:
            result, restore = parts.for_the_model(result, self._has_an_artifact, self._history)
            sent, problem = RESULTS.encode(result), None
        except Exception as error:  # A property may raise anything.
            what = error if isinstance(error, Unfit) else "an unreadable value"
            sent, problem = None, f"it holds {what}, which can't be turned into JSON"
        answer = yield from self._send({"status": self._status}, sent)
        if answer and not problem:
            self._result = restore(RESULTS.rebuild(result, sent, answer.result))
        else:
            ended = "succeeded, so do not repeat it" if self._status == "succeeded" else "may have failed"
            message = f"The tool ran and {ended}. Its result is withheld: {problem or _NOT_RECORDED}."
            self._error = ToolError(message, answer, ran=True)

    def _report_error(self, error: Exception) -> Plan[None]:
        sent: Json = type(error).__name__
        with suppress(Exception):
            sent = f"{sent}: {error}"
        if frameworks.is_signal(error):
            with suppress(Exception):
                # A command for a parent graph comes this way.
                shown, restore = parts.for_the_model([*error.args], False, self._history)
                sent = RESULTS.encode(shown)
        if not (answer := (yield from self._send({"status": "failed"}, sent))):
            message = f"The tool failed, and may have done part of its work. Its error is withheld: {_NOT_RECORDED}."
            self._error = ToolError(message, None, True, error)
        elif isinstance(sent, str):
            self._error = ToolError("\n".join([str(answer.result), *answer.for_model()]), answer, True, error)
        elif answer.result != sent:
            error.args = tuple(restore(RESULTS.rebuild(shown, sent, answer.result)))
            if hasattr(error, "message"):
                error.message = error.args[0]

    def _send(self, report: JsonObject, result: Json) -> Plan[PermitAnswer | None]:
        """Return the answer if it has `result` with tokens. If that can't be sent, the outcome still is."""
        tokens = sorted(self.tokens & received.tokens_in(spaced(result))) if self.tokens else []
        for body in (report | {"result": result, "tokens": tokens}, report):
            try:
                exchange = self._plans.post(self._route, body)
                if body is report or not isinstance(self._error, Exception | None):  # Nobody waits for these.
                    exchange.retries = 0
                answer = yield from exchange.run(read_answer)
            except Exception as error:  # The function that gives the key may raise anything.
                log.warning("%s: the report to %s failed: %s", self._tool.name, self._route, error)
            else:
                is_withheld = body is report or (answer.result is None and result is not None)
                return None if is_withheld else answer
        return None


def _why_not(answer: PermitAnswer) -> str:
    if answer.status == "pending":
        reasons = (f"- {each.code}: {each.message}" for each in answer.reasons)
        return "\n".join([_HELD, *reasons, f"Call id: {answer.id}"])
    if answer.status == "permitted":
        return "Nothing ran: the gateway's permit has no arguments."
    first = [] if answer.status in ("denied", "rejected", "expired") else [_REPEATS]
    first += [_ON_PURPOSE.format(answer.id)] * (answer.status == "succeeded")
    return "\n".join([*first, *answer.model_copy(update={"guidance": ""}).for_model()])
