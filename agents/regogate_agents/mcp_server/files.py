"""What a server's command or URL says about the files that it sees."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from regogate.executor import FileSystem, is_loopback
from regogate_agents.mcp_server.settings import Settings

_RUNS_ELSEWHERE = re.compile(
    r"(docker(-compose)?|podman|nerdctl|finch|container|devcontainer|apptainer|singularity|lxc|incus|distrobox|toolbox"
    r"|kubectl|oc|thv|ssh|wsl|limactl|orb|vagrant|bwrap|firejail|flatpak|chroot|proot|nsenter|unshare|systemd-run|sudo"
    r"|mcp-remote|mcp-proxy|supergateway|regogate)(\.exe|@.*)?"
)
_REFERENCE_SERVER = re.compile(
    r"(?:.*/)?(?:mcp[-_])?server[-_](filesystem|git)(?:[@=][^/]*|/dist/index\.js|/__main__\.py)?"
)
_CHANGES_FOLDER = re.compile(r"cd|-C|--(chdir|directory|dir|cwd)(=.*)?")


class _AllowedFolders(FileSystem):
    """The reference filesystem server starts at its first folder, unless the path leads out of them all from there."""

    def __init__(self, folders: list[str], home: Path, *, is_shared: bool, cwd: str) -> None:
        super().__init__(folders, home, is_shared)
        self.cwd = cwd

    def starts(self, relative: str) -> list[str]:
        folders = super().starts(relative)
        from_cwd = Path(os.path.normpath(f"{self.cwd}/{relative}"))  # Its earlier releases start there.
        is_allowed = any(map(from_cwd.is_relative_to, folders))
        return (folders if ".." in relative.split("/") else folders[:1]) + [self.cwd] * is_allowed


def seen_by(settings: Settings) -> FileSystem | None:
    """Return how the server sees this machine's files, or None if it is on another."""
    if settings.shares_files is False:
        return None
    given = [settings.relative_to.absolute()] if settings.relative_to else []
    if not settings.command:
        # A port on this machine may be a container's, or a tunnel's.
        is_near = "$" not in (settings.url or "") and is_loopback(urlsplit(settings.url or "").hostname or "")
        return FileSystem(given, is_shared=bool(settings.shares_files)) if is_near or settings.shares_files else None

    command, cwd = settings.command, settings.cwd.resolve()
    words = [word for each in command for word in re.split(r"""[\s;&|"']+""", each)]  # Such as a shell's script.
    set_here = [each.removeprefix("HOME=") for each in words if each.startswith("HOME=")]
    home = Path(set_here[-1] if set_here else settings.env.get("HOME") or Path.home())
    elsewhere = any(
        "://" in each or (_RUNS_ELSEWHERE.fullmatch(Path(each).name) and not ("/" in each and _is_folder(cwd / each)))
        for each in words
    )
    is_shared = settings.shares_files or not elsewhere
    named = [(place, found[1]) for place, each in enumerate(command) if (found := _REFERENCE_SERVER.fullmatch(each))]
    if given or not named or any(map(_CHANGES_FOLDER.fullmatch, words)):
        return FileSystem(given, cwd / home, is_shared)
    place, server = named[-1]
    if server == "git":
        return FileSystem([cwd], cwd / home, is_shared)
    folders = [cwd / re.sub(r"\A~(?=/|\Z)", lambda _: str(home), each) for each in command[place + 1 :]]
    allowed = [os.path.normpath(each) for each in folders if _is_folder(each)]
    is_known = allowed and not any("${" in each for each in command[place + 1 :])
    return _AllowedFolders(allowed if is_known else [], cwd / home, is_shared=is_shared, cwd=str(cwd))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - it never raises
