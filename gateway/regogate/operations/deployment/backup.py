"""Copying a live SQLite store, and putting a copy back."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from regogate.config import Config
from regogate.ledger.audit.chain import timestamp
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, UNDATED, Store, Transaction, snapshot
from regogate.ledger.store.sqlite import Sqlite
from regogate.protocol.errors import RegogateError
from regogate.protocol.files import sync


def back_up(config: Config, target: Path) -> None:
    """Write a consistent copy, marked so that a gateway knows it for one however it is put back."""
    path = _file_of(config, "back it up with pg_dump or your provider's snapshots")
    if target.exists():
        raise RegogateError(f"{target} already exists; name a new file")
    if not target.parent.is_dir():
        raise RegogateError(f"there is no folder {target.parent}")
    with snapshot(path):  # Says why if there is no usable store.
        _copy(path, target)


def restore(config: Config, backup: Path) -> None:
    """Put a copy in place of a store that is gone, or was moved away."""
    path = _file_of(config, "restore it with its own tools, then run `regogate restore` with no file")
    if not backup.is_file():
        raise RegogateError(f"{backup}: no such file")
    with Sqlite(path).locked():
        if left := [each.name for suffix in ("", "-wal", "-shm") if (each := Path(f"{path}{suffix}")).exists()]:
            raise RegogateError(f"first move {', '.join(left)} out of {path.parent}, and keep them as evidence")
        _copy(backup, path, Keyring.load(config.secrets_folder))


async def mark_restored(config: Config) -> None:
    """Have gateways treat a store that was restored by other means as a backup."""
    if not config.store.url and not config.store.path.exists():
        raise RegogateError(f"there is no store at {config.store.path}; put it back first, or name a backup")
    async with Store(config.store.location) as store:
        if await store.read(lambda view: view.meta("keyring")) is None:
            raise RegogateError("no gateway has used this store; put the backup into it first")
        await store.write(Keyring.load(config.secrets_folder).check)
        await store.write(lambda transaction: transaction.set_meta(BACKUP, UNDATED))


def _file_of(config: Config, otherwise: str) -> Path:
    if config.store.url:
        raise RegogateError(f"the store is in PostgreSQL; {otherwise}")
    return config.store.path


def _copy(source: Path, target: Path, keyring: Keyring | None = None) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".regogate-") as scratch:
        (partial := Path(scratch, "copy.db")).touch(mode=0o600)
        try:
            with closing(Sqlite(source).connect("ro")) as original:
                original.execute("VACUUM INTO ?", [str(partial)])
            with closing(Sqlite(partial).connect("rw")) as copy:
                transaction = Transaction(copy)
                if transaction.meta(BACKUP) is None:
                    transaction.set_meta(BACKUP, timestamp(time.time()))
                if keyring:
                    keyring.check(transaction)
        except sqlite3.Error as error:
            raise RegogateError(f"can't copy {source}: {error}") from None
        sync(partial)
        partial.replace(target)
    sync(target.parent)
