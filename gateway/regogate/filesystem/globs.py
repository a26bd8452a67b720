"""Expands a shell's pattern. Where shells differ, it finds all that one of them would."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from regogate.filesystem.disk import Disk, Walk

MAX_MATCHES = 500
MAX_NAMES = 20_000
"""How many names it reads, for all the patterns of one call."""

_QUOTED = r"\[([*?\[\]\\])\]"
_PLAIN = r"(?:[^\[]|\[[*?\[]\]|\[!?[0-9_.-]+\])*"
"""No class whose meaning depends on the shell or the locale, as `[^a]`, `[a-z]` and `[[:alpha:]]` do."""


class Expander:
    """Raises `OSError` past a bound."""

    def __init__(self, disk: Disk) -> None:
        self._disk, self._room = disk, MAX_NAMES

    def matches(self, start: str, pattern: str) -> list[str]:
        """Return the words that a relative pattern becomes in the folder `start`."""
        found, parts = [""], pattern.split("/")
        for part in parts:
            if part in ("**", "***"):
                found = [each for word in found for each in self._tree(start, word, follows=part == "***")]
                found = found if not pattern.endswith(part) else self._step(start, found, "*")
            else:
                found = self._step(start, found, part)
        if len(found) > MAX_MATCHES:
            raise OSError("too many matches")
        return sorted({word[:-1] for word in found if self._exists(f"{start}/{word[:-1]}")})

    def _step(self, start: str, words: list[str], part: str) -> list[str]:
        if not re.search(r"[*?\[]", part):
            return [f"{word}{part}/" for word in words]
        return [f"{word}{name}/" for word in words for name in _matching(self._names(f"{start}/{word}"), part)]

    def _tree(self, start: str, word: str, *, follows: bool) -> Iterator[str]:
        yield word
        for name, kind in self._entries(f"{start}/{word}"):
            if kind == "folder" and not name.startswith("."):
                yield from self._tree(start, f"{word}{name}/", follows=follows)
            elif kind == "link" and not name.startswith("."):  # bash enters a link, but goes no deeper.
                yield from self._tree(start, f"{word}{name}/", follows=True) if follows else [f"{word}{name}/"]

    def _names(self, folder: str) -> list[str]:
        entries = self._entries(folder)
        return [name for name, _ in entries] + ["..", "."] * bool(entries)

    def _entries(self, folder: str) -> list[tuple[str, str]]:
        walk, found = self._walk(folder), list[tuple[str, str]]()
        for entry in self._disk.entries(walk.place) if walk.kind == "folder" else ():
            self._room -= 1
            if self._room < 0:
                raise OSError("too many names")
            found.append(entry)
        return found

    def _exists(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        walk = self._walk(folder)
        return walk.kind == "folder" and (name in ("", ".", "..") or self._disk.kind(walk.below(name)) != "missing")

    def _walk(self, path: str) -> Walk:
        walk = Walk(self._disk)
        for name in path.split("/"):
            walk.step(name)
        return walk


def literal(pattern: str) -> str:
    """Return the word that is left if nothing matches."""
    return re.sub(_QUOTED, r"\1", pattern)


def _matching(names: list[str], part: str) -> list[str]:
    sees_hidden = part.startswith(".") or re.match(r"\[[^\]]*\.", part)
    if not re.fullmatch(_PLAIN, part):
        part = re.sub(r"(?s)\[.*\]", "?" if re.fullmatch(r"[^\[\]]*\[[^\[\]]{2,}\][^\[\]]*", part) else "*", part)
    return [name for name in names if (sees_hidden or name[0] != ".") and fnmatchcase(name.lower(), part.lower())]
