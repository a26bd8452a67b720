"""Resolves a call's paths where its tool runs.

Tools differ in how they read a path: one drops `a/..` before it follows `a`, one removes a link and not its target,
one decodes a URI. So a path gets every place that one of them would go to, and policy judges them all.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from regogate.filesystem import globs
from regogate.filesystem.disk import Disk, Kind, Walk, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from threading import Event
    from typing import Any, TypedDict

    from regogate.filesystem.search import Found, Searcher

    Entry = dict[str, Any]
    """A `GivenPath` or a `FoundPath` of `regogate.protocol.paths`, as JSON."""

    class Query(TypedDict):
        """A `PathQuery`, as JSON."""

        paths: list[Entry]
        with_contents: bool
else:
    Entry = Query = dict

MAX_CONTENTS = 1000
"""For all the folders of one call."""

_LONGEST = 4096
_FILE_URI = re.compile(r"file:(?://(?:localhost)?(?=/)|(?=/[^/]))(.*)", re.IGNORECASE | re.DOTALL)
_READ_IN_OTHER_WAYS = re.compile(r"""\\|\$[{(A-Z_]|\A[^/]*:|\A~[^/]|\A[\s"']|[\s"']\Z""")
"""A Windows path, a variable, a URL or a pathspec, another user's home, or what a tool may trim."""


class FileSystem:
    """How an executor's tools see the files of its machine.

    `relative_to` has the absolute folders from which a relative path may start. With none, such a path is unresolved.
    `is_shared` is false if the tools may see other files than the executor does. Then no path counts as resolved.
    """

    relative_to: Sequence[str | PathLike[str]] = ()
    home: str | PathLike[str] = "~"
    is_shared: bool = True
    disk: Disk = Disk()

    def __init__(
        self,
        relative_to: Sequence[str | PathLike[str]] = (),
        home: str | PathLike[str] | None = None,
        is_shared: bool = True,
        disk: Disk = disk,
    ) -> None:
        self.relative_to, self.is_shared, self.disk = relative_to, is_shared, disk
        self.home = posixpath.expanduser("~") if home is None else home

    def starts(self, relative: str) -> list[str]:
        """Return the folders from which a tool may follow this path."""
        return [*map(str, self.relative_to)]


def resolve(files: FileSystem, query: Query, given_up: Event | None = None) -> list[Entry]:
    """Return where each path leads. It reads the disk, so it belongs in a thread, which `given_up` ends."""
    search = _Search(files, MAX_CONTENTS if query["with_contents"] else None, given_up)
    bases = [search.find(each, []) for each in query["paths"] if each["is_base"]]
    in_turn = iter(bases)
    return [next(in_turn) if each["is_base"] else search.find(each, bases) for each in query["paths"]]


def lead_alike(query: Query, before: list[Entry], now: list[Entry]) -> bool:
    """Whether the paths lead where they did. That another call has made a file or folder there is no change."""
    compared = ("resolved", "places", "contents") if query["with_contents"] else ("resolved", "places")
    old, new = ([[each.get(name) for name in compared] for each in found] for found in (before, now))
    return old == new


class GivenUp(Exception):
    """Nobody waits for the answer any more."""


class _Search:
    def __init__(self, files: FileSystem, room: int | None, given_up: Event | None) -> None:
        self.files, self.room, self.given_up = files, room, given_up
        self._expander = globs.Expander(files.disk)
        self._searcher: Searcher | None = None
        self._searched: dict[tuple[str, ...], list[Found] | None] = {}

    def find(self, given: Entry, bases: list[Entry]) -> Entry:
        places, links, matches = dict[str, Kind](), dict[str, str](), list[str]()
        try:
            if word := given.get("word"):
                readings, matches = self._as_a_shell_reads(given["value"], word)
                is_certain = given["value"].isprintable()
            else:
                readings, is_certain = self._readings(given["value"], bases)
            for reading in dict.fromkeys(form for each in readings for form in (each, _normal(each))):
                for by_equivalents in (False,) if reading.isascii() else (False, True):
                    self._follow(reading, Walk(self.files.disk, by_equivalents=by_equivalents), places, links)
            "".join([*places, *links.values()]).encode()  # A link can hold bytes that are no text.
        except (OSError, ValueError, RecursionError):
            return given | {"resolved": False, "absolute": None, "places": None, "links": [], "contents": None}
        if any(len(place) > _LONGEST for place in places):  # Nothing can be opened there. It may be a file in base64.
            places, readings = {place: kind for place, kind in places.items() if len(place) <= _LONGEST}, []
        if given["is_base"]:  # A tool works in it, and never removes it.
            places = {place: kind for place, kind in places.items() if kind != "link"}
        is_certain = is_certain and self.files.is_shared and bool(readings and places)
        if given.get("word") or given.get("search"):
            given = given | self._for_a_hook(given, places, matches)
        given = given | self._secret_in(places)
        return given | {
            "resolved": is_certain and "other" not in places.values(),
            "absolute": _normal(readings[0]) if readings else None,
            "places": [*places],
            "links": [{"name": name, "target": target} for name, target in links.items()],
            "contents": None if given["is_base"] or not places else self._contents(places),
        }

    def _as_a_shell_reads(self, text: str, word: Entry) -> tuple[list[str], list[str]]:
        """Return the absolute paths that a word stands for, and the words that it becomes if it is a glob."""
        home, start = str(self.files.home), word["start"]
        if word["at_home"] or text.startswith("/"):
            starts, lead, text = [home if word["at_home"] else ""], "/", text[1:].lstrip("/")
        elif f"{start}/".startswith(("/", "~/")):
            starts, lead = [start if start.startswith("/") else home + start[1:]], ""
        else:
            starts, lead = [f"{each}/{start}" for each in self.files.starts(start)], ""
        if ".." in start:  # `cd` goes back by name if it can.
            starts = [*dict.fromkeys([*starts, *map(_normal, starts)])]
        if not word["is_glob"]:
            return [f"{each}/{text}" for each in starts], []
        found = [(each, match) for each in starts for match in self._expander.matches(each, text)]
        readings = [f"{each}/{globs.literal(text)}" for each in starts] + [f"{each}/{match}" for each, match in found]
        return readings, [*dict.fromkeys(lead + match for _, match in found)]

    def _for_a_hook(self, given: Entry, places: dict[str, Kind], matches: list[str]) -> Entry:
        folders = [place for place, kind in places.items() if kind == "folder"]
        found: Entry = {"matches": matches} if matches else {}
        if folders or {*places.values()} == {"file"}:
            found["kind"] = "folder" if folders else "file"
        if given.get("search") and None not in (lists := [self._sensitive(given, folder) for folder in folders]):
            found["sensitive"] = [each for listed in lists for each in listed or ()]
        return found

    def _secret_in(self, places: dict[str, Kind]) -> Entry:
        if not any(place.lower().endswith((".pem", "/.npmrc", "/config")) for place in places):
            return {}
        from regogate.filesystem.contents import has_a_secret

        said = {has_a_secret(self.files.disk, place) for place in places}
        return {"has_secret": True in said} if True in said or said == {False} else {}

    def _sensitive(self, given: Entry, folder: str) -> list[Found] | None:
        from regogate.filesystem.search import Searcher

        searcher = self._searcher = self._searcher or Searcher(self.files.disk)
        search, revisions = given["search"], given.get("revisions", [])
        if (key := (search, folder, *revisions)) not in self._searched:
            self._searched[key] = searcher.find(search, folder, revisions)
        return self._searched[key]

    def _readings(self, text: str, bases: list[Entry]) -> tuple[list[str], bool]:
        """Return the absolute paths that a tool may make of a text, the most likely first, and whether that is all."""
        uri, readings = _FILE_URI.fullmatch(text), []
        is_certain = text.isprintable() and not _READ_IN_OTHER_WAYS.search(uri[1] if uri else text)
        if uri:
            from urllib.parse import unquote

            readings += [unquote(re.split(r"[?#]", uri[1])[0]), unquote(uri[1]), uri[1]]
        for each in dict.fromkeys((text, text.strip())):
            is_at_home = each == "~" or each.startswith("~/")
            if each.startswith("/") or is_at_home:
                readings.append(f"{self.files.home}{each[1:]}" if is_at_home else each)
            # A tool that knows neither `~` nor URIs takes them for relative paths.
            if not each.startswith("/") and (bases or not is_at_home or ".." in each):
                starts = [place for base in bases for place in _spellings(base)] if bases else self.files.starts(each)
                readings += [f"{start}/{each}" for start in starts]
                is_certain = is_certain and all(base["resolved"] for base in bases) and bool(starts or ".." not in each)
        return readings, is_certain

    def _follow(self, path: str, walk: Walk, places: dict[str, Kind], links: dict[str, str]) -> None:
        written, last = "", list[str]()
        is_plain = True
        for name in (each for each in path.split("/") if each not in ("", ".")):
            if self.given_up and self.given_up.is_set():
                raise GivenUp
            last = walk.step(name)
            is_plain = is_plain and name != ".."
            if is_plain and (written := f"{written}/{name}") != walk.place:
                links.setdefault(written, walk.place)
            is_plain = is_plain and walk.kind == "folder"
        places[walk.place] = walk.kind
        if last:
            places.setdefault(last[0], "link")

    def _contents(self, places: dict[str, Kind]) -> list[str] | None:
        folders = [place for place, kind in places.items() if kind == "folder"]
        if self.room is None:
            return None if folders else []
        if "link" in places.values():  # A link that is moved or copied can come to lead anywhere.
            return None
        with suppress(OSError, ValueError, RecursionError):
            found = [*islice((each for place in folders for each in below(self.files.disk, place)), self.room + 1)]
            fits, self.room = len(found) <= self.room, max(self.room - len(found), 0)
            if fits and all(kind != "link" and name.isprintable() for name, kind in found):
                return sorted(name for name, _ in found)
        return None


def _spellings(base: Entry) -> list[str]:
    """As it is written, unless that could be taken in several ways."""
    if base["absolute"] and len(base["places"] or ()) == 1:
        return [base["absolute"]]
    return base["places"] or []


def _normal(path: str) -> str:
    return "/" + posixpath.normpath(path).lstrip("/")
