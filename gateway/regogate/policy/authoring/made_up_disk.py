"""The files that a scenario supposes, so that its verdict does not depend on the machine that tests it."""

import posixpath
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from regogate.config.fields import Section
from regogate.filesystem import paths
from regogate.filesystem.disk import Disk, Kind
from regogate.protocol.paths import PathQuery, PathReport
from regogate.protocol.permits import Context


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("must be an absolute path")
    return posixpath.normpath(path)


_Absolute = Annotated[str, AfterValidator(_absolute)]


class Files(Section):
    """A scenario's `disk`. Nothing exists but what it lists."""

    files: list[_Absolute] = Field(default_factory=list)
    links: dict[_Absolute, str] = Field(default_factory=dict)
    """Each symlink, and what it holds."""
    relative_to: _Absolute | None = None
    home: _Absolute = "/home/agent"
    shared: bool = True
    """Whether the tool sees the executor's files."""

    def report(self, query: PathQuery, context: Context | None = None) -> PathReport:
        """Return what an executor with this disk would say, or a local caller in this context."""
        start = self.relative_to or (context.cwd if context else None)
        home = context.home if context and context.home and "home" not in self.model_fields_set else self.home
        seen = paths.FileSystem([start] if start else [], home, disk=_MadeUp(self))
        return PathReport(query=query, found=query.resolved(seen if self.shared else None))


@dataclass
class _MadeUp(Disk):
    given: Files

    def kind(self, path: str) -> Kind:
        if path in self.given.links:
            return "link"
        return "folder" if self.names(path) else "file" if path in self.given.files else "missing"

    def entries(self, folder: str) -> list[tuple[str, Kind]]:
        return [(name, self.kind(posixpath.join(folder, name))) for name in self.names(folder)]

    def text(self, path: str) -> str:
        raise PermissionError(path) if path in self.given.files else FileNotFoundError(path)

    def git(self, folder: str, *arguments: str) -> None:
        return None

    def target(self, link: str) -> str:
        return self.given.links[link]

    def names(self, folder: str) -> list[str]:
        start, listed = f"{folder.rstrip('/')}/", (*self.given.files, *self.given.links)
        return sorted({each.removeprefix(start).split("/")[0] for each in listed if each.startswith(start)})
