"""What is known about agent frameworks. None is imported: a class is known by its package and its name."""

import sys
from functools import cache, lru_cache
from types import FrameType, FunctionType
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
    return bool(names_of(type(value)) & _CONTEXTS)


def is_injected(hint: Any) -> bool:
    """Whether an annotation tells a framework to fill in the argument, and to keep it from the model."""
    if get_origin(hint) is not Annotated:
        return bool(names_of(get_origin(hint) or hint) & {*_CONTEXTS, _CONFIG})
    inner, *marks = get_args(hint)
    return is_injected(inner) or any(_INJECTED in names_of(each) | names_of(type(each)) for each in marks)


def state_in(value: Any, hint: Any) -> Any:
    """Return what an injected argument has of a graph's state. `InjectedState("key")` gives only one member."""
    if is_context(value):
        return getattr(value, "state", None)
    key = next((each.field for each in get_args(hint) if "langgraph.InjectedState" in names_of(type(each))), None)
    return {key: value} if key else value


def is_pause(error: BaseException) -> bool:
    """Whether the framework will ask a person, and then call the function again from its start."""
    return bool(names_of(type(error)) & _PAUSES) or getattr(error, "_langgraph_invalid_resume", False) is True


def is_signal(error: BaseException) -> bool:
    """Whether an exception tells the framework what to do next, so that it must keep its type."""
    return not isinstance(error, ToolError) and bool(names_of(type(error)) & _SIGNALS)


def takes_an_artifact(caller: FrameType | None) -> bool:
    """Whether the caller is a LangChain tool that keeps the second half of a result from the model."""
    if caller is None or not caller.f_globals.get("__name__", "").startswith("langchain_core.tools."):
        return False
    return getattr(caller.f_locals.get("self"), "response_format", None) == "content_and_artifact"


def for_frameworks(error: ToolError) -> ToolError:
    """Return the same error, as one that each framework in this process hands to the model."""
    _show_in_the_openai_sdk()
    found = (getattr(sys.modules.get(module), name, None) for module, name in _SHOWN_TO_THE_MODEL)
    return _with_bases(tuple(filter(None, found)))(error.message, error.answer, error.ran, error.original)


def _show_in_the_openai_sdk() -> None:
    """Its default handler shows a model no exception's text, so a `ToolError` is made the one exception to that.

    Returning the text instead would pass a refusal off as a result, to whatever code lies between. The function is
    changed in place: the SDK keeps errors out of its traces only while it knows that function by its identity.
    """
    default = getattr(sys.modules.get("agents.tool"), "default_tool_error_function", None)
    if not isinstance(default, FunctionType) or default.__closure__:  # Someone else has wrapped it.
        return
    original = FunctionType(default.__code__, default.__globals__)

    def handle(ctx: Any, error: Exception, *, ours: type[ToolError] = ToolError, otherwise: Any = original) -> Any:
        return error.message if isinstance(error, ours) else otherwise(ctx, error)

    if original.__code__ is not handle.__code__:
        default.__kwdefaults__, default.__code__ = handle.__kwdefaults__, handle.__code__


@cache
def _with_bases(bases: tuple[type, ...]) -> type[ToolError]:
    return type(ToolError.__name__, (ToolError, *bases), {"__module__": ToolError.__module__}) if bases else ToolError


def names_of(kind: Any) -> frozenset[str]:
    """Return the names of a class and its bases, such as `langgraph.Command`."""
    return _names_in(kind.__mro__ if isinstance(kind, type) else ())


@lru_cache(maxsize=1024)
def _names_in(classes: tuple[type, ...]) -> frozenset[str]:
    return frozenset(f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in classes)
