"""Asks git which files a command of its own could print. Each function raises `OSError` if it can't tell."""

from regogate.filesystem.disk import Disk

_ALL_HISTORY = ("log", "--all", "--reflog", "--root", "-m", "--no-show-signature", "--format=")
_NAMES = ("--name-only", "--no-renames", "--no-relative", "-z")


def files(disk: Disk, folder: str, revisions: list[str], *, with_history: bool) -> list[str] | None:
    """Return the paths, from the folder, in the index, at these revisions and at their parents.

    Return None if the folder is in no repository.
    """
    if (index := disk.git(folder, "ls-files", "-z", "--cached", ":/")) is None:
        return None
    commits = _commits(disk, folder, revisions)
    if with_history or commits is None:
        listed = _said(disk, folder, *_ALL_HISTORY, *_NAMES, *commits or ())
    else:
        listed = "".join(_said(disk, folder, "diff-index", "--cached", *_NAMES, each, "--") for each in commits)
    up = _said(disk, folder, "rev-parse", "--show-cdup").strip() if listed else ""
    return [*dict.fromkeys([*index.split("\0")[:-1], *(up + name for name in listed.split("\0") if name)])]


def _commits(disk: Disk, folder: str, words: list[str]) -> list[str] | None:
    """Return `HEAD`, the commits that the words name, and their parents. None if one names a blob or a tree."""
    named = "".join(disk.git(folder, "rev-parse", "--revs-only", word) or "" for word in {"HEAD", *words})
    if not (commits := [f"{each.lstrip('^')}^{{commit}}" for each in named.split()]):
        return []
    found = disk.git(folder, "rev-list", "--no-walk", "--parents", *commits, "--")
    return None if found is None else [*dict.fromkeys(found.split())]


def _said(disk: Disk, folder: str, *arguments: str) -> str:
    if (said := disk.git(folder, *arguments)) is None:
        raise OSError("git failed")
    return said
