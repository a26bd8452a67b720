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
    from langchain_core.tools import InjectedToolCallId
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.prebuilt import InjectedState, ToolRuntime
    from langgraph.types import Command, interrupt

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

    def run(tools, job):
        agent, config = create_agent(MODEL, tools, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
        invoke = agent.invoke if job == "blocking" else lambda *given: asyncio.run(agent.ainvoke(*given))
        if "__interrupt__" in invoke({"messages": [{"role": "user", "content": job}]}, config):
            agent.invoke(Command(resume="resumed"), config)

elif FRAMEWORK == "openai":
    from agents import Agent, RunContextWrapper, Runner, function_tool

    def special(context: RunContextWrapper[str], note: str) -> str:
        """Use the framework's context."""
        done.append([context.context])
        return f"Ask {ZOE}"

    def run(tools, job):
        Runner.run_sync(Agent(name="Shop", tools=[*map(function_tool, tools)]), job, context="context", max_turns=30)

else:
    from pydantic_ai import Agent, ModelRetry, RunContext

    def special(context: RunContext[str], note: str) -> str:
        """Use the framework's context and its control flow."""
        done.append([context.deps])
        raise ModelRetry(f"Ask {ZOE}")

    def run(tools, job):
        Agent(MODEL, deps_type=str, tools=tools).run_sync(job, deps="context")


run([refund, refund_later, special, relay], "plain")
for job in sys.argv[2:]:
    run([*governed, gate.local(special), relay], job)
print(json.dumps(done))
