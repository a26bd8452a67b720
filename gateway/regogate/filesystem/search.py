"""Lists what a search of a folder could print and perhaps should not. Policy decides which of these matter.

It leaves out source files and installed packages, which is what keeps it quick in a real project.
"""

import posixpath
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from regogate.filesystem import contents, git
from regogate.filesystem.disk import Disk, Walk

MAX_NAMES, MAX_IGNORED_NAMES, MAX_SECONDS = 20_000, 3_000, 1.0
"""For one call. Names in the folders that git ignores have a bound of their own."""
MAX_LISTED = 50
"""Of each kind."""

Found = dict[str, str | list[str]]
"""A `Sensitive` of `regogate.protocol.paths`, as JSON."""

_INSTALLED = {"node_modules", "site-packages", "__pycache__"}
_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_SOURCE = (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".rb", ".c", ".h", ".cpp", ".cs", ".md")
# These two cover the names that the shipped rules list, and a test keeps it so.
_FOLDER = (
    r"/(?:\.?secrets|\.(?:ssh|aws|azure|gnupg|kube|password-store|config/(?:gcloud|gh))|keychains)/"
    r"|/\.(?:docker|claude|codex|gemini)/\Z"
)
_FILE = (
    r"\.env|.*\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)(?:\.|$)|id_|.*(?:secret|credential)"
    r"|service.?account|keys\.yaml|kubeconfig|regogate\.db|[._](?:netrc|npmrc|pypirc|pgpass|htpasswd|my\.cnf|vault|dev\.v)"
    r"|\.\w+_history|\.claude\.json"
)
_PLAIN_PATTERNS = (
    r"(?:(?:\ufeff?#[^\n\ufffd]*+|(?:[^][{}\\\n\0\ufeff\ufffd]|\\[#! ]|\[!?(?:[a-z]-[a-z]|0-9|A-Z|[\w.\r])++\])*+)"
    r"(?:\n|\Z))*+"
)
"""An ignore file that ripgrep reads as git does. An agent may edit it."""
_ODD = r"""^-|[\s'"\\]"""
"""What `xargs` would split or unquote, or a program take for an option."""
_WILDCARDS = frozenset("*?[")


