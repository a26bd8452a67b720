"""The file of pinned manifests: the tool definitions that someone has reviewed."""

import json
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from regogate.protocol import utf8, wire
from regogate.protocol.errors import SetupError
from regogate.protocol.manifest import Manifest
from regogate.runtime.files import write_atomically


class _PinsFile(wire.Message):
    version: Literal[1] = 1
    executors: dict[str, Manifest]


def load(path: Path) -> dict[str, Manifest]:
    """Return each executor's pinned manifest, of which there are none if the file is missing."""
    if not path.exists():
        return {}
    try:
        pinned = wire.loads(utf8.read(path).encode())
        return _PinsFile.model_validate(wire.with_floats(pinned)).executors
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except wire.BadJson as error:
        problem = str(error)
    raise SetupError(f"{path}: {problem}. Restore the file, or delete it and run `regogate tools pin`")


def save(path: Path, manifests: dict[str, Manifest]) -> None:
    """Write the file, escaping all but ASCII so that a reviewer sees invisible characters."""
    text = json.dumps(_PinsFile(executors=dict(sorted(manifests.items()))).model_dump(), indent=2)
    write_atomically(path, text.encode() + b"\n", mode=0o644)
