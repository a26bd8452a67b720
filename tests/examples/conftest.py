"""A scripted stand-in for Anthropic's Messages API and OpenAI's Responses API. It is not a model."""

import json

import pytest
from aiohttp import web

from regogate.runtime.serving import listening
from regogate_agents.demo.scripted_model import NAME


class StandIn:
    """Asks `script` for each step: a text, or a tool's name and arguments. Keeps the tool results that it was sent."""

    def __init__(self):
        self.script = self.url = None
        self.read, self.offered = [], set()

    def application(self):
        app = web.Application()
        app.router.add_post("/v1/messages", self._messages)
        app.router.add_post("/v1/responses", self._responses)
        return app

    async def _step(self, body, results):
        self.offered = {tool["name"] for tool in body["tools"]}
        self.read = [each if isinstance(each, str) else "\n".join(part["text"] for part in each) for each in results]
        return await self.script(self.read)

    async def _messages(self, request):
        body = await request.json()
        blocks = [block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"]]
        step = await self._step(body, [block["content"] for block in blocks if block["type"] == "tool_result"])
        if isinstance(step, str):
            block, stop = {"type": "text", "text": step}, "end_turn"
        else:
            block = {"type": "tool_use", "id": f"toolu_{len(self.read)}", "name": step[0], "input": step[1]}
            stop = "tool_use"
        usage = {"input_tokens": 0, "output_tokens": 0}
        message = {"id": f"msg_{len(self.read)}", "type": "message", "role": "assistant", "model": NAME, "usage": usage}
        if not body.get("stream"):
            return web.json_response(message | {"content": [block], "stop_reason": stop})
        if isinstance(step, str):
            empty, delta = {"text": ""}, {"type": "text_delta", "text": step}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
        events = [
            {"type": "message_start", "message": message | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": block | empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=text, content_type="text/event-stream")

    async def _responses(self, request):
        body = await request.json()
        outputs = [item["output"] for item in body["input"] if item.get("type") == "function_call_output"]
        step, number = await self._step(body, outputs), len(outputs)
        if isinstance(step, str):
            content = [{"type": "output_text", "text": step, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"type": "function_call", "call_id": f"c{number}", "name": step[0], "arguments": json.dumps(step[1])}
        response = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": NAME, "status": "completed"}
        return web.json_response(response | {"output": [item | {"id": f"item_{number}", "status": "completed"}]})


@pytest.fixture
async def stand_in():
    model = StandIn()
    async with listening(model.application(), "127.0.0.1", 0, drain=0.05) as port:
        model.url = f"http://127.0.0.1:{port}"
        yield model
