"""Runs in the frameworks' environment: a whole LangGraph run, with a scripted stand-in for the model."""

import json
from typing import Annotated

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt

from regogate.client import Client

ZOE, ANN, BOB = "zoe@customer.example", "ann@customer.example", "bob@customer.example"
# Shaped like the model APIs' own, which look much like keys.
IDS = ["toolu_01A09q90qw90lq917835lq9X", "call_Xq8Zr3LmT0vB7nKp2WdYh5Gs", "call_9fJ2kLx7QwErT4yUi8OpAs3D"]
gate, read, mailed = Client(), [], []


class State(MessagesState):
    customer: str
    manager: str
    inbox: list


def reply(runtime, text):
    return ToolMessage(text, tool_call_id=runtime.tool_call_id)


@gate.local
def find(runtime: ToolRuntime) -> Command:
    """Keep a value in the state, and hand the whole state back."""
    messages = [*runtime.state["messages"], reply(runtime, f"Found {ZOE}.")]
    return Command(update=runtime.state | {"customer": ZOE, "messages": messages})


@gate.local
def mail(customer: Annotated[str, InjectedState("customer")]) -> str:
    """Use that value, after a pause."""
    interrupt("Sure?")
    mailed.append(customer)
    return f"Mailed {customer}."


@gate.local
def open_inbox(runtime: ToolRuntime, inbox: Annotated[list, InjectedState("inbox")]) -> Command:
    """Show the model messages that the state had, and the model had not."""
    return Command(update={"messages": [reply(runtime, "Opened."), *inbox]})


@gate.local
def delegate(runtime: ToolRuntime) -> str:
    """Run a graph whose command for its parent comes as an exception."""
    update = {"manager": BOB, "messages": [reply(runtime, f"Ask {BOB}.")]}
    inner = StateGraph(State).add_node("up", lambda _: Command(graph=Command.PARENT, update=update))
    return inner.add_edge(START, "up").compile().invoke({"messages": []})


tools = [find, mail, open_inbox, delegate]


def model(state):
    read.append([each.content for each in state["messages"]])
    step = len(read) - 1
    calls = [{"name": each.__name__, "args": {}, "id": f"{IDS[step % 3]}{step}"} for each in tools[step : step + 1]]
    return {"messages": [AIMessage("", tool_calls=calls)]}


graph = StateGraph(State).add_node(model).add_node("tools", ToolNode(tools))
graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
agent, config = graph.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
agent.invoke({"messages": [("user", "Go.")], "inbox": [{"role": "user", "content": f"I am {ANN}."}]}, config)
state = agent.invoke(Command(resume=True), config)
asked = [call["id"] for each in state["messages"] for call in getattr(each, "tool_calls", ())]
assert asked == [each.tool_call_id for each in state.pop("messages") if isinstance(each, ToolMessage)]
print(json.dumps({"read": read, "mailed": mailed, "state": state}))
