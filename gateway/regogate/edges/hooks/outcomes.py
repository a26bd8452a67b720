"""How a call ended, from an agent's event or, where that does not say, from its transcript."""

import json
import os
import re
import time
from contextlib import suppress

from regogate.edges.hooks import Object

_TRANSCRIPT_BYTES = 8 * 2**20
_GEMINI_FAILED = (
    r"(?m)^(?:Exit Code: -?[1-9]\d*|Signal: \S+)\n(?:Background PIDs: .*\n)?(?:Process Group PGID: \d+\n)?"
    r"(?:</untrusted_context>\n)?\Z"
)
_GEMINI_CUT_SHORT = r"(?:<untrusted_context.*>\n)?Command was (?:automatically )?cancelled"


def of_event(agent: str, event: Object) -> Object:
    """Return the report for an event that follows a tool. A command that went to the background has succeeded."""
    tool, result = event.get("tool_name"), event.get("tool_response", event.get("error"))
    fields = result if isinstance(result, dict) else {}
    if agent == "gemini":  # The rest is for the screen.
        result = {name: fields[name] for name in ("llmContent", "error") if name in fields} or result
    text = str(fields.get("llmContent")) if tool == "run_shell_command" else ""
    has_failed = {
        "claude-code": event["hook_event_name"] == "PostToolUseFailure",
        "codex": tool == "apply_patch" and re.match(r"Exit code: -?[1-9]", str(result)),
        "gemini": fields.get("error") or (text and re.search(_GEMINI_FAILED, text[-400:] + "\n")),
    }[agent]
    if event.get("is_interrupt") or fields.get("interrupted") is True or (text and re.match(_GEMINI_CUT_SHORT, text)):
        status = "unknown"
    elif (agent, tool) == ("codex", "Bash"):
        status = _of_codex_command(event)
    else:
        status = "failed" if has_failed or fields.get("isError") is True else "succeeded"
    return {"status": status, "result": result}


def of_transcript(path: object, tool_use_id: object) -> Object:
    """Return the report for a call that got no event after it: one that the agent turned down, or left running."""
    lines = _lines_about(path, tool_use_id)
    if item := _codex_item(lines, tool_use_id):
        return {"status": _codex_status(item), "result": item.get("aggregated_output") or item.get("stderr")}
    for line in lines:
        payload = line.get("payload") or {}
        if payload.get("call_id") == tool_use_id and "output" in payload:
            # Codex follows each result with an event, unless it is an error or the command is still running.
            is_error = isinstance(payload["output"], str) and not re.match(
                "Chunk ID|Wall time|aborted", payload["output"]
            )
            return {"status": "failed" if is_error else "unknown", "result": payload["output"]}
        for block in content if isinstance(content := (line.get("message") or {}).get("content"), list) else ():
            if block.get("tool_use_id") == tool_use_id and block.get("is_error"):
                return {"status": "failed", "result": block.get("content")}
    return {"status": "unknown", "result": "The agent ended its turn with no result for this call."}


def _of_codex_command(event: Object) -> str:
    """Codex's event has a command's output but not its exit code, which it may not have written down just yet."""
    path, tool_use_id = event.get("transcript_path"), event.get("tool_use_id")
    for pause in (0.02, 0.1, 0.4, 0) if path and tool_use_id else ():
        if item := _codex_item(_lines_about(path, tool_use_id), tool_use_id):
            return _codex_status(item)
        time.sleep(pause)
    return "unknown"


def _codex_item(lines: list[Object], tool_use_id: object) -> Object | None:
    items = (each["item"] for line in lines if (each := line.get("payload") or {}).get("type") == "item_completed")
    return next((each for each in items if each.get("id") == tool_use_id), None)


def _codex_status(item: Object) -> str:
    return {"completed": "succeeded", "failed": "failed", "declined": "failed"}.get(item.get("status", ""), "unknown")


def _lines_about(path: object, tool_use_id: object) -> list[Object]:
    """Return the records near a transcript's end that name a call."""
    if not (isinstance(path, str) and isinstance(tool_use_id, str) and tool_use_id):
        return []
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TRANSCRIPT_BYTES, 0))
            text = file.read(_TRANSCRIPT_BYTES)
    except OSError:
        return []
    found, end = [], len(text)
    while (at := text.rfind(tool_use_id.encode(), 0, end)) >= 0:
        end, stop = text.rfind(b"\n", 0, at) + 1, text.find(b"\n", at)
        with suppress(ValueError):  # The first and the last line may be cut off.
            found.append(json.loads(text[end : stop if stop >= 0 else None]))
    return [each for each in found if isinstance(each, dict)]
