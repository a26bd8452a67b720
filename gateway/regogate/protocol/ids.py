"""Ids of calls, sessions and operators' actions."""

import secrets
import time


def new_id(prefix: str) -> str:
    """Return an id that can't be guessed. It starts with the time, so that indexes grow at one end."""
    return f"{prefix}_{int(time.time() * 1000):011x}{secrets.token_hex(8)}"
