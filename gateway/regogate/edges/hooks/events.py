"""The event on standard input."""

import json
import sys

from regogate.edges.hooks import Object, Stop, agents

MAX_EVENT_BYTES = 64 * 2**20


class Event:
    """What an agent sent. A result's text may be damaged, but a call must have only one reading."""

    def __init__(self, agent: str) -> None:
        if len(data := sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)) > MAX_EVENT_BYTES:
            raise Stop(f"The hook's event is larger than {MAX_EVENT_BYTES >> 20} MiB.")
        self._flaw = ""
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text, self._flaw = data.decode(errors="replace"), "is not in UTF-8"
        try:
            self.fields: Object = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=self._object)
            self.kind = agents.EVENTS[agent][self.fields["hook_event_name"]]
        except (ValueError, LookupError, TypeError, RecursionError):
            names = ", ".join(agents.EVENTS[agent])
            raise Stop(f"Standard input must be one of these events, in JSON: {names}.") from None

    def call(self) -> tuple[object, object]:
        """Return the tool's name and arguments."""
        if missing := {"tool_name", "tool_input"} - self.fields.keys():
            raise Stop(f"The event lacks {', '.join(sorted(missing))}.")
        if self._flaw:
            raise Stop(f"The event {self._flaw}.")
        return self.fields["tool_name"], self.fields["tool_input"]

    def _object(self, pairs: list[tuple[str, object]]) -> Object:
        if len(found := dict(pairs)) < len(pairs):
            self._flaw = "has the same key twice"
            if [name for name, _ in pairs].count("hook_event_name") > 1:  # A call must not pass for a report.
                raise Stop(f"The event {self._flaw}.")
        return found
