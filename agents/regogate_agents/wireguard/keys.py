"""WireGuard's keys, in the base64 form that `wg` reads."""

import secrets
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

PATTERN = r"[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]="
"""32 bytes, in the only spelling that `wg` accepts."""


def new_private() -> str:
    """Return a fresh private key."""
    return b64encode(X25519PrivateKey.generate().private_bytes_raw()).decode()


def new_preshared() -> str:
    """Return a fresh preshared key."""
    return b64encode(secrets.token_bytes(32)).decode()


def public_of(private: str) -> str:
    """Return the public key that belongs to `private`."""
    return b64encode(X25519PrivateKey.from_private_bytes(b64decode(private)).public_key().public_bytes_raw()).decode()
