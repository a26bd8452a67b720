"""Built-ins that set variables, run a variable's content, or change how later commands are read.

bash evaluates the subscript in a variable's name, so `read 'a[$(cmd)]'` runs `cmd`, and so does arithmetic on a
variable that holds such a name.
"""

import re
from itertools import cycle, pairwise

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell.findings import Findings, Reason
from regogate.tools.syntax.shell.options import UnknownOption, split
from regogate.tools.syntax.shell.scanner import NAME
from regogate.tools.syntax.shell.words import Argument

KEEP_ASSIGNMENTS = wordset(": . break continue eval exec exit export readonly return set shift times trap unset")
"""In a POSIX shell, variables that are set for one of these stay set."""

_ALWAYS: dict[str, Reason] = {
    **dict.fromkeys(wordset("source . fc r sched"), "unlisted_script"),
    **dict.fromkeys(
        wordset("let mapfile readarray getopts compgen integer float print getln vared zparseopts zstyle zformat")
        | wordset("zregexparse private"),
        "evaluated_variable",
    ),
    **dict.fromkeys(
        wordset("shopt enable disable bind complete setopt unsetopt emulate zmodload autoload functions"),
        "changes_shell",
    ),
}
_NAMING = {
    **dict.fromkeys(("export", "readonly", "declare", "typeset", "local"), "-p -r -x -g"),
    "unset": "-v -f",
    "read": "-r -s -d= -n= -N= -t= -u= -p=",
}
_SETTINGS = re.compile(r"(?:[-+][euvx]+ |[-+][euvx]*o (?:pipefail|errexit|nounset|xtrace) )*(?:[-+]o )?")
_COMPARISONS = wordset("-eq -ne -lt -le -gt -ge")
_CONVERSION = re.compile(r"%([^A-Za-z%]*+)[hjlLtz]*+(.)", re.DOTALL)
_TAKES_OPERAND = re.compile(r"-[b-np-zA-Z]|[!=]?=|-(?:eq|ne|lt|le|gt|ge)")
_CLOSE = Argument("]", "]")


def check(name: str, arguments: list[Argument], findings: Findings, *, direct: bool) -> None:
    """Note what a built-in does to the shell. It is `direct` if nothing such as `command` stands before it."""
    texts = [each.literal for each in arguments]
    if name in _ALWAYS:
        findings.unknown.add(_ALWAYS[name])
    elif name in ("alias", "hash", "set"):
        settings = texts[: texts.index("--")] if name == "set" and "--" in texts else texts
        if not _SETTINGS.fullmatch("".join(f"{each} " for each in settings)):
            findings.unknown.add("changes_shell")
    elif name in _NAMING:
        try:
            options, names = split(arguments, _NAMING[name])
            for each in names:
                _named(name, each, findings, direct=direct)
            # zsh takes arithmetic or a variable's name after these.
            if not all(_is_number(options[each]) for each in options.keys() & {"-n", "-N", "-t", "-u"}):
                raise UnknownOption
        except UnknownOption:
            findings.unknown.add("evaluated_variable")
    elif _evaluates(name, arguments):
        findings.unknown.add("evaluated_variable")
        if name == "printf" and texts[0] == "-v" and texts[1:] and texts[1]:
            findings.sets(texts[1])


def _named(builtin: str, argument: Argument, findings: Findings, *, direct: bool) -> None:
    name, equals, value = (argument.prefix if argument.value is None else argument.value).partition("=")
    is_assignment = direct and argument.text.startswith(f"{name}=")  # Then it is not split.
    if not re.fullmatch(NAME, name) or (
        argument.literal is None and not (equals and (argument.single or is_assignment))
    ):
        raise UnknownOption
    findings.sets(name, argument.literal and value)
    if builtin != "export" and (argument.value is None or value.startswith("(")):  # It may be taken for an array.
        raise UnknownOption


def _evaluates(name: str, arguments: list[Argument]) -> bool:
    match name:
        case "test" | "[":
            return _test_evaluates(arguments[:-1] if name == "[" and arguments[-1:] == [_CLOSE] else arguments)
        case "[[":
            return any(each.literal == "-v" for each in arguments) or any(
                (each.literal in _COMPARISONS | {"-t"} and not _is_number(then))
                or (then.literal in _COMPARISONS and not _is_number(each))
                for each, then in pairwise(arguments)
            )
        case "printf":
            return _printf_evaluates(arguments[1:] if arguments and arguments[0].literal == "--" else arguments)
        case "exit" | "bye" | "logout" | "return" | "shift" | "break" | "continue":  # zsh takes arithmetic here.
            return not all(map(_is_number, arguments))
        case "wait" | "jobs":
            return not all(_is_number(each) or re.fullmatch(r"-l|%\d+", each.literal or "") for each in arguments)
    return False


def _test_evaluates(arguments: list[Argument]) -> bool:
    """`-v` evaluates a subscript, and zsh's `-t` its whole operand. A word that is not known may be either."""
    if any(not each.single and each.may_be("-v", "-t") for each in arguments):
        return True
    for at, (each, then) in enumerate(pairwise(arguments)):
        if each.may_be("-v") and (then.literal is None or "[" in then.literal):
            return True
        is_operand = (at > 0 and _TAKES_OPERAND.fullmatch(arguments[at - 1].literal or "")) or (
            then.literal in _COMPARISONS and at + 2 < len(arguments)
        )
        if each.may_be("-t") and _names_a_variable(then) and (each.literal or not is_operand):
            return True
    return False


def _printf_evaluates(arguments: list[Argument]) -> bool:
    """`-v` and `%n` set a variable, and zsh evaluates the argument of `%d`."""
    if not arguments:
        return False
    form, *values = arguments
    if form.literal is None or form.literal.startswith("-v"):
        return True
    found = _CONVERSION.findall(form.literal)
    conversions = [letter for _, letter in found if letter != "%"]
    if "n" in conversions:
        return True
    is_irregular = any(re.search(r"[*$\\]", flags) or (flags and letter == "%") for flags, letter in found)
    if set(conversions) <= set("sbqc") and not is_irregular:
        return False
    if is_irregular or not all(each.single for each in values):
        conversions = ["d"]
    return any(letter not in "sbqc" and _names_a_variable(each) for letter, each in zip(cycle(conversions), values))


def _names_a_variable(argument: Argument) -> bool:
    """Whether it might, if it is taken for arithmetic."""
    return not _is_number(argument) and (argument.literal is None or bool(re.search(r"[^\W\d]|\[", argument.literal)))


def _is_number(argument: Argument) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+", argument.literal or "")) or argument.text.strip('"') in ("$?", "$#", "$!")
