"""CrowdSec's own command, for what its API can't do."""

import asyncio
import json
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from regogate.executor import Unknown
from regogate_agents import programs

# Before 1.5, `cscli metrics` prints one unnamed object after another, in this order.
_METRICS = ("acquisition", "parsers", "buckets", "api", "by_bouncer", "by_machine", "answers", "decisions", "alerts")


class Cscli:
    """Runs `cscli`. It edits files, so changes take turns, and count only once CrowdSec has reloaded them."""

    def __init__(self, command: Sequence[str], reload: Sequence[str], seconds: float) -> None:
        self._command, self._reload, self._seconds = command, reload, seconds
        self.changing = asyncio.Lock()
        self.reloaded: deque[str] = deque(maxlen=1000)
        """The calls whose change this process has had reloaded. CrowdSec keeps no record of that."""

    async def run(self, *arguments: str) -> programs.Finished:
        """Run a subcommand. One that fails may have done a part of its work."""
        return await self._finished([*self._command, *arguments])

    async def listed(self, what: str) -> Any:
        """Return the output of `cscli WHAT list`."""
        return json.loads((await self.run(what, "list", "-o", "json")).output) or []

    async def metrics(self) -> dict[str, Any]:
        """Return the sections of the metrics by name."""
        text, sections = (await self.run("metrics", "-o", "json")).output, []
        while text := text.lstrip():
            section, end = json.JSONDecoder().raw_decode(text)
            sections.append(section)
            text = text[end:]
        if not sections:
            raise Unknown("CrowdSec has no metrics. An operator must switch `prometheus` on in its config.")
        return sections[0] if len(sections) == 1 else dict(zip(_METRICS, sections, strict=True))

    async def simulation(self) -> tuple[bool, list[str]]:
        """Return whether everything is simulated, and the scenarios that are exceptions to that."""
        # It has no JSON form, and some versions write it as log lines.
        done = await self.run("simulation", "status", "-o", "human")
        said = done.output + done.errors
        if not (state := re.search(r"global simulation: (enabled|disabled)", said)):
            raise Unknown("`cscli simulation status` did not say how it stands.")
        return state[1] == "enabled", re.findall(r"\s- ([\w./-]+)", said[state.end() :])

    async def reload(self, call_id: str) -> None:
        """Have CrowdSec read its files again."""
        await self._finished(self._reload)
        self.reloaded.append(call_id)

    async def _finished(self, command: Sequence[str]) -> programs.Finished:
        done = await programs.run(command, seconds=self._seconds)
        if done.status:
            last = done.errors.strip().rpartition("\n")[2]
            raise Unknown(f"`{command[0]}` ended with status {done.status}: {last[:500]}")
        return done
