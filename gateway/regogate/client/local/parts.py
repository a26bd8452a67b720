"""Takes out of a result what a model reads. An artifact or a graph's state is for code, and gets no tokens."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from regogate.client.local.frameworks import names_of

_FOR_THE_APPLICATION = {"langchain_core.ToolMessage": "artifact", "pydantic_ai.ToolReturn": "metadata"}
_WITH_STATE = {"langgraph.Command": ("update", "goto"), "langgraph.Send": ("arg",)}

_CONVERSATION = "messages"

History = dict[tuple[int, str], tuple[Any, str]]
"""The messages that a function was given, by their identity and their key in the state, with their text then."""
_Restore = Callable[[Any], Any]


def history_in(states: Iterable[Any]) -> History:
    """Return the messages in a graph's states."""
    (walk := _Walk({})).split([*states], is_read=False)
    return {(id(each), key): (each, _text(each)) for each, key in walk.messages}


def for_the_model(result: Any, has_an_artifact: bool, history: History) -> tuple[Any, _Restore]:
    """Return what a model would read of a result, and a function that puts another form of that in its place."""
    if has_an_artifact and isinstance(result, tuple) and len(result) == 2:
        return result[0], lambda shown: (shown, result[1])
    kinds = {*map(type, result)} if isinstance(result, list) else {type(result)}
    if all(names_of(each).isdisjoint({*_FOR_THE_APPLICATION, *_WITH_STATE}) for each in kinds):
        return result, lambda shown: shown
    restore = (walk := _Walk(history)).split(result, is_read=True)
    # The key is text, so a result with no message in it counts as untrusted too.
    parts = {"messages": [_having(each, each, lambda _: None) for each, _ in walk.messages]}
    return parts, lambda shown: restore(*shown.values()) if restore else result


class _Walk:
    """Gathers the messages in a value, but for those that the model has already or that stay where they were."""

    def __init__(self, history: History) -> None:
        self.messages: list[tuple[Any, str]] = []
        self._history = history
        self._seen: dict[tuple[int, bool, str], tuple[Any, _Restore | None]] = {}

    def split(self, value: Any, *, is_read: bool, under: str = "") -> _Restore | None:
        """Return a function from new `messages` to a copy of `value` with those, or None if it has none.

        `under` is the state's top-level key that leads to it.
        """
        if (key := (id(value), is_read, under)) not in self._seen:
            self._seen[key] = value, None  # It may hold itself.
            self._seen[key] = value, self._split(value, is_read, under)
        return self._seen[key][1]

    def _split(self, value: Any, is_read: bool, under: str) -> _Restore | None:
        names = names_of(type(value))
        has_state = not names.isdisjoint(_WITH_STATE)
        is_read &= not has_state
        if _is_a_message(value) or (is_read and not isinstance(value, list) and "langgraph.Overwrite" not in names):
            before = self._history.get((id(value), under)) or self._history.get((id(value), _CONVERSATION))
            if before and before[1] == _text(value):
                return None
            place = len(self.messages)
            self.messages.append((value, under))
            return lambda shown: _having(shown[place], value, lambda name: getattr(value, name))
        found: dict[Any, _Restore] = {}
        for key, name, member in _members(value):
            top = "" if has_state else under or name
            if restore := self.split(member, is_read=is_read or name.endswith("messages"), under=top):
                found[key] = restore
        return (lambda shown: _changed(value, {key: each(shown) for key, each in found.items()})) if found else None


def _is_a_message(value: Any) -> bool:
    is_plain = isinstance(value, Mapping) and "role" in value and "content" in value
    return is_plain or "langchain_core.BaseMessage" in names_of(type(value))


def _text(message: Any) -> str:
    return str(getattr(message, "content", message))


def _members(value: Any) -> Iterable[tuple[Any, str, Any]]:
    """Return each member with its key and its name. An update may be a list of pairs."""
    if isinstance(value, Mapping):
        return [(key, str(key), member) for key, member in value.items()]
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        return [(1, value[0], value[1])]
    if isinstance(value, list | tuple):
        return [(place, "", item) for place, item in enumerate(value)]
    names: Iterable[str] = ("messages",)
    if known := names_of(type(value)) & _WITH_STATE.keys():
        names = _WITH_STATE[min(known)]
    elif isinstance(value, BaseModel):
        names = type(value).model_fields
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    return [(name, name, getattr(value, name)) for name in names if name in dir(value)]


def _changed(value: Any, changes: dict[Any, Any]) -> Any:
    if isinstance(value, Mapping):
        return {**value, **changes}
    if isinstance(value, list | tuple):
        make: Any = getattr(value, "_make", type(value))  # A named tuple has its own.
        return make([changes.get(place, item) for place, item in enumerate(value)])
    changed = copy.copy(value)
    for name, member in changes.items():
        object.__setattr__(changed, name, member)  # It may be frozen.
    return changed


def _having(message: Any, original: Any, part: Callable[[str], Any]) -> Any:
    """Return a message with another value in the field that only the application reads."""
    kinds = names_of(type(original)) & names_of(type(message)) & _FOR_THE_APPLICATION.keys()
    return (
        _changed(message, {name: part(name) for name in map(_FOR_THE_APPLICATION.__getitem__, kinds)})
        if kinds
        else message
    )
