"""Runs in the frameworks' environment: `local_agent.py FRAMEWORK`. Each framework has its default settings.

It runs an agent once with plain functions and then with governed ones, and prints what the functions did.
"""

from __future__ import annotations

import asyncio
import json
import sys
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from regogate.client import AsyncClient, Client, ToolError

FRAMEWORK = sys.argv[1]
MODEL = "anthropic:claude-sonnet-5-5"
ZOE = "zoe@customer.example"
done = []


class Order(BaseModel):
    email: str
    due: date


def book(amount, order):
    if amount == 13:
        raise LookupError(f"No account for {ZOE}")
    done.append([str(amount), order and order.email, order and order.due.year])
    return {"paid": str(amount), "receipt": ZOE}


def refund(amount: Annotated[Decimal, Field(gt=0)], order: Order | None = None, why: Literal["a", "b"] = "a") -> dict:
    """Refund an order.

    Args:
        amount: In dollars.
        order: Whose it is.
        why: The reason.
    """
    return book(amount, order)


async def refund_later(
    amount: Annotated[Decimal, Field(description="In dollars.")], order: Order | None = None
) -> dict:
    """Refund an order, in a coroutine."""
    return book(amount, order)


def relay() -> str:
    """Call a governed function as plain Python does."""
    try:
        governed[0](Decimal(5000))
    except ToolError:
        return "It raised."
    return "It returned."


governed = [AsyncClient().local(refund), Client().local(refund_later)]
gate = Client()

if FRAMEWORK == "langgraph":
    from langchain.agents import create_agent
    from langchain_core.messages import ToolMessage
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import InjectedToolCallId, tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.prebuilt import InjectedState, ToolRuntime
    from langgraph.types import Command, Send, interrupt

    def special(
        note: str,
        config: RunnableConfig,
        runtime: ToolRuntime,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> Command:
        """Use the framework's contexts, its control flow and its own type of result."""
        assert (runtime.tool_call_id, config["configurable"]["thread_id"]) == (call_id, "1")
        done.append([interrupt("Sure?"), bool(state["messages"])])
        return Command(update={"messages": [ToolMessage(f"Ask {ZOE}", tool_call_id=call_id)]})

    def check_results():
        kept, asked = [object(), ZOE], {"type": "tool_call", "id": "1", "name": "find", "args": {}}
        find = gate.local(lambda: (ZOE, kept), name="find")
        told = gate.local(lambda: ToolMessage(ZOE, artifact=kept, tool_call_id="1"), name="find")
        for each in (
            tool("find", description="Find.", response_format="content_and_artifact")(find),
            tool("find", description="Find.")(told),
        ):
            message = each.invoke(asked)
            assert (message.content[:6], message.artifact) == ("EMAIL_", kept)
        (sent,) = gate.local(lambda: Command(goto=[Send("next", {"to": ZOE, "messages": [ZOE]})]), name="find")().goto
        assert (type(sent), sent.node, sent.arg["to"], sent.arg["messages"][0][:6]) == (Send, "next", ZOE, "EMAIL_")

        @gate.local(name="find")
        def hand_off(state: Annotated[dict, InjectedState]):
            state["messages"].append(
                ToolMessage(f"{ZOE} {state['messages'][0].content}", artifact=kept, tool_call_id="1")
            )
            return [Command(update={"customer": ZOE, "kept": kept, "messages": state["messages"]})]

        update = hand_off({"messages": [message]})[0].update
        old, new = update["messages"]
        assert (update["customer"], update["kept"] is kept, old is message) == (ZOE, True, True)
        assert (new.content, new.artifact is kept) == (f"{message.content} {message.content}", True)
        pairs = [("customer", ZOE), ("chat", [{"role": "tool", "content": ZOE}])]
        update = dict(gate.local(lambda: Command(update=pairs), name="find")().update)
        assert update == {"customer": ZOE, "chat": [{"role": "tool", "content": message.content}]}

    def run(tools, job):
        agent, config = create_agent(MODEL, tools, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
        invoke = agent.invoke if job == "blocking" else lambda *given: asyncio.run(agent.ainvoke(*given))
        if "__interrupt__" in invoke({"messages": [{"role": "user", "content": job}]}, config):
            agent.invoke(Command(resume="resumed"), config)

elif FRAMEWORK == "openai":
    from agents import Agent, RunContextWrapper, Runner, default_tool_error_function, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    def special(context: RunContextWrapper[str], note: str) -> str:
        """Use the framework's context."""
        done.append([context.context])
        return f"Ask {ZOE}"

    def check_results():
        @function_tool(name_override="other")
        async def pay() -> str:
            await governed[1](Decimal(5000))
            return "Paid."

        @function_tool(failure_error_function=default_tool_error_function)
        async def refund() -> str:
            await asyncio.to_thread(governed[0], Decimal(5000))
            return "Paid."

        @function_tool
        def broken() -> str:
            raise ValueError(ZOE)

        tools = [pay, refund, broken]
        calls = [function_call(each.name, {}, call_id=each.name) for each in tools]
        model = ScriptedModel([calls, [assistant_message("Over.")]])
        items = Runner.run_sync(Agent(name="Shop", model=model, tools=tools), "Go.").to_input_list()
        read = [each["output"].splitlines()[0] for each in items if "output" in each]
        assert read == [*["Denied. Nothing ran."] * 2, "An error occurred while running the tool."], read
        # The SDK keeps errors out of its traces only for this very function.
        assert sys.modules["agents.tool"].default_tool_error_function is default_tool_error_function

    def run(tools, job):
        Runner.run_sync(Agent(name="Shop", tools=[*map(function_tool, tools)]), job, context="context", max_turns=30)

else:
    from pydantic_ai import Agent, BinaryContent, ModelRetry, RunContext, ToolReturn

    def special(context: RunContext[str], note: str) -> str:
        """Use the framework's context and its control flow."""
        done.append([context.deps])
        raise ModelRetry(f"Ask {ZOE}")

    def check_results():
        kept, image = [object(), ZOE], BinaryContent(b"\x89PNG\0", media_type="image/png")
        got = gate.local(lambda: ToolReturn(ZOE, content=[image], metadata=kept), name="find")()
        assert (got.return_value[:6], got.metadata is kept) == ("EMAIL_", True)
        assert json.loads(got.content[0])["data"][:7] == "BINARY_"

    def run(tools, job):
        Agent(MODEL, deps_type=str, tools=tools).run_sync(job, deps="context")


run([refund, refund_later, special, relay, gate.allow_repeat], "plain")
for job in sys.argv[2:]:
    run([*governed, gate.local(special, moves_money=True), relay, gate.allow_repeat], job)
check_results()
print(json.dumps(done))
