"""Replacing a file whole or not at all, which the gateway and executors do alike."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, *, draft: Path | None = None) -> Iterator[IO[bytes]]:
    """Yield a file of mode 600 that takes the place of `path`, durably, unless the block raises.

    Name a `draft` in the same folder to have the next attempt overwrite what a crash left behind.
    """
    mode = "wb" if draft else "xb"
    draft = draft or path.with_name(f".{path.name}.{secrets.token_hex(8)}")
    try:
        with open(draft, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    sync(path.parent)


def sync(path: Path) -> None:
    """Put a file, or a folder's entries, on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
