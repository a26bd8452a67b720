"""The three agents: what they call their events, and where they keep their settings."""

import os
import sys

import regogate
from regogate.edges.hooks import Stop

BEFORE, AFTER, PROMPT, END = "before", "after", "prompt", "end"

_COMMON = {"PreToolUse": BEFORE, "PostToolUse": AFTER, "UserPromptSubmit": PROMPT, "Stop": END}
EVENTS = {
    "claude-code": _COMMON | {"PostToolUseFailure": AFTER},
    "codex": _COMMON,
    "gemini": {"BeforeTool": BEFORE, "AfterTool": AFTER, "BeforeAgent": PROMPT, "AfterAgent": END},
}
FOLDERS = {"claude-code": ".claude", "codex": ".codex", "gemini": ".gemini"}

_SETTINGS = {
    "claude-code": ("settings.json", "settings.local.json"),
    "codex": ("hooks.json", "config.toml"),
    "gemini": ("settings.json", "trustedFolders.json", "extensions", ".env"),
}
_MANAGED = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli")
_NAMING_FILES = (
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
)


def home() -> str:
    """Return the user's home folder."""
    found = os.path.expanduser("~")  # It stays as it is for a user whom the system does not know.
    return os.path.abspath(found if found.startswith("/") else "/nonexistent")


def user_folder(agent: str) -> str:
    """Return the folder of an agent's settings for every project."""
    moved = {
        "claude-code": os.environ.get("CLAUDE_CONFIG_DIR"),
        "codex": (codex := os.environ.get("CODEX_HOME")) and os.path.realpath(codex),
        "gemini": (gemini := os.environ.get("GEMINI_CLI_HOME")) and f"{gemini}/.gemini",
    }
    return os.path.abspath(moved[agent] or f"{home()}/{FOLDERS[agent]}")


def keys_folder() -> str:
    """Return where `regogate hook install` keeps keys."""
    return os.path.abspath(f"{os.environ.get('XDG_CONFIG_HOME') or home() + '/.config'}/regogate/hooks")


def state_folder() -> str:
    """Return where hooks keep what one event must tell a later one. A container's user may have no home to write in."""
    if named := os.environ.get("XDG_STATE_HOME"):
        return os.path.abspath(f"{named}/regogate/hooks")
    usual = nearest = f"{home()}/.local/state/regogate/hooks"
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if os.path.isdir(home()) and os.access(nearest, os.W_OK):
        return usual
    spare = os.path.abspath(f"{os.environ.get('TMPDIR') or '/tmp'}/regogate-hooks-{os.getuid()}")  # noqa: S108
    os.makedirs(spare, 0o700, exist_ok=True)
    if os.lstat(spare).st_uid != os.getuid():
        raise Stop(f"{spare} is another user's. Name a folder for the hook's state in XDG_STATE_HOME.")
    return spare


def package_folder() -> str:
    """Return the folder of Regogate's code."""
    return os.path.dirname(os.path.abspath(regogate.__file__))


def project_of(agent: str, cwd: str) -> str:
    """Return the folder that the agent was started in, if it says, since an event's `cwd` follows a `cd`."""
    variable = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}.get(agent, "")
    return os.path.realpath(os.environ.get(variable) or cwd)


def own_files(project: str, more: list[str]) -> list[str]:
    """Return what keeps any of the agents governed, by its name and by where that leads."""
    found = [*more, keys_folder(), package_folder(), f"{home()}/.claude.json", *_MANAGED]
    found += filter(None, map(os.environ.get, _NAMING_FILES))
    programs = os.path.dirname(sys.executable)
    found.append(sys.executable)
    found += filter(os.path.exists, (f"{programs}/regogate", f"{programs}/../pyvenv.cfg"))
    for agent, names in _SETTINGS.items():
        found += [f"{project}/{FOLDERS[agent]}/{name}" for name in names]
        found += [folder := user_folder(agent), f"{home()}/{FOLDERS[agent]}"]
        found += filter(os.path.islink, (f"{folder}/{name}" for name in names))
    named = dict.fromkeys(map(os.path.abspath, found))
    return [*named | dict.fromkeys(map(os.path.realpath, named))]
