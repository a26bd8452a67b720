"""The settings that make each agent ask the hook."""

import hashlib
import json
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import regogate
from regogate.edges.hooks import Object, agents
from regogate.edges.hooks.documents import Document, JsonDocument, TomlDocument
from regogate.edges.hooks.process import PERMITTED, REPORT_SECONDS
from regogate.protocol.errors import SetupError

_MARGIN_SECONDS = 30
"""Between the hook's deadline and the agent's time-out."""
_NAME = "regogate-hook"
_OURS = re.compile(rf" {_NAME} .*/__main__\.py'? hook ")
_EXTENSION, _MANIFEST, _ITS_HOOKS = "extensions/regogate", "gemini-extension.json", "hooks/hooks.json"
# A missing program exits with 127, and an emptied one with 0. So only the word itself lets a tool run.
_GATE = f'test "$("$@" --confirm)" = {PERMITTED} || {{ echo "Regogate did not let this call run." >&2; exit 2; }}'
_REPORTER = '"$@" || exit 1'
_CODEX_GAPS: dict[tuple[str, ...], tuple[str | bool, str]] = {
    ("features", "unified_exec_tty"): (False, "what the model types into a running command"),
    ("web_search",): ("disabled", "the model's web searches"),
}


@dataclass
class Installation:
    """The edits for one agent. With a `project` they hold there only. With `is_blank` no existing file is read."""

    agent: str
    options: list[str]
    seconds: int
    project: Path | None = None
    is_blank: bool = False
    documents: dict[Path, Document] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._user, self._folder = Path(agents.user_folder(self.agent)), _folder(self.agent, self.project)
        {"claude-code": self._claude_code, "codex": self._codex, "gemini": self._gemini}[self.agent]()

    def _claude_code(self) -> None:
        settings = self._json(_hooks_file(self.agent, self.project))
        _refuse_if(settings, ("disableAllHooks",), True)
        self._add_hooks(settings)

    def _codex(self) -> None:
        hooks, trust = self._json(_hooks_file(self.agent, self.project)), self._toml(self._user / "config.toml")
        config = self._toml(self._folder / "config.toml")
        for each in (trust, config):
            _refuse_if(each, ("features", "hooks"), False)
        for keys, (value, unseen) in _CODEX_GAPS.items():
            if config.get(*keys) is None:
                config.put(keys, value)
                self.notes.append(f"`{'.'.join(keys)}` is now {json.dumps(value)}, since no hook sees {unseen}.")
            elif config.get(*keys) != value:
                self.notes.append(
                    f"No hook sees {unseen}. Set `{'.'.join(keys)} = {json.dumps(value)}` in {config.path}."
                )
        # Codex skips a hook in silence until the user's config has its hash, under the hook's place in its file.
        for event, (group, place) in self._add_hooks(hooks).items():
            name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
            identity = {"event_name": name, "hooks": [self._handler(event) | {"async": False}]}
            text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
            state = ("hooks", "state", f"{hooks.path}:{name}:{group}:{place}")
            trust.put((*state, "trusted_hash"), f"sha256:{hashlib.sha256(text.encode()).hexdigest()}")
            if trust.get(*state, "enabled") is False:
                trust.put((*state, "enabled"), True)
        if self.project and trust.get("projects", str(self.project), "trust_level") != "trusted":
            self.notes.append("Codex runs no hook of this project until you trust the project, when Codex asks.")

    def _gemini(self) -> None:
        settings = self._json(_hooks_file(self.agent, self.project))
        _refuse_if(settings, ("hooksConfig", "enabled"), False)
        if _NAME in (settings.get("hooksConfig", "disabled") or ()):
            raise SetupError(f"{settings.path} switches this hook off; take `{_NAME}` out of `hooksConfig.disabled`")
        self._add_hooks(settings)
        if self.project:
            self.notes.append("Gemini CLI runs no hook of this project until you trust the folder, when it asks.")
            return
        # In a folder that is not trusted only extensions' hooks run. Elsewhere, two that are the same run once.
        manifest = self._json(self._user / _EXTENSION / _MANIFEST)
        manifest.put(["name"], "regogate")
        manifest.put(["version"], manifest.get("version") or regogate.__version__)
        self._add_hooks(self._json(self._user / _EXTENSION / _ITS_HOOKS))

    def _add_hooks(self, settings: JsonDocument) -> dict[str, tuple[int, int]]:
        """Put each event's hook where an earlier one was, or else last, and return the places."""
        places = {}
        for event in agents.EVENTS[self.agent]:
            earlier = (at for at in _places(settings, event) if not settings.get("hooks", event, at[0], "matcher"))
            group, place = places[event] = next(earlier, (len(_list(settings, "hooks", event)), 0))
            settings.put(["hooks", event, group, "hooks", place], self._handler(event))
        return places

    def _handler(self, event: str) -> Object:
        is_gate = agents.EVENTS[self.agent][event] == agents.BEFORE
        # Neither the project's files nor variables such as PYTHONPATH can choose what Python loads.
        words = ["/bin/sh", "-c", _GATE if is_gate else _REPORTER, _NAME, sys.executable, "-I", "-S"]
        words += [f"{agents.package_folder()}/__main__.py", "hook", self.agent, *self.options]
        words += ["--deadline", str(self.seconds)] * is_gate
        # The agents fill in what looks like a variable, even between single quotes.
        command = re.sub(r"\$(?=[\w{])", "$''", shlex.join(words))
        timeout = (self.seconds if is_gate else 2 * REPORT_SECONDS) + _MARGIN_SECONDS
        if self.agent == "gemini":
            return {"type": "command", "name": _NAME, "command": command, "timeout": timeout * 1000}
        return {"type": "command", "command": command, "timeout": timeout} | ({"onFailure": "block"} if is_gate else {})

    def _json(self, path: Path) -> JsonDocument:
        found = self.documents[path] = _read(self.agent, path, self.is_blank)
        return found

    def _toml(self, path: Path) -> TomlDocument:
        if not isinstance(found := self.documents.get(path), TomlDocument):
            found = self.documents[path] = TomlDocument(path, self.is_blank)
        return found


