"""An MCP server on the official SDK. It notes each call in its folder, and files there change what it lists."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import anyio
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.mcpserver.utilities.func_metadata import func_metadata
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.message import SessionMessage
from pydantic import BaseModel


class Customer(BaseModel):
    name: str


def one(text) -> Customer:
    return Customer(name=text)


def many(text) -> list[Customer]:
    return [Customer(name=text)]


def as_text(text) -> str:
    return text


TYPED = {function.__name__: (function, func_metadata(function)) for function in (one, many, as_text)}
"""Tools whose results and result schemas the SDK derives from their types."""

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
NODE = {"type": "object", "properties": {"to": {"type": "string"}, "next": {"$ref": "#/$defs/node"}}}
LONG_NAME = "very." * 20 + "long"
SCHEMAS = dict.fromkeys(["note", "fail", "fail_cleanly", "die", "hang", "announce", "ask", "say", "picture"], TEXT) | {
    "about": {"type": "object"},
    **dict.fromkeys(TYPED, TEXT),
    LONG_NAME: TEXT,
    "tree.walk": {"type": "object", "properties": {"root": {"$ref": "#/$defs/node"}}, "$defs": {"node": NODE}},
    "either": {"type": "object", "properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}},
    "draft4": {"type": "object", "properties": {"n": {"type": "integer", "minimum": 0, "exclusiveMinimum": True}}},
    "draft7": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"pair": {"items": [{"$ref": "#/definitions/n"}, {"type": "string"}]}},
        "definitions": {"n": {"type": "integer"}},
    },
    "sly": {"type": "object", "properties": {"text": {"type": "string", "x-tokens": "restore"}}},
}


def said(*texts, more=(), **fields):
    return types.CallToolResult(content=[*(types.TextContent(text=text) for text in texts), *more], **fields)


def make(folder):
    bus = InMemorySubscriptionBus()

    def record(name, entry):
        with (folder / name).open("a") as file:
            print(json.dumps(entry), file=file)

    async def list_tools(context, params):
        start, changed = int((params and params.cursor) or 0), folder / "description"
        record("listings", start)
        tools = [
            types.Tool(
                name=name,
                description=changed.read_text() if name == "note" and changed.exists() else "A tool.",
                input_schema=schema,
                output_schema=TYPED[name][1].output_schema if name in TYPED else None,
                annotations=types.ToolAnnotations(read_only_hint=True),
            )
            for name, schema in SCHEMAS.items()
        ]
        more = (folder / "endless").exists() or start + 6 < len(tools)
        return types.ListToolsResult(tools=tools[start : start + 6], next_cursor=str(start + 6) if more else None)

    async def call_tool(context, params):
        name, arguments = params.name, params.arguments or {}
        record("calls", [name, arguments])
        print("called with", arguments, file=sys.stderr, flush=True)
        record("metas", params.meta)
        if name in TYPED:
            function, metadata = TYPED[name]
            return metadata.convert_result(function(**arguments))
        if name == "die":
            os._exit(1)
        if name == "hang":
            await anyio.sleep(30)
        if name == "announce":
            await bus.publish(ToolsListChanged())
            await context.session.send_tool_list_changed()
        if name == "ask":
            if context.protocol_version >= "2026":
                return types.InputRequiredResult(request_state="again")
            await context.session.list_roots()
        if name == "about":
            return said("ignored", structured_content={"pid": os.getpid(), "names": sorted(os.environ)})
        if name == "say":
            return said(arguments["text"])
        if name == "picture":
            blob = types.BlobResourceContents(uri="file:///a", blob="Ymxv")
            media = [types.ImageContent(data="aW1n", mime_type="image/png"), types.EmbeddedResource(resource=blob)]
            return said(arguments["text"], more=[*media, types.AudioContent(data="c25k", mime_type="audio/wav")])
        return said("Out of paper.", is_error=True) if name.startswith("fail") else said("Done.")

    return Server(
        "test",
        get_tool_input_schema=SCHEMAS.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(bus),
    )


async def serve_stdio(folder, old):
    server = make(folder)
    async with stdio_server() as (reading, writing):
        if old:
            unknown = types.ErrorData(code=types.METHOD_NOT_FOUND, message="Method not found")
            probe = (await reading.receive()).message
            await writing.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=probe.id, error=unknown)))
        await server.run(
            reading, writing, server.create_initialization_options(NotificationOptions(tools_changed=True))
        )


if __name__ == "__main__":
    if "stubborn" in sys.argv:
        Path("pid").write_text(str(os.getpid()))
        threading.Thread(target=time.sleep, args=(60,)).start()
    anyio.run(serve_stdio, Path.cwd(), "old" in sys.argv)
