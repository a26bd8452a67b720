"""Signed statements of where every chain stood.

Anyone who can write to the store can rebuild a hash chain, but can't sign for it. A checkpoint
that is kept elsewhere also shows when the end of the log was cut off.
"""

from collections.abc import Mapping
from dataclasses import asdict

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from regogate.audit.chain import FORMAT_VERSION, Head, timestamp
from regogate.protocol import wire
from regogate.vault.keyring import Keyring

PublicKeys = Mapping[str, Ed25519PublicKey]

PREFIX = b'{"checkpoint":'
"""How the line of a checkpoint starts, in a file that also holds records."""


def sign(keyring: Keyring, heads: Mapping[str, Head], now: float) -> str:
    """Return the line `{"checkpoint": JWS}`."""
    key_id, key = list(keyring.signers().items())[-1]
    claims = {
        "v": FORMAT_VERSION,
        "time": timestamp(now),
        "chains": {name: asdict(at) for name, at in heads.items()},
    }
    return wire.dumps({"checkpoint": jwt.encode(claims, key, algorithm="EdDSA", headers={"kid": key_id})}).decode()


def read(line: bytes, keys: PublicKeys) -> dict[str, Head]:
    """Return the heads that a checkpoint vouches for, or raise `ValueError`."""
    try:
        token = wire.loads(line)["checkpoint"]
        claims = jwt.decode(token, keys[jwt.get_unverified_header(token)["kid"]], algorithms=["EdDSA"])
    except (wire.BadJson, jwt.InvalidTokenError, LookupError, TypeError):
        raise ValueError("is damaged, or is not signed with this gateway's key") from None
    return {name: Head(**head) for name, head in claims["chains"].items()}


def public_keys(keyring: Keyring) -> PublicKeys:
    """Return the keys that verify checkpoints, by id."""
    return {key_id: key.public_key() for key_id, key in keyring.signers().items()}
