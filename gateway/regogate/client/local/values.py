"""Python values as JSON, and back again after the gateway has changed a part of that JSON.

Values are read by their attributes and not by their serializers, which may hide or reword what a function will use.
A result is also read as it shows itself, since that is what a model gets.
"""

import base64
import copy
import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import AnyUrl, BaseModel, NameEmail, RootModel, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from regogate.client.local import views
from regogate.protocol.wire import Json, Number, spaced

_LISTS = (list, tuple, Set, deque)
_PLAIN = (type(None), bool, int, float, str)


class Unfit(Exception):
    """A value can't be made JSON, or JSON can't be made that value's type. The message holds no value."""


@dataclasses.dataclass(frozen=True)
class Codec:
    """An argument must be exactly what was judged. A result need only show no more than the gateway returned."""

    for_results: bool

    def encode(self, value: Any) -> Json:
        """Return `value` as JSON, and leave it as it is."""
        try:
            return self._encode(value)
        except RecursionError:
            raise Unfit("a value that holds itself, or is nested too deeply") from None

    def rebuild(self, value: Any, sent: Json, new: Json) -> Any:
        """Return what is to `new` as `value` is to `sent`. Its unchanged parts are the very same objects."""
        if sent == new:
            return value
        try:
            return self._rebuild(value, sent, new)
        except Exception as error:  # A constructor may raise anything.
            if self.for_results:
                return new
            raise Unfit(f"a `{type(value).__name__}`") from error

    def _encode(self, value: Any) -> Json:
        if isinstance(value, Enum):
            return self._encode(value.value)
        if isinstance(value, RootModel):
            return self._encode(value.root)
        if (fields := self._fields(value)) is not None:
            members = {key: self._encode(getattr(value, name)) for key, name in fields.items()}
            return members | views.of_record(value) if self.for_results else members
        if isinstance(value, Mapping):
            members = {self._key(key): self._encode(member) for key, member in value.items()}
            if len(members) < len(value):
                raise Unfit("two keys that are the same as text")
            return members
        if isinstance(value, _LISTS):
            return [self._encode(item) for item in self._items(value)]
        return self._scalar(value)

    def _scalar(self, value: Any) -> Json:
        if isinstance(value, SecretStr | SecretBytes):
            return str(value) if self.for_results else self._scalar(value.get_secret_value())
        if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
            if self.for_results:
                return None
            raise Unfit("a number that is not finite")
        if isinstance(value, Decimal):
            return int(value) if value.as_tuple().exponent == 0 else Number(str(value))
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, bytes | bytearray):
            if self.for_results and _is_binary(value):  # A token in the midst of an image would spoil it.
                return f"data:application/octet-stream;base64,{base64.b64encode(value).decode()}"
            return value.decode(_encoding(value))
        if isinstance(value, AnyUrl | NameEmail):
            return str(value)
        if not isinstance(value, Iterator):  # Reading one would use it up.
            with suppress(ValueError, TypeError):
                if isinstance(text := to_jsonable_python(value), str):  # Dates, paths, UUIDs, IP addresses.
                    return text
            if self.for_results and (texts := views.of_object(value)):
                return texts
        raise Unfit(f"a `{type(value).__name__}`")

    def _key(self, key: Any) -> str:
        return encoded if isinstance(encoded := self._encode(key), str) else spaced(encoded)

    def _items(self, value: Any) -> list[Any]:
        # A set has the same order in every process, so that a held call is recognised again.
        return sorted(value, key=self._key) if isinstance(value, Set) else list(value)

    def _fields(self, value: Any) -> dict[str, str] | None:
        """Return a model's or a dataclass's attributes, by their names in its schema."""
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {field.name: field.name for field in dataclasses.fields(value)}
        if not isinstance(value, BaseModel):
            return None
        fields = {name: name for name in type(value).model_computed_fields if self.for_results}
        for name, field in type(value).model_fields.items():
            if not (self.for_results and field.exclude and not field.repr):
                fields[field.validation_alias if isinstance(field.validation_alias, str) else name] = name
        if fields.keys() & (extra := value.model_extra or {}).keys():
            raise Unfit("an extra field with the name of a declared one")
        return fields | {name: name for name in extra}

    def _rebuild(self, value: Any, sent: Json, new: Json) -> Any:
        if sent == new or (self.for_results and isinstance(value, SecretStr | SecretBytes)):  # That shows only stars.
            return value
        if isinstance(sent, dict | list) and type(new) is not type(sent):
            raise Unfit("another shape")
        if self.for_results and (block := views.for_hidden_media(sent, new)):
            return block
        if isinstance(value, RootModel):
            return value.model_copy(update={"root": self._rebuild(value.root, sent, new)})
        if (fields := self._fields(value)) is not None:
            return self._record(value, fields, sent, _with_nulls(sent, new))
        if isinstance(value, Mapping):
            return self._mapping(value, sent, _with_nulls(sent, new))
        if isinstance(value, _LISTS):
            items = [self.rebuild(*each) for each in zip(self._items(value), sent, new, strict=True)]
            make: Any = getattr(value, "_make", type(value))  # A named tuple has its own.
            return make(items)
        if isinstance(sent, dict):  # An object that is known only by its texts.
            return new["__str__"]
        if type(value) in _PLAIN and (type(new) is type(value) or not self.for_results):
            return new
        if isinstance(value, bytes | bytearray):
            if self.for_results and _is_binary(value):
                raise Unfit("binary data")
            return self._checked(type(value)(new.encode(_encoding(value))), new)
        return self._checked(type(value)(spaced(new) if isinstance(value, Decimal) else new), new)

    def _record(self, value: Any, fields: dict[str, str], sent: Json, new: Json) -> Any:
        """No validator runs a second time, since one could change what was judged."""
        if new.keys() != sent.keys():
            raise Unfit("other fields")
        computed = type(value).model_computed_fields if isinstance(value, BaseModel) else {}
        changes = {
            name: self._rebuild(getattr(value, name), sent[key], new[key])
            for key, name in fields.items()
            if name not in computed and sent[key] != new[key]
        }
        if isinstance(value, BaseModel):
            changed = value.model_copy(update=changes)
            for name in computed:  # One may be cached, or come from a private attribute.
                self._checked(getattr(changed, name), new[name])
        else:
            changed = copy.copy(value)
            for name, member in changes.items():
                object.__setattr__(changed, name, member)  # It may be frozen.
        hidden = [key for key in sent if key not in fields and sent[key] != new[key]]
        if hidden and any(views.of_record(changed).get(key) != new[key] for key in hidden):
            raise Unfit("a value that is in none of its fields")
        return changed

    def _mapping(self, value: Mapping[Any, Any], sent: Json, new: Json) -> Any:
        renamed = dict(zip((key for key in sent if key not in new), (k for k in new if k not in sent), strict=True))
        changed = copy.copy(value) if isinstance(value, dict) else {}
        changed.clear()
        for (key, member), old in zip(value.items(), sent, strict=True):
            name = renamed.get(old, old)
            changed[self.rebuild(key, old, name)] = self.rebuild(member, sent[old], new[name])
        return changed

    def _checked(self, value: Any, new: Json) -> Any:
        if self._encode(value) != new:
            raise Unfit(f"a `{type(value).__name__}`")
        return value


ARGUMENTS, RESULTS = Codec(for_results=False), Codec(for_results=True)


def _is_binary(data: bytes | bytearray) -> bool:
    """As git tells it. That takes in UTF-16, in which detection would find nothing."""
    return 0 in data


def _encoding(data: bytes | bytearray) -> str:
    """Not base64, in which neither policy nor detection would see the text among the bytes."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def _with_nulls(sent: Json, new: Json) -> Json:
    """Put back the nulls that the gateway took to mean an argument that is left out."""
    if isinstance(sent, dict) and isinstance(new, dict) and len(new) < len(sent):
        return {key: None for key, member in sent.items() if member is None} | new
    return new
