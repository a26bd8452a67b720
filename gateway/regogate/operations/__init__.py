"""What operators can do. The operator port's routes and the console are both thin edges on these."""

from dataclasses import dataclass

from regogate.identity.directory import Directory
from regogate.operations.approvals import Approvals
from regogate.operations.oversight import Oversight
from regogate.retention.keeper import Keeper
from regogate.sessions.custody import Custody
from regogate.sessions.desk import Desk
from regogate.store import Store
from regogate.vault.keyring import Keyring


@dataclass(frozen=True)
class Operations:
    """Each operation checks the operator's role and tenants itself, and records what it changes or reveals."""

    directory: Directory
    store: Store
    keyring: Keyring
    approvals: Approvals
    oversight: Oversight
    desk: Desk
    custody: Custody
    keeper: Keeper
