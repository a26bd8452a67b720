"""Ids of calls, sessions and operators' actions."""

import secrets
import time

TOKEN_NAME_LENGTH = 12
"""Of the hash in a token. A name in the vault begins with it."""


def new_id(prefix: str) -> str:
    """Return an id that can't be guessed. It starts with the time, so that indexes grow at one end."""
    return f"{prefix}_{int(time.time() * 1000):011x}{secrets.token_hex(8)}"
