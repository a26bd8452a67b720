"""The tools as an MCP client sees them, with the built-in one that waits for a held call."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from regogate.calls.call import Call
from regogate.calls.gate import Gate
from regogate.catalog.formats import EFFECT, FORMATS, mcp_schema, mirrored_arguments
from regogate.catalog.tools import WAIT_TOOL
from regogate.identity.directory import Session
from regogate.protocol.calls import UNFINISHED, Answer, CallRequest
from regogate.protocol.wire import Json, JsonObject

_DEFAULT_WAIT = 4  # Some clients give up after five seconds.
_LONGEST_WAIT = 50

_WAIT_DEFINITION = {
    "name": WAIT_TOOL,
    "description": "Wait for the outcome of a pending or running call. It changes nothing, and is safe to repeat.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "call_id": {"type": "string", "description": "The id that the unfinished call was answered with."},
            "seconds": {"type": "number", "minimum": 0, "maximum": _LONGEST_WAIT, "default": _DEFAULT_WAIT},
        },
        "required": ["call_id"],
        "additionalProperties": False,
    },
    "annotations": {"readOnlyHint": True, "destructiveHint": False},
    "_meta": {EFFECT: "read"},
}


class _Wait(BaseModel):
    model_config = ConfigDict(extra="forbid")
    call_id: str
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


def list_tools(gate: Gate, session: Session) -> JsonObject:
    """Return the result of `tools/list`."""
    tools = [FORMATS["mcp"](tool) for tool in gate.catalog.open_to(session.principal)]
    return {"tools": [*tools, _WAIT_DEFINITION] if tools else []}


def mirrored_by(gate: Gate, session: Session, name: str) -> dict[str, tuple[str, ...]]:
    """Return the headers that repeat a tool's arguments. A tool that the caller can't see has none."""
    tool = gate.catalog.tools.get(name)
    return mirrored_arguments(mcp_schema(tool)) if tool and tool.open_to(session.principal) else {}


async def call_tool(
    gate: Gate, session: Session, name: str, arguments: Json, idempotency_key: str | None
) -> JsonObject:
    """Return the result of `tools/call`."""
    if name != WAIT_TOOL:
        return _result(await gate.submit(Call(session, CallRequest(tool=name, arguments=arguments), idempotency_key)))
    try:
        wait = _Wait.model_validate(arguments)
    except ValidationError:
        return _mistake("Give `call_id`, and `seconds` if you like.")
    seconds = _DEFAULT_WAIT if wait.seconds is None else min(wait.seconds, _LONGEST_WAIT)
    answer = await gate.look_up(session, wait.call_id, seconds)
    return _result(answer) if answer else _mistake("This session has no call with this id.")


def _result(answer: Answer) -> JsonObject:
    texts = answer.for_model()
    if answer.status in UNFINISHED:
        texts[0] += (
            f'\nTo learn how it ends, call {WAIT_TOOL} with {{"call_id": "{answer.id}"}}. '
            "If it is still waiting after a few tries, tell the user that it is, and stop."
        )
    # A refusal is a tool error, not a protocol error, because only those reach the model in every framework.
    content = [{"type": "text", "text": text} for text in texts]
    return {"content": content, "structuredContent": answer, "isError": answer.is_error}


def _mistake(text: str) -> JsonObject:
    return {"content": [{"type": "text", "text": text}], "isError": True}
