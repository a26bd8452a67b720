"""From what a model sent to the one action that policy judges and the executor runs.

A model's slip is mended only where the schema leaves a single reading. Messages name the argument
and what it should be, and never quote its value.
"""

from dataclasses import dataclass
from itertools import islice

from regogate.catalog import kinds
from regogate.catalog.shape import Form, Shape
from regogate.catalog.tools import Tool
from regogate.protocol import wire
from regogate.protocol.calls import Refusal
from regogate.protocol.wire import Json, JsonObject

Path = tuple[str | int, ...]

_MAX_PROBLEMS = 5
_EXACT_FLOATS = 2**53


@dataclass(frozen=True, slots=True)
class Action:
    """A tool with complete, canonical, valid arguments."""

    tool: Tool
    arguments: JsonObject
    values: list[JsonObject]
    """The arguments that have a kind or a role, as policy sees them."""


def prepare(tool: Tool, sent: Json, *, max_depth: int) -> Action:
    """Return the action that `sent` means, or raise `Refusal`."""
    reader = _Reader(max_depth)
    arguments = reader.read({} if sent is None else sent, tool.arguments, ())
    problems = reader.problems or [
        _problem(tuple(error.instance_path), error.message)
        for error in islice(tool.validator.iter_errors(arguments), _MAX_PROBLEMS)
    ]
    if problems:
        raise Refusal("invalid_arguments", f"{'; '.join(problems[:_MAX_PROBLEMS])}. Correct this and call again.")
    return Action(tool, arguments, reader.values)


def _problem(path: Path, text: str) -> str:
    return f"`{'.'.join(str(part)[:64] for part in path) or 'arguments'}`: {text[:300]}"


class _Reader:
    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self.problems: list[str] = []
        self.values: list[JsonObject] = []

    def read(self, value: Json, shape: Shape, path: Path) -> Json:
        if len(path) > self._max_depth:
            return self._refuse(path[:1], f"nested more than {self._max_depth} levels deep")
        value = _mended(value, shape)
        form = shape.form_for(value)
        if form is None:
            wanted = sorted({name for each in shape.forms for name in each.types})
            return self._refuse(path, f"must be of type {' or '.join(wanted)}" if wanted else "must be left out")
        if isinstance(value, dict):
            return self._object(value, form, path)
        if isinstance(value, list):
            return [self.read(item, form.item(index), (*path, index)) for index, item in enumerate(value)]
        return None if value is None else self._scalar(value, shape, path)

    def _object(self, sent: JsonObject, form: Form, path: Path) -> JsonObject:
        defaults = {name: shape.keyword("default") for name, shape in form.properties.items()}
        optional = form.properties.keys() - form.required
        members = {name: default for name, default in defaults.items() if default is not None and name in optional}
        for name, value in sent.items():
            # Null means "left out", unless it is a real choice that differs from the default.
            if value is not None or name not in optional or (name in members and form.properties[name].admits(None)):
                members[name] = value
        read = {}
        for name, value in members.items():
            if shape := form.member(name):
                read[name] = self.read(value, shape, (*path, name))
            else:
                self._refuse((*path, name), f"unknown argument (known: {', '.join(form.properties) or 'none'})")
        return read

    def _scalar(self, value: Json, shape: Shape, path: Path) -> Json:
        kind, role = next(iter(shape.kinds), None), shape.keyword("x-role")
        details: JsonObject = {}
        if kind:
            # A number is read as its digits, so that 167772161 is no way around the rules for an address.
            try:
                kind, text = kinds.canonical(shape.kinds, str(value))
            except ValueError as error:
                return self._refuse(path, str(error))
            value, details = text if isinstance(value, str) else value, kinds.details(kind, text)
        if kind or role:
            self.values.append({"path": list(path), "kind": kind, "value": value, "role": role, **details})
        return value

    def _refuse(self, path: Path, text: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(_problem(path, text))


def _mended(value: Json, shape: Shape) -> Json:
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS and shape.admits(0):
        return int(value)
    if isinstance(value, str) and not shape.admits(value):
        try:
            parsed = wire.loads(value.encode())
        except wire.BadJson:
            return value
        # "150.00" for a whole number of cents may mean dollars, so a decimal point is not dropped from text.
        if parsed is not None and shape.admits(parsed):
            return _mended(parsed, shape)
    return value
