"""Copies a SQLite store, marked so that a gateway knows the copy for a backup."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from regogate.ledger.audit.chain import timestamp
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, Transaction
from regogate.ledger.store.sqlite import Sqlite
from regogate.protocol.errors import RegogateError
from regogate.protocol.files import sync


def write_copy(source: Path, target: Path, keyring: Keyring | None = None) -> None:
    """Put a whole copy at `target`, or nothing. With a `keyring`, only of a store that was written with it."""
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
