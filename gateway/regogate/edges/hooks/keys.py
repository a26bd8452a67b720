"""The key that an installed hook uses, and a check of it against the gateway."""

import os
from pathlib import Path

from regogate.config import Config
from regogate.edges.hooks import Stop, agents
from regogate.edges.hooks.connection import Connection, Refused
from regogate.edges.hooks.hook import read_key
from regogate.edges.hooks.state import digest
from regogate.identity import api_keys
from regogate.protocol.errors import SetupError
from regogate.protocol.permits import CALL, SPEAK_FOR_THE_USER

_WHEN = "Add it only if no tool can read the key."


def usual_file(agent: str, project: Path | None) -> Path:
    """Return where a key is saved. Each project has its own, since it may use another principal or gateway."""
    return Path(agents.keys_folder(), f"{agent}-{digest(str(project))[:8]}.key" if project else f"{agent}.key")


def find(saved: Path, config: Config | None, principal: str) -> tuple[str, bool]:
    """Return the key to save, and whether it was just made."""
    before = read_key(str(saved)) if saved.exists() else ""
    if config and principal in config.principals:
        if CALL not in config.principals[principal].permissions:
            raise SetupError(f"add `{CALL}` to the permissions of `{principal}` in the config")
        if any(
            (each.owner, each.sha256) == (principal, api_keys.fingerprint(before))
            for each in api_keys.load(config.keys_file)
        ):
            return before, False
        return api_keys.add(config.keys_file, principal), True
    if key := os.environ.get("REGOGATE_KEY", "").strip() or before:
        return key, False
    raise SetupError(
        f"no key: run this beside a regogate.yaml whose principal `{principal}` has the permission `{CALL}`, "
        "or give a key with --key-file or REGOGATE_KEY"
    )


def check(gateway: Connection) -> list[str]:
    """Raise `SetupError` if the key could get no permit, and return what else its user should know."""
    try:
        gateway.request("/v1/permits/none")
    except Refused as refused:
        if refused.status == 403:
            raise SetupError(f"the key's principal lacks the permission `{CALL}`; add it in the config") from None
        if "no permit" not in str(refused):
            raise SetupError(f"{gateway.url} is not an agent port that takes this key. {refused}") from None
    except Stop as error:
        return [f"{error} Until it answers, the agent can run no tool."]
    try:
        gateway.request("/v1/session/messages", {"text": "", "origin": "user"})
    except Refused:
        return [f"The key lacks the permission `{SPEAK_FOR_THE_USER}`, so prompts count as untrusted text. {_WHEN}"]
    return []
