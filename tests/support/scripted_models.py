"""A stand-in for the model APIs of Anthropic, OpenAI (Responses) and Gemini. It streams tool calls from a script."""

import json
import secrets
from dataclasses import dataclass, field

from aiohttp import web


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str
    """Text makes it one of OpenAI's custom tool calls."""
    namespace: str | None = None


@dataclass
class ScriptedModel:
    """`scripts` maps a prompt to the turns that answer it.

    A turn is a `Call`, a list of them, or a function that makes one from the results so far. After the last turn, and
    in any conversation without tools or a script, the model says "Done."
    """

    scripts: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    results: dict = field(default_factory=dict)
    """For each prompt, its calls' results as the model read them, in JSON."""

    def application(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/messages", self._anthropic)
        app.router.add_post("/v1/responses", self._openai)
        app.router.add_post("/v1beta/models/{model}:streamGenerateContent", self._gemini)
        return app

    def _turn(self, body, prompts, results):
        self.requests.append(body)
        prompt = next((each for each in self.scripts if any(each in text for text in prompts)), None)
        if prompt is None or not body.get("tools"):
            return []
        self.results[prompt], answered = [json.dumps(each) for each in results], 0
        for turn in self.scripts[prompt]:
            if (answered := answered + (len(turn) if isinstance(turn, list) else 1)) > len(results):
                return turn if isinstance(turn, list) else [turn(self.results[prompt]) if callable(turn) else turn]
        return []

    async def _anthropic(self, request):
        body = await request.json()
        contents = [each["content"] for each in body["messages"] if each["role"] == "user"]
        blocks = [block for each in contents for block in ([{"text": each}] if isinstance(each, str) else each)]
        results = [each for each in blocks if each.get("type") == "tool_result"]
        calls = self._turn(body, [each.get("text", "") for each in blocks], results)
        pieces = [
            (
                {"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for call in calls
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
        events = [{"type": "message_start", "message": message | {"content": []}}]
        for index, (block, delta) in enumerate(pieces):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
        return _stream([*events, end, {"type": "message_stop"}])

    async def _openai(self, request):
        body = await request.json()
        prompts = [
            part.get("text", "") for each in body["input"] if each.get("role") == "user" for part in each["content"]
        ]
        results = [each["output"] for each in body["input"] if each.get("type", "").endswith("_call_output")]
        items = [
            {"call_id": _id("call"), "name": call.name}
            | ({"namespace": call.namespace} if call.namespace else {})
            | (
                {"type": "custom_tool_call", "input": call.arguments}
                if isinstance(call.arguments, str)
                else {"type": "function_call", "arguments": json.dumps(call.arguments)}
            )
            for call in self._turn(body, prompts, results)
        ] or [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]
        response = {"id": _id("resp")}
        done = [{"type": "response.output_item.done", "item": item} for item in items]
        return _stream(
            [
                {"type": "response.created", "response": response},
                *done,
                {"type": "response.completed", "response": response},
            ]
        )

    async def _gemini(self, request):
        body = await request.json()
        given = [part for each in body["contents"] if each["role"] == "user" for part in each["parts"]]
        results = [each["functionResponse"]["response"] for each in given if "functionResponse" in each]
        calls = self._turn(body, [each.get("text", "") for each in given], results)
        parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls] or [{"text": "Done."}]
        return _stream([{"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}])


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def _stream(events):
    lines = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    text = "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(lines, events, strict=True))
    return web.Response(text=text, content_type="text/event-stream")
