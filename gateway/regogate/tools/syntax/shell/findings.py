"""What is noted while one script is read, and the bounds on reading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from regogate.protocol.words import wordset

Reason = Literal[
    "syntax_error",
    "unsupported_syntax",
    "shell_dependent",
    "control_character",
    "dynamic_command",
    "unlisted_script",
    "wrapper_option",
    "evaluated_variable",
    "changes_shell",
    "too_large",
]

MAX_LENGTH = 200_000
_MAX_DEPTH = 40
_BUDGETS = {"steps": 20_000, "parsed": 3 * MAX_LENGTH, "commands": 500, "output": 3 * MAX_LENGTH}

# Setting one of these runs its value, or changes what the words after it mean. The lower-case ones are zsh's.
_SPECIAL = wordset(
    "HOME CDPATH PWD OLDPWD DIRSTACK ENV SHELL SHELLOPTS GLOBIGNORE EXECIGNORE POSIXLY_CORRECT PROMPT_COMMAND PS0 PS1 "
    "PS2 PS4 RANDOM SRANDOM SECONDS OPTIND HISTCMD LINENO MAILCHECK PIPESTATUS FUNCNAME GROUPS ZDOTDIR NULLCMD "
    "READNULLCMD ARGV0 STTY path cdpath fpath module_path aliases galiases saliases functions commands options"
)


class TooLarge(Exception):
    """The script is past one of the bounds."""


class Findings:
    """The parts of a `Script` that any stage can add to."""

    def __init__(self) -> None:
        self.unknown: set[Reason] = set()
        self.variables: set[str] = set()
        self._left = dict(_BUDGETS)
        self._depth = 0

    def sets(self, name: str, *, lasting: bool = True) -> None:
        """Note that a variable is set, for the commands after or else for one alone."""
        if lasting:
            self.variables.add(name)
        if is_special(name) or (lasting and name == "IFS"):
            self.unknown.add("changes_shell")

    def spend(self, budget: Literal["steps", "parsed", "commands", "output"], amount: int = 1) -> None:
        """Count work or size. Raises `TooLarge`."""
        self._left[budget] -= amount
        if self._left[budget] < 0:
            raise TooLarge

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of nesting. Raises `TooLarge`."""
        self.spend("steps")
        if self._depth >= _MAX_DEPTH:
            raise TooLarge
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


def is_special(name: str) -> bool:
    """Whether the shell itself acts on a variable."""
    return name in _SPECIAL or name.startswith("BASH")
