"""The commands in the arguments of `find`."""

from collections.abc import Iterator
from itertools import takewhile

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell.options import UnknownOption
from regogate.tools.syntax.shell.words import UNKNOWN, Argument

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_TAKE_NONE = wordset(
    "-H -L -P -E -a -and -o -or -not -daystart -delete -depth -empty -executable -false -follow -ls -mount -nogroup "
    "-nouser -print -print0 -prune -quit -readable -true -writable -xdev"
)
_TAKE_ONE = wordset(
    "-amin -anewer -atime -cmin -cnewer -ctime -fls -fprint -fprint0 -fstype -gid -group -ilname -iname -inum -ipath "
    "-iregex -iwholename -links -lname -maxdepth -mindepth -mmin -mtime -name -newer -newermt -path -perm -printf "
    "-regex -regextype -samefile -size -type -uid -user -wholename -xtype"
)
_TAKE_VALUES = _TAKE_ONE | {"-fprintf"}
_KNOWN = _TAKE_NONE | _TAKE_ONE


def split(arguments: list[Argument]) -> tuple[list[Argument], list[list[Argument]]]:
    """Return the arguments that are its own, and the commands. Raises `UnknownOption`."""
    # Without an end, `-exec` is an error.
    last_end = max((at for at, each in enumerate(arguments) if each.may_be(";", "+")), default=-1)
    if not any(each.may_be(*_RUNS) and (at < last_end or not each.single) for at, each in enumerate(arguments)):
        return arguments, []
    own, commands, at = [], [], 0
    # What is not known may be a test that takes the `-exec` after it as its value, or may be `-exec` itself.
    while at < len(arguments):
        own.append(argument := arguments[at])
        at += 1
        text = argument.literal
        if text in _RUNS:
            end = _end(arguments, at, may_batch=text in ("-exec", "-execdir"))
            commands.append(filled(arguments[at:end], "{}", single=arguments[end].literal == ";"))
            at = end + 1
        elif text in _TAKE_ONE and at < len(arguments) and arguments[at].single:
            own.append(arguments[at])
            at += 1
        elif argument.may_be(*_RUNS, *_TAKE_VALUES) if text is None else text[:1] == "-" and text not in _KNOWN:
            raise UnknownOption
    return own, commands


def likely_commands(arguments: list[Argument]) -> Iterator[list[Argument]]:
    """Yield what follows each `-exec`, whatever the other arguments are."""
    for at, argument in enumerate(arguments):
        if argument.literal in _RUNS:
            command = [*takewhile(lambda each: each.literal not in (";", "+"), arguments[at + 1 :])]
            if command:
                yield filled(command, "{}", single=False)


def filled(command: list[Argument], mark: str, *, single: bool) -> list[Argument]:
    """Return a command with no value for each argument in which `mark` may be replaced."""
    return [
        each
        if each.literal is not None and mark not in each.literal
        else Argument(
            None,
            each.text or each.value or "",
            single=single and each.single,
            outline=each.written.replace(mark, UNKNOWN),
        )
        for each in command
    ]


def _end(arguments: list[Argument], start: int, *, may_batch: bool) -> int:
    for at in range(start, len(arguments)):
        text, before = arguments[at].literal, arguments[at - 1].literal or ""
        if at > start and (text == ";" or (may_batch and (before, text) == ("{}", "+"))):
            return at
        if (text is None and arguments[at].may_be(";", "+", "{}")) or (text == "+" and "{}" in before):
            break
    raise UnknownOption
