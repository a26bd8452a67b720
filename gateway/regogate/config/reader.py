"""Reads a YAML file into a model. Each mistake is reported with its file, line, key and fix."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from regogate.protocol.errors import SetupError

Model = TypeVar("Model", bound=BaseModel)
Key = Sequence[str | int]

MAX_BYTES = 4 * 2**20

_FIXES = {
    "missing": "this key is required; add it",
    "list_type": "must be a list, such as [one, two]",
    "frozen_set_type": "must be a list, such as [one, two]",
    "dict_type": "must be a section of indented `key: value` lines",
    "model_type": "must be a section of indented `key: value` lines",
    "string_type": "must be text; put it in quotes",
    "path_type": "must be the path of a file or folder",
    "int_parsing": "must be a whole number, with no unit or separators",
    "float_parsing": "must be a number such as 2.5, with no unit",
}


class YamlFile:
    """A parsed file that remembers where each key stood."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.stat().st_size > MAX_BYTES:
                raise SetupError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
            # Given bytes, the parser itself honours a UTF-8 or UTF-16 byte order mark.
            self.data = YAML().load(path.read_bytes())
        except OSError as error:
            raise SetupError(f"{path}: {error.strerror}") from None
        except ReaderError as error:
            raise SetupError(f"{path}: unreadable character at byte {error.position}; save it as UTF-8") from None
        except MarkedYAMLError as error:
            raise SetupError(f"{path}:{error.problem_mark.line + 1}: {_syntax_fix(error)}") from None
        except (YAMLError, ValueError, RecursionError) as error:
            raise SetupError(f"{path}: not valid YAML: {error}") from None

    def parse(self, model: type[Model], at: Key = ()) -> Model:
        """Return the section `at` as `model`, or raise `SetupError`. Paths count from the file's folder."""
        section = self.data
        for part in at:
            section = (section or {}).get(part)
        try:
            return model.model_validate({} if section is None else section, context=self.path.absolute().parent)
        except ValidationError as error:
            lines = [self.locate([*at, *each["loc"]], _fix(model, each)) for each in error.errors()[:20]]
            raise SetupError("\n".join(lines)) from None

    def line_of(self, key: Key) -> int:
        """Return the line of `key`, or of as much of it as the file has."""
        node, line = self.data, 0
        for part in key:
            try:
                node, line = node[part], node.lc.data[part][0]
            except (LookupError, TypeError, AttributeError):
                break
        return line + 1

    def locate(self, key: Key, problem: str) -> str:
        """Return `problem` with the file, line and key in front of it."""
        key = [part for part in key if part != "[key]"]
        name = ".".join(ascii(str(part))[1:-1] for part in key)
        return f"{self.path}:{self.line_of(key)}: {name + ': ' if name else ''}{problem}"


def _syntax_fix(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    if isinstance(error, DuplicateKeyError):
        return f"{problem.partition(' with value')[0]}; keep one of the two"
    if "\\t" in problem:
        return "YAML does not allow tabs; indent with spaces"
    if "escape" in problem:
        return "a backslash in double quotes starts an escape; use / in paths"
    return f"not valid YAML ({problem}); check the indentation, colons and quotes here and on the line above"


def _fix(model: type[BaseModel], error: ErrorDetails) -> str:
    if error["type"] != "extra_forbidden":
        if isinstance(error["input"], str) and "\u00a0" in error["input"]:
            return "holds a no-break space, which YAML does not take for a space; type these lines again"
        return _FIXES.get(error["type"]) or error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    for part in error["loc"][:-1]:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    typed, known = str(error["loc"][-1]), list(model.model_fields)
    if not typed.isprintable():
        return "the key holds an invisible character, such as a no-break space; type the line again"
    if close := difflib.get_close_matches(typed.lower(), known, n=1):
        return f"unknown key; did you mean `{close[0]}`?"
    return f"unknown key; remove it, or use one of: {', '.join(known)}" if known else "unknown key; remove it"


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
