"""What one event leaves for later ones, as small private files. None holds an argument, a prompt or a result.

open.SESSION.CALL.PERMIT   a permit whose outcome is still to come
owed.RANDOM                a report that is under way, if it is locked, or else that failed
wrote.TEXT                 a prompt that the model wrote
"""

import fcntl
import json
import os
import time
from _blake2 import blake2b
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from regogate.edges.hooks import Object

_KEPT_SECONDS = {"open": 86_400, "new": 86_400, "wrote": 30 * 86_400}
"""What is owed is kept until it has been reported."""


def digest(*parts: object) -> str:
    """Return a name for a value."""
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


class State:
    """The files of one key, or of one key file, whose key may be replaced while a report is owed."""

    def __init__(self, root: str, owner: str) -> None:
        self.root, self._folder = root, f"{root}/{digest(owner)}"
        os.makedirs(root, 0o700, exist_ok=True)
        os.makedirs(self._folder, 0o700, exist_ok=True)

    def keep_permit(self, session: str, call: str, permit: str, tool_use_id: object) -> None:
        """Note that a call was let through."""
        os.close(self._create(f"open.{session}.{call}.{permit}", {"permit": permit, "tool_use_id": tool_use_id}))

    def has_permits(self, session: str) -> bool:
        """Whether any call of the agent's session is without an outcome."""
        return bool(self._names(f"open.{session}."))

    def permits(self, session: str, call: str = "") -> Iterator[tuple[str, Object]]:
        """Yield the name and content of each open permit of a session or a call, the newest first."""
        found = []
        for name in self._names(f"open.{session}.{call}"):
            with suppress(FileNotFoundError), open(f"{self._folder}/{name}", "rb") as file:
                found.append((os.fstat(file.fileno()).st_mtime_ns, name, _content(file.read())))
        yield from (each[1:] for each in sorted(found, reverse=True))

    def take(self, name: str) -> bool:
        """Remove an open permit. Of several hooks that try at once, one gets true."""
        try:
            os.unlink(f"{self._folder}/{name}")
        except FileNotFoundError:
            return False
        return True

    def owe(self, report: Object) -> None:
        """Leave `report` for `owed`."""
        os.close(self._create(f"owed.{os.urandom(12).hex()}", report))

    @contextmanager
    def owing(self, report: Object) -> Iterator[None]:
        """Leave `report` for `owed` unless the block ends well, also if the process is killed."""
        file = self._create(name := f"owed.{os.urandom(12).hex()}", report)
        try:
            yield
            os.unlink(f"{self._folder}/{name}")
        finally:
            os.close(file)

    def owed(self) -> Iterator[Object]:
        """Yield each report that failed, and forget it when the next is asked for."""
        for name in self._names("owed."):
            with suppress(FileNotFoundError, BlockingIOError), open(f"{self._folder}/{name}", "rb") as file:
                # The lock is shared, so that a hook does not go ahead while another is still making the report.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if os.fstat(file.fileno()).st_nlink:
                    yield _content(file.read())
                    os.unlink(f"{self._folder}/{name}")

    def keep_written(self, text: str) -> None:
        """Note that the model wrote a prompt."""
        os.close(self._create(f"wrote.{digest(text.split())}", {}))

    def was_written(self, text: str) -> bool:
        """Whether the model wrote this prompt."""
        return os.path.exists(f"{self._folder}/wrote.{digest(text.split())}")

    def tidy(self) -> None:
        """Remove what agents that ended long ago have left."""
        for kind, seconds in _KEPT_SECONDS.items():
            for name in self._names(f"{kind}."):
                with suppress(FileNotFoundError):
                    if os.stat(f"{self._folder}/{name}").st_mtime < time.time() - seconds:
                        os.unlink(f"{self._folder}/{name}")

    def _names(self, start: str) -> list[str]:
        return [name for name in os.listdir(self._folder) if name.startswith(start)]

    def _create(self, name: str, content: Object) -> int:
        """Return the file, locked. It gets its name only when it is whole."""
        file = os.open(new := f"{self._folder}/new.{os.urandom(12).hex()}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(file, fcntl.LOCK_EX)
        os.write(file, json.dumps(content).encode())
        os.rename(new, f"{self._folder}/{name}")
        return file


def _content(data: bytes) -> Object:
    """A file that a power cut or an editor has damaged counts as one that names no permit."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if str((found := json.loads(data))["permit"]).replace("_", "").replace("-", "").isalnum():
            return dict(found)
    return {}
