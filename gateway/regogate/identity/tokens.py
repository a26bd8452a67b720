"""Whether a JWT is the provider's, is in date, and is meant for this use."""

import re

import jwt

from regogate.config.identity import IdentityConfig
from regogate.identity.directory import Unauthenticated
from regogate.identity.jwks import ALGORITHMS, KeySet
from regogate.protocol.wire import JsonObject

_SHAPE = re.compile(r"ey[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*")
# The library's own messages can quote the token.
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet",
    jwt.InvalidIssuerError: "it is from another issuer",
    jwt.InvalidAudienceError: "it is for another audience",
    jwt.InvalidSignatureError: "its signature is wrong",
    jwt.MissingRequiredClaimError: "it lacks one of `iss`, `aud`, `exp` and `iat`",
}


def is_token(credential: str) -> bool:
    """Whether this has the form of a JWT rather than a key."""
    return _SHAPE.fullmatch(credential) is not None


def refused(reason: str) -> Unauthenticated:
    """Return the error for a token that is not taken."""
    return Unauthenticated(f"The token is refused: {reason}.")


async def verify(token: str, audience: str, config: IdentityConfig, keys: KeySet) -> JsonObject:
    """Return the token's claims, or raise `Unauthenticated`."""
    try:
        # Only `alg` and `kid` are read: `jku`, `jwk` and `x5u` would let a token bring its own key.
        header = jwt.get_unverified_header(token)
        if (algorithm := header.get("alg")) not in ALGORITHMS:
            raise refused("it must be signed with an asymmetric algorithm")
        key = next((key for key in await keys.find(header.get("kid")) if algorithm in key.algorithms), None)
        if not key:
            raise refused("its key is not one of the provider's, or the provider can't be reached")
        claims = jwt.decode(
            token,
            key.public,
            algorithms=list(key.algorithms),
            audience=audience,
            issuer=[config.issuer],
            leeway=config.leeway_seconds,
            options={"require": ["iss", "aud", "exp", "iat"]},
        )
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise refused(_REASONS.get(type(error), "it is malformed")) from None
    if any(type(claims.get(name, 0)) not in (int, float) for name in ("exp", "iat", "nbf")):
        raise refused("its times must be numbers")
    # Otherwise an agent that was given such a token could act as an operator.
    if isinstance(claims["aud"], list) and set(claims["aud"]) & set(config.audiences) != {audience}:
        raise refused("it names more than one of this gateway's audiences")
    return claims
