"""The key that signs webhook notices, in the form that Standard Webhooks libraries take."""

import base64
import secrets
from pathlib import Path

from regogate.protocol import utf8
from regogate.protocol.errors import SetupError
from regogate.runtime.files import write_atomically

FILE_NAME = "webhook.key"
_PREFIX = "whsec_"


def create(folder: Path) -> None:
    """Make a new key."""
    write_atomically(folder / FILE_NAME, _PREFIX.encode() + base64.b64encode(secrets.token_bytes(32)) + b"\n")


def load(folder: Path) -> bytes:
    """Return the key, or raise `SetupError`."""
    path = folder / FILE_NAME
    text = utf8.read(path) if path.exists() else ""
    try:
        key = base64.b64decode(text.strip().removeprefix(_PREFIX), validate=True)
    except ValueError:
        key = b""
    if len(key) < 24:
        raise SetupError(
            f"{path} must hold {_PREFIX} and 24 or more bytes in base64; `regogate keys generate` makes one"
        )
    return key
