"""Who is logged in. The store holds only a hash of each cookie, so a copy of it logs nobody in."""

import hmac
import re
import secrets
import time
from dataclasses import dataclass

from regogate.identity.api_keys import fingerprint
from regogate.identity.directory import Operator, Unauthenticated
from regogate.identity.seen import OPERATOR
from regogate.ledger.store import Transaction
from regogate.operations.services import Operations

LOGIN_SECONDS = 12 * 3600
SIGN_IN_SECONDS = 600
COOKIE = re.compile(r"[0-9a-f]{64}")


def new_cookie() -> str:
    """Return a cookie that is not yet anyone's login."""
    return secrets.token_hex(32)


@dataclass(frozen=True)
class SignIn:
    """A visit to the identity provider. It all derives from the browser's cookie, so starting one stores nothing."""

    state: str
    nonce: str
    verifier: str
    onward: str


@dataclass(frozen=True)
class Logins:
    """A login remembers the key that began it, and so ends when that key is revoked.

    One that began at the identity provider remembers the operator's id instead, and follows its latest claims.
    """

    operations: Operations

    async def begin(self, key: str, replacing: str) -> str:
        """Return the cookie of a new login, or raise `Unauthenticated`."""
        self.operations.directory.operator(key)
        return await self._begin(fingerprint(key), LOGIN_SECONDS, replacing)

    async def begin_signed_in(self, operator: Operator, sign_in: SignIn, seconds: float, replacing: str) -> str:
        """Return the cookie of a new login, or raise `Unauthenticated` if the sign-in has already given one."""

        def spend(transaction: Transaction) -> int:
            transaction.run("DELETE FROM spent_states WHERE expires <= ?", now := time.time())
            row = (fingerprint(sign_in.state), now + SIGN_IN_SECONDS)
            return transaction.run("INSERT INTO spent_states VALUES (?, ?) ON CONFLICT DO NOTHING", *row)

        if not await self.operations.store.write(spend):
            raise Unauthenticated("This sign-in has been used already.")
        return await self._begin(operator.id, seconds, replacing)

    def new_sign_in(self, cookie: str, onward: str) -> SignIn:
        """Return a sign-in that only the browser with this cookie can finish."""
        return self._sign_in(cookie, f"{secrets.token_hex(16)}.{int(time.time()) + SIGN_IN_SECONDS}.{onward}")

    def resume_sign_in(self, cookie: str, state: str) -> SignIn:
        """Return the sign-in that this browser started with `state`, or raise `Unauthenticated`."""
        if cookie and (parts := re.fullmatch(r"([0-9a-f]{32}\.([0-9]{1,12})\.[!-~]+)\.[0-9a-f]+", state)):
            sign_in = self._sign_in(cookie, parts[1])
            if hmac.compare_digest(sign_in.state, state) and int(parts[2]) > time.time():
                return sign_in
        raise Unauthenticated("This sign-in is out of date, or was started in another browser.")

    def _sign_in(self, cookie: str, terms: str) -> SignIn:
        seal, nonce, verifier = (
            self.operations.keyring.digest(f"console {use}", f"{cookie} {terms}".encode()).hex()
            for use in ("state", "nonce", "verifier")
        )
        return SignIn(f"{terms}.{seal}", nonce, verifier, onward=terms.split(".", 2)[2])

    async def _begin(self, holder: str, seconds: float, replacing: str) -> str:
        # Never the cookie that the browser came with, which someone else may have planted.
        cookie, now = new_cookie(), time.time()

        def write(transaction: Transaction) -> None:
            transaction.run("DELETE FROM console_logins WHERE expires <= ? OR id = ?", now, fingerprint(replacing))
            row = (fingerprint(cookie), holder, now + seconds)
            transaction.run("INSERT INTO console_logins VALUES (?, ?, ?)", *row)

        await self.operations.store.write(write)
        return cookie

    async def operator(self, cookie: str) -> Operator:
        """Return whose login this is, or raise `Unauthenticated`."""
        query = "SELECT key_hash FROM console_logins WHERE id = ? AND expires > ?"
        if row := await self.operations.store.read(lambda view: view.one(query, fingerprint(cookie), time.time())):
            if not row[0].startswith(OPERATOR):
                return self.operations.directory.operator_by_hash(row[0])
            await self.operations.directory.refresh()
            if operator := self.operations.directory.active_operator(row[0]):
                return operator
        raise Unauthenticated

    async def end(self, cookie: str) -> None:
        """Make the cookie worthless."""
        statement = "DELETE FROM console_logins WHERE id = ?"
        await self.operations.store.write(lambda transaction: transaction.run(statement, fingerprint(cookie)))

    def form_token(self, cookie: str) -> str:
        """Return what a form must carry to prove that we made it for this browser."""
        return self.operations.keyring.digest("console form", cookie.encode()).hex()
