"""Moving a deployment's SQLite store into PostgreSQL, once it is known to be this deployment's and sound."""

from collections.abc import Callable
from contextlib import closing

from regogate.config import Config
from regogate.ledger.audit import checkpoints, sources
from regogate.ledger.audit.marks import Marks
from regogate.ledger.audit.verify import Verifier
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction, moving
from regogate.ledger.store.copying import Copied
from regogate.ledger.store.postgres import Postgres
from regogate.ledger.store.sqlite import Sqlite
from regogate.protocol.errors import RegogateError


def move_store(
    config: Config, database: Postgres, on_table: Callable[[Copied], None], *, verify_log: bool = True
) -> bool:
    """Move the file at `store.path`. Returns False if it was in that database already."""
    keyring = Keyring.load(config.secrets_folder)

    def check(view: Transaction) -> None:
        if view.meta("keyring") is None:
            raise RegogateError(f"no gateway has used {config.store.path}, so there is nothing to move")
        keyring.check(view)
        if verify_log:
            _verify_log(view, keyring)

    return moving.move(Sqlite(config.store.path), database, keyring.digest("move", b"").hex(), check, on_table)


def _verify_log(view: Transaction, keyring: Keyring) -> None:
    with closing(Marks()) as marks:
        sources.from_store(verifier := Verifier(checkpoints.public_keys(keyring), marks), view)
        if problems := verifier.finish().problems:
            advice = "Look into it with `regogate audit verify`. --unsafe-unverified-log moves the log as it is"
            raise RegogateError(f"the audit log is damaged: {problems[0]}. {advice}")
