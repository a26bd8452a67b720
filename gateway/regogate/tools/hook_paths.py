"""The paths in a call of a coding agent's own tool: its arguments, the words of its command, or a patch's files."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from regogate.protocol.paths import GivenPath, Search, ShellWord
from regogate.protocol.wire import JsonObject
from regogate.tools.arguments import Action
from regogate.tools.syntax.shell_types import Command, Script, Word

_Search = Search | None

_FILES = ("file_path", "notebook_path", "path", "dir_path")
_SHELL_FOLDERS = ("dir_path", "directory", "workdir", "cwd")
_PATTERNS = {"Glob": "pattern", "glob": "pattern", "read_many_files": "include"}
_SEARCHING_TOOLS = ("Grep", "grep_search", "search_file_content", "read_many_files", "replace")
"""The last looks elsewhere for a file that is missing."""
_PATCH_FILE = re.compile(r"^[^\S\n]*\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)", re.MULTILINE)
_PATCHERS = ("apply_patch", "applypatch")
_MAY_TAKE_A_VALUE = re.compile(r"-\w*[ABCMTdegjmt]|--[^=]+")
_SHOWS_A_RANGE = re.compile(r" (-\S*\d|-\w*[ngL]|--(all|branches|tags|remotes|max-count|walk|not|bound)|\^)|\.\.|\^-")
_TOOLCHAINS = ("cargo", "rustc", "mvn")
_MOST_REVISIONS = 8
_LONGEST = 4096
_HERE: Word = {"value": "."}
_TOP: Word = {"value": None, "text": '"$(git rev-parse --show-toplevel)"'}
_LISTINGS = ("$(find", "$(git ls-files")


class _Use(NamedTuple):
    """One word in one folder. Commands that share it share an entry."""

    value: str
    start: str
    is_glob: bool = False
    at_home: bool = False
    in_patch: bool = False
    search: _Search = None
    revisions: tuple[str, ...] = ()


def in_script(action: Action) -> Iterator[GivenPath]:
    """Return each word of the argument `command` that could be a path, once for each folder that it may start at."""
    given = (action.arguments.get(name) for name in _SHELL_FOLDERS)
    base = next((each for each in given if isinstance(each, str) and each), ".")
    uses: dict[_Use, dict[int, None]] = {}
    if action.tool.operation in _PATCHERS and isinstance(patch := action.arguments.get("command"), str):
        uses = {each: {} for each in _in_patch(patch, [base])}
    for script in action.syntax.shell:
        for index, use in _uses(script, base) if script["path"] == ["command"] else ():
            uses.setdefault(use, {})[index] = None
    for use, commands in uses.items():
        word = ShellWord(
            start=use.start, commands=[*commands], is_glob=use.is_glob, at_home=use.at_home, in_patch=use.in_patch
        )
        yield GivenPath(path=["command"], value=use.value, word=word, search=use.search, revisions=[*use.revisions])


def in_arguments(tool: str, arguments: JsonObject) -> Iterator[GivenPath]:
    """Return the paths of a tool that reads, lists, searches or edits files."""
    search: _Search = "disk" if tool in _SEARCHING_TOOLS else None
    given = {name: value for name in _FILES if isinstance(value := arguments.get(name), str) and value}
    for name, value in given.items():
        yield GivenPath(path=[name], value=value, search=search)
    patterns = arguments.get(name := _PATTERNS.get(tool, ""))
    for pattern in patterns if isinstance(patterns, list) else [patterns]:
        if isinstance(pattern, str):
            fixed = "/".join(takewhile(lambda part: not re.search(r"[*?\[{(]", part), pattern.split("/")))
            folder = posixpath.join(next(iter(given.values()), "."), fixed or "/" * pattern.startswith("/"))
            yield GivenPath(path=[name], value=fixed if fixed.startswith("~") else folder, search=search)
    if search and not given and not patterns:
        yield GivenPath(path=[], value=".", search=search)


def _uses(script: Script, base: str) -> Iterator[tuple[int, _Use]]:
    commands = script["commands"]
    everywhere = _folders([_HERE, *(each for command in commands for each in command["directories"])], base)
    is_fed = any({"find", "xargs"} & {*command["wrappers"]} for command in commands)
    is_fed |= any(word.get("text", "").startswith(_LISTINGS) for each in commands for word in each["arguments"])
    goes_to_the_top = any(command["arguments"] == [_TOP] for command in commands)  # Policy checks that it is there.
    for index, command in enumerate(commands):
        folders, words = _folders([*command["directories"], *[_HERE] * goes_to_the_top], base), command["arguments"]
        if words == [_TOP]:
            words = [{"value": ".git"}]
        if command["name"] == "git":
            folders, words = _after_git_options(folders, words)
        search = _search(command, words, is_fed=is_fed)
        uses = [each for word in words if word != _HERE for each in _in(folders, word, search)]
        # This comes last, since the folders of one call share a bound.
        if command["name"] == "git":
            uses += [_Use(".", start, search="repository") for start in folders]
            shown, revisions = _shown_by_git(words, is_fed=is_fed)
            uses += [_Use(".", start, search=shown, revisions=revisions) for start in folders if shown]
        elif command["name"] in _TOOLCHAINS:
            uses += _in(folders, _HERE, "toolchain")
        else:
            uses += _in(folders, _HERE, search if _HERE in words or not _names_what_it_searches(command) else None)
        for redirection in command["redirections"]:
            if redirection["mode"] in ("read", "write"):  # A block's is opened before any `cd` inside the block.
                uses += _in(everywhere, redirection["target"], None)
        if command["name"] in _PATCHERS:
            texts = [*words, *(each["target"] for each in command["redirections"] if each["mode"] == "text")]
            uses += [use for each in texts for use in _in_patch(each["value"] or "", folders)]
        yield from ((index, use) for use in uses)


def _search(command: Command, words: list[Word], *, is_fed: bool) -> _Search:
    """Return where to look for what it could print. Policy holds a search for which nobody looked."""
    line = "".join(f" {each['value']}" for each in words)
    match command["name"]:
        case "grep" | "egrep" | "fgrep":
            return "disk" if re.search(r" -[^- ]*[rR]| --(rec|der)", line) else None
        case "rg":
            return None if {"value": "--files"} in words else "disk"
        case "find":
            return "disk" if is_fed else None
    return "disk" if command["name"] == "diff" else None


def _shown_by_git(words: list[Word], *, is_fed: bool) -> tuple[_Search, tuple[str, ...]]:
    """Return where to look for what a subcommand could print, and its words that may be revisions."""
    words = [*takewhile(lambda word: word["value"] != "--", words)]
    name, *rest = [each["value"] or "" for each in words] or [""]
    line = "".join(f" {each}" for each in rest)
    if name == "ls-files" and is_fed:
        return "names", ()
    if name == "remote" or (name == "config" and ".url" in line):
        return "remotes", ()
    if name not in ("diff", "show", "grep") and not (
        name == "log" and re.search(r" -[^- ]*[puULSG]| --(pat|uni)", line)
    ):
        return None, ()
    # `git show HEAD:a` prints the file that it names, or only the names in a folder.
    revisions = [
        each for each in rest if each[:1] not in "-" and not (name == "show" and re.match(r"[\w./~^-]+:", each))
    ]
    is_open = len(revisions) > _MOST_REVISIONS or "--merge-base" in rest or any("glob" in each for each in words)
    is_open |= any(each["value"] is None for each in words)
    walks = name == "log" or (name == "show" and _SHOWS_A_RANGE.search(line))
    return "history" if is_open or walks else "git", (*revisions[:_MOST_REVISIONS],)


def _names_what_it_searches(command: Command) -> bool:
    """Whether two of its words are surely operands. Then it would be a waste to look through its own folder."""
    words = ["", *(each["value"] or "" for each in command["arguments"])]
    operands = [word for before, word in pairwise(words) if word[:1] != "-" and not _MAY_TAKE_A_VALUE.fullmatch(before)]
    return command["name"] != "find" and len(operands) > 1


def _after_git_options(folders: list[str], words: list[Word]) -> tuple[list[str], list[Word]]:
    at = 0
    while at < len(words) and (option := words[at]["value"] or "").startswith("-"):
        at += 1
        if option == "-C" and at < len(words):
            folders = [each for folder in folders for each in _folders([words[at]], folder)]
            at += 1
    return folders, words[at:]


def _folders(words: Iterable[Word], base: str) -> list[str]:
    """Return them as `ShellWord.start` has them. Policy sees for itself that one is unknown."""
    found = []
    for word in words:
        if (value := word["value"]) is not None:
            is_whole = word.get("home") or value.startswith("/")
            found.append(value if is_whole else base if value == "." else f"{base}/{value}")
    return [*dict.fromkeys(found)]


def _in(folders: list[str], word: Word, search: _Search) -> list[_Use]:
    value = word.get("glob") or word["value"]
    if not value or len(value) > _LONGEST or (value.startswith("-") and "glob" not in word):
        return []
    at_home = word.get("home", False)
    if posixpath.basename(value.rstrip("/")) == "secrets":  # It may hold only source files.
        search = "disk"
    starts = ["."] if at_home or value.startswith("/") else folders
    return [_Use(value, start, "glob" in word, at_home, search=search) for start in starts]


def _in_patch(patch: str, folders: list[str]) -> Iterator[_Use]:
    """Versions of Codex differ in whether they trim a name, and in whether they know `~`."""
    for written in _PATCH_FILE.findall(patch):
        for name in dict.fromkeys((written.strip(), written.removeprefix(" ").rstrip())):
            for at_home in {False, name.startswith("~/")}:
                yield from (_Use(name, start, at_home=at_home, in_patch=True) for start in folders)
