"""Programs and built-ins that start other commands."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from regogate.protocol.words import wordset
from regogate.tools.syntax.shell import find, guesses
from regogate.tools.syntax.shell.findings import Reason
from regogate.tools.syntax.shell.guesses import Guess
from regogate.tools.syntax.shell.options import UnknownOption, first, split
from regogate.tools.syntax.shell.scanner import NAME
from regogate.tools.syntax.shell.words import UNKNOWN, Argument

IN_THE_SAME_SHELL = wordset("command builtin time noglob nocorrect eval trap")
CHANGE_HOME = wordset("sudo doas su runuser env genv exec")
STDIN = Argument(None, "standard input")
_MORE = Argument(None, "…", single=False)
_SHELL_OPTIONS = re.compile(r"-[celuvxs]*o?|--(?:login|norc|noprofile)")
_SETTINGS = ("pipefail", "errexit", "nounset", "xtrace")


@dataclass
class Started:
    """What a wrapper does with its arguments."""

    own: list[Argument]
    commands: list[list[Argument]] = field(default_factory=list)
    script: Argument | None = None
    """Text for a shell, or `STDIN`."""
    posix: bool = False
    environment: dict[str, Argument] = field(default_factory=dict)
    directory: Argument | None = None
    creates: Argument | None = None
    doubt: Reason | None = None
    guesses: list[Guess] = field(default_factory=list)
    """The commands and scripts that it seems to start, if there is doubt."""


class _Prefix(NamedTuple):
    """A wrapper whose command follows its options. One that is left out here makes the command unknown."""

    options: str = ""
    operands: int = 0
    inert: str = ""
    """The options with which it starts nothing."""
    directory: str = ""
    assigns: bool = False


_PREFIXES = {
    "arch": _Prefix(),
    "builtin": _Prefix(),
    "busybox": _Prefix(inert="--list"),
    "caffeinate": _Prefix("-d -i -m -s -u -t= -w="),
    "chronic": _Prefix("-e -v"),
    "command": _Prefix("-p", inert="-v -V"),
    "doas": _Prefix("-n -u="),
    "env": _Prefix(
        "- -i -0 -v -u= -C= --ignore-environment --null --unset= --chdir=", directory="-C --chdir", assigns=True
    ),
    "exec": _Prefix("-c"),
    "flock": _Prefix("-s -x -e -n -o -u -F -w= -E= --shared --exclusive --nonblock --close --timeout= --wait=", 1),
    "ionice": _Prefix("-t -c= -n= --ignore --class= --classdata="),
    "nice": _Prefix("-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    "nocorrect": _Prefix(),
    "noglob": _Prefix(),
    "nohup": _Prefix(),
    "setsid": _Prefix("-c -f -w --ctty --fork --wait"),
    "stdbuf": _Prefix("-i= -o= -e= --input= --output= --error="),
    "sudo": _Prefix(
        "-A -b -E -H -k -n -P -S -u= -g= -p= -D= --user= --group= --chdir= --preserve-env? --non-interactive",
        inert="-l -v -V -K",
        directory="-D --chdir",
        assigns=True,
    ),
    "taskset": _Prefix("-c --cpu-list", 1),
    "time": _Prefix("-p -v -l -f= --verbose --format="),
    "timeout": _Prefix("-v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=", 1),
    "unbuffer": _Prefix("-p"),
}
_UNREAD = wordset(
    "chroot chrt nsenter unshare strace ltrace script parallel pkexec setpriv prlimit sg systemd-run fakeroot bwrap "
    "firejail xvfb-run fish csh tcsh pwsh powershell rbash yash setarch linux32 linux64 run0 gosu su-exec tini "
    "dumb-init sandbox-exec numactl faketime eatmydata proxychains proxychains4 torsocks runcon valgrind"
)
_FROM_HOMEBREW = wordset("genv gfind gnice gnohup gstdbuf gtime gtimeout gxargs gchroot")


def started(name: str, arguments: list[Argument]) -> Started | None:
    """Return what a program starts, or None if it is no wrapper."""
    if name in _FROM_HOMEBREW:
        name = name[1:]
    if name not in _READERS and name not in _UNREAD:
        return None
    if name not in ("eval", "trap") and [each.literal for each in arguments] in (["--version"], ["--help"]):
        return Started(arguments)
    try:
        if name in _READERS:
            return _READERS[name](arguments)
        doubt: Reason = "unlisted_script"
    except UnknownOption:
        doubt = "wrapper_option"
    return Started(arguments, doubt=doubt, guesses=guesses.behind(name, arguments))


def _prefix(wrapper: _Prefix, arguments: list[Argument]) -> Started:
    options, rest = split(arguments, f"{wrapper.options} {wrapper.inert}")
    if options.keys() & wrapper.inert.split():
        return Started(arguments)
    if not all(each.single for each in rest[: wrapper.operands]):
        raise UnknownOption
    at, environment = wrapper.operands, {}
    while wrapper.assigns and at < len(rest) and rest[at].single:
        name, equals, value = (rest[at].literal or rest[at].prefix).partition("=")
        if not (equals and re.fullmatch(NAME, name)):
            break
        environment[name] = rest[at] if rest[at].value is None else Argument(value)
        at += 1
    command = rest[at:]
    own = arguments[: len(arguments) - len(command)]
    directory = first(options, wrapper.directory)
    return Started(own, [command] if command else [], environment=environment, directory=directory)


def _env(arguments: list[Argument]) -> Started:
    match [each.literal for each in arguments[:2]]:
        case ["-S" | "--split-string", str(text)] if not re.search(r"""[^ -~]|[\\$#'"]""", text):
            return _prefix(_PREFIXES["env"], [*map(Argument, text.split()), *arguments[2:]])
    return _prefix(_PREFIXES["env"], arguments)


def _flock(arguments: list[Argument]) -> Started:
    found = _prefix(_PREFIXES["flock"], arguments)
    found.creates = found.own[-1] if found.commands else None
    match found.commands:
        case [[option, script]] if option.literal in ("-c", "--command"):
            return Started(arguments, script=script, posix=True, creates=found.creates)
    return found


def _shell(arguments: list[Argument], *, posix: bool) -> Started:
    letters, at = "", 0
    while at < len(arguments) and (text := arguments[at].literal) and text.startswith(("-", "+")):
        at += 1
        if text in ("-", "--"):
            break
        if not _SHELL_OPTIONS.fullmatch(text):
            raise UnknownOption
        letters += "" if text.startswith("--") else text
        if text.endswith("o"):
            if at == len(arguments) or arguments[at].literal not in _SETTINGS:
                raise UnknownOption
            at += 1
    if "c" in letters and "s" not in letters and at < len(arguments):
        return Started(arguments, script=arguments[at], posix=posix)
    if "c" not in letters and at == len(arguments):
        return Started(arguments, script=STDIN, posix=posix)
    return Started(arguments, doubt="unlisted_script")


def _su(arguments: list[Argument]) -> Started:
    known = "- -l -m -p -c= --login --command="
    options, rest = split(arguments, known)
    later, extra = split(rest[1:], known)
    if extra or options.keys() & later.keys() or not all(each.single for each in rest):
        raise UnknownOption
    options |= later
    directory = _MORE if options.keys() & {"-", "-l", "--login"} else None
    return Started(arguments, script=first(options, "-c --command") or _MORE, posix=True, directory=directory)


def _eval(arguments: list[Argument]) -> Started:
    if arguments and arguments[0].literal == "--":  # bash skips it, and dash runs it.
        return Started(arguments, script=_joined(arguments[1:]), doubt="shell_dependent")
    return Started(arguments, script=_joined(arguments))


def _trap(arguments: list[Argument]) -> Started:
    options, rest = split(arguments, "-l -p")
    if options or not rest or rest[0].literal in ("-", ""):
        return Started(arguments)
    return Started(arguments, script=rest[0], directory=_MORE)


def _watch(arguments: list[Argument]) -> Started:
    options, rest = split(
        arguments, "-b -c -e -g -p -t -x -d? -n= --color --exec --no-title --differences? --interval="
    )
    own = arguments[: len(arguments) - len(rest)]
    if options.keys() & {"-x", "--exec"}:
        return Started(own, [rest] if rest else [])
    return Started(own, script=_joined(rest), posix=True)


def _xargs(arguments: list[Argument]) -> Started:
    options, rest = split(
        arguments,
        "-0 -r -t -x -a= -d= -E= -I= -i? -L= -n= -P= -s= --null --no-run-if-empty --verbose --arg-file= --delimiter= "
        "--replace? --max-args= --max-procs=",
    )
    own, command = arguments[: len(arguments) - len(rest)], rest or [Argument("echo")]
    if not (mark := first(options, "-I -i --replace")):
        return Started(own, [[*command, _MORE]])
    if mark.literal is None:
        raise UnknownOption
    more = [_MORE] if options.keys() & {"-L", "-n", "--max-args"} else []  # A later one of these cancels `-I`.
    return Started(own, [[*find.filled(command, mark.literal or "{}", single=True), *more]])


def _find(arguments: list[Argument]) -> Started:
    own, commands = find.split(arguments)
    moves = any(each.literal in ("-execdir", "-okdir") for each in own)
    return Started(own, commands, directory=_MORE if moves else None)


def _joined(arguments: list[Argument]) -> Argument:
    text = " ".join(each.written or UNKNOWN * (each.value is None) for each in arguments)
    return Argument(text) if all(each.literal is not None for each in arguments) else _MORE._replace(outline=text)


_READERS: dict[str, Callable[[list[Argument]], Started]] = {
    **{name: partial(_prefix, wrapper) for name, wrapper in _PREFIXES.items()},
    **dict.fromkeys(("bash", "zsh"), partial(_shell, posix=False)),
    **dict.fromkeys(("sh", "dash", "ash", "ksh", "mksh"), partial(_shell, posix=True)),
    "env": _env,
    "flock": _flock,
    "su": _su,
    "runuser": _su,
    "eval": _eval,
    "trap": _trap,
    "watch": _watch,
    "xargs": _xargs,
    "find": _find,
}
