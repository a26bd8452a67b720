"""The folder of configs, and the executor's notes beside each one."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from regogate.executor import Failed
from regogate.protocol.files import replacing
from regogate_agents.wireguard.config import Config

INTERFACE = r"[A-Za-z0-9_][A-Za-z0-9_=+.-]{0,14}"
"""What wg-quick takes for a name, less what a program could take for an option."""


class Mark(BaseModel):
    """What one call set out to do. It is saved before the change, and holds no secret."""

    peer: str | None
    """The public key of the peer that changes, or None for the interface itself."""
    routes: list[str]
    before: tuple[str, str]
    after: tuple[str, str]
    """Like `before`, a fingerprint of the file and one of the device."""
    confirmed: bool = False


class Notes(BaseModel):
    """Kept apart from the config, because `SaveConfig` drops every comment."""

    names: dict[str, str] = {}
    calls: dict[str, Mark] = {}


@dataclass(frozen=True)
class Folder:
    """Its methods raise `Failed` if they can't read, and `OSError` if they can't write."""

    path: Path

    def interfaces(self) -> list[str]:
        """Return the names of the interfaces that have a config."""
        try:
            files = sorted(self.path.iterdir())
        except OSError as error:
            raise Failed(f"The config folder can't be read: {error.strerror}.", code="backend_unreachable") from None
        return [each.stem for each in files if re.fullmatch(rf"{INTERFACE}\.conf", each.name)]

    def config_path(self, interface: str) -> Path:
        """Return where the config of `interface` is, or would be."""
        return self.path.absolute() / f"{interface}.conf"

    def config(self, interface: str) -> Config | None:
        """Return its config, if it has one."""
        data = _read(self.config_path(interface))
        return None if data is None else Config(interface, data.decode(errors="surrogateescape"))

    def swap(self, interface: str, old: Config | None, new: Config | None) -> None:
        """Put `new` in place of `old`, unless somebody has edited the file since. None is no file."""
        path = self.config_path(interface)
        if _read(path) != (old and _encoded(old)):
            raise Failed(f"Somebody else is editing the config of {interface}. Try again.", code="config_changed")
        if new:
            _write(path, _encoded(new))
        else:
            path.unlink()

    def notes(self, interface: str) -> Notes:
        """Return its notes, which are empty until the first change."""
        try:
            return Notes.model_validate_json(_read(self._notes_path(interface)) or "{}")
        except ValidationError:
            message = (
                f"The executor's notes on {interface} are damaged. Tell the user to have them restored or deleted."
            )
            raise Failed(message, code="config_invalid") from None

    def save_notes(self, interface: str, notes: Notes) -> None:
        """Replace its notes."""
        _write(self._notes_path(interface), notes.model_dump_json(indent=1).encode())

    def _notes_path(self, interface: str) -> Path:
        return self.path / f"{interface}.regogate.json"


def _encoded(config: Config) -> bytes:
    return config.text.encode(errors="surrogateescape")


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failed(f"`{path.name}` can't be read: {error.strerror}.", code="backend_unreachable") from None


def _write(path: Path, data: bytes) -> None:
    with replacing(path.resolve()) as file:  # A link stays a link.
        file.write(data)
