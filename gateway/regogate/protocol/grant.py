"""The grant: the gateway's signed, single-use permission for one exact request to one executor."""

import hashlib
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import jwt
from jwt.algorithms import HMACAlgorithm

from regogate.protocol import wire
from regogate.protocol.errors import RegogateError

Scope = Literal["run", "facts", "reconcile", "manifest", "check"]

LIFETIME_SECONDS = 30
CLOCK_SKEW_SECONDS = 2


class _Hs256(HMACAlgorithm):
    """For keys that we generated. Making sure that one is no public key would cost more than each signature."""

    def prepare_key(self, key: str | bytes) -> bytes:
        if not key or not isinstance(key, bytes):
            raise jwt.InvalidKeyError("a grant key is a string of random bytes")
        return key


_JWS = jwt.PyJWS(algorithms=[])
_JWS.register_algorithm("HS256", _Hs256(HMACAlgorithm.SHA256))


class GrantRefused(RegogateError):
    """The request carries no grant that is good for it."""


@dataclass(frozen=True, slots=True)
class Grant:
    """On whose behalf an executor acts."""

    call: str
    tenant: str
    principal: str

    def sign(self, key: bytes, *, executor: str, scope: Scope, body: bytes, challenge: str, now: float) -> str:
        """Return the JWT for sending `body` to `executor`, in answer to its `challenge`."""
        claims = {
            "aud": executor,
            "sub": self.principal,
            "tenant": self.tenant,
            "call": self.call,
            "scope": scope,
            "request": hashlib.sha256(body).hexdigest(),
            "jti": challenge,
            "iat": now,
            "exp": now + LIFETIME_SECONDS,
        }
        return _JWS.encode(wire.dumps(claims), key, algorithm="HS256")


class GrantTaker:
    """Takes the grants that arrive on one connection.

    A grant must name the connection's latest challenge, which is random and good for one attempt. So no grant is good
    twice, on another connection or in another process, whatever the clocks do.
    """

    def __init__(
        self,
        key: bytes,
        executor: str,
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._key = key
        self._executor = executor
        self._clock = clock
        self._monotonic = monotonic
        self._challenge: str | None = None
        self._deadline = 0.0
        self._given_up: set[str] = set()

    def challenge(self) -> str:
        """Return what the next grant must name."""
        self._challenge, self._deadline = secrets.token_hex(16), self._monotonic() + LIFETIME_SECONDS
        self._given_up.clear()
        return self._challenge

    def give_up(self, call: str) -> None:
        """Refuse an order to run `call` that is already on its way."""
        self._given_up.add(call)

    def take(self, token: str, *, scope: str, body: bytes) -> Grant:
        """Spend `token` on this request, or raise `GrantRefused`."""
        challenge, self._challenge = self._challenge, None
        try:
            claims = jwt.decode(
                token.encode(errors="replace"),
                self._key,
                algorithms=["HS256"],
                audience=self._executor,
                options={
                    "require": ["aud", "sub", "tenant", "call", "scope", "request", "jti", "iat", "exp"],
                    # Checked below: PyJWT rounds times to whole seconds.
                    "verify_iat": False,
                    "verify_exp": False,
                },
            )
        except jwt.InvalidTokenError:
            raise GrantRefused("the grant is missing, or is not signed with this executor's key") from None
        if claims["scope"] != scope or claims["request"] != hashlib.sha256(body).hexdigest():
            raise GrantRefused("the grant is for another request")
        if challenge is None or claims["jti"] != challenge:
            raise GrantRefused("the grant was already used, or is for another connection")
        if not claims["iat"] - CLOCK_SKEW_SECONDS <= self._clock() < claims["exp"]:
            raise GrantRefused("the grant is out of date; compare the gateway's clock with the executor's")
        # Neither of these rests on the time of day, so a clock that is set back revives no delayed order.
        if self._monotonic() >= self._deadline or (scope == "run" and claims["call"] in self._given_up):
            raise GrantRefused("the grant arrived too late")
        return Grant(call=claims["call"], tenant=claims["tenant"], principal=claims["sub"])
