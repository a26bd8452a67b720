"""What is known about agent frameworks. None is imported: a class is known by its package and its name."""

import copy
import sys
from collections.abc import Callable
from functools import cache, wraps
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
_FOR_THE_APPLICATION = {"langchain_core.ToolMessage": "artifact", "pydantic_ai.ToolReturn": "metadata"}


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


def fields_of(value: Any) -> dict[str, str] | None:
    """Return the attributes of a framework's value that is neither a model nor a dataclass."""
    return {"node": "node", "arg": "arg"} if "langgraph.Send" in _names(type(value)) else None


def takes_an_artifact(caller: FrameType | None) -> bool:
    """Whether the caller is a LangChain tool that keeps the second half of a result from the model."""
    if caller is None or not caller.f_globals.get("__name__", "").startswith("langchain_core.tools."):
        return False
    return getattr(caller.f_locals.get("self"), "response_format", None) == "content_and_artifact"


def for_the_model(result: Any, has_an_artifact: bool) -> tuple[Any, Callable[[Any], Any]]:
    """Return a result without the part that only the application reads, and a function that puts that part back."""
    if has_an_artifact and isinstance(result, tuple) and len(result) == 2:
        return result[0], lambda shown: (shown, result[1])
    name = next((_FOR_THE_APPLICATION[each] for each in _names(type(result)) & _FOR_THE_APPLICATION.keys()), None)
    if name is None or (kept := getattr(result, name)) is None:
        return result, lambda shown: shown

    def having(value: Any, part: Any) -> Any:
        if isinstance(value, type(result)):
            setattr(value := copy.copy(value), name, part)
        return value

    return having(result, None), lambda shown: having(shown, kept)


def for_frameworks(error: ToolError) -> ToolError:
    """Return the same error, as one that each framework in this process hands to the model."""
    _show_in_the_openai_sdk()
    found = (getattr(sys.modules.get(module), name, None) for module, name in _SHOWN_TO_THE_MODEL)
    return _with_bases(tuple(filter(None, found)))(error.message, error.answer, error.ran, error.original)


def _show_in_the_openai_sdk() -> None:
    """Its default handler shows a model no exception's text, so a `ToolError` is made the one exception to that.

    Returning the text instead would pass a refusal off as a result, to whatever code lies between.
    """
    module: Any = sys.modules.get("agents.tool")
    default = getattr(module, "default_tool_error_function", None)
    if default is None or hasattr(default, "shows_tool_errors"):
        return

    @wraps(default)
    def handle(ctx: Any, error: Exception) -> Any:
        return error.message if isinstance(error, ToolError) else default(ctx, error)

    vars(handle)["shows_tool_errors"] = True
    module.default_tool_error_function = handle


@cache
def _with_bases(bases: tuple[type, ...]) -> type[ToolError]:
    return type(ToolError.__name__, (ToolError, *bases), {"__module__": ToolError.__module__}) if bases else ToolError


def _names(kind: Any) -> set[str]:
    classes = kind.__mro__ if isinstance(kind, type) else ()
    return {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in classes}
