"""Follows a path as the kernel would, also where its end does not exist yet.

`os.path.realpath` won't do: it takes a part that it can't examine for one that is no link.
"""

import errno
import os
import stat
from collections.abc import Iterable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Kind = Literal["missing", "link", "folder", "file", "other"]
else:
    Kind = str

_MAX_LINKS = 40
_LONGEST_NAME = 255
_LONGEST_TEXT = 2**20
_GIT_SECONDS = 2
_GIT_SETTINGS = ("core.fsmonitor=false", "protocol.allow=never", "safe.bareRepository=explicit")
"""Git is asked before the call is judged, so it must run and fetch nothing that a repository tells it to."""


class Disk:
    """This process's file system. Each method raises `OSError` if it can't tell."""

    def kind(self, path: str) -> Kind:
        """Return what is at a path. A file with several names is `other`, since the rest could be anywhere."""
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return "missing"
        if stat.S_ISREG(found.st_mode):
            return "file" if found.st_nlink == 1 else "other"
        return "link" if stat.S_ISLNK(found.st_mode) else "folder" if stat.S_ISDIR(found.st_mode) else "other"

    def target(self, link: str) -> str:
        """Return what a symlink holds."""
        return os.readlink(link)  # noqa: PTH115

    def names(self, folder: str) -> Iterable[str]:
        """Return the names in a folder, reading no more of it than are taken."""
        with os.scandir(folder) as entries:
            yield from (each.name for each in entries)

    def entries(self, folder: str) -> Iterable[tuple[str, Kind]]:
        """Return the same with their kinds, as far as the folder itself tells: whatever else it holds is a `file`."""
        with os.scandir(folder) as entries:
            for each in entries:
                yield each.name, "link" if each.is_symlink() else "folder" if each.is_dir() else "file"

    def text(self, path: str) -> str:
        """Return what a small file holds."""
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # noqa: PTH123
            if not stat.S_ISREG((found := os.fstat(file.fileno())).st_mode) or found.st_size > _LONGEST_TEXT:
                raise OSError(errno.EFBIG, "it is no small file")
            return file.read().decode(errors="replace")

    def git(self, folder: str, *arguments: str) -> str | None:
        """Return what git prints in a folder, or None if it fails."""
        import subprocess  # Few calls need it.

        command = ["git", "-C", folder, *(word for each in _GIT_SETTINGS for word in ("-c", each)), *arguments]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        return None if done.returncode else os.fsdecode(done.stdout)


class Walk:
    """Starts at the root, and is always at a real path."""

    def __init__(self, disk: Disk, *, by_equivalents: bool = False) -> None:
        self._disk, self._by_equivalents = disk, by_equivalents
        self._parts: list[str] = []
        self._kinds: list[Kind] = []
        self._links = 0

    @property
    def place(self) -> str:
        """Where it is."""
        return "/" + "/".join(self._parts)

    @property
    def kind(self) -> Kind:
        """What is there."""
        return self._kinds[-1] if self._kinds else "folder"

    def below(self, name: str) -> str:
        """Return the path of a name in the folder where it is."""
        return f"{self.place.rstrip('/')}/{name}"

    def step(self, name: str) -> list[str]:
        """Go on by one name, and return the symlinks that it stands for in turn. Raises `OSError`."""
        if name == "..":
            del self._parts[-1:], self._kinds[-1:]
        if name in ("", ".", ".."):
            return []
        kind: Kind = "missing"
        if self.kind == "folder" and len(name) <= _LONGEST_NAME:
            name = self._as_stored(name)
            kind = self._disk.kind(link := self.below(name))
        if kind != "link":
            self._parts.append(name)
            self._kinds.append(kind)
            return []
        self._links += 1
        # Those in /proc lead elsewhere for each process.
        if self._links > _MAX_LINKS or link.startswith("/proc/"):
            raise OSError(errno.ELOOP, "the link can't be followed")
        if (target := self._disk.target(link)).startswith("/"):
            self._parts, self._kinds = [], []
        return [link, *[self.step(each) for each in target.split("/")][-1]]

    def _as_stored(self, name: str) -> str:
        """Some servers take a name that does not exist for another Unicode spelling that does."""
        if not self._by_equivalents or self._disk.kind(self.below(name)) != "missing":
            return name
        import unicodedata

        wanted = unicodedata.normalize("NFC", name)
        alike = (each for each in self._disk.names(self.place) if unicodedata.normalize("NFC", each) == wanted)
        return min(alike, default=name)


def below(disk: Disk, folder: str, prefix: str = "") -> Iterator[tuple[str, Kind]]:
    """Return all that a folder holds, by relative paths, with no symlink followed."""
    for name in disk.names(folder):
        yield prefix + name, (kind := disk.kind(f"{folder}/{name}"))
        if kind == "folder":
            yield from below(disk, f"{folder}/{name}", f"{prefix}{name}/")
