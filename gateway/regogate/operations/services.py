"""What operators can do. The operator port's routes and the console are both thin edges on these."""

from dataclasses import dataclass

from regogate.identity.directory import Directory
from regogate.ledger.keyring import Keyring
from regogate.ledger.retention.keeper import Keeper
from regogate.ledger.store import Store
from regogate.operations.approvals import Approvals
from regogate.operations.oversight import Oversight
from regogate.operations.sessions import Desk
from regogate.operations.vault import Custody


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
