"""A server as a child process."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from regogate.executor import Blanker
from regogate_agents.mcp_server.settings import Settings

# The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER.
_BASICS = ("LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")
_KEPT_BYTES = 2**16
_SHOWN_CHARACTERS = 400


class Stderr(asyncio.Protocol):
    """Drains a child's stderr. Only what it wrote before it could be sent a call is ever kept."""

    def __init__(self, credentials: Mapping[str, str], on_end: Callable[[], None]) -> None:
        self._credentials, self._on_end = credentials, on_end
        self._kept: bytes | None = b""

    def data_received(self, data: bytes) -> None:
        if self._kept is not None:
            self._kept = (self._kept + data)[-_KEPT_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()

    def stop_keeping(self) -> None:
        """Forget what was written, and all that follows."""
        self._kept = None

    def last_words(self) -> str:
        """Return the end of what was kept, on one line and without credentials."""
        text = blanked((self._kept or b"").decode(errors="replace"), self._credentials)
        return " ".join("".join(each if each.isprintable() else " " for each in text).split())[-_SHOWN_CHARACTERS:]


def blanked(text: str, credentials: Mapping[str, str]) -> str:
    """Return `text` without the credentials, in the spellings that programs print."""
    return str(Blanker(credentials.values(), shortest=1).blank(text))


@asynccontextmanager
async def child(settings: Settings, credentials: Mapping[str, str], stderr: Stderr) -> AsyncIterator[Any]:
    """Run the server while inside the block, and yield the SDK's streams to it."""
    if not settings.cwd.is_dir():  # uvloop's own error names no file.
        raise NotADirectoryError(f"`cwd` is {settings.cwd}, which is not a folder")
    basics = {name: os.environ[name] for name in _BASICS if name in os.environ}
    parameters = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", str(Path(__file__).with_name("guard.py")), str(os.getpid()), *(settings.command or ())],
        env={**basics, **settings.env, **credentials},
        cwd=settings.cwd,
    )
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as childs_end:
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: stderr, os.fdopen(reading, "rb"))
        try:
            async with stdio_client(parameters, childs_end) as streams:
                childs_end.close()  # So that the pipe ends when the child does.
                yield streams
        finally:
            pipe.close()
