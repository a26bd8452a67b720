"""The Anthropic SDK, with Regogate's own client. Needs: regogate."""

import sys

from anthropic import Anthropic
from anthropic.types import MessageParam

from regogate.client import Client

messages: list[MessageParam] = [{"role": "user", "content": sys.argv[1]}]

with Anthropic() as claude, Client() as gateway:
    tools = gateway.tools("anthropic")
    for _ in range(20):
        reply = claude.messages.create(model="claude-sonnet-5-5", max_tokens=4096, tools=tools, messages=messages)
        if reply.stop_reason != "tool_use":
            print("".join(block.text for block in reply.content if block.type == "text"))
            break
        # A held call is waited for here, so the model reads only how it ended.
        results = [gateway.tool_result(block) for block in reply.content if block.type == "tool_use"]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    else:
        sys.exit("The model did not finish in 20 steps.")
