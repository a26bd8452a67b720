"""Who is logged in. The store holds only a hash of each cookie, so a copy of it logs nobody in."""

import re
import secrets
import time
from dataclasses import dataclass

from regogate.identity.api_keys import fingerprint
from regogate.identity.directory import Operator, Unauthenticated
from regogate.operations import Operations
from regogate.store import Transaction

LOGIN_SECONDS = 12 * 3600
COOKIE = re.compile(r"[0-9a-f]{64}")


def new_cookie() -> str:
    """Return a cookie that is not yet anyone's login."""
    return secrets.token_hex(32)


@dataclass(frozen=True)
class Logins:
    """A login remembers the key that began it, and so ends when that key is revoked."""

    operations: Operations

    async def begin(self, key: str, replacing: str) -> str:
        """Return the cookie of a new login, or raise `Unauthenticated`."""
        self.operations.directory.operator(key)
        # Never the cookie that the browser came with, which someone else may have planted.
        cookie, now = new_cookie(), time.time()

        def write(transaction: Transaction) -> None:
            transaction.run("DELETE FROM console_logins WHERE expires <= ? OR id = ?", now, fingerprint(replacing))
            row = (fingerprint(cookie), fingerprint(key), now + LOGIN_SECONDS)
            transaction.run("INSERT INTO console_logins VALUES (?, ?, ?)", *row)

        await self.operations.store.write(write)
        return cookie

    async def operator(self, cookie: str) -> Operator:
        """Return whose login this is, or raise `Unauthenticated`."""
        query = "SELECT key_hash FROM console_logins WHERE id = ? AND expires > ?"
        if row := await self.operations.store.read(lambda view: view.one(query, fingerprint(cookie), time.time())):
            return self.operations.directory.operator_by_hash(row[0])
        raise Unauthenticated

    async def end(self, cookie: str) -> None:
        """Make the cookie worthless."""
        statement = "DELETE FROM console_logins WHERE id = ?"
        await self.operations.store.write(lambda transaction: transaction.run(statement, fingerprint(cookie)))

    def form_token(self, cookie: str) -> str:
        """Return what a form must carry to prove that we made it for this browser."""
        return self.operations.keyring.digest("console form", cookie.encode()).hex()
