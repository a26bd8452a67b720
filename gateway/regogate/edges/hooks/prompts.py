"""Which part of a prompt the user typed. The agents send other text through the same event."""

import re

from regogate.edges.hooks import Object, Stop
from regogate.edges.hooks.state import State

_ADDED = r"(?m)--- Content from referenced files ---|<[A-Za-z]+[-_][\w-]+[\s>]|^System: "
"""Where an agent's own text starts: Gemini CLI's `@` files, or a tag such as `<task-notification>`."""
_UNSEEN = r"(?:^|\s)@\S|\A/[\w:-]+(?:\s|\Z)"
"""Claude Code adds `@` files, and the text of a slash command, after the hook."""
_PROMPT_ARGUMENTS = ("prompt", "message")


def note_written(state: State, arguments: object) -> None:
    """Remember a prompt among a call's arguments, since one that is scheduled or sent on comes back unmarked."""
    for name in _PROMPT_ARGUMENTS:
        if isinstance(arguments, dict) and isinstance(arguments.get(name), str):
            state.keep_written(arguments[name])


def split(agent: str, event: Object, state: State) -> tuple[str, str]:
    """Return what the user typed, and what is untrusted."""
    if not isinstance(text := event.get("prompt"), str):
        raise Stop("The event lacks its prompt.")
    if event.get("agent_id") or event.get("source", "user") not in ("user", "sdk") or state.was_written(text):
        return "", text
    if added := re.search(_ADDED, text):
        typed = text[: added.start()]
        return ("", text) if state.was_written(typed) else (typed, text[added.start() :])
    if agent == "claude-code" and re.search(_UNSEEN, text):
        return text, "The prompt names a file or a command whose text the hook does not see."
    return text, ""
