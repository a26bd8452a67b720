"""Carries MCP between stdio and the gateway's `/mcp`.

A line is sent once, as the bytes that came, so the gateway's strict parser stays its only judge. It is
read here only to choose headers, which the gateway holds to the body, and to address the reply.
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from regogate.edges.cli.relay_message import INVALID_REQUEST, NOTHING_RAN, Message, as_object, parsed
from regogate.edges.cli.relay_port import McpPort

MAX_LINE_BYTES = 32 * 2**20  # The most that `limits.body_bytes` can be.
MAX_CALLS, MAX_OTHERS = 64, 32  # Apart, so that calls can't crowd out a ping; together, within httpx's pool.


def _lines(source: BinaryIO) -> Iterator[bytes | None]:
    """Yield each line, or None for one that is too long to keep."""
    while line := source.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = source.readline(2**16)
            yield None
        elif not line.isspace():
            yield line.removesuffix(b"\n")


class Relay:
    """The agent port, as a stdio client reaches it."""

    def __init__(self, config: Path, url: str | None, key: str | None, output: BinaryIO) -> None:
        self._port = McpPort(config, url, key)
        self._output = output
        self._writing = threading.Lock()

    def run(self, source: BinaryIO) -> None:
        """Relay until `source` ends and all that was sent has been answered."""
        calls, others = threading.Semaphore(MAX_CALLS), threading.Semaphore(MAX_OTHERS)
        threads: list[threading.Thread] = []
        for line in _lines(source):
            message = Message(as_object(line and parsed(line)))
            places = calls if message.is_call else others
            if line is None:
                text = f"A message was over {MAX_LINE_BYTES:,} bytes. Send less. {NOTHING_RAN}"
                self._write(message, message.failure(text, INVALID_REQUEST))
            elif places.acquire(blocking=not message.is_call):
                threads = [thread for thread in threads if thread.is_alive()]
                # As daemons, so that Ctrl-C ends the bridge at once. Hanging up cancels nothing at the gateway.
                threads.append(threading.Thread(target=self._carry, args=(line, message, places), daemon=True))
                threads[-1].start()
            else:
                text = f"{MAX_CALLS} calls are under way already. Try again when one has ended. {NOTHING_RAN}"
                self._write(message, message.failure(text))
        for thread in threads:
            thread.join()

    def _carry(self, line: bytes, message: Message, places: threading.Semaphore) -> None:
        try:
            reply = self._port.exchange(line, message)
        finally:
            places.release()
        self._write(message, reply)

    def _write(self, message: Message, reply: bytes) -> None:
        if message.wants_reply:
            with self._writing, contextlib.suppress(BrokenPipeError):
                self._output.write(reply + b"\n")
                self._output.flush()
