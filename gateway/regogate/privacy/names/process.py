"""The model's child process as the gateway sees it: started, asked one batch at a time, and replaced when it fails."""

import asyncio
import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from regogate.config.tokens import NamesConfig
from regogate.privacy.names.spans import Span
from regogate.protocol.errors import RegogateError, SetupError
from regogate.runtime import children

log = logging.getLogger(__name__)

COMMAND = [sys.executable, "-P", "-m", "regogate.privacy.names.worker"]
START_SECONDS = 900
"""Long enough for the first download."""
NOT_CACHED = "it is not in the cache. The gateway downloads it when it starts"
_RESTART_SECONDS = 120
_MAX_LINE = 2**20
_HUB_VARIABLES = ("HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_ENDPOINT", "REQUESTS_CA_BUNDLE")
_QUIET = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
}


class Unscanned(RegogateError):
    """The model did not read a text, so it must not go out. The message holds none of it."""


def hub_variables() -> list[str]:
    """Return the names of the variables that say where models are cached and fetched. None is a credential."""
    return [*_HUB_VARIABLES, *(name for name in os.environ if name.startswith("HF_HUB_"))]


class ModelProcess:
    """Runs for as long as its `async with` block. Entering raises `SetupError` if the model can't be loaded."""

    def __init__(self, config: NamesConfig, *, may_download: bool = True) -> None:
        self._config, self._may_download = config, may_download
        self._is_ready, self._turn = asyncio.Event(), asyncio.Lock()
        self.kinds: frozenset[str] = frozenset()

    async def __aenter__(self) -> Self:
        await self._start(START_SECONDS)
        self._may_download = False  # A restart must not fetch another revision.
        self._supervisor = asyncio.create_task(self._supervise())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._supervisor.cancel()
        await asyncio.wait([self._supervisor])
        await self._kill()

    async def read(self, passages: list[str]) -> list[list[Span]]:
        """Return the spans in each passage, or raise `Unscanned`. Callers are served in the order that they came."""
        # Shielded, because an answer that nobody took would be taken for the next caller's.
        task = asyncio.create_task(self._read(passages))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _read(self, passages: list[str]) -> list[list[Span]]:
        seconds = self._config.timeout_seconds
        while True:
            try:
                await asyncio.wait_for(self._is_ready.wait(), seconds)
            except TimeoutError:
                raise Unscanned("The model that finds names is not running.") from None
            async with self._turn:
                if not self._is_ready.is_set():
                    continue  # It failed on another's text, which is no reason to withhold this one.
                try:
                    answer = await self._ask(passages, seconds)
                    return [[tuple(span) for span in each] for _, each in zip(passages, answer, strict=True)]
                except (OSError, ValueError, TypeError) as error:
                    await self._kill()
                    what = f"gave no answer in {seconds:g} seconds" if isinstance(error, TimeoutError) else "stopped"
                    raise Unscanned(f"The model that finds names {what}, and is being started again.") from None

    async def _ask(self, question: object, seconds: float) -> Any:
        assert self._child.stdin  # noqa: S101
        assert self._child.stdout  # noqa: S101
        if self._child.stdin.is_closing():
            raise BrokenPipeError
        async with asyncio.timeout(seconds):
            self._child.stdin.write(json.dumps(question).encode() + b"\n")
            return json.loads(await self._child.stdout.readline())

    async def _start(self, seconds: float) -> None:
        config = self._config
        problem = f"tokens.names: can't load {config.model}"
        if Path(config.model).is_absolute() and not Path(config.model).is_dir():
            raise SetupError(f"{problem}: there is no such folder. Correct it, or give a model's name on the hub")
        self._child = await asyncio.create_subprocess_exec(
            *COMMAND,
            env=children.environment(hub_variables()) | _QUIET,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=_MAX_LINE,
            start_new_session=True,
            preexec_fn=children.die_with_parent,
        )
        try:
            answer = await self._ask(config.model_dump() | {"download": self._may_download}, seconds)
        except TimeoutError:
            answer = {"error": f"it was not ready after {seconds} seconds. Download it first, and give its folder"}
        except (OSError, ValueError):
            answer = {"error": "its process ended while loading it. See any message above, and check free memory"}
        except asyncio.CancelledError:
            await self._kill()
            raise
        if "error" in answer:
            await self._kill()
            raise SetupError(f"{problem}: {answer['error']}")
        self.kinds = frozenset(answer["kinds"])
        self._is_ready.set()

    async def _supervise(self) -> None:
        delay = 0.1
        while True:
            status = await self._child.wait()
            self._is_ready.clear()
            log.error("the model that finds names exited with status %s; starting it again", status)
            await asyncio.sleep(delay)
            try:
                await self._start(_RESTART_SECONDS)
                delay = 0.1
            except (SetupError, OSError) as error:
                log.error("%s", error)
                delay = min(delay * 4, 30)

    async def _kill(self) -> None:
        self._is_ready.clear()
        with suppress(ProcessLookupError):
            self._child.kill()
        await self._child.wait()
