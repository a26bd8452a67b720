"""Where the stream goes. Every method may block for as long as the reader likes."""

import errno
import fcntl
import os
import select
import stat
import termios
from contextlib import suppress
from pathlib import Path


class Outlet:
    """A file that may be rotated under us, a named pipe, or a descriptor that stands for standard output."""

    def __init__(self, target: Path | int) -> None:
        self._target = target
        self._descriptor: int | None = None
        self._size = 0

    def open(self) -> None:
        """Start afresh, at the beginning of a line."""
        self.close()
        if isinstance(self._target, int):
            self._descriptor = os.dup(self._target)
        else:
            self._descriptor = os.open(self._target, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o640)
        self._size = os.fstat(self._descriptor).st_size
        if self._size and isinstance(self._target, Path):
            with suppress(PermissionError), self._target.open("rb") as file:
                if os.pread(file.fileno(), 1, self._size - 1) != b"\n":
                    self.write(b"\n")

    def close(self) -> None:
        """Let go of the file."""
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def is_current(self) -> bool:
        """Whether it is open, and has been neither moved nor truncated."""
        if self._descriptor is None:
            return False
        ours = os.fstat(self._descriptor)
        try:
            moved = isinstance(self._target, Path) and not os.path.samestat(ours, self._target.stat())
        except FileNotFoundError:
            return False
        return not moved and not (stat.S_ISREG(ours.st_mode) and ours.st_size < self._size)

    def is_drained(self) -> bool:
        """Whether all that was written has left. What waits in a pipe is lost if the reader dies."""
        descriptor = self._opened()
        if not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            return True
        if not any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))):
            return True
        errors = select.poll()
        errors.register(descriptor, 0)
        if errors.poll(0):
            raise OSError(errno.EPIPE, os.strerror(errno.EPIPE))
        return False

    def write(self, data: bytes) -> None:
        """Write all of `data`, and if this is a file, to the disk."""
        descriptor, rest = self._opened(), memoryview(data)
        while rest:
            try:
                rest = rest[os.write(descriptor, rest) :]
            except BlockingIOError:  # Whoever shares standard output can make it non-blocking.
                room = select.poll()
                room.register(descriptor, select.POLLOUT)
                room.poll()
        if stat.S_ISREG((now := os.fstat(descriptor)).st_mode):
            if self._size and now.st_size == len(data):
                os.ftruncate(descriptor, 0)  # It was truncated just before. These lines come again, under an opening.
            os.fsync(descriptor)
            self._size += len(data)

    def _opened(self) -> int:
        if self._descriptor is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        return self._descriptor
