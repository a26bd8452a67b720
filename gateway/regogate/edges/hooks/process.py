"""The hook's process: its options, its deadline and its exit code.

The agents run the tool if a hook crashes or is late. So all work happens in a thread that the main one can abandon,
and every end but a permit exits with 2. An event that only reports fails with 1, which shows the error and stops
nothing: 2 would drop the user's prompt, or keep the agent from ending its turn.
"""

import _thread
import os
import time
from collections.abc import Callable

from regogate.edges.hooks import Stop
from regogate.edges.hooks.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import NoReturn
else:
    import _signal as signal

REPORT_SECONDS = 20
"""For reading an event, and for one that only reports. Claude Code gives a prompt's hook 30 seconds."""
PERMITTED = "permitted"

_ENDING = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU")


def main(arguments: list[str]) -> "NoReturn":
    """Answer the event on standard input, and exit."""
    code = 2
    try:
        for name in _ENDING:
            signal.signal(getattr(signal, name), _interrupt)
        started, options, hooks = time.monotonic(), Options(arguments), []

        def load() -> None:
            from regogate.edges.hooks.hook import Hook

            hooks.append(Hook(options))

        brief = min(options.seconds, REPORT_SECONDS)
        _within(brief, load, "The hook's event did not arrive in time.")
        hook = hooks[0]
        code, deadline = (2, started + options.seconds) if hook.is_gate else (1, started + brief)
        _within(deadline - time.monotonic(), lambda: hook.answer(deadline), "The gateway did not answer in time.")
        if options.confirms and hook.is_gate:
            os.write(1, PERMITTED.encode())
        code = 0
    except BaseException as error:
        # The prefix keeps Gemini CLI from reading the text as a decision in JSON.
        text = f"regogate: {error if isinstance(error, Stop) else repr(error)}"[:8000]
        _within(1, lambda: os.write(2, f"{text}\n".encode(errors="replace")), "")
    finally:
        os._exit(code)


def _interrupt(number: int, _: object) -> None:
    raise Stop(f"The hook was stopped by signal {number}.")


def _within(seconds: float, work: Callable[[], object], late: str) -> None:
    """Do `work` in a thread, since nothing interrupts a look-up of a name or a read from a disk that hangs."""
    done, errors = _thread.allocate_lock(), []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    if not done.acquire(timeout=max(seconds, 0)):
        raise Stop(late)
    if errors:
        raise errors[0]
