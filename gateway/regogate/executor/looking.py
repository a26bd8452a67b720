"""Looks at the disk without letting a mount that hangs, or a great many paths, hold up the executor.

asyncio's own threads won't do: they are few, every name lookup needs one, and the process can't end before they do.
"""

import asyncio
import threading
from concurrent.futures import Future

from regogate.executor.calls import Failed
from regogate.filesystem.paths import FileSystem
from regogate.protocol.paths import FoundPath, PathQuery

SECONDS = 10.0
_room = threading.BoundedSemaphore(1024)


async def find_paths(files: FileSystem | None, query: PathQuery) -> list[FoundPath]:
    """Return where a call's paths lead now, or raise `Failed`. The back end is not asked."""
    if not files:
        return query.resolved(None)
    found, given_up = Future[list[FoundPath]](), threading.Event()
    too_slow = Failed("This call's paths could not be followed in time, so nothing ran.", code="backend_timeout")

    def look() -> None:
        try:
            found.set_result(query.resolved(files, given_up))
        except Exception as error:
            found.set_exception(error)
        finally:
            _room.release()

    if not _room.acquire(blocking=False):
        raise too_slow
    found.set_running_or_notify_cancel()
    threading.Thread(target=look, name="paths", daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(found), SECONDS)
    except TimeoutError:
        raise too_slow from None
    finally:
        given_up.set()
