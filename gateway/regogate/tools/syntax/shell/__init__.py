"""Reads a shell command, without running anything.

`parser` turns the text into `nodes`, with `simple` for each command and `scanner` for its words. `listing` expands
those and follows `cd` and wrappers. Whatever a stage does not recognise, it notes in `unknown`, and goes on.
"""

import re

from regogate.protocol.wire import Json
from regogate.tools.syntax.shell.directories import START
from regogate.tools.syntax.shell.findings import MAX_LENGTH, Budget, Findings, TooLarge, budget_for
from regogate.tools.syntax.shell.flow import Context
from regogate.tools.syntax.shell.listing import Listing
from regogate.tools.syntax.shell.parser import parse
from regogate.tools.syntax.shell.words import Argument
from regogate.tools.syntax.shell_types import Script
from regogate.tools.values import JsonPath

_PROGRAM = re.compile(r"[\w./+-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def read(
    command: str | list[Json], path: JsonPath, more: Json = None, *, posix: bool = False, budget: Budget | None = None
) -> Script:
    """Return what a script would run, or a list of a program and its arguments. `more` is the `args` beside it.

    With `posix`, the shell may be `sh`. What is used is taken from `budget`, which a call's scripts share.
    """
    budget = budget or budget_for(len(str(command)))
    is_script = isinstance(command, str) and not (more and _PROGRAM.fullmatch(command))
    source = command if isinstance(command, str) and is_script else _argv(command, more)
    listing = _listed(source, budget, posix=posix, unrolls=budget["discarded"] > 0)
    found = listing.findings
    # A loop is listed once, with no value, if its variable is also set in another way or its turns are too many.
    if listing.loop_variables & found.variables or (listing.loop_variables and "too_large" in found.unknown):
        budget["discarded"] = max(0, budget["discarded"] - (budget["steps"] - found.left["steps"]))
        listing = _listed(source, budget, posix=posix, unrolls=False)
        found = listing.findings
    budget |= found.left
    if is_script and more:  # The tool may join them, or pass them on as `$1`.
        found.unknown.add("dynamic_command")
    variables = sorted(found.variables | listing.loop_variables)
    return {"path": path, "commands": listing.commands, "variables": variables, "unknown": sorted(found.unknown)}


def _argv(command: str | list[Json], more: Json) -> list[Argument]:
    given = [*([command] if isinstance(command, str) else command), *(more if isinstance(more, list) else ())]
    argv = [Argument(each if isinstance(each, str) else None) for each in given[:MAX_LENGTH]]
    return [*argv, Argument(None, single=False)] if not argv or (more and not isinstance(more, list)) else argv


def _listed(source: str | list[Argument], budget: Budget, *, posix: bool, unrolls: bool) -> Listing:
    listing = Listing(Findings(budget), unrolls=unrolls)
    text = source if isinstance(source, str) else " ".join(each.value or "" for each in source)
    try:
        if min(budget.values()) < 0:
            raise TooLarge
        if len(text) > MAX_LENGTH:
            listing.findings.unknown.add("too_large")
            text = text[: max(text.rfind(each, 0, MAX_LENGTH) for each in "\n; ") + 1]
        if _CONTROL.search(text):
            listing.findings.unknown.add("control_character")
        if isinstance(source, str):
            listing.visit(parse(text, listing.findings, posix=posix), Context(posix=posix), START)
        else:
            listing.findings.spend("steps", len(source))
            listing.run(source, Context(), START)
    except (TooLarge, RecursionError):
        listing.findings.unknown.add("too_large")
    return listing