class Searcher:
    """Serves one call."""

    def __init__(self, disk: Disk) -> None:
        self._disk, self._deadline = disk, time.monotonic() + MAX_SECONDS
        self._room = {False: MAX_NAMES, True: MAX_IGNORED_NAMES}
        self._folder, self._file, self._odd = (re.compile(each, re.DOTALL) for each in (_FOLDER, _FILE, _ODD))

    def find(self, search: str, folder: str, revisions: list[str]) -> list[Found] | None:
        """Return what a `GivenPath` with this `search` asks for."""
        try:
            if search == "disk":
                return self.below(folder)
            if search in ("git", "history"):
                return self._tracked(folder, git.files(self._disk, folder, revisions, with_history=search == "history"))
            if search == "names":
                return _bounded(folder, [_found(folder, *each) for each in self._listed_by_git(folder)])
            if search == "remotes":
                links = self._disk.git(folder, "config", "--get-regexp", r"^(remote|url)\.") or ""
                places = [f"{folder}/.git/config"] if re.search(contents.IN_A_LINK, links) else []
            else:
                places = [*contents.obeyed(self._disk, folder, search)]
        except OSError:
            return [_found(folder, "./", "unseen")]
        return [_found(folder, posixpath.relpath(place, folder), "file") for place in places]

    def _tracked(self, folder: str, names: list[str] | None) -> list[Found] | None:
        if names is None:
            return None
        likely = (name for name in names if not name.endswith(_SOURCE))
        found = [_found(folder, name, "file") for name in likely if self._is_sensitive(f"{folder}/{name}")]
        return _bounded(folder, found)

    def _listed_by_git(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yield what matters when a program is given the names that `git ls-files` prints."""
        names = (self._disk.git(folder, "ls-files", "-z") or "").split("\0")[:-1]
        if not 0 < len(names) <= MAX_NAMES:
            raise TimeoutError
        for name in names:
            if self._disk.kind(f"{folder}/{name}") == "link":
                yield from self._leading_out(folder, name)
            if not name.endswith(_SOURCE) and self._is_sensitive(f"{folder}/{name}"):
                yield name, "file"
            if not _WILDCARDS.isdisjoint(name):
                yield name, "wildcard"
            if self._odd.search(name) and not all(self._names_nothing(folder, each) for each in name.split(" ")):
                yield name, "odd"

    def _names_nothing(self, folder: str, word: str) -> bool:
        is_plain = re.fullmatch(r"\w[\w./-]*", word, re.ASCII) and ".." not in word
        return bool(is_plain) and self._disk.kind(f"{folder}/{word}") == "missing"

    def below(self, folder: str) -> list[Found]:
        """Return such files in a folder, the links that lead out of it, and what it had no time to look at."""
        ignored, exceptions = set[str](), list[str]()
        with suppress(OSError):  # In a folder that is itself ignored, this lists only `./`.
            listed = self._disk.git(folder, "ls-files", "-z", "-oi", "--exclude-standard", "--directory")
            ignored = {*(listed or "").split("\0")}
        names = [*self._walk(folder, ignored, exceptions)]
        above = folder
        while names and above != "/":
            above = posixpath.dirname(above)
            exceptions += [each for name in _IGNORE_FILES for each in self._exceptions(f"{above}/{name}")]
        found = []
        for name, kind, is_ignored in names:
            parts = name.rstrip("/").split("/")
            is_hidden = any(part.startswith(".") and part != "." for part in parts)
            skipped = ["hidden"] * is_hidden + ["ignored"] * is_ignored
            # ripgrep searches what an ignore file takes back with `!`, even if it is hidden.
            is_taken_back = any(fnmatchcase(part, each) for part in parts for each in exceptions)
            found.append(_found(folder, name, kind, [] if is_taken_back else skipped))
        return _bounded(folder, found)

    def _walk(self, top: str, ignored: set[str], exceptions: list[str]) -> Iterator[tuple[str, str, bool]]:
        waiting = deque([("", False)])
        while waiting:
            prefix, in_ignored = waiting.popleft()
            is_private = self._folder.search(f"{top}/{prefix}".lower())
            try:
                entries = self._entries(f"{top}/{prefix}", in_ignored)
            except OSError:
                yield prefix or "./", "unseen", in_ignored
                continue
            for name, kind in entries:
                path = prefix + name
                is_ignored = in_ignored or path + "/" * (kind == "folder") in ignored
                if self._odd.search(name):
                    yield path + "/" * (kind == "folder"), "odd", is_ignored
                if not _WILDCARDS.isdisjoint(name):
                    yield path + "/" * (kind == "folder"), "wildcard", is_ignored
                if name in _IGNORE_FILES:
                    exceptions += self._exceptions(f"{top}/{path}")
                if kind == "link":
                    yield from ((*each, is_ignored) for each in self._leading_out(top, path))
                elif kind != "folder":
                    is_gits = name == "config" and "/.git/" in f"{top}/{path}"
                    is_likely = not name.endswith(_SOURCE) and (is_private or is_gits or self._file.match(name.lower()))
                    if is_likely and self._may_hold_one(f"{top}/{path}"):
                        yield path, "file", is_ignored
                elif name == ".git":
                    if contents.has_a_secret(self._disk, f"{top}/{path}/config"):
                        yield f"{path}/config", "file", is_ignored
                elif name not in _INSTALLED:
                    waiting.append((f"{path}/", is_ignored))

    def _entries(self, folder: str, is_ignored: bool) -> list[tuple[str, str]]:
        found = list[tuple[str, str]]()
        if self._room[is_ignored] < 0 or time.monotonic() > self._deadline:
            raise TimeoutError
        for entry in self._disk.entries(folder):
            self._room[is_ignored] -= 1
            if self._room[is_ignored] < 0:
                raise TimeoutError
            found.append(entry)
        return found

    def _leading_out(self, top: str, link: str) -> list[tuple[str, str]]:
        with suppress(OSError):
            walk = Walk(self._disk)
            for name in f"{top}/{link}".split("/"):
                walk.step(name)
            if walk.kind == "folder":
                return [(f"{link}/", "folder_link")]
            return [(link, "link")] * (not walk.place.startswith(f"{top}/") or self._is_sensitive(walk.place))
        return [(f"{link}/", "link")]

    def _is_sensitive(self, place: str) -> bool:
        folder, name = posixpath.split(posixpath.normpath(place).lower())
        return bool(self._file.match(name) or self._folder.search(f"{folder}/")) and self._may_hold_one(place)

    def _may_hold_one(self, place: str) -> bool:
        return contents.has_a_secret(self._disk, place) is not False

    def _exceptions(self, ignore_file: str) -> list[str]:
        """Return the last name of each pattern that starts with `!`, or `*` if programs may differ over the file."""
        try:
            text = self._disk.text(ignore_file)
        except FileNotFoundError:
            return []
        except OSError:
            return ["*"]
        is_reversed = any(first > last for first, last in re.findall(r"(?m)^[^#\n]*\[[^]\n]*?(\w)-(\w)", text))
        if is_reversed or not re.fullmatch(_PLAIN_PATTERNS, text):
            return ["*"]
        names = [line.strip().rstrip("/").rpartition("/")[2] for line in re.findall(r"(?m)^!(.*)", text)]
        return ["*" if re.search(r"[\[{\\]", name) else name for name in names]


def _found(folder: str, name: str, kind: str, skipped: list[str] | None = None) -> Found:
    name = name.encode(errors="replace").decode()
    return {"name": name, "place": posixpath.normpath(f"{folder}/{name}"), "kind": kind, "skipped": skipped or []}


def _bounded(folder: str, found: list[Found]) -> list[Found]:
    """Past the bound, one entry for the whole folder stands for all of a kind that the same searches skip."""
    groups: dict[tuple[str, ...], list[Found]] = {}
    for each in found:
        groups.setdefault((str(each["kind"]), *each["skipped"]), []).append(each)
    return [
        each
        for (kind, *skipped), group in sorted(groups.items())
        for each in (
            sorted(group, key=lambda each: str(each["name"]))
            if len(group) <= MAX_LISTED
            else [_found(folder, "./", "unseen" if kind == "file" else kind, skipped)]
        )
    ]
