"""What a framework would show a model of an object, where that is more than its fields."""

import inspect
from functools import cache
from typing import Any

from pydantic_core import to_jsonable_python

from regogate.protocol.wire import Json, JsonObject, spaced

_SHOW_ONLY_FIELDS = {"builtins", "pydantic", "pydantic_ai", "langchain_core", "langgraph", "agents"}
_MEDIA = ("image", "image_url", "audio", "video", "file", "document")
_MEDIA_DATA = ("base64", "data", "image_url", "file_data", "source", "url")


def of_record(value: Any) -> JsonObject:
    """Return what a model's or a dataclass's own `__str__`, `__repr__` and serializers make of it."""
    kind: type = type(value)
    views = _texts(value) if _writes_its_own_text(kind) else {}
    decorators = getattr(kind, "__pydantic_decorators__", None)
    serializers = (decorators.model_serializers | decorators.field_serializers).values() if decorators else ()
    if any(_is_the_users(each.func) for each in serializers):
        views["__json__"] = to_jsonable_python(value, inf_nan_mode="null", fallback=str)
    return views


def of_object(value: Any) -> JsonObject:
    """Return the texts of any other object, or nothing if they only say where it is in memory."""
    kind: Any = type(value)
    return {} if (kind.__str__, kind.__repr__) == (object.__str__, object.__repr__) else _texts(value)


def for_hidden_media(sent: Json, new: Json) -> Json:
    """Return text in place of a content block whose data is now a token, which no model API would take. Else None."""
    if not (isinstance(sent, dict) and isinstance(new, dict)):
        return None
    is_block, is_pydantic_ais = sent.get("type") in _MEDIA, sent.get("kind") == "binary" and "media_type" in sent
    changed = (new.get(key) for key in _MEDIA_DATA if new.get(key) != sent.get(key))
    if not ((is_block or is_pydantic_ais) and any("BINARY_" in spaced(each) for each in changed)):
        return None
    return {"type": "text", "text": spaced(new)} if is_block else spaced(new)


def _texts(value: Any) -> JsonObject:
    text, nested = str(value), repr(value)
    return {"__str__": text} | ({} if nested == text else {"__repr__": nested})


def _is_the_users(defined: Any) -> bool:
    return str(defined.__module__).partition(".")[0] not in _SHOW_ONLY_FIELDS


@cache
def _writes_its_own_text(kind: type) -> bool:
    return any(
        # `dataclasses` writes a `__repr__` into the class itself.
        "__create_fn__" not in getattr(inspect.unwrap(method), "__qualname__", "")
        for each in kind.__mro__
        if _is_the_users(each)
        for name in ("__str__", "__repr__", "__repr_args__")
        if (method := vars(each).get(name))
    )
