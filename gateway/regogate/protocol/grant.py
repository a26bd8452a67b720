"""The grant: the gateway's signed, single-use permission for one exact request to one executor."""

import hashlib
import secrets
import time
from collections import OrderedDict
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


class GrantSpent(GrantRefused):
    """The grant may have been used before, so its request may have run."""


@dataclass(frozen=True, slots=True)
class Grant:
    """On whose behalf an executor acts."""

    call: str
    tenant: str
    principal: str

    def sign(self, key: bytes, *, executor: str, scope: Scope, body: bytes, now: float) -> str:
        """Return the JWT for sending `body` to `executor`."""
        claims = {
            "aud": executor,
            "sub": self.principal,
            "tenant": self.tenant,
            "call": self.call,
            "scope": scope,
            "request": hashlib.sha256(body).hexdigest(),
            "jti": secrets.token_hex(12),
            "iat": now,
            "exp": now + LIFETIME_SECONDS,
        }
        return _JWS.encode(wire.dumps(claims), key, algorithm="HS256")


class GrantTaker:
    """Takes each grant once.

    Spent grants are remembered in memory only, which is safe because a new process refuses all
    that were issued before it started.
    """

    def __init__(self, key: bytes, executor: str, clock: Callable[[], float] = time.time) -> None:
        self._key = key
        self._executor = executor
        self._clock = clock
        self._started = self._now = clock()
        self._spent: OrderedDict[str, float] = OrderedDict()

    def take(self, token: str, *, scope: Scope, body: bytes) -> Grant:
        """Spend `token` on this request, or raise `GrantRefused`."""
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

        # A clock that is set back must not revive a grant that was already forgotten.
        self._now = now = max(self._now, self._clock())
        if claims["jti"] in self._spent:
            raise GrantSpent("the grant was already used")
        if claims["iat"] < self._started:
            raise GrantSpent("the grant was issued before this executor started")
        if not claims["iat"] - CLOCK_SKEW_SECONDS <= now < claims["exp"]:
            raise GrantRefused("the grant is out of date; compare the gateway's clock with the executor's")

        while self._spent and next(iter(self._spent.values())) <= now:
            self._spent.popitem(last=False)
        self._spent[claims["jti"]] = claims["exp"]
        return Grant(call=claims["call"], tenant=claims["tenant"], principal=claims["sub"])
