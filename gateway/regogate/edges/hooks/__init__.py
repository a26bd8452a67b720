"""Hooks for coding agents. A new process answers each event, so all but `install` loads as little as it can.

That rules out `typing`, `pathlib`, `dataclasses`, `argparse` and `http.client`, each of which takes milliseconds.
For the same reason `_socket`, `_signal` and `_blake2` stand in for the modules that wrap them.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Object = dict[str, Any]
else:
    Object = dict


class Stop(Exception):
    """Ends the hook with this message. Before a tool, that refuses the call."""
