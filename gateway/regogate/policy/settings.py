"""Reads a policy's data files, which OPA would misread in silence: it takes the last of two keys, and NO for false."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

from ruamel.yaml.scalarbool import ScalarBoolean

from regogate.config import YamlFile
from regogate.policy import shipped
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import Json

_NUMBER_AS_TEXT = re.compile(r"[$€£]?[0-9]+([,' \u00a0][0-9]{3})*(\.[0-9]+)?")


def read(path: Path) -> Json:
    """Return the file's data, or raise `SetupError`."""
    data = YamlFile(path).data
    if not isinstance(data, dict | list):
        raise SetupError(f"{path}: holds no `key: value` lines; fill it in, or delete it")
    try:
        return plain(data)
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from None


def read_unless_shipped(path: Path, name: str) -> Json:
    """Return what `read` does. The long lists that most folders keep as they are shipped are parsed only once."""
    ours = shipped.FOLDER / name
    with suppress(OSError):
        if path.stat().st_size == ours.stat().st_size and path.read_bytes() == (content := ours.read_bytes()):
            return plain(_read_once(ours, content))
    return read(path)


@cache
def _read_once(path: Path, _content: bytes) -> Json:
    return read(path)


def slips(value: Json) -> Iterator[str]:
    """Return a warning for each text that was likely meant as a number."""
    for key, member in value.items() if isinstance(value, dict) else ():
        if isinstance(member, str) and _NUMBER_AS_TEXT.fullmatch(member):
            yield f"`{key}` is the text {member!r}; for a number, write plain digits with no quotes"
        yield from slips(member)


def plain(value: Json) -> Json:
    """Return parsed YAML as JSON's own types, or raise `ValueError`."""
    if isinstance(value, dict):
        return {str(plain(key)): plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, str) and re.search(r"^\u00a0|[:-]\u00a0", value):
        raise ValueError(f"{value[:40]!a} holds a no-break space; type that line again")
    if isinstance(value, bool | ScalarBoolean):
        return bool(value)
    if isinstance(value, date):
        return value.isoformat()
    return (
        None if value is None else next((each(value) for each in (int, float) if isinstance(value, each)), str(value))
    )
