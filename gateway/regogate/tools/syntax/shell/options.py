"""Reads a program's options as `getopt` does."""

from regogate.tools.syntax.shell.words import Argument

Options = dict[str, Argument]


class UnknownOption(Exception):
    """Where the options end can't be told."""


def split(arguments: list[Argument], known: str) -> tuple[Options, list[Argument]]:
    """Return the leading options, and the arguments after them. Raises `UnknownOption`.

    `known` is like `-v -u= --user= --color?`: `=` takes a value, and `?` takes one only if it is attached.
    """
    takes = {each.rstrip("=?"): each[-1] for each in known.split()}
    options: Options = {}
    at = 0
    while at < len(arguments):
        argument, text = arguments[at], arguments[at].literal
        if text is None:
            start = argument.prefix if argument.value is None else argument.value
            if start[:1] in ("", "-", "*", "?", "["):
                raise UnknownOption
            break
        if not text.startswith("-") or (text == "-" and text not in takes):
            break
        at += 1
        if text == "--":
            break
        for name, attached in _names(text, takes):
            if name in options and takes[name] in "=?" and name not in ("-u", "--unset"):
                raise UnknownOption
            if attached is not None or takes[name] != "=":
                options[name] = Argument(attached or "")
            elif at < len(arguments) and arguments[at].single:
                options[name] = arguments[at]
                at += 1
            else:
                raise UnknownOption
    return options, arguments[at:]


def first(options: Options, names: str) -> Argument | None:
    """Return the value of an option that has several names. Raises `UnknownOption` if two of them are given."""
    given = [options[name] for name in names.split() if name in options]
    if len(given) > 1:
        raise UnknownOption
    return given[0] if given else None


def _names(text: str, takes: dict[str, str]) -> list[tuple[str, str | None]]:
    if text.startswith("--") or text == "-":
        name, equals, value = text.partition("=")
        if name not in takes:
            raise UnknownOption
        return [(name, value if equals else None)]
    names: list[tuple[str, str | None]] = []
    for at, letter in enumerate(text[1:], 2):
        if (name := f"-{letter}") not in takes or at > len(takes) + 1:
            raise UnknownOption
        if takes[name] in "=?":
            return [*names, (name, text[at:] or None)]
        names.append((name, None))
    return names
