"""The types of `input.shell`. They are plain JSON, for OPA and the store."""

from typing import Literal, NotRequired, TypedDict

from regogate.tools.values import JsonPath


class Word(TypedDict):
    """One argument as the program gets it. Braces such as `{a,b}` are expanded into several."""

    value: str | None
    """Without quotes and escapes. None if it can't be known without running something, as with `$X` or `$(…)`."""
    text: NotRequired[str]
    """As it is written, if `value` is None. In a script that is only partly known, `${_}` stands for each gap."""
    glob: NotRequired[str]
    """If the shell would match it against files: the pattern, in which `[*]` stands for a quoted `*`.

    `**/` stands for any depth, as in zsh. A `for` loop's variable has the pattern that it takes its values from.
    """
    home: NotRequired[bool]
    """True if it starts at the user's home folder. `value` then starts with `~`, for `$HOME` too."""


class Redirection(TypedDict):
    """What a command's input or output is connected to, also by a block around it."""

    mode: Literal["read", "write", "descriptor", "text"]
    """A file that is read, or written or appended to; another descriptor, as in `2>&1`; or a here-document."""
    target: Word


class Command(TypedDict):
    """One program or built-in that may be run."""

    name: str | None
    """The program's name without its folder, such as `rm`. None if it can't be known."""
    program: Word
    arguments: list[Word]
    """For a wrapper, only its own. Where more come from elsewhere, as under `xargs`, one has no `value`."""
    environment: dict[str, Word]
    """The variables that are set for it alone."""
    redirections: list[Redirection]
    wrappers: list[str]
    """The programs that start it, the outermost first, as in `["sudo", "bash"]`. Each is a command of its own too."""
    wraps: bool
    """Whether it starts other commands, all of which are listed."""
    piped: bool
    """Whether it reads another command's output."""
    background: bool
    directories: list[Word]
    """Each folder that it may run in, by the `cd`s before it: `.`, or a path from there. One may have no `value`."""


class Script(TypedDict):
    """An argument that a shell would run."""

    path: JsonPath
    commands: list[Command]
    """Every one, in lists, pipes, blocks, functions, substitutions and wrappers, whether or not it would be reached.

    If something is `unknown`, it also has those that only seem to be run.
    """
    variables: list[str]
    """Those that it sets for the commands after, as `PATH=. ; ls`, `read` and `for` do."""
    unknown: list[str]
    """Why `commands` may be incomplete or wrong, such as `syntax_error`. A rule that allows needs this to be empty."""