def uninstall(agent: str, project: Path | None) -> list[str]:
    """Take the hook out of an agent's settings, and return what to tell the user."""
    path = _hooks_file(agent, project)
    notes = _take_out(agent, _read(agent, path, False))
    if agent == "codex" and notes:
        names = " and ".join(f"`{'.'.join(keys)}`" for keys in _CODEX_GAPS)
        notes.append(f"{names} stay as they are in {_folder(agent, project) / 'config.toml'}.")
    if agent == "gemini" and not project:
        notes += _take_out_of_extension(_folder(agent, None) / _EXTENSION)
    return notes or [f"No hook is in {path} that `install` put there."]


def _take_out_of_extension(folder: Path) -> list[str]:
    """The user may have added to it, or have had one of this name before."""
    hooks, manifest = (_read("gemini", folder / name, False) for name in (_ITS_HOOKS, _MANIFEST))
    notes, own = _take_out("gemini", hooks), {hooks.path, hooks.path.parent, manifest.path}
    if not notes or hooks.data or manifest.data.keys() - {"name", "version"} or {*folder.rglob("*")} != own:
        return notes
    with suppress(OSError):  # A part may be a link.
        hooks.path.unlink()
        hooks.path.parent.rmdir()
        manifest.path.unlink()
        folder.rmdir()
        return [f"removed    {folder}"]
    return notes


def _take_out(agent: str, settings: JsonDocument) -> list[str]:
    notes = []
    found = [(event, *place) for event in agents.EVENTS[agent] for place in _places(settings, event)]
    for event, group, place in reversed(found):
        keys: list[str | int] = ["hooks", event, group, "hooks", place]
        if agent == "codex" and settings.get(*keys[:-1], place + 1):
            notes.append(f"Codex will skip your other {event} hooks until you trust them again.")
        settings.remove(keys)
        # Codex trusts a hook by its place, so an emptied group stays ahead of others.
        if not settings.get(*keys[:4]) and not (agent == "codex" and settings.get("hooks", event, group + 1)):
            settings.remove(keys[:3])
        for length in (2, 1):
            if not settings.get(*keys[:length]):
                settings.remove(keys[:length])
    return [f"changed    {settings.path}", *notes] if found and settings.save() else []


def _folder(agent: str, project: Path | None) -> Path:
    return project / agents.FOLDERS[agent] if project else Path(agents.user_folder(agent))


def _hooks_file(agent: str, project: Path | None) -> Path:
    # The commands name paths of this machine, so they don't belong in a file that is committed.
    name = "settings.local.json" if project and agent == "claude-code" else "settings.json"
    return _folder(agent, project) / ("hooks.json" if agent == "codex" else name)


def _read(agent: str, path: Path, is_blank: bool) -> JsonDocument:
    has_comments = agent == "gemini" and path.name == "settings.json"
    return JsonDocument(path, is_blank, may_have_bom=agent == "claude-code", may_have_comments=has_comments)


def _list(settings: JsonDocument, *keys: str | int) -> list[object]:
    return found if isinstance(found := settings.get(*keys), list) else []


def _places(settings: JsonDocument, event: str) -> list[tuple[int, int]]:
    """Return the group of each of our hooks for an event, and its place in that."""
    return [
        (group, place)
        for group in range(len(_list(settings, "hooks", event)))
        for place in range(len(_list(settings, "hooks", event, group, "hooks")))
        if _OURS.search(str(settings.get("hooks", event, group, "hooks", place, "command")))
    ]


def _refuse_if(document: Document, keys: tuple[str, ...], value: bool) -> None:
    if document.get(*keys) is value:
        raise SetupError(f"{document.path} switches all hooks off; take `{'.'.join(keys)}` out of it")
