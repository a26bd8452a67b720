"""Loopback ports for servers that will start a little later.

Finding a port free is not enough: another demo, or a test run, may find the same one before the server binds it.
So a process picks only within blocks that it has claimed. The claim is a UDP socket on the block's first port, which
is in no TCP server's way and ends with the process.
"""

import secrets
import socket
from contextlib import suppress

from regogate.protocol.errors import SetupError

BLOCK = 100
# Above the last port that browsers refuse, and below those that the system gives to outgoing connections.
_BLOCKS = range(10_100, 32_000, BLOCK)
_claimed: set[int] = set()
_given: set[int] = set()


def free_port() -> int:
    """Return a port that is free, and that this process has not been given before."""
    blocks = [*_claimed.intersection(_BLOCKS), *secrets.SystemRandom().sample(_BLOCKS, len(_BLOCKS))]
    for block in filter(_claim, blocks):
        for port in range(block, block + BLOCK):
            if port not in _given and take(port):
                return port
    raise SetupError(f"can't find a free port on 127.0.0.1 from {_BLOCKS.start} to {_BLOCKS.stop}")


def take(port: int) -> bool:
    """Keep this port for the caller, unless it is in use or another process may pick it."""
    if not _claim(port - port % BLOCK):
        return False
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    _given.add(port)
    return True


def _claim(block: int) -> bool:
    if block not in _claimed:
        with socket.socket(type=socket.SOCK_DGRAM) as claim, suppress(OSError):
            claim.bind(("127.0.0.1", block))
            claim.detach()
            _claimed.add(block)
    return block in _claimed
