"""Options and output that commands share."""

import os
import re
import sys
from collections.abc import Coroutine, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from regogate.protocol import utf8
from regogate.protocol.errors import RegogateError
from regogate.protocol.text import BLANK

if TYPE_CHECKING:
    from regogate.config import Config

T = TypeVar("T")

CONFIG_VARIABLE = "REGOGATE_CONFIG"
DEFAULT_CONFIG = Path("regogate.yaml")
WHEN = "A time such as 2026-03-14T09:00 (UTC), or an age such as 30m, 12h or 7d."

ConfigPath = Annotated[Path, typer.Option("--config", "-c", envvar=CONFIG_VARIABLE, help="The config file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def group(summary: str) -> typer.Typer:
    """Return a set of commands with plain help, and tracebacks that show no local values."""
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def load(path: Path) -> "Config":
    """Read the config."""
    from regogate.config import Config

    return Config.load(path)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, whose import `--help` should not wait for."""
    import asyncio

    return asyncio.run(work)


def use_config(path: Path) -> None:
    """Make `path` the default for every command in this process."""
    os.environ[CONFIG_VARIABLE] = str(path)


def read_text(path: Path) -> str:
    """Return a file's text, or for `-`, that of standard input."""
    return utf8.decode(sys.stdin.buffer.read() if path == Path("-") else path.read_bytes(), path)


def printable(text: str, keep: str = "") -> str:
    """Escape what would steer a terminal or hide from a reader, since agents write some of what is shown."""
    shown = "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)
    return BLANK.sub(lambda blank: ascii(blank[0])[1:-1], shown)


def moment(text: str | None) -> datetime | None:
    """Return the time that an option such as `--since` names."""
    if text is None:
        return None
    if age := re.fullmatch(r"([0-9]{1,5})([smhd])", text):
        return datetime.now(UTC) - timedelta(seconds=int(age[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[age[2]])
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        raise RegogateError(f"can't read the time {text!r}. {WHEN}") from None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def period(seconds: int) -> str:
    """Return a length of time in its largest whole unit."""
    size, unit = next(each for each in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds % each[0] == 0)
    return f"{seconds // size} {unit}"


def counted(number: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def json_text(value: Any, *, indent: int | None = None, ensure_ascii: bool = False) -> str:
    """Return `value` as JSON, with every digit of its numbers."""
    from regogate.protocol import wire

    return wire.spaced(value, indent=indent, ensure_ascii=ensure_ascii, default=str)


def print_json(value: Any) -> None:
    """Print `value` for a script."""
    print(json_text(value, indent=2, ensure_ascii=True))


def print_listing(
    reply: Any, as_json: bool, header: Sequence[str], rows: Sequence[Sequence[object]], empty: str
) -> None:
    """Print a gateway's list: as it came for a script, or else as a table, or a sentence if it is empty."""
    if as_json:
        print_json(reply)
    elif rows:
        print_table(header, rows)
    else:
        print(empty)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut off, so ids can be copied and searched for."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        typer.secho(text, bold=bool(header) and number == 0)
