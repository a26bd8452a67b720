"""A script that runs a server, and ends it and its children when the executor is gone, even by SIGKILL.

Closing its input is not enough: a server that is busy, or has a thread running, stays.
"""

import os
import signal
import subprocess
import sys
import threading
import time


def _watch(executor: int) -> None:
    while os.getppid() == executor:
        time.sleep(0.2)
    _end_group()


def _end_group() -> None:
    # By our own id, which names a group only if this process leads it.
    os.killpg(os.getpid(), signal.SIGKILL)


def _run(executor: int, command: list[str]) -> None:
    # SIGTERM goes to the whole group, and the server should have time to act on it.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"can't run {command[0]}: {error.strerror}")
    os.close(0)
    os.close(1)
    threading.Thread(target=_watch, args=(executor,), daemon=True).start()
    try:
        print(f"\n(exit status {server.wait()})", file=sys.stderr, flush=True)
    finally:
        _end_group()


if __name__ == "__main__":
    _run(int(sys.argv[1]), sys.argv[2:])
