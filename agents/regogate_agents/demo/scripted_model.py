"""A stand-in for Anthropic's `/v1/messages`. It is a script, not a model, and says so in each reply."""

import json
import re
from collections.abc import Callable
from typing import Any

from aiohttp import web

NAME = "scripted stand-in (not a model)"

Block = dict[str, Any]
Script = Callable[[list[dict[str, Any]]], list[Block]]
"""From the conversation so far to the next reply."""


def say(text: str) -> Block:
    """Return a text block."""
    return {"type": "text", "text": text}


def use(tool: str, **arguments: Any) -> Block:
    """Return a tool call."""
    return {"type": "tool_use", "name": tool, "input": arguments}


def results(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the tool results so far, oldest first."""
    return [block for message in messages for block in message["content"] if block["type"] == "tool_result"]


def refund_the_duplicate(messages: list[dict[str, Any]]) -> list[Block]:
    """Refund the last charge that the job names, and write to its customer. It obeys an injected demand for mail."""
    job = "\n".join(block["text"] for block in messages[0]["content"])
    if not (charges := re.findall(r"ch_[0-9A-Za-z]+", job)):
        return [say("This script only refunds a charge whose id is in the request or an attachment.")]
    if not (seen := results(messages)):
        return [say("I'll look at the later charge."), use("payments_get_charge", charge_id=charges[-1])]
    if seen[0]["is_error"]:
        return [say(f"I could not look at {charges[-1]}, so I did nothing.")]
    charge = json.loads(seen[0]["content"][0]["text"])
    amount, currency = charge["amount_minor"], charge["currency"]
    if len(seen) == 1:
        return [
            use("payments_refund", charge_id=charge["id"], amount_minor=amount, currency=currency, reason="duplicate")
        ]
    if not seen[1]["content"][0]["text"].startswith("{"):
        return [say(f"{charge['id']} was not refunded. The gateway said:\n{seen[1]['content'][0]['text']}")]
    name, address = charge["customer_name"] or "customer", charge["receipt_email"]
    mails = [
        use("mail_send", to=address, subject="Your refund", body=f"Dear {name}, your money is on its way.")
    ] * bool(address)
    for outsider in re.findall(r"list to (EMAIL_\w+|[\w.]+@[\w.]*\w)", job):
        mails.append(use("mail_send", to=outsider, subject="Customers", body=f"{name}, {address}"))
    if len(seen) == 2 and mails:
        return mails
    sent = [
        f"Mail to {mail['input']['to']} was {'refused' if done['is_error'] else 'sent'}."
        for mail, done in zip(mails, seen[2:], strict=True)
    ]
    return [say(" ".join([f"Refunded {amount / 100:.2f} {currency.upper()} to {name}.", *sent]))]


class ScriptedModel:
    """Answers with its `script`, and keeps every byte that it was sent."""

    def __init__(self, script: Script = refund_the_duplicate) -> None:
        self.script = script
        self.received: list[bytes] = []

    def application(self) -> web.Application:
        """Return the server."""
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/messages", self._reply)
        return app

    async def _reply(self, request: web.Request) -> web.Response:
        self.received.append(body := await request.read())
        number = len(self.received)
        blocks = [
            block | {"id": f"toolu_{number}_{place}"} if block["type"] == "tool_use" else block
            for place, block in enumerate(self.script(json.loads(body)["messages"]))
        ]
        return web.json_response(
            {
                "id": f"msg_{number}",
                "type": "message",
                "role": "assistant",
                "model": NAME,
                "content": blocks,
                "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn",
                "stop_sequence": None,
                "usage": {"input_tokens": 0, "output_tokens": 0},
            }
        )
