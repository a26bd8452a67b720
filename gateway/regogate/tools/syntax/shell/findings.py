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
Measure = Literal["steps", "discarded", "commands", "parsed", "expanded", "output"]
Budget = dict[Measure, int]
"""What is left for the scripts of one call. The last three measures count characters.

`discarded` is for the steps of a reading that is started again.
"""

# Setting one of these runs its value, or changes what the words after it mean. The lower-case ones are zsh's.
_SPECIAL = wordset(
    "HOME CDPATH PWD OLDPWD DIRSTACK ENV SHELL SHELLOPTS GLOBIGNORE EXECIGNORE POSIXLY_CORRECT PROMPT_COMMAND PS0 PS1 "
    "PS2 PS4 RANDOM SRANDOM SECONDS OPTIND HISTCMD LINENO MAILCHECK PIPESTATUS FUNCNAME GROUPS ZDOTDIR NULLCMD "
    "READNULLCMD ARGV0 STTY path cdpath fpath module_path aliases galiases saliases functions commands options "
    "histchars manpath mailpath fignore psvar dirstack pipestatus"
)
# zsh evaluates what is assigned to one of these as arithmetic.
_NUMERIC = wordset(
    "COLUMNS LINES HISTSIZE SAVEHIST SHLVL UID EUID GID EGID ERRNO FUNCNEST KEYTIMEOUT LISTMAX LOGCHECK TMOUT "
    "TRY_BLOCK_ERROR TRY_BLOCK_INTERRUPT ZLE_RPROMPT_INDENT"
)


class TooLarge(Exception):
    """The script is past one of the bounds."""


def budget_for(length: int) -> Budget:
    """Return what a call with so many characters of script may use. A short one is read on the event loop."""
    size = 100_000 + 3 * min(length, MAX_LENGTH)
    steps = min(8_000 + length, 60_000)
    return {"steps": steps, "discarded": 2_000, "commands": 500, "parsed": 2 * size, "expanded": size, "output": size}


class Findings:
    """The parts of a `Script` that any stage can add to."""

    def __init__(self, budget: Budget) -> None:
        self.unknown: set[Reason] = set()
        self.variables: set[str] = set()
        self.left = budget.copy()
        self._depth = 0

    def sets(self, name: str, value: str | None = None, *, lasting: bool = True) -> None:
        """Note that a variable is set, for the commands after or else for one alone."""
        if lasting:
            self.variables.add(name)
        if name in _SPECIAL or name.startswith("BASH") or (lasting and name == "IFS"):
            self.unknown.add("changes_shell")
        if name in _NUMERIC and not (value or "").isdigit():
            self.unknown.add("evaluated_variable")

    def spend(self, measure: Measure, amount: int = 1) -> None:
        """Count work or size. Raises `TooLarge`."""
        self.left[measure] -= amount
        if self.left[measure] < 0:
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
