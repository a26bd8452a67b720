"""Commands that an unknown script seems to run. They are listed so that a rule can deny them."""

import re
from itertools import islice

from regogate.tools.syntax.shell import find
from regogate.tools.syntax.shell.words import Argument

_MAX_GUESSES = 6
_SCRIPT = re.compile(r"(?:-[A-Za-z]|--[\w-]+=)?(.*\s.*)", re.DOTALL)


def behind(name: str, arguments: list[Argument]) -> list[list[Argument] | str]:
    """Return the commands and scripts that may follow a wrapper's options, when it can't be told where those end."""
    if name == "find":
        return [*islice(find.likely_commands(arguments), _MAX_GUESSES)]
    found: list[list[Argument] | str] = []
    operands, follows_option = 0, False
    for at, argument in enumerate(arguments):
        text = argument.written
        if script := _SCRIPT.fullmatch(text):
            found.append(script[1])
        elif argument.literal and not text.startswith("-") and "=" not in text:
            found.append(arguments[at:])
            operands += not follows_option
        if operands == 2 or len(found) == _MAX_GUESSES:  # No wrapper has more than one operand of its own.
            break
        follows_option = text.startswith("-")
    return found
