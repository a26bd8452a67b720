"""Files that matter only for what is in them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from regogate.filesystem.disk import Disk

IN_A_LINK = r"(?i:https?://[^/\s]*@|://[^/\s]*:[^/\s]*@)"
"""A token or a password. The user's name in an SSH link is neither."""
_SECRETS = (
    (r".*\.pem", r"PRIVATE KEY|\A(?![\s\S]*BEGIN (?:CERTIFICATE|PUBLIC KEY))"),
    (r".*/\.npmrc", rf"_auth|_password|PRIVATE KEY|{IN_A_LINK}"),
    (r".*/\.git/(?:modules/.*/)?config", rf"(?i:extraheader|pass(?:word)?\s*=|token\s*=)|{IN_A_LINK}"),
    (r".*/\.(?:claude|codex|gemini)/(?:settings[\w.]*|hooks)\.json|.*/\.codex/config\.toml", "KEY|TOKEN|SECRET|PASSW"),
)
# With one of these files, and this in it, even `git status` or `cargo --version` may run a program that it names.
_OBEYED = {
    "repository": {"HEAD": ""},
    "toolchain": dict.fromkeys(("rust-toolchain", "rust-toolchain.toml"), r"path|[/\\]")
    | dict.fromkeys((".mvn/jvm.config", ".mvn/maven.config", ".mvn/extensions.xml"), ""),
}


def has_a_secret(disk: Disk, place: str) -> bool | None:
    """Return None if it is no such file, or can't be read."""
    for name, content in _SECRETS:
        if re.fullmatch(name, place, re.IGNORECASE):
            with suppress(OSError):
                return re.search(content, disk.text(place)) is not None
    return None


def obeyed(disk: Disk, folder: str, what: str) -> Iterator[str]:
    """Return the files, in the folder or above it, that could choose what a program runs. Raises `OSError`."""
    if what == "repository" and "file" in (disk.kind(posixpath.join(folder, each)) for each in (".git", ".git/HEAD")):
        return
    for name, content in _OBEYED[what].items():
        place = posixpath.join(folder, name)
        if disk.kind(place) not in ("missing", "folder") and (not content or re.search(content, disk.text(place))):
            yield place
    if folder != "/":
        yield from obeyed(disk, posixpath.dirname(folder), what)
