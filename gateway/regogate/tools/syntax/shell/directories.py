"""Follows `cd`."""

import re

from regogate.tools.syntax.shell.words import Argument

Directories = frozenset[Argument]
START: Directories = frozenset({Argument(".")})
ANYWHERE: Directories = frozenset({Argument(None, "$PWD")})
_MAX_DIRECTORIES = 16
_MAX_LENGTH = 1024
_MOVES_BACK = re.compile(r"[-+].*", re.DOTALL)


def after(name: str, arguments: list[Argument], before: Directories, home: Argument | None) -> Directories:
    """Return where the shell is once `cd`, `pushd` or `popd` has succeeded."""
    if arguments and arguments[0].literal in ("--", "-L"):
        arguments = arguments[1:]
    if name == "cd" and not arguments and home:
        return frozenset({home})
    if name == "popd" or len(arguments) != 1 or _MOVES_BACK.fullmatch(arguments[0].value or ""):
        return ANYWHERE
    return entered(before, arguments[0])


def entered(before: Directories, target: Argument) -> Directories:
    """Return where `target` leads from each of the folders."""
    if target.value is None or target.glob:
        return ANYWHERE
    found: set[Argument] = set()
    for start in before:
        if target.home or target.value.startswith("/"):
            found |= _readings(target.value, home=target.home)
        elif start.value is None:
            found |= ANYWHERE
        else:
            found |= _readings(f"{start.value}/{target.value}", home=start.home)
    return bounded(frozenset(found))


def bounded(directories: Directories) -> Directories:
    """Return the folders, or the first of them and an unknown one if they are too many."""
    if len(directories) <= _MAX_DIRECTORIES:
        return directories
    return frozenset(in_order(directories - ANYWHERE)[: _MAX_DIRECTORIES - 1]) | ANYWHERE


def in_order(directories: Directories) -> list[Argument]:
    """Return the folders in a fixed order, the shortest first."""
    return sorted(directories, key=lambda each: (each.value is None, len(each.value or ""), each.value, each.home))


def _readings(path: str, *, home: bool) -> Directories:
    """`cd link/..` goes back by name if it can, and else through the link, so both are returned."""
    names = [name for name in path.split("/") if name not in ("", ".")]
    if len(path) > _MAX_LENGTH or names.count("..") > _MAX_DIRECTORIES:
        return ANYWHERE
    root, found = "/" if path.startswith("/") else "", set()
    while True:
        # A folder that is really named `~` must not look like the home folder.
        start = "./" if names and names[0].startswith("~") and not (home or root) else root
        found.add(Argument(start + "/".join(names) or ".", home=home))
        back = next((at for at in range(1 + home, len(names)) if names[at] == ".." != names[at - 1]), None)
        if back is None:
            return frozenset(found)
        del names[back - 1 : back + 1]
