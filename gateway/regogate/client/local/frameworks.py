"""What is known about agent frameworks. None is imported: a class is known by its package and its name."""

import sys
from functools import cache
from types import FrameType
from typing import Annotated, Any, get_args, get_origin

from regogate.client.errors import ToolError

_CONTEXTS = {
    "agents.RunContextWrapper",
    "pydantic_ai.RunContext",
    "langgraph.ToolRuntime",
    "langchain_core.BaseCallbackManager",
    "langchain_core.BaseRunManager",
}
_CONFIG, _INJECTED = "langchain_core.RunnableConfig", "langchain_core.InjectedToolArg"
_PAUSES = {"langgraph.GraphInterrupt", "pydantic_ai.ApprovalRequired"}
_SIGNALS = {
    "agents.AgentsException",
    "langchain_core.ToolException",
    "langgraph.GraphBubbleUp",
    "pydantic_ai.AgentRunError",
    "pydantic_ai.CallDeferred",
    "pydantic_ai.ModelRetry",
    "pydantic_ai.ToolFailed",
}
_SHOWN_TO_THE_MODEL = (
    ("langgraph.prebuilt.tool_node", "ToolInvocationError"),
    ("pydantic_ai.exceptions", "ToolFailed"),
)
"""The one error that each framework, as it comes, passes on to the model with no limit on how often."""


def is_context(value: Any) -> bool:
    """Whether a value is a framework's context, which a model can't make."""
    return bool(_names(type(value)) & _CONTEXTS)


def is_injected(hint: Any) -> bool:
    """Whether an annotation tells a framework to fill in the argument, and to keep it from the model."""
    if get_origin(hint) is not Annotated:
        return bool(_names(get_origin(hint) or hint) & {*_CONTEXTS, _CONFIG})
    inner, *marks = get_args(hint)
    return is_injected(inner) or any(_INJECTED in _names(each) | _names(type(each)) for each in marks)


def is_pause(error: BaseException) -> bool:
    """Whether the framework will ask a person, and then call the function again from its start."""
    return bool(_names(type(error)) & _PAUSES) or getattr(error, "_langgraph_invalid_resume", False) is True


def is_signal(error: BaseException) -> bool:
    """Whether an exception tells the framework what to do next, so that it must keep its type."""
    return not isinstance(error, ToolError) and bool(_names(type(error)) & _SIGNALS)


def for_frameworks(error: ToolError) -> ToolError:
    """Return the same error, as one that each framework in this process hands to the model."""
    found = (getattr(sys.modules.get(module), name, None) for module, name in _SHOWN_TO_THE_MODEL)
    return _with_bases(tuple(filter(None, found)))(error.message, error.answer, error.ran, error.original)


def wants_errors_returned(caller: FrameType | None, names: set[str]) -> bool:
    """Whether the caller is the OpenAI Agents SDK itself, which shows a model no exception's text.

    Code inside one of its tools is not: it would take the text for a result.
    """
    current_span = getattr(sys.modules.get("agents.tracing"), "get_current_span", None)
    tool = getattr(current_span and current_span(), "span_data", None)
    if caller is None or tool is None or tool.type != "function":
        return False
    module = caller.f_globals.get("__name__")
    # It runs a sync function in a thread, where only the span says which tool that is.
    return module == "agents.tool" or (module == "concurrent.futures.thread" and tool.name.rpartition(".")[2] in names)


@cache
def _with_bases(bases: tuple[type, ...]) -> type[ToolError]:
    return type(ToolError.__name__, (ToolError, *bases), {"__module__": ToolError.__module__}) if bases else ToolError


def _names(kind: Any) -> set[str]:
    classes = kind.__mro__ if isinstance(kind, type) else ()
    return {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in classes}
