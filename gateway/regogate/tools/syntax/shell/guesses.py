"""Commands that an unknown script seems to run. They are listed so that a rule can deny them.

A missing guess leaves the script unknown, but a wrong one denies ordinary work. So only the likeliest one is made.
"""

import re
from itertools import islice, pairwise

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell import find
from regogate.tools.syntax.shell.words import UNKNOWN, Argument
from regogate.tools.syntax.shell_types import Command

Guess = list[Argument] | str
"""A program with its arguments, or a script."""

_MAX_FROM_FIND = 6
_TAKE_ONLY_SCRIPTS = wordset("bash zsh sh dash ash ksh mksh rbash yash fish csh tcsh pwsh powershell su")
_TAKE_SCRIPTS = _TAKE_ONLY_SCRIPTS | wordset("flock runuser script sg")
_HAVE_AN_OPERAND = wordset("chroot faketime flock gosu runcon script setarch sg su-exec")
_LETTERS_WITH_VALUES = {
    "doas": "aCu",
    "env": "aCPu",
    "exec": "a",
    "ltrace": "eFlouwx",
    "parallel": "aIS",
    "proxychains": "f",
    "proxychains4": "f",
    "run0": "Dgu",
    "runuser": "gGsu",
    "sandbox-exec": "fnp",
    "strace": "beEoPSu",
    "sudo": "DghpRrtUu",
    "systemd-run": "EHMpu",
    "time": "fo",
    "timeout": "s",
    "unshare": "Rw",
    "xargs": "adEIJ",
    "xvfb-run": "efps",
}
_NAMES_WITH_VALUES = wordset("--chdir --group --output --property --server-args --signal --unit --unset --user")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|--?[Cc]ommand")
_ATTACHED_SCRIPT = re.compile(r"(?:-S|--split-string=|--command=)(.+)", re.DOTALL)
_NO_PROGRAM = re.compile(r"-.*|\w+=.*|0x[0-9a-f]+|[0-9][0-9.,-]*[smhd]?", re.DOTALL)
_ELEMENT = re.compile(r"\w+\[.*\]\+?=")
_PREFIX_NAMES = wordset("sudo doas env exec nice nohup time timeout args flags options opts")


def is_a_prefix(word: Argument) -> bool:
    """Whether it seems to stand before the program, as `$SUDO`, `$1` or `a[1]=2` does, and `$PYTHON` does not."""
    if _ELEMENT.match(word.written):
        return True
    names = re.findall(r"[a-z]{2,}", word.text.lower())
    return word.outline == UNKNOWN and not word.single and (not names or not _PREFIX_NAMES.isdisjoint(names))


def behind(name: str, arguments: list[Argument]) -> list[Guess]:
    """Return what seems to follow a wrapper's options, when it can't be told where those end."""
    if name == "find":
        return [*islice(find.likely_commands(arguments), _MAX_FROM_FIND)]
    if name in _TAKE_SCRIPTS:
        for option, script in pairwise(arguments):
            if _SCRIPT_OPTION.fullmatch(option.written):
                return [script.written]
    operands, is_value = int(name in _HAVE_AN_OPERAND), False
    for at, argument in enumerate(arguments):
        text = argument.written
        if attached := _ATTACHED_SCRIPT.fullmatch(text):
            return [attached[1]]
        if is_value or _NO_PROGRAM.fullmatch(text) or (text == UNKNOWN and name in ("env", "timeout")):
            is_value = not is_value and _takes_a_value(name, text)
        elif operands:
            operands -= 1
        elif name not in _TAKE_ONLY_SCRIPTS and not is_a_prefix(argument):
            return [text if re.search(r"\s", text) else arguments[at:]]
    return []


def _takes_a_value(name: str, option: str) -> bool:
    letters = _LETTERS_WITH_VALUES.get(name)
    return option in _NAMES_WITH_VALUES or bool(letters and re.fullmatch(rf"-[^-{letters}]*[{letters}]", option))


def output_of(command: Command) -> str:
    """Return what an `echo`, a `printf` or the `cat` of a here-document seems to print, or else nothing."""
    texts = [UNKNOWN if each["value"] is None else each["value"] for each in command["arguments"]]
    match command["name"], texts, command["redirections"]:
        case "cat", [], [{"mode": "text", "target": {"value": str(document)}}]:
            return document
        case "printf", ["%s" | "%s\\n", *lines], []:
            return "\n".join(lines)
        case ("printf", [form, *_], []) | ("echo", ["-e", form], []):
            return form.replace("\\n", "\n")
        case ("echo", ["-n", *printed], []) | ("echo", printed, []):
            return " ".join(printed)
    return ""
