"""Reads a shell command, without running anything.

`parser` turns the text into `nodes`, with tree-sitter for the blocks and `scanner` for the words. `listing` expands
those and follows `cd` and wrappers. Whatever a stage does not recognise, it notes in `unknown`, and goes on.
"""

import re
from collections.abc import Callable

from regogate.protocol.wire import Json
from regogate.tools.syntax.shell.directories import START
from regogate.tools.syntax.shell.findings import MAX_LENGTH, Findings, TooLarge
from regogate.tools.syntax.shell.flow import Context
from regogate.tools.syntax.shell.listing import Listing
from regogate.tools.syntax.shell.parser import parse
from regogate.tools.syntax.shell.words import Argument
from regogate.tools.syntax.shell_types import Script
from regogate.tools.values import JsonPath

_PROGRAM = re.compile(r"[\w./+-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def read(command: str | list[Json], path: JsonPath, more: Json = None) -> Script:
    """Return what a script would run, or a list of a program and its arguments. `more` is the `args` beside it."""
    if isinstance(command, str) and not (more and _PROGRAM.fullmatch(command)):
        script = _read(command, path, lambda listing: listing.visit(parse(command, listing.findings), Context(), START))
        if more:  # The tool may join them, or pass them on as `$1`.
            script["unknown"] = sorted({*script["unknown"], "dynamic_command"})
        return script
    given = [command] if isinstance(command, str) else command
    argv = [Argument(each if isinstance(each, str) else None) for each in given]
    if isinstance(more, list):
        argv += [Argument(each if isinstance(each, str) else None) for each in more]
    elif more:
        argv.append(Argument(None, single=False))
    return _read(" ".join(each.value or "" for each in argv), path, lambda listing: listing.run(argv, Context(), START))


def _read(text: str, path: JsonPath, fill: Callable[[Listing], object]) -> Script:
    listing = _listed(text, fill, unrolls=True)
    if listing.loop_variables & listing.findings.variables:  # A loop's variable is also set in another way.
        listing = _listed(text, fill, unrolls=False)
    variables = sorted(listing.findings.variables | listing.loop_variables)
    return {
        "path": path,
        "commands": listing.commands,
        "variables": variables,
        "unknown": sorted(listing.findings.unknown),
    }


def _listed(text: str, fill: Callable[[Listing], object], *, unrolls: bool) -> Listing:
    listing = Listing(Findings(), unrolls=unrolls)
    try:
        if len(text) > MAX_LENGTH:
            raise TooLarge
        if _CONTROL.search(text):
            listing.findings.unknown.add("control_character")
        fill(listing)
    except (TooLarge, RecursionError):
        listing.findings.unknown.add("too_large")
    return listing
