"""The file of API keys. It holds only their hashes."""

import hashlib
import io
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints
from ruamel.yaml import YAML

from regogate.config import YamlFile
from regogate.config.fields import Name, Section
from regogate.protocol.errors import RegogateError
from regogate.runtime.files import editing, write_atomically

_HEADER = b"# Hashes of API keys. Change this file with `regogate keys`; a running gateway follows it.\n"


class ApiKey(Section):
    """One key of a principal or an operator."""

    owner: Name
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    created: datetime | None = None

    @property
    def id(self) -> str:
        """A short name for the key that gives nothing away."""
        return self.sha256[:12]


class _KeysFile(Section):
    keys: list[ApiKey] = Field(default_factory=list)


def fingerprint(key: str) -> str:
    """Return the hash by which `key` is stored. Keys hold 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def load(path: Path) -> list[ApiKey]:
    """Return the keys on file, of which there are none if the file is missing."""
    return YamlFile(path).parse(_KeysFile).keys if path.exists() else []


def add(path: Path, owner: str) -> str:
    """Make a key for `owner`, and return it. This is the only time that it is known."""
    key = f"rgk_{secrets.token_hex(32)}"
    entry = ApiKey(owner=owner, sha256=fingerprint(key), created=datetime.now(UTC).replace(microsecond=0))
    with editing(path):
        _save(path, [*load(path), entry])
    return key


def revoke(path: Path, id_or_owner: str) -> list[ApiKey]:
    """Remove one key, or all of an owner's, and return them."""
    with editing(path):
        keys = load(path)
        gone = [key for key in keys if id_or_owner in (key.id, key.owner)]
        if not gone:
            raise RegogateError(f"no key has the id or owner {id_or_owner!r}; `regogate keys list` shows them")
        _save(path, [key for key in keys if key not in gone])
    return gone


def _save(path: Path, keys: list[ApiKey]) -> None:
    text = io.BytesIO()
    YAML().dump(_KeysFile(keys=keys).model_dump(mode="json"), text)
    write_atomically(path, _HEADER + text.getvalue(), mode=0o644)
