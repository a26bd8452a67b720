"""The arguments of a call that are paths, and where an executor finds that they lead."""

from operator import not_
from threading import Event
from typing import Annotated, Literal, Self, cast

from pydantic import Field

from regogate.filesystem import paths as on_disk
from regogate.protocol.wire import Message

Search = Literal["disk", "git", "history", "names", "remotes", "repository", "toolchain"]
"""What to look through: the folder, git's index and some revisions, all its history, the files that git lists, its
remotes' links, or the files that choose which repository or toolchain a program uses."""


class ShellWord(Message):
    """How a coding agent's shell or patch reads a path."""

    start: str
    """The folder that it starts at: an absolute path, one from `~`, or one from the caller's own folder."""
    commands: list[int]
    """The indexes of the commands in `input.shell` that have it."""
    is_glob: bool = False
    at_home: bool = False
    """Whether its `~` stands for the home folder."""
    in_patch: bool = False


class Sensitive(Message):
    """Something below a folder that a search could print."""

    name: str
    """From that folder. A folder's ends with `/`."""
    place: str
    kind: Literal["file", "link", "folder_link", "odd", "wildcard", "unseen"]
    """A file that may hold credentials, a symlink, a name that `xargs` or a shell misreads, or an unread folder."""
    skipped: list[Literal["hidden", "ignored"]]
    """Why some programs leave it out."""


class GivenPath(Message):
    """An argument that is a path by its name or its look."""

    path: list[str | int]
    """The keys and indexes that lead to the argument."""
    value: str
    is_base: bool = False
    """Whether it is the folder that the call's other paths start from, as `repo_path` is."""
    word: ShellWord | None = Field(default=None, exclude_if=not_)
    search: Search | None = Field(default=None, exclude_if=not_)
    """Where to look for `sensitive`, if a hook's call may search it."""
    revisions: list[Annotated[str, Field(pattern="^[^-]")]] = Field(default_factory=list, exclude_if=not_)
    """For `git` and `history`: the command's words that may be revisions."""


class Link(Message):
    """A leading part of a path that is a symlink or lies behind one, and what it really is."""

    name: str
    target: str


class FoundPath(GivenPath):
    """An entry of `input.paths`."""

    resolved: bool = False
    """Whether it is certain that the tool goes to one of `places`."""
    absolute: str | None = None
    """Its most likely absolute form, with no symlink followed."""
    places: list[str] | None = Field(default_factory=list)
    """Each real path that a tool could take it for. None if it could lead anywhere."""
    links: list[Link] = Field(default_factory=list)
    contents: list[str] | None = None
    """All that lies below it, by relative paths. For a folder, None unless that was asked for and is known."""
    kind: Literal["file", "folder"] | None = Field(default=None, exclude_if=not_)
    """For a hook's call: `folder` if one is at any of its places, or `file` if one is at them all."""
    matches: list[str] = Field(default_factory=list, exclude_if=not_)
    """The words that a glob becomes."""
    sensitive: list[Sensitive] | None = Field(default=None, exclude_if=lambda value: value is None)
    """Missing if nobody looked, or if `search` is `git` or `history` and it is in no repository."""
    has_secret: bool | None = Field(default=None, exclude_if=lambda value: value is None)
    """For a `*.pem`, a `.npmrc` or a `.git/config` that could be read: whether it holds a key or a password."""


class PathQuery(Message):
    """The body of a request to resolve a call's paths."""

    paths: list[GivenPath]
    with_contents: bool

    def resolved(self, files: on_disk.FileSystem | None, given_up: Event | None = None) -> list[FoundPath]:
        """Return where each path leads. It reads the disk, so it belongs in a thread, which `given_up` ends."""
        found = on_disk.resolve(files, self.as_json(), given_up) if files else self.as_json()["paths"]
        return [*map(FoundPath.model_validate, found)]

    def as_json(self) -> on_disk.Query:
        """Return it as the resolver takes it."""
        return cast(on_disk.Query, self.model_dump())

    def is_answered_by(self, found: list[FoundPath]) -> bool:
        """Whether these are about just its paths."""
        return [each.model_dump(include={*GivenPath.model_fields}) for each in found] == self.as_json()["paths"]


class PathReport(Message):
    """What policy was told. The order to run the tool carries it, so that the executor can look again."""

    query: PathQuery
    found: list[FoundPath]
    is_answered: bool = True

    @classmethod
    def unanswered(cls, query: PathQuery) -> Self:
        """Return the report for an executor that could not be asked. Each path may lead anywhere."""
        return cls(query=query, found=[FoundPath(**dict(each), places=None) for each in query.paths], is_answered=False)

    def still_holds(self, now: list[FoundPath]) -> bool:
        """Whether the paths lead where they did."""
        before, after = ([each.model_dump() for each in found] for found in (self.found, now))
        return self.is_answered and on_disk.lead_alike(self.query.as_json(), before, after)
