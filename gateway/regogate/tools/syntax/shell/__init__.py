"""Reads a shell command, without running anything.

`parser` turns the text into `nodes`, with tree-sitter for the blocks and `scanner` for the words. `listing` expands
those and follows `cd` and wrappers. Whatever a stage does not recognise, it notes in `unknown`, and goes on.
"""

import re
from collections.abc import Callable, Sequence

from regogate.tools.syntax.shell.directories import START
from regogate.tools.syntax.shell.findings import MAX_LENGTH, Findings, TooLarge
from regogate.tools.syntax.shell.flow import Context
from regogate.tools.syntax.shell.listing import Listing
from regogate.tools.syntax.shell.parser import parse
from regogate.tools.syntax.shell.words import Argument
from regogate.tools.syntax.shell_types import Script
from regogate.tools.values import JsonPath

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def read(text: str, path: JsonPath) -> Script:
    """Return what a shell would run."""
    return _read(text, path, lambda listing: listing.visit(parse(text, listing.findings), Context(), START))


def read_argv(argv: Sequence[str | None], path: JsonPath) -> Script:
    """Return what a program would run that is started with no shell. None stands for an argument that is no text."""
    command = [Argument(each) for each in argv[:MAX_LENGTH]]
    text = " ".join(each.value or "" for each in command)
    return _read(text, path, lambda listing: listing.run(command, Context(), START))


def _read(text: str, path: JsonPath, fill: Callable[[Listing], object]) -> Script:
    listing = _listed(text, fill, unrolls=True)
    if listing.loop_variables & listing.findings.variables:  # A loop's variable is also set in another way.
        listing = _listed(text, fill, unrolls=False)
    variables = sorted(listing.findings.variables | listing.loop_variables)
    return {"path": path, "commands": listing.commands, "variables": variables, "unknown": sorted(listing.findings.unknown)}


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
