"""`regogate move`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regogate.edges.cli.common import DEFAULT_CONFIG, ConfigPath, counted, load
from regogate.protocol.errors import RegogateError

if TYPE_CHECKING:
    from regogate.ledger.store.copying import Copied
    from regogate.ledger.store.postgres import Postgres


def move(
    url: Annotated[str, typer.Argument(help="An empty PostgreSQL database, as for store.url, with no password.")],
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the database's password.")] = None,
    unverified: Annotated[
        bool, typer.Option("--unsafe-unverified-log", help="Move the audit log even if it does not verify.")
    ] = False,
    config: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Move the SQLite store into PostgreSQL, while no gateway runs. The file can't be used afterwards."""
    from regogate.operations.deployment.move import move_store

    database, settings = _database(url, password_file), load(config)
    if move_store(settings, database, _show, verify_log=not unverified):
        print(f"Moved {settings.store.path} into PostgreSQL. Gateways now refuse the file.")
    else:
        print(f"{settings.store.path} is in that database already.")
    print(f"Add this to {config}, keep any store.path, and start the gateway:\n\nstore:\n  url: {json.dumps(url)}")
    if password_file:
        print(f"  password_file: {json.dumps(os.path.relpath(password_file, config.parent))}")


def _database(url: str, password_file: Path | None) -> "Postgres":
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    from regogate.config.fields import secret_in
    from regogate.config.model import StoreConfig
    from regogate.ledger.store.postgres import Postgres

    try:
        StoreConfig(url=url)
        options = conninfo_to_dict(url)
    except (Error, ValueError):  # Their messages could quote a password.
        example = "postgresql://regogate@db.internal/regogate?sslmode=require"
        raise RegogateError(f"can't read the URL; give one such as {example}, with no password in it") from None
    if options.keys() & {"password", "sslpassword"}:
        raise RegogateError("other users can read a command's arguments; put the password in a --password-file")
    return Postgres(url, secret_in(password_file, "--password-file"))


def _show(copied: "Copied") -> None:
    replaced = f"; NUL became U+FFFD in {counted(copied.with_nul, 'text')}" if copied.with_nul else ""
    if copied.rows:
        print(f"{copied.table}: {counted(copied.rows, 'row')} copied and checked{replaced}", flush=True)
